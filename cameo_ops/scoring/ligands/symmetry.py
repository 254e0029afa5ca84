"""The ways to pair a reference ligand's atoms with a pose's, also where they are too many to list.

What multiplies them is twins: the end atoms of one element on one atom, as in a phosphate, CF3 or tert-butyl. Inositol
hexakisphosphate has 559,872 ways, which are 12 maps times 6 orders for each of 6 groups of twins. A score that adds up
over atoms needs only each map with one group reordered at a time.
"""

import math
from collections.abc import Callable
from itertools import cycle, islice, permutations
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.graphs import MOST_CORRESPONDENCES, AtomMaps, Graph, correspondences
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.structure.arrays import Floats, Indices

_N_ORDERS = 6  # of three twins; those of two are repeated
_MOST_VARIANTS = 3 * MOST_CORRESPONDENCES
_BRANCH_STEPS = 30_000
ROUNDING = 1e-9


class Pairings(NamedTuple):
    """All correspondences of two graphs: each of `maps`, under any choice of one order for each group of twins."""

    maps: AtomMaps
    # (n_groups, 6, n_atoms): permutations that each reorder one group, the first not at all. No group if `maps` is all.
    orders: Indices

    @property
    def has_twins(self) -> bool:
        return len(self.orders) > 0

    @property
    def size(self) -> int:
        """That of `variants`."""
        return self.maps.size * max(len(self.orders) * _N_ORDERS, 1)

    def variants(self) -> AtomMaps:
        """Each map under each order of each group, by map, group and order. Without twins, the maps."""
        return np.take(self.maps, self.orders, axis=1).reshape(-1, self.maps.shape[1]) if self.has_twins else self.maps

    def by_group(self, sums: np.ndarray) -> Floats:
        """Turn sums over the atoms of each variant, (n_variants, n), into terms, (n_maps, n_groups, 6, n).

        The sum for any correspondence is that of one term of each group. What no order changes is shared among the
        groups that do change the sum, which keeps the bounds of `highest_total` tight.
        """
        sums = sums.reshape(len(self.maps), *self.orders.shape[:2], -1)
        changes = sums - sums[:, :, :1]
        weights = np.ptp(changes, axis=2, keepdims=True) + ROUNDING
        return changes + sums[:, :, :1] * weights / weights.sum(axis=1, keepdims=True)

    def cheapest(self, cost: Callable[[AtomMaps], Floats]) -> Indices:
        """The correspondence of the least cost, ordering one group after another: exact if costs add up over groups."""
        maps = self.maps
        for orders in self.orders:
            options = maps[:, orders]
            costs = cost(options.reshape(-1, maps.shape[1])).reshape(len(maps), -1)
            maps = options[np.arange(len(maps)), costs.argmin(axis=1)]
        return maps[cost(maps).argmin() if len(maps) > 1 else 0]


def pairings(part: Graph, whole: Graph) -> Pairings | None:
    """Find every way to lay the connected `part` into `whole`; None if there are too many even without its twins."""
    n_atoms, twins = len(part), part.twins
    may_be_few = math.prod(math.factorial(len(group)) for group in twins) <= MOST_CORRESPONDENCES
    if may_be_few and (maps := correspondences(part, whole)) is not None:
        return Pairings(maps, np.empty((0, _N_ORDERS, n_atoms), np.int64))
    maps = correspondences(part, whole, reorder_twins=False) if twins else None
    if maps is None or len(maps) * len(twins) * _N_ORDERS > _MOST_VARIANTS:
        return None
    orders = np.tile(np.arange(n_atoms), (len(twins), _N_ORDERS, 1))
    for of_group, group in zip(orders, twins, strict=True):
        of_group[:, group] = list(islice(cycle(permutations(group)), _N_ORDERS))
    return Pairings(maps, orders)


def highest_total(terms: Floats, floor: float, budget: Budget) -> tuple[float, Indices | None]:
    """Choose an order for each group so that the total is highest. Returns both, or `floor` if nothing beats it.

    terms : (n_groups, 6, 1 + n_residues), a value, and what it gains by exchanging each residue's equivalent atoms.
    A residue is exchanged if that gains over all groups, which ties the groups together. So this branches on the
    residues, and bounds a branch by letting each group name the remaining ones as suits it.
    """
    groups, gains = np.arange(len(terms)), terms[..., 1:]
    always, ever = gains.min(axis=1).sum(axis=0) >= 0, gains.max(axis=1).sum(axis=0) > 0
    undecided = gains[..., ever & ~always]
    undecided = undecided[..., np.argsort(-np.abs(undecided).sum(axis=(0, 1)))]
    best, branches = None, [(terms[..., 0] + gains[..., always].sum(axis=2), undecided)]
    while branches:
        budget.spend(_BRANCH_STEPS)
        values, remaining = branches.pop()
        hoped = values + remaining.clip(min=0).sum(axis=2)
        if hoped.max(axis=1).sum() <= floor + ROUNDING:
            continue
        choice = hoped.argmax(axis=1)
        if (reached := total(terms[groups, choice].sum(axis=0))) > floor + ROUNDING:
            floor, best = float(reached), choice
        if remaining.size:
            branches += [(values, remaining[..., 1:]), (values + remaining[..., 0], remaining[..., 1:])]
    return floor, best


def total(sums: Floats) -> Floats:
    """A value with the gains that are worth taking, from (..., 1 + n_residues)."""
    return sums[..., 0] + sums[..., 1:].clip(min=0).sum(axis=-1)
