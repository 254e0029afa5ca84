"""Servers compared in pairs, on the targets that both were asked, and the order that follows from it.

Arrays are (servers, targets). A cell holds a value, MISS, or NaN where the target does not count for the server.
`results._places` in the SQL views gives the same order, and is tested against this one.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cameo_ops.structure.arrays import Floats, Mask, Singles

MISS = -np.inf  # no score has this value, while a negative one is as good as any
_EVEN = 1e-6  # scores are stored in single precision


class _Pair(NamedTuple):
    """A server against one that has its place already."""

    level: int  # the other's, from 0 at the top
    lead: int  # -1, 0 or 1
    has_all_its_answers: bool
    has_only_its_answers: bool


def has_value(cells: Floats | Singles | float) -> Mask:
    """Which cells hold a value: neither a miss, nor a target that does not count."""
    return np.isfinite(cells)


def answered(cells: Floats) -> Floats:
    """The values alone, with NaN for a miss."""
    return np.where(has_value(cells), cells, np.nan)


def with_misses(cells: Floats, has_zero: bool = True) -> Floats:
    """The values with misses as 0. Where 0 is not the score's worst value it would reward a miss, so those stay out."""
    return np.maximum(cells, 0) if has_zero else answered(cells)


def places(cells: Floats, higher_is_better: bool = True, has_zero: bool = True) -> list[int | None]:
    """Each server's place: one more than the number of servers above it, or None if no target counts for it.

    Servers take their places in turn: those with the most targets first, and of equals the earlier row. So one with
    few targets cannot reorder those with more.
    """
    counts = ~np.isnan(cells)
    sizes, worst = counts.sum(axis=1), 0 if higher_is_better and has_zero else -np.inf
    merits = np.where(cells == MISS, worst, cells if higher_is_better else -cells).astype(np.float32)
    level_of: dict[int, int] = {}
    leads: dict[int, list[int]] = defaultdict(list)
    for row in sorted(np.flatnonzero(sizes).tolist(), key=lambda row: -sizes[row]):
        pairs = []
        for other, level in level_of.items():
            if (both := counts[row] & counts[other]).any():
                pairs.append(_compare(level, merits[row][both], merits[other][both], worst, sizes[row]))
                leads[row].append(pairs[-1].lead)
                leads[other].append(-pairs[-1].lead)
        level, is_shared = divmod(_slot(sorted(pairs)) if pairs else 2 * len(set(level_of.values())), 2)
        if not is_shared:
            level_of = {other: theirs + (theirs >= level) for other, theirs in level_of.items()}
        level_of[row] = level
    level_of |= {row: 0 for row, own in leads.items() if min(own) > 0}  # even if one that it never met has passed it
    return [
        1 + sum(level < level_of[row] for level in level_of.values()) if row in level_of else None
        for row in range(len(cells))
    ]


def _compare(level: int, own: Floats, theirs: Floats, worst: float, own_targets: int) -> _Pair:
    """On their common targets. Where a miss has no number, the lead is in targets won."""
    leads = own - theirs if worst == 0 else (own > theirs).astype(np.int8) - (own < theirs)
    lead, differs = float(leads.mean(dtype=np.float64)), own != theirs
    shares_most = 2 * len(own) > own_targets  # one model in common makes no twin
    return _Pair(
        level,
        (lead > _EVEN) - (lead < -_EVEN),
        shares_most and bool((theirs > worst).any()) and not (differs & (theirs > worst)).any(),
        shares_most and not (differs & (own > worst)).any(),
    )


def _slot(pairs: Sequence[_Pair]) -> int:
    """Where a server goes among those placed: 2n is just above level n, and 2n + 1 is on it. `pairs` come top first."""
    losses = sum(pair.lead < 0 for pair in pairs)
    # Beaten by three, it goes below the first three that it met. Unbeaten, it passes only a leader that it met.
    slot = 2 * pairs[losses - 1].level + 2 if losses else int(pairs[0].level > 0)
    if any(pair.lead == 0 for pair in pairs):
        slot = max(slot, 2 * pairs[losses].level + 1)
    # The same models have the same place, whichever of the targets a server took.
    slot = min([slot, *(2 * pair.level + 1 for pair in pairs if pair.has_all_its_answers)])
    return max([slot, *(2 * pair.level + 1 for pair in pairs if pair.has_only_its_answers)])
