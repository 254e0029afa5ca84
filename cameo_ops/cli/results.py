"""`cameo results`: a round's stored scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import typer

from cameo_ops.cli.common.output import JsonOption, print_json, print_table
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.domain.reasons import explain
from cameo_ops.local.demo.home import ROUND, demo_settings
from cameo_ops.local.postgres.database import has_database, local_services
from cameo_ops.reports.display.comparisons import headline_cells
from cameo_ops.reports.rankings.round_means import RoundMeans, round_means
from cameo_ops.reports.rounds.results import HEADLINE_SCORES, Prediction, round_results, unselected_entries
from cameo_ops.reports.rounds.targets import violations_of
from cameo_ops.settings import Settings, load_settings
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.services import Services

_JSON_KEYS = ("round", "target", "entry", "pdb_id", "server", "model", "blind", "scores", "unscored", "versions")
_LIGAND_COLUMNS = {"bisyrmsd": "BiSyRMSD", "lddt_pli": "lDDT-PLI", "lddt_bs": "lDDT-BS"}


def command(
    round_name: Annotated[str, typer.Argument(metavar="ROUND", help="A week's Saturday, or a name such as demo.")],
    missing: Annotated[
        bool, typer.Option("--missing", help="With --json: also a line for each request that gave no model.")
    ] = False,
    ligands: Annotated[bool, typer.Option("--ligands", help="Also a row for each relevant ligand.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a round's scores, and the reason for each one that is missing."""
    with local_services(settings_for(round_name)) as services:
        show_round(services, round_name, missing=missing, ligands=ligands, as_json=as_json)


def show_round(
    services: Services, round_name: str, *, missing: bool = False, ligands: bool = False, as_json: bool = False
) -> None:
    if not as_json:
        aggregate(services, round_name)
    with services.snapshot() as db:
        predictions = round_results(db, round_name, services.settings.scoring.relevance)
        means = [] if as_json else round_means(db, round_name, predictions)
        unselected = unselected_entries(db, round_name)
        violations = violations_of(
            db, [found.evaluation_id for found in predictions if as_json and found.evaluation_id]
        )
    if as_json:
        listed = (prediction for prediction in predictions if missing or prediction.has_model)
        keys = (*_JSON_KEYS, "reason", "detail", "call", "method_version", "stoichiometry_given", "counts")
        print_json(
            {key: getattr(found, key) for key in keys}
            | {"ligands": list(map(vars, found.ligands))}
            | violations[found.evaluation_id]
            for found in listed
        )
        return
    predictions = _told_apart(predictions)
    _print_scores(predictions)
    for part in means:
        _print_means(part)
    _print_ligands(predictions, ligands)
    if unselected:
        print("\nEntries that are no target:")
        print_table(["Entry", "Reason", "Detail"], ([short_pdb_id(name), *why] for name, *why in unselected))


def settings_for(round_name: str | None) -> Settings:
    """Of the home that holds the round."""
    settings = demo_settings() if round_name == ROUND else load_settings()
    if not has_database(settings):
        named = f"there is no round named {round_name!r}: " if round_name else ""
        raise InputError(f"{named}nothing is stored in {settings.home} yet. CAMEO_HOME chooses the home")
    return settings


def _told_apart(predictions: Sequence[Prediction]) -> list[Prediction]:
    """Results that were made on other terms get another name, and so do those that no ranking counts."""
    has_blind = any(found.blind for found in predictions)
    versions = Counter(server for server, _ in {(found.server, found.method_version) for found in predictions})

    def name(found: Prediction) -> str:
        marks = {
            f"version {found.method_version or 'unnamed'}": versions[found.server] > 1,
            "not blind": has_blind and not found.blind,
            "stoichiometry given": found.stoichiometry_given,
            "target withdrawn": found.is_withdrawn,
        }
        shown = ", ".join(mark for mark, applies in marks.items() if applies)
        return f"{found.server} ({shown})" if shown else found.server

    return [replace(found, server=name(found)) for found in predictions]


def _print_scores(predictions: Sequence[Prediction]) -> None:
    if not predictions:
        print("No server has been asked about any target of this round.")
        return
    if scored := [found for found in predictions if not found.reason]:
        rows = (
            [found.target, found.entry, found.server, str(found.model), *(_value(found, n) for n in HEADLINE_SCORES)]
            for found in scored
        )
        print_table(["Target", "Entry", "Server"], rows, ["Model", *HEADLINE_SCORES.values()])
    if absent := [found for found in predictions if found.reason]:
        print("\nWithout scores:")
        print_table(["Target", "Entry", "Server", "Reason"], map(_absent_row, absent))


def _print_means(means: RoundMeans) -> None:
    ranking, headings = means.ranking, list(HEADLINE_SCORES.values())
    print(f"\nMeans with misses as 0: {ranking.question.describe()}")
    rows = (
        [row.server, *(str(count) for count in (row.place or "", row.asked, row.answered)), *headline_cells(row)]
        for row in ranking.standings
    )
    print_table(["Server"], rows, ["Place", "Asked", "Answered", *headings])
    print(ranking.rule, *ranking.notes, sep="\n")
    if means.replaced:
        print("\nReplaced by a later call. Means on the targets that both answered:")
        rows = (
            [name, *(f"{pair[0]:.3f} (now {pair[1]:.3f})" if pair else "none" for pair in pairs)]
            for name, pairs in means.replaced.items()
        )
        print_table(["Server"], rows, headings)


def _print_ligands(predictions: Sequence[Prediction], one_by_one: bool) -> None:
    rows = [
        [found.target, found.server, name, str(found.model), *(_value(scored, score) for score in _LIGAND_COLUMNS)]
        for found in predictions
        for name, scored in _ligand_rows(found, one_by_one)
    ]
    if rows:
        print("\nRelevant ligands:" if one_by_one else "\nMeans over relevant ligands (--ligands lists each):")
        print_table(["Target", "Server", "Ligand"], rows, ["Model", *_LIGAND_COLUMNS.values()])


def _ligand_rows(found: Prediction, one_by_one: bool) -> Sequence[tuple[str, Prediction | ScoredLigand]]:
    relevant = [ligand for ligand in found.ligands if ligand.relevant]
    if one_by_one:
        return [(f"{ligand.component} {ligand.reference}", ligand) for ligand in relevant]
    return [(" ".join(dict.fromkeys(str(ligand.component) for ligand in relevant)), found)] if relevant else []


def _value(scored: Prediction | ScoredLigand, name: str) -> str:
    return f"{scored.scores[name]:.3f}" if name in scored.scores else scored.unscored.get(name, "")


def _absent_row(found: Prediction) -> list[str]:
    rank = f"model {found.model}: " if found.model > 1 else ""
    return [
        found.target,
        found.entry,
        found.server,
        f"{rank}{found.reason}: {found.detail or explain(str(found.reason))}",
    ]
