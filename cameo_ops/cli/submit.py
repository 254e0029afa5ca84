"""`cameo submit`: score the output of a program that ran elsewhere."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.home import open_home
from cameo_ops.cli.common.options import JsonOption, Stoichiometry
from cameo_ops.cli.common.output import print_json, print_section, print_table, progress, warn
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import in_words, spell_out
from cameo_ops.domain.tasks import TaskName
from cameo_ops.participants.profile import OptIn, Profile
from cameo_ops.participants.programs.outputs import note_on_packed_files
from cameo_ops.participants.registration import registration_of
from cameo_ops.reports.display.comparisons import headline_cells
from cameo_ops.reports.rankings.round_means import round_means
from cameo_ops.reports.rounds.results import HEADLINE_SCORES, Prediction, round_results
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls import submissions
from cameo_ops.steps.calls.submissions import Receipt, Submission
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.rows import Server


def command(
    name: Annotated[str, typer.Argument(help="The method. A new name is registered as a development server.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder whose paths name the targets.")],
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

    Takes the output of Boltz, AlphaFold 3, Chai or ColabFold, or plain model files.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    stoichiometry_given = stoichiometry == Stoichiometry.REFERENCE
    records: list[dict[str, Any]] = []
    rows: list[list[object]] = []
    with open_home() as services:
        by_round, strays = submissions.find_submissions(services, folder, round_name, stoichiometry_given)
        packed = note_on_packed_files(folder)
        if not by_round:
            raise InputError("; ".join(filter(None, [_why_nothing(folder, strays), packed])))
        if packed:
            warn(packed)
        if strays:
            warn(f"{len(strays)} files name no target and are left out, such as {strays[0]}")
        server = _server(services, name.strip())
        for submission in by_round:
            progress(f"{submission.round}: reading the models of {len(submission.paths)} targets")
            receipt = submissions.submit(services, server, submission)
            submissions.score_owed(services, submission.round, progress)
            aggregate(services, submission.round)
            predictions = _predictions(services, server, submission)
            records += _records(submission, receipt, predictions)
            rows += [] if as_json else _rows(services, server, submission, predictions)
    if as_json:
        print_json(records)
    else:
        _print(rows, records)


def _why_nothing(folder: Path, strays: list[Path]) -> str:
    if not strays:
        return f"{folder} holds no PDB or mmCIF file"
    return (
        f"no path below {folder} names a stored target, as 2026-05-16_00000012 would; one is {strays[0]}. "
        "With --round, the names of that round's entries serve too"
    )


def _server(services: Services, name: str) -> Server:
    """Return the server of that name, which is registered first if the name is new."""
    with services.engine.connect() as db:
        if name.lower() not in queries.servers_by_name(db):
            values = {"name": name, "owner": services.settings.smtp.operator, "takes": list(OptIn)}
            progress(f"Registered {name} as server{add_server(services, registration_of(values))}.")
        (server,) = queries.servers_named(db, [name])
    if server.task != TaskName.STRUCTURE or server.transport.is_built_in:
        raise InputError(f"{server.name} is a baseline or a quality estimator; submit under another name")
    return server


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
