"""Servers compared in pairs, on the targets that both were asked, and the order that follows from it.

Arrays are (n_servers, n_targets). A cell holds a value, MISS, or NaN where the target does not count for the server.
`results._places` in the SQL views gives the same order, and is tested against this one.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from cameo_ops.structure.arrays import Floats, Mask, Singles

MISS = -np.inf  # no score has this value, while a negative one is as good as any
_EVEN = 1e-6  # scores are stored in single precision


class _Encounter(NamedTuple):
    """A server against one that has its place already, on their common targets."""

    level: int  # the other's, from 0 at the top; servers that share a place share a level
    lead: int  # -1, 0 or 1
    has_all_its_answers: bool  # the same value wherever the other has one
    has_only_its_answers: bool  # no value that the other does not have too


class _Position(NamedTuple):
    """Where a server goes. The lower of two positions is the better."""

    level: int
    is_shared: bool  # on that level, or else on a new one just above it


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
    n_targets, worst = counts.sum(axis=1), 0 if higher_is_better and has_zero else -np.inf
    merits = np.where(cells == MISS, worst, cells if higher_is_better else -cells).astype(np.float32)
    order = sorted(np.flatnonzero(n_targets).tolist(), key=lambda server: -n_targets[server])
    merits, counts = np.where(counts, merits, np.float32(0))[order], counts[order]
    level_of: dict[int, int] = {}
    leads: dict[int, list[int]] = defaultdict(list)
    for turn, server in enumerate(order):
        met = _meet(level_of, merits[: turn + 1], counts[:turn] & counts[turn], worst, n_targets[server])
        for other, encounter in met.items():
            leads[server].append(encounter.lead)
            leads[other].append(-encounter.lead)
        encounters = met.values()
        at_the_bottom = _Position(len(set(level_of.values())), is_shared=False)
        position = _position(sorted(encounters)) if encounters else at_the_bottom
        if not position.is_shared:
            level_of = {other: level + (level >= position.level) for other, level in level_of.items()}
        level_of[server] = position.level
    # One that beat all that it met is first, even if one that it never met has passed it.
    level_of |= {server: 0 for server in leads if min(leads[server]) > 0}
    return [
        1 + sum(level < level_of[server] for level in level_of.values()) if server in level_of else None
        for server in range(len(cells))
    ]


def _meet(
    level_of: dict[int, int], merits: Singles, common: Mask, worst: float, n_targets: int
) -> dict[int, _Encounter]:
    """Compare a server with those that have a level, if they have targets in common.

    `merits` has a row for each of those, and then its own. Where a miss has no number, the lead is in targets won.
    """
    own, theirs = merits[-1], merits[:-1]
    leads = own - theirs if worst == 0 else (own > theirs).astype(np.int8) - (own < theirs)
    sizes = np.array([np.count_nonzero(row) for row in common])
    means = ((leads * common).sum(axis=1, dtype=np.float64) / np.maximum(sizes, 1)).tolist()
    differs, they_answer = (own != theirs) & common, (theirs > worst) & common
    shares_most = 2 * sizes > n_targets  # one model in common makes no twin
    has_all = shares_most & they_answer.any(axis=1) & ~(differs & they_answer).any(axis=1)
    has_only = shares_most & ~(differs & (own > worst)).any(axis=1)
    return {
        other: _Encounter(level, (means[row] > _EVEN) - (means[row] < -_EVEN), bool(has_all[row]), bool(has_only[row]))
        for row, (other, level) in enumerate(level_of.items())
        if sizes[row]
    }


def _position(encounters: Sequence[_Encounter]) -> _Position:
    """Place a server among those that it met, which come top first."""
    beside = [_Position(encounter.level, is_shared=True) for encounter in encounters]
    if losses := sum(encounter.lead < 0 for encounter in encounters):
        position = _Position(encounters[losses - 1].level + 1, is_shared=False)  # beaten by three: below the top three
    else:
        position = _Position(0, is_shared=encounters[0].level > 0)  # unbeaten: it passes only a leader that it met
    if any(encounter.lead == 0 for encounter in encounters):
        position = max(position, beside[losses])
    # The same models have the same place, whichever of the targets a server took.
    position = min([position, *compress(beside, (encounter.has_all_its_answers for encounter in encounters))])
    return max([position, *compress(beside, (encounter.has_only_its_answers for encounter in encounters))])
