"""`cameo submit`: score the output of a program that ran elsewhere."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.home import open_home
from cameo_ops.cli.common.options import JsonOption, Stoichiometry
from cameo_ops.cli.common.output import print_json, print_section, print_table, progress, warn
from cameo_ops.cli.common.scoring import score_new_models, working
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import in_words, spell_out
from cameo_ops.domain.words import counted
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.programs.outputs import ModelFile, find_outputs
from cameo_ops.reports.display.comparisons import headline_cells
from cameo_ops.reports.rankings.round_means import round_means
from cameo_ops.reports.rounds.results import HEADLINE_SCORES, Prediction, round_results
from cameo_ops.steps.accounts.methods import method_named
from cameo_ops.steps.calls import submissions
from cameo_ops.steps.calls.submissions import Receipt, Submission
from cameo_ops.steps.services import Services
from cameo_ops.store.rows import Server


def command(
    name: Annotated[str, typer.Argument(help="The method, or NAME@VERSION. A new one becomes a development server.")],
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder whose paths name the targets, a zip, or a table of samples.")
    ],
    round_name: Annotated[
        str | None, typer.Option("--round", help="Only this round. Paths may then name its entries too.")
    ] = None,
    stoichiometry: Annotated[
        Stoichiometry,
        typer.Option(case_sensitive=False, help="reference, if inputs of your own gave the true numbers of chains."),
    ] = Stoichiometry.UNKNOWN,
    as_json: JsonOption = False,
) -> None:
    """Hand in a folder of predictions, and score them.

    Takes the output of AlphaFold 3, Boltz, Chai, ColabFold, OpenFold3, Protenix or RF3, or plain model files.
    """
    found = find_outputs(folder)
    stoichiometry_given = stoichiometry == Stoichiometry.REFERENCE
    records: list[dict[str, Any]] = []
    rows: list[list[object]] = []
    with open_home() as home, working(home) as services:
        by_round, strays = submissions.find_submissions(services, found.models, round_name, stoichiometry_given)
        if not by_round:
            raise InputError("; ".join([_why_nothing(folder, strays), *found.warnings]))
        warn(*found.warnings)
        if strays:
            warn(f"{len(strays)} files name no target and are left out, such as {strays[0].source}")
        server, is_new = method_named(services, name)
        if is_new:
            progress(f"Registered {server.name} as server{server.id}.")
        for submission in by_round:
            progress(f"{submission.round}: models of {counted(len(submission.models), 'target')}")
            receipt = submissions.submit(services, server, submission)
            score_new_models(services, submission.round)
            predictions = _predictions(services, server, submission)
            records += _records(submission, receipt, predictions)
            rows += [] if as_json else _rows(services, server, submission, predictions)
    if as_json:
        print_json(records)
    else:
        _print(rows, records)


def _why_nothing(folder: Path, strays: list[ModelFile]) -> str:
    if not strays:
        return f"{folder} holds no PDB or mmCIF file"
    return (
        f"no path below {folder} names a stored target, as 2026-05-16_00000012 would; one is {strays[0].source}. "
        "With --round, the names of that round's entries serve too"
    )


def _predictions(services: Services, server: Server, submission: Submission) -> list[Prediction]:
    """Return the present method's predictions on these terms: those that count, or else those of an open call."""
    terms = server.id, Profile(**server.profile).method_version, submission.stoichiometry_given
    with services.engine.connect() as db:
        predictions = [
            prediction
            for prediction in round_results(db, submission.round)
            if (prediction.server_id, prediction.method_version, prediction.stoichiometry_given) == terms
        ]
    latest_last = sorted(predictions, key=lambda prediction: (prediction.counts, prediction.call))
    calls = {prediction.target: prediction.call for prediction in latest_last}
    return [prediction for prediction in predictions if prediction.call == calls[prediction.target]]


def _records(submission: Submission, receipt: Receipt, predictions: list[Prediction]) -> list[dict[str, Any]]:
    new = {target_name(submission.round, number) for number in receipt.new}
    faults = {target_name(submission.round, number): fault for number, fault in receipt.faults.items()}
    models = Counter(prediction.target for prediction in predictions if prediction.has_model)
    keys = ("round", "target", "entry", "blind", "stoichiometry_given", "was_asked", "counts", "reason", "scores")
    return [
        {key.removeprefix("was_"): getattr(prediction, key) for key in keys}
        | {"new": prediction.target in new, "models": models[prediction.target]}
        | {"detail": faults.get(prediction.target, prediction.detail)}
        for prediction in predictions
        if prediction.model == 1
    ]


def _rows(
    services: Services, server: Server, submission: Submission, predictions: list[Prediction]
) -> Iterator[list[object]]:
    """Yield a row for the server's blind results and one for its others, with the means of the round's rankings."""
    with services.snapshot() as db:
        rankings = [means.ranking for means in round_means(db, submission.round, predictions, only=server.id)]
    for is_blind in sorted({prediction.blind for prediction in predictions}, reverse=True):
        first = [prediction for prediction in predictions if prediction.model == 1 and prediction.blind == is_blind]
        asked = sum(prediction.was_asked for prediction in first)
        answered = sum(prediction.has_model for prediction in first)
        scored = sum(bool(prediction.scores) for prediction in first)
        standings = (row for ranking in rankings if ranking.filter.blind == is_blind for row in ranking.standings)
        standing = next((row for row in standings if row.server_id == server.id), None)
        terms = ["blind" if is_blind else "not blind", *["stoichiometry given"] * submission.stoichiometry_given]
        if standing and standing.in_training:
            terms.append(f"means without {standing.in_training} from before its training cut-off")
        label = f"{submission.round} ({', '.join(terms)})"
        yield [label, asked, answered, scored, *headline_cells(standing)]


def _print(rows: list[list[object]], records: list[dict[str, Any]]) -> None:
    print("Means of first models, with misses as 0:")
    print_table(["Round"], rows, ["Targets", "With a model", "Scored", *HEADLINE_SCORES.values()])
    lacking = [record for record in records if (record["reason"] and record["asked"]) or record["detail"]]
    causes = (
        [record["target"], record["entry"], in_words(record["reason"] or ""), spell_out(record["detail"])]
        for record in lacking
    )
    print_section("Missing or not scored:", ["Target", "Entry", "Reason", "Detail"], causes)
    new = sum(record["new"] for record in records)
    print(f"\n{new} targets had new models. `cameo results ROUND` lists every score.")
