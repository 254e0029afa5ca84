"""What each score means, from the catalogue."""

from collections.abc import Iterable

from fastapi import APIRouter, Response

from cameo_ops.domain.scores import (
    INTERFACE_SCORES,
    OF_SINGLE_TARGETS,
    RANKED_SCORES,
    RESIDUE_SCORES,
    Group,
    Score,
)
from cameo_ops.ranking.means import FEWEST_CLUSTERS
from cameo_ops.reports.display.tables import Cell, Table, label
from cameo_ops.reports.rankings.ranking import IN_PAIRS
from cameo_ops.site.visits import Visiting

router = APIRouter()


@router.get("/scores")
def scores(visit: Visiting) -> Response:
    ranked = [score for score in RANKED_SCORES.values() if not (score.group is Group.CAPRI and score.kind)]
    tables = {group.name.lower(): _table(group, (score for score in ranked if score.group is group)) for group in Group}
    tables["single"] = _table("For single targets only", OF_SINGLE_TARGETS.values())
    parts = (score for score in (*RESIDUE_SCORES, *INTERFACE_SCORES) if score.name not in RANKED_SCORES)
    tables["parts"] = _table("For one residue or one interface", parts)
    return visit.page("guide", "What the scores mean", tables, rule=IN_PAIRS, fewest_clusters=FEWEST_CLUSTERS)


def _table(caption: str, entries: Iterable[Score]) -> Table:
    def row(score: Score) -> list[Cell]:
        scale = f"In {score.unit}" if score.unit else "0 to 1"
        direction = "higher" if score.higher_is_better else "lower"
        version = "" if score.group is Group.TIME else f"; version {score.version}"
        return [
            Cell(score.label, score.name, data=score.name, anchor=score.name),
            Cell(score.description, f"{scale}, {direction} is better{version}", tone="prose"),
        ]

    return Table.of(caption, [label("score"), label("meaning")], map(row, entries))
