"""What each score means, from the catalogue."""

from collections.abc import Iterable

from fastapi import APIRouter, Response

from cameo_ops.domain.measures import MEASURES, OF_SINGLE_TARGETS, Group, Measure, label_of
from cameo_ops.domain.scores import INTERFACE_SCORES, LIGAND_SCORES, LOCAL_LDDT, SCORES, Score
from cameo_ops.ranking.means import FEWEST_CLUSTERS
from cameo_ops.reports.display.tables import Cell, Table, label
from cameo_ops.reports.rankings.ranking import IN_PAIRS
from cameo_ops.site.visits import Visiting

_STORED = {score.name: score for score in (*SCORES, *LIGAND_SCORES, LOCAL_LDDT, *INTERFACE_SCORES)}

router = APIRouter()


@router.get("/scores")
def scores(visit: Visiting) -> Response:
    tables = {
        group.name.lower(): _table(
            group, (one for one in MEASURES.values() if one.group is group and not (group is Group.CAPRI and one.kind))
        )
        for group in Group
    }
    tables["single"] = _table("For single targets only", (_STORED[name] for name in OF_SINGLE_TARGETS))
    parts = (score for name, score in _STORED.items() if name not in MEASURES and name not in OF_SINGLE_TARGETS)
    tables["parts"] = _table("For one residue or one interface", parts)
    return visit.page("guide", "What the scores mean", tables, rule=IN_PAIRS, fewest_clusters=FEWEST_CLUSTERS)


def _table(caption: str, entries: Iterable[Score | Measure]) -> Table:
    def row(one: Score | Measure) -> list[Cell]:
        basis = one.basis if isinstance(one, Measure) else one.name
        scale = (
            f"{f'In {one.unit}' if one.unit else '0 to 1'}, {'higher' if one.higher_is_better else 'lower'} is better"
        )
        note = scale + (f"; version {_STORED[basis].version}" if basis else "")
        return [
            Cell(label_of(one.name), one.name, data=one.name, anchor=one.name),
            Cell(one.description, note, tone="prose"),
        ]

    return Table.of(caption, [label("score"), label("meaning")], map(row, entries))
