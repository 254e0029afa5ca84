"""`cameo submit`: score the output of a program that ran elsewhere."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.output import JsonOption, print_json, print_table, progress
from cameo_ops.cli.round.inputs import Stoichiometry
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.local.postgres.database import local_services
from cameo_ops.participants.profile import OptIn, Profile
from cameo_ops.participants.programs.outputs import note_on_packed_files
from cameo_ops.participants.registration import registration_of
from cameo_ops.reports.display.comparisons import headline_cells
from cameo_ops.reports.rankings.round_means import round_means
from cameo_ops.reports.rounds.results import HEADLINE_SCORES, Prediction, round_results
from cameo_ops.settings import load_settings
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls import submissions
from cameo_ops.steps.calls.submissions import Part, Receipt
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.queries import Row


def command(
    name: Annotated[str, typer.Argument(help="The method. A new name is registered as a development server.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="With the targets' names in its paths.")],
    round_name: Annotated[
        str | None, typer.Option("--round", help="Only this round, whose entries' names then serve too.")
    ] = None,
    stoichiometry: Annotated[
        Stoichiometry,
        typer.Option(case_sensitive=False, help="reference, if inputs of your own gave the true counts."),
    ] = Stoichiometry.UNKNOWN,
    as_json: JsonOption = False,
) -> None:
    """Hand in and score the output of Boltz, AlphaFold 3, Chai or ColabFold, or plain model files."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    lines: list[dict[str, Any]] = []
    rows: list[list[str]] = []
    with local_services(load_settings()) as services:
        parts, strays = submissions.find_parts(services, folder, round_name, stoichiometry == Stoichiometry.REFERENCE)
        packed = note_on_packed_files(folder)
        if not parts:
            raise InputError("; ".join(filter(None, [_why_nothing(folder, strays), packed])))
        if packed:
            progress(f"cameo: warning: {packed}")
        if strays:
            progress(f"cameo: warning: {len(strays)} files name no target and are left out, such as {strays[0]}")
        server = _server(services, name.strip())
        for part in parts:
            progress(f"{part.round}: reading the models of {len(part.paths)} targets")
            receipt = submissions.submit(services, server, part)
            submissions.score_owed(services, part.round, progress)
            aggregate(services, part.round)
            predictions = _predictions(services, server, part)
            lines += _lines(part, receipt, predictions)
            rows += [] if as_json else _rows(services, server, part, predictions)
    if as_json:
        print_json(lines)
    else:
        _print(rows, lines)


def _why_nothing(folder: Path, strays: list[Path]) -> str:
    if not strays:
        return f"{folder} holds no PDB or mmCIF file"
    return (
        f"no path below {folder} names a stored target, as 2026-05-16_00000012 would; one is {strays[0]}. "
        "With --round, the names of that round's entries serve too"
    )


def _server(services: Services, name: str) -> Row:
    with services.engine.connect() as db:
        if name.lower() not in queries.servers_by_name(db):
            values = {"name": name, "owner": services.settings.smtp.operator, "takes": list(OptIn)}
            progress(f"Registered {name} as server{add_server(services, registration_of(values))}.")
        (server,) = queries.servers_named(db, [name])
    if server.task != "structure" or Profile(**server.profile).transport == "baseline":
        raise InputError(f"{server.name} is a baseline or a quality estimator; submit under another name")
    return server


def _predictions(services: Services, server: Row, part: Part) -> list[Prediction]:
    """Of the present method, on the part's terms. For each target those that count, or else those of its open call."""
    terms = server.id, Profile(**server.profile).method_version, part.stoichiometry_given
    with services.engine.connect() as db:
        own = [
            p for p in round_results(db, part.round) if (p.server_id, p.method_version, p.stoichiometry_given) == terms
        ]
    calls = {found.target: found.call for found in sorted(own, key=lambda found: (found.counts, found.call))}
    return [found for found in own if found.call == calls[found.target]]


def _lines(part: Part, receipt: Receipt, predictions: list[Prediction]) -> list[dict[str, Any]]:
    new = {target_name(part.round, number) for number in receipt.new}
    faults = {target_name(part.round, number): fault for number, fault in receipt.faults.items()}
    models = Counter(found.target for found in predictions if found.has_model)
    keys = ("round", "target", "entry", "blind", "stoichiometry_given", "was_asked", "counts", "reason", "scores")
    return [
        {key.removeprefix("was_"): getattr(found, key) for key in keys}
        | {"new": found.target in new, "models": models[found.target], "detail": faults.get(found.target, found.detail)}
        for found in predictions
        if found.model == 1
    ]


def _rows(services: Services, server: Row, part: Part, predictions: list[Prediction]) -> Iterator[list[str]]:
    """One for its blind results and one for its others, with the means of the round's rankings."""
    with services.snapshot() as db:
        rankings = [means.ranking for means in round_means(db, part.round, predictions)]
    for is_blind in sorted({found.blind for found in predictions}, reverse=True):
        first = [found for found in predictions if found.model == 1 and found.blind == is_blind]
        counts = [sum(p.was_asked for p in first), sum(p.has_model for p in first), sum(bool(p.scores) for p in first)]
        standings = (row for ranking in rankings if ranking.question.blind == is_blind for row in ranking.standings)
        own = next((row for row in standings if row.server_id == server.id), None)
        terms = ["blind" if is_blind else "not blind", *["stoichiometry given"] * part.stoichiometry_given]
        terms += (
            [f"means without {own.in_training} from before its training cut-off"] if own and own.in_training else []
        )
        yield [f"{part.round} ({', '.join(terms)})", *map(str, counts), *headline_cells(own)]


def _print(rows: list[list[str]], lines: list[dict[str, Any]]) -> None:
    print("Means of first models, with misses as 0:")
    print_table(["Round"], rows, ["Targets", "With a model", "Scored", *HEADLINE_SCORES.values()])
    lacking = [line for line in lines if (line["reason"] and line["asked"]) or line["detail"]]
    if lacking:
        print("\nMissing or not scored:")
        columns = ("target", "entry", "reason", "detail")
        print_table([column.title() for column in columns], ([line[key] or "" for key in columns] for line in lacking))
    print(f"\n{sum(line['new'] for line in lines)} targets had new models. `cameo results ROUND` lists every score.")
