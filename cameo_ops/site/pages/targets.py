"""A target with every model's scores, and one of those models in detail."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response

from cameo_ops.domain.entries import OligomericState
from cameo_ops.domain.errors import NotFoundError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.domain.reasons import explain
from cameo_ops.domain.scores import INTERFACE_SCORES, LDDT_COLOURS, LIGAND_MEANS, LIGAND_SCORES, MODEL_SCORES, Score
from cameo_ops.domain.violations import Violation, counts_in_words
from cameo_ops.reports.display.corrections import corrections_table
from cameo_ops.reports.display.plots import Axis, Chart, Series, fraction
from cameo_ops.reports.display.tables import NOTHING, Cell, Column, Table, count, label, score_cell
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rounds.corrections import visible_corrections
from cameo_ops.reports.rounds.results import Prediction
from cameo_ops.reports.rounds.targets import (
    ScoredInterface,
    ShownTarget,
    interfaces_of,
    target_named,
    visible_model,
    visible_results,
)
from cameo_ops.site.visits import Visit, Visiting
from cameo_ops.store.packing import unpack_violations

_ALL = {score.name: score for score in (*MODEL_SCORES, *LIGAND_MEANS)}
_SHOWN = (
    "oligo_lddt",
    "chain_lddt",
    "ilddt",
    "qs_global",
    "lddt_pli",
    "lddt_bs",
    "inf_all",
    "tm_score",
    "gdt_ts",
    "rmsd",
    "coverage",  # which the RMSD ignores
)
_MOST_CHAINS = 12  # in the plot

router = APIRouter()


@router.get("/targets/{name}")
def one_target(visit: Visiting, name: str, model: int | None = None) -> Response:
    target = target_named(visit.db, name, visit.visitor)
    name, relevance = target.name, visit.services.settings.scoring.relevance
    results = visible_results(visit.db, target.round, visit.visitor, relevance, target.number)
    results = [prediction for prediction in results if prediction.was_asked]
    trained_on_it = _in_training(visit, target, results)
    results.sort(key=lambda prediction: _position(prediction, trained_on_it))
    scored = (prediction for prediction in results if prediction.scores)
    chosen = next((prediction for prediction in scored if model in (None, prediction.model_id)), None)
    if model is not None and not chosen:
        raise NotFoundError(f"target {name} has no such scored model")
    matrix = ScoreMatrix(visit.db, RankingFilter((target.round,)), visit.visitor)
    rated = matrix.difficulty[matrix.targets["number"] == target.number].tolist()

    shown = [key for key in _SHOWN if any(key in prediction.scores for prediction in results)]
    shown = [key for key in shown if key != "qs_global" or target.state != OligomericState.MONOMER]
    scores = [_ALL[key] for key in (_ALL if visit.request.query_params.get("csv") else shown)]
    first = [prediction for prediction in results if prediction.model == 1]
    further = [prediction for prediction in results if prediction.model != 1]
    tables = {
        "models": _models_table("First models", first, scores, chosen, trained_on_it),
        "further-models": _models_table("Further models", further, scores, chosen, trained_on_it),
        "corrections": corrections_table(visible_corrections(visit.db, visit.visitor, target=target)),
    }
    plots, detail = {}, None
    if chosen and chosen.model_id:
        detail = visible_model(visit.db, chosen.model_id, visit.visitor)
        lddt = detail.lddt_by_residue()
        tables["residues"] = _residues_table(lddt, detail.cad_by_residue(), chosen)
        tables["interfaces"] = _interfaces_table(interfaces_of(visit.db, [chosen])[chosen.evaluation_id])
        tables["ligands"] = _ligands_table(chosen.ligands)
        tables["scores"] = _scores_table(chosen)
        tables["violations"] = _violations_table(*unpack_violations(detail.violations))
        plots["lddt"] = _lddt_plot(lddt, chosen)
    context: dict[str, Any] = {"target": target, "entry": short_pdb_id(target.entry), "difficulty": "".join(rated)}
    return visit.page("target", name, tables, plots, chosen=chosen, detail=detail, colours=LDDT_COLOURS, **context)


def _position(prediction: Prediction, trained_on_it: set[int]) -> tuple[float, ...]:
    """Return a prediction's sort key: blind models first, and the best of those first.

    One that no ranking counts comes last, or resubmitting would head the table.
    """
    is_left_out = not prediction.counts or (not prediction.blind and prediction.server_id in trained_on_it)
    value = prediction.scores.get(RankingFilter.score.name, -1)
    return not prediction.blind, prediction.model > 1, is_left_out, -value, prediction.server_id, prediction.model


def _in_training(visit: Visit, target: ShownTarget, results: Sequence[Prediction]) -> set[int]:
    """The servers whose training cut-off is after the target's release."""
    if all(prediction.blind for prediction in results):
        return set()
    matrix = ScoreMatrix(visit.db, RankingFilter.of_round(target.round, is_blind=False), visit.visitor)
    flags = matrix.in_training[:, matrix.targets["number"] == target.number]
    return {server.id for server, is_flagged in zip(matrix.servers, flags, strict=True) if is_flagged.any()}


def _cell(scored: Prediction | ScoredInterface | ScoredLigand, score: Score) -> Cell:
    if score.name in scored.scores:
        return score_cell(scored.scores[score.name], score.unit)
    reason = scored.unscored.get(score.name, "")
    if getattr(scored, "reason", None):  # its row says why
        return Cell(NOTHING, data=reason)
    return _reason_cell(reason)


def _reason_cell(reason: str) -> Cell:
    return Cell(reason.replace("_", " ") or NOTHING, hint=explain(reason), tone="reason", data=reason)


def _column(score: Score) -> Column:
    return Column(score.name, score.label, hint=score.description)


def _models_table(
    caption: str, results: Sequence[Prediction], scores: list[Score], chosen: Prediction | None, trained_on_it: set[int]
) -> Table:
    def row(prediction: Prediction) -> list[Any]:
        in_training = not prediction.blind and prediction.server_id in trained_on_it
        marks = {
            (prediction.reason or "").replace("_", " "): prediction.reason,
            "not blind": not prediction.blind,
            "replaced": prediction.is_sealed and not (prediction.counts or prediction.is_withdrawn),
            "before its training cut-off": in_training,
            "stoichiometry given": prediction.stoichiometry_given,
            f"version {prediction.method_version}": prediction.method_version and prediction.call > 1,
        }
        facts = {
            "": prediction.server,
            "blind": prediction.blind,
            "counts": prediction.counts,
            "in_training": in_training,
            "method_version": prediction.method_version,
            "reason": prediction.reason,
        }
        link = f"/targets/{prediction.target}?model={prediction.model_id}#model" if prediction.scores else ""
        note, tone = ", ".join(mark for mark, applies in marks.items() if applies), "chosen" * (prediction is chosen)
        name = Cell(prediction.server, note, link, prediction.detail or explain(prediction.reason or ""), tone, facts)
        return [name, prediction.model, *(_cell(prediction, score) for score in scores)]

    return Table.of(caption, [label("server"), count("model"), *map(_column, scores)], map(row, results))


def _residues_table(lddt: dict[str, float | None], cad: dict[str, float | None], chosen: Prediction) -> Table:
    no_cad = _reason_cell(chosen.unscored.get("cad_lt", chosen.why_outdated))
    rows = ([key, score_cell(value), score_cell(cad[key]) if cad else no_cad] for key, value in lddt.items())
    return Table.of("", [label("residue"), count("local_lddt"), count("local_cad_lt")], rows)


def _interfaces_table(interfaces: Sequence[ScoredInterface]) -> Table:
    scores = [score for score in INTERFACE_SCORES if score.name not in ("qs_best", "fnonnat")]
    rows = []
    for interface in interfaces:
        chains, capri_class = " / ".join(interface.reference_chains), interface.capri_class or "chain missing"
        cells = (_cell(interface, score) for score in scores)
        rows.append([chains, interface.kind, capri_class, interface.contacts, *cells])
    columns = label("chains"), label("kind"), label("capri_class", "CAPRI"), count("contacts"), *map(_column, scores)
    return Table.of("Interfaces", columns, rows)


def _ligands_table(ligands: Sequence[ScoredLigand]) -> Table:
    rows = []
    for ligand in sorted(ligands, key=lambda ligand: not ligand.relevant):
        facts = {"": ligand.component, "reference": ligand.reference, "relevant": ligand.relevant}
        note = ligand.reference + ", additive" * (not ligand.relevant)
        cells = {score.name: _cell(ligand, score) for score in LIGAND_SCORES}
        if ligand.failed_checks:
            cells["pose_valid"] = replace(cells["pose_valid"], hint=", ".join(ligand.failed_checks))
        rows.append([Cell(ligand.component or ligand.reference, note, data=facts), ligand.kind, *cells.values()])
    return Table.of("Ligands", [label("ligand"), label("kind"), *map(_column, LIGAND_SCORES)], rows)


def _scores_table(chosen: Prediction) -> Table:
    rows = (
        [Cell(score.label, link=f"/scores#{name}", data=name), _cell(chosen, score)]
        for name, score in _ALL.items()
        if name in chosen.scores
    )
    return Table.of("All its scores", [label("score"), count("value")], rows)


def _violations_table(worst: Sequence[Violation], counts: dict[str, int]) -> Table:
    caption = ""
    if worst:
        cut = ", of which these are the worst" * (len(worst) < sum(counts.values()))
        caption = f"Stereochemistry that costs lDDT: {counts_in_words(counts)}{cut}"
    rows = (
        [
            violation.kind,
            " - ".join(violation.atoms),
            *(Cell(f"{value:.2f} {violation.unit}", data=value) for value in (violation.value, violation.expected)),
        ]
        for violation in worst
    )
    expected = Column("expected", "Expected", hint="The ideal value; for a clash, the least distance allowed.")
    return Table.of(caption, [label("kind"), label("atoms"), count("value"), expected], rows)


def _lddt_plot(lddt: dict[str, float | None], chosen: Prediction) -> Chart:
    chains: dict[str, list[tuple[float, float | None]]] = defaultdict(list)
    for key, value in lddt.items():
        chain, number, _ = key.rsplit(".", 2)
        if chains[chain] and int(number) > chains[chain][-1][0] + 1:
            chains[chain].append((int(number), None))  # a gap
        chains[chain].append((int(number), value))
    series = [Series(f"chain {name}", points) for name, points in chains.items()][:_MOST_CHAINS]
    cut = f". The first {_MOST_CHAINS} of {len(chains)} chains" * (len(chains) > _MOST_CHAINS)
    terms = "blind" if chosen.blind else "not blind"
    caption = f"Local lDDT: {chosen.target}, {chosen.server}, model {chosen.model}; {terms}{cut}"
    residues = Axis.around("residue", [x for line in series for x, _ in line.points])
    return Chart(caption, residues, fraction("lDDT"), series, height=170)
