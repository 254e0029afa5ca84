"""Prints a round's scores, for `cameo results` and at the end of `cameo round run`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cameo_ops.cli.common.output import print_json, print_section, print_table
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.domain.reasons import describe_reason, in_words
from cameo_ops.reports.display.comparisons import headline_cells
from cameo_ops.reports.rankings.round_means import RoundMeans, round_means
from cameo_ops.reports.rounds.results import HEADLINE_SCORES, SAMPLE_KEYS, Prediction, round_results, unselected_entries
from cameo_ops.reports.rounds.targets import violations_of
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.services import Services
from cameo_ops.store.rows import fields_of

_JSON_KEYS = (
    *("round", "target", "entry", "pdb_id", "server", "model", "blind", "scores", "unscored", "versions"),
    *("reason", "detail", "call", "method_version", "stoichiometry_given", "counts"),
    *(*SAMPLE_KEYS, "chain_pairs"),
)
_LIGAND_COLUMNS = {"bisyrmsd": "BiSyRMSD", "lddt_pli": "lDDT-PLI", "lddt_bs": "lDDT-BS"}


def print_round_json(services: Services, round_name: str, *, with_missing: bool = False) -> None:
    """Print a line for each model and, `with_missing`, for each request that gave none."""
    with services.snapshot() as db:
        predictions = round_results(db, round_name, services.settings.scoring.relevance)
        violations = violations_of(db, predictions)
    print_json(
        fields_of(prediction, *_JSON_KEYS)
        | {"ligands": list(map(vars, prediction.ligands))}
        | violations[prediction.evaluation_id]
        for prediction in predictions
        if with_missing or prediction.has_model
    )


def print_round(services: Services, round_name: str, *, each_ligand: bool = False) -> None:
    """Print the tables of scores, of what is missing, of means, of ligands and of the entries that are no target."""
    aggregate(services, round_name)
    with services.snapshot() as db:
        predictions = round_results(db, round_name, services.settings.scoring.relevance)
        all_means = round_means(db, round_name, predictions)
        unselected = unselected_entries(db, round_name)
    predictions = _with_marked_names(predictions)
    _print_scores(predictions)
    for means in all_means:
        _print_means(means)
    _print_ligands(predictions, each_ligand)
    rows = ([short_pdb_id(entry.name), describe_reason(entry.reason, entry.detail)] for entry in unselected)
    print_section("Entries that are no target:", ["Entry", "Reason"], rows)


def _with_marked_names(predictions: Sequence[Prediction]) -> list[Prediction]:
    """Mark the server's name on results that were made on other terms, and on those that no ranking counts."""
    has_blind = any(prediction.blind for prediction in predictions)
    methods = {(prediction.server, prediction.method_version) for prediction in predictions}
    versions = Counter(server for server, _ in methods)

    def name(prediction: Prediction) -> str:
        marks = {
            f"version {prediction.method_version or 'unnamed'}": versions[prediction.server] > 1,
            "not blind": has_blind and not prediction.blind,
            "stoichiometry given": prediction.stoichiometry_given,
            "unranked": not prediction.ranked,
            "target withdrawn": prediction.is_withdrawn,
        }
        shown = ", ".join(mark for mark, applies in marks.items() if applies)
        return f"{prediction.server} ({shown})" if shown else prediction.server

    return [replace(prediction, server=name(prediction)) for prediction in predictions]


def _print_scores(predictions: Sequence[Prediction]) -> None:
    if not predictions:
        print("No server has been asked about any target of this round.")
    scored, unscored = [], []
    for prediction in predictions:
        labels = [prediction.target, prediction.entry, prediction.server]
        if prediction.reason:
            model = f"model {prediction.model}: " if prediction.model > 1 else ""
            unscored.append([*labels, model + describe_reason(prediction.reason, prediction.detail)])
        else:
            scored.append([*labels, prediction.model, *(_cell(prediction, score) for score in HEADLINE_SCORES)])
    if scored:
        print_table(["Target", "Entry", "Server"], scored, ["Model", *HEADLINE_SCORES.values()])
    print_section("Without scores:", ["Target", "Entry", "Server", "Reason"], unscored)


def _print_means(means: RoundMeans) -> None:
    ranking, headings = means.ranking, list(HEADLINE_SCORES.values())
    print(f"\nMeans with misses as 0: {ranking.filter.describe()}")
    rows = ([row.server, row.place or None, row.asked, row.answered, *headline_cells(row)] for row in ranking.standings)
    print_table(["Server"], rows, ["Place", "Asked", "Answered", *headings])
    print(ranking.rule, *ranking.notes, sep="\n")
    replaced = (
        [name, *(f"{pair[0]:.3f} (now {pair[1]:.3f})" if pair else "none" for pair in pairs)]
        for name, pairs in means.replaced.items()
    )
    print_section("Replaced by a later call. Means on the targets that both answered:", ["Server"], replaced, headings)


def _print_ligands(predictions: Sequence[Prediction], each_ligand: bool) -> None:
    rows = (
        [prediction.target, prediction.server, name, prediction.model]
        + [_cell(scored, score) for score in _LIGAND_COLUMNS]
        for prediction in predictions
        for name, scored in _ligand_rows(prediction, each_ligand)
    )
    title = "Relevant ligands:" if each_ligand else "Means over relevant ligands (--ligands lists each):"
    print_section(title, ["Target", "Server", "Ligand"], rows, ["Model", *_LIGAND_COLUMNS.values()])


def _ligand_rows(prediction: Prediction, each_ligand: bool) -> Sequence[tuple[str, Prediction | ScoredLigand]]:
    """Return a name and what holds the scores: each relevant ligand, or the prediction with its means over them."""
    relevant = [ligand for ligand in prediction.ligands if ligand.relevant]
    if each_ligand:
        return [(f"{ligand.component} {ligand.reference}", ligand) for ligand in relevant]
    return [(" ".join(dict.fromkeys(str(ligand.component) for ligand in relevant)), prediction)] if relevant else []


def _cell(scored: Prediction | ScoredLigand, score: str) -> str:
    return f"{scored.scores[score]:.3f}" if score in scored.scores else in_words(scored.unscored.get(score, ""))
