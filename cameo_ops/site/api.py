"""`/api/v1`: what the pages show, as JSON. Its routes and keys are promised."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from cameo_ops.domain.entries import OligomericState
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.scores import RANKED_SCORES, columns_of
from cameo_ops.reports.quality.ranking import own_confidence, quality_servers
from cameo_ops.reports.rankings.head_to_head import head_to_head
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rankings.ranking import rank
from cameo_ops.reports.rounds.corrections import visible_corrections
from cameo_ops.reports.rounds.targets import interfaces_of, round_targets, target_named, violations_of, visible_results
from cameo_ops.site.lanes import PAGES, POOLING, turn_of
from cameo_ops.site.visits import HEADERS, Pooling, Visit, Visiting, visit_in
from cameo_ops.store.queries import Row, target_polymers

PREFIX = "/api/v1"

Record = dict[str, Any]
_FILTER_KEYS = (
    "round",
    "period",
    "from",
    "to",
    "category",
    "state",
    "difficulty",
    "score",
    "models",
    "order",
    "results",
    "training",
)
_PARAMETERS = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in _FILTER_KEYS]
_ASKS = {
    "parameters": [
        *_PARAMETERS,
        {"name": "server", "in": "query", "schema": {"type": "array", "items": {"type": "string"}}},
    ]
}
_PREDICTION = (
    "server",
    "server_id",
    "method_version",
    "call",
    "model",
    "model_id",
    "blind",
    "stoichiometry_given",
    "was_asked",
    "counts",
)
_LIGAND = ("reference", "component", "kind", "relevant", "scores", "unscored", "failed_checks")


async def _headers(response: Response) -> None:
    response.headers.update(HEADERS | {"Access-Control-Allow-Origin": "*"})  # which shows other sites a stranger's view


async def _turn_to_rank(request: Request, all_scores: bool = False) -> AsyncIterator[None]:
    async with turn_of(request, POOLING if all_scores else PAGES):
        yield


_Ranking = Annotated[Visit, visit_in(Depends(_turn_to_rank, scope="function"))]

router = APIRouter(prefix=PREFIX, dependencies=[Depends(_headers)])


@router.get("/rankings", openapi_extra=_ASKS)
def rankings(visit: _Ranking, all_scores: bool = False) -> list[Record]:
    """The lines of `cameo compare --json`, without `confidence`. Without `all_scores`, the scores of one table."""
    matrix = ScoreMatrix(visit.db, visit.ranking_filter(), visit.visitor)
    return rank(matrix, list(RANKED_SCORES.values()) if all_scores else columns_of(matrix.filter.score)).records()


@router.get("/head-to-head", openapi_extra=_ASKS, name="duel")  # the name is in the published operation id
def two_servers(visit: Visiting, with_targets: bool = False) -> Record:
    """Two servers on their common targets."""
    found = head_to_head(ScoreMatrix(visit.db, visit.ranking_filter(), visit.visitor))
    return found.record() | ({"targets": list(map(vars, found.pairings))} if with_targets else {})


@router.get("/confidence", openapi_extra=_ASKS)
def confidence(visit: Pooling) -> list[Record]:
    """How well structure servers judge their own first models."""
    return own_confidence(visit.db, visit.ranking_filter(), visit.visitor).records()


@router.get("/quality", openapi_extra=_ASKS)
def quality(visit: Pooling) -> list[Record]:
    """The lines of `cameo compare --qe --json`."""
    return quality_servers(visit.db, visit.ranking_filter(), visit.visitor).records()


@router.get("/scores")
def scores() -> list[Record]:
    """What can order a ranking."""
    keys = ("name", "label", "description", "unit", "higher_is_better")
    return [{key: getattr(measure, key) for key in keys} for measure in RANKED_SCORES.values()]


@router.get("/servers")
def servers(visit: Visiting) -> list[Record]:
    return [
        {"server": visit.visitor.name_of(row), "server_id": row.id, "task": row.task, "public": row.is_public}
        | {"removed": row.is_removed}
        for row in visit.visitor.servers(visit.db)
    ]


@router.get("/corrections")
def corrections(visit: Visiting) -> list[Record]:
    """What the operator or the daily sweep has corrected, the oldest first."""
    return [found.record() for found in visible_corrections(visit.db, visit.visitor)]


@router.get("/rounds")
def rounds(visit: Visiting) -> list[Record]:
    return [{"round": row.name, "kind": row.kind, "day": row.day} for row in visit.db.execute(visit.visitor.rounds())]


@router.get("/rounds/{name}")
def targets(visit: Visiting, name: str) -> list[Record]:
    """A round's targets."""
    return list(map(_target, round_targets(visit.db, visit.visitor.round_named(visit.db, name).name)))


@router.get("/targets/{name}")
def target(visit: Visiting, name: str) -> Record:
    """A target with every model's scores, ligands, interfaces and faults of stereochemistry."""
    found = target_named(visit.db, name, visit.visitor)
    results = visible_results(
        visit.db, found.round, visit.visitor, visit.services.settings.scoring.relevance, found.number
    )
    evaluations = [one.evaluation_id for one in results if one.evaluation_id]
    interfaces, violations = interfaces_of(visit.db, evaluations), violations_of(visit.db, evaluations)
    models = [
        {key: getattr(one, key) for key in (*_PREDICTION, "reason", "scores", "unscored", "versions")}
        | {"ligands": [{key: getattr(ligand, key) for key in _LIGAND} for ligand in one.ligands]}
        | {"interfaces": list(map(_interface, interfaces.get(one.evaluation_id or 0, ())))}
        | violations[one.evaluation_id]
        for one in results
    ]
    made = visible_corrections(visit.db, visit.visitor, target=found)
    return _target(found) | {"corrections": [correction.record() for correction in made], "models": models}


def _target(row: Row) -> Record:
    return {
        "target": target_name(row.round, row.number),
        "entry": short_pdb_id(row.entry),
        "pdb_id": row.pdb_id and short_pdb_id(row.pdb_id),
        "state": OligomericState.of(len(row.polymers), row.fewest_chains),
        "polymers": [{"type": one.type, "sequence": one.sequence} for one in target_polymers(row)],
        "ligands": [ligand["component_id"] for ligand in row.ligands],
        "withdrawn": row.is_withdrawn,
        "withdrawal_reason": row.withdrawal_reason,
    } | {
        key: getattr(row, key)
        for key in ("categories", "cluster", "release_date", "method", "resolution_angstrom", "reason")
    }


def _interface(row: Row) -> Record:
    return {key: value for key, value in row._asdict().items() if key not in ("evaluation", "number", "model_chains")}
