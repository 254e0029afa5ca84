"""The form above a comparison."""

from typing import Any

from cameo_ops.domain.entries import Category, Difficulty, OligomericState
from cameo_ops.domain.scores import RANKED_SCORES, Group
from cameo_ops.domain.tasks import TaskName
from cameo_ops.reports.rankings.filters import Blindness, RankingFilter
from cameo_ops.site.visits import Visit

_PERIODS = {"1w": "1 week", "1m": "1 month", "3m": "3 months", "6m": "6 months", "1y": "1 year", "all": "All time"}


def filters(
    visit: Visit, typed: RankingFilter, settled: RankingFilter, task: TaskName = TaskName.STRUCTURE
) -> dict[str, Any]:
    """For the template. It shows what was typed, so that a period stays one."""
    kinds = [one for one in Blindness if one is not Blindness.MIXED or visit.visitor.is_insider]
    choices = {
        "period": _PERIODS if typed.period or not (typed.since or typed.until) else {"": "Dates below"} | _PERIODS,
        "category": {"": "All"} | {one.value: one.replace("_", " ") for one in Category},
        "state": {"": "All"} | {one.value: f"{one}s" for one in OligomericState},
        "difficulty": {"": "All"} | {one.value: one.value for one in Difficulty},
        "models": {"": "First model", "best": "Best of five"},
        "order": {"": "Compared in pairs", "misses-as-zero": "Own mean, misses as 0"},
        "results": {"": "Blind, if any"} | {one.value: one.words.capitalize() for one in kinds},
        "training": {"": "Left out", "include": "Included"},
    }
    names = [visit.visitor.name_of(row) for row in visit.visitor.servers(visit.db) if row.task == task]
    return {
        "filter": settled,
        "typed": typed.parameters() | {"server": settled.servers},
        "choices": choices,
        "measures": {
            group: [one for one in RANKED_SCORES.values() if one.group is group and not one.ordered_by]
            for group in Group
        },
        "server_names": sorted(names, key=str.lower),
    }
