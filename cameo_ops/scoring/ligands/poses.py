"""Choose which of a model's ligands count as its copies of a reference's compound.

The choice never looks at where the reference has the ligand, so that more poses are not more chances.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.graphs import AtomMaps, Graph
from cameo_ops.scoring.ligands.bonds import bond_graph, is_collapsed
from cameo_ops.scoring.ligands.budget import SETUP_STEPS, model_budget
from cameo_ops.scoring.ligands.copies import within_limit
from cameo_ops.scoring.ligands.identities import CompoundCopies, Identity, first_in_place
from cameo_ops.scoring.ligands.surplus import MOST_SURPLUS, spare_chains, surplus_factor
from cameo_ops.scoring.ligands.surroundings import REACH, surroundings
from cameo_ops.scoring.ligands.symmetry import Pairings, pairings
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.molecules import Molecule

_ABANDONED_SEARCH_STEPS = 20_000_000  # for a search of graphs that runs into its own bound


class Pose(NamedTuple):
    """A ligand of the model, with its bonds."""

    position: int  # among the model's ligands
    molecule: Molecule
    graph: Graph


class ModelPoses:
    """The usable ligands of a model, in its order. The reference's `identities` help to find their bonds."""

    def __init__(
        self,
        ligands: Sequence[Molecule],
        identities: Iterable[Identity],
        descriptors: Sequence[str],
        warnings: list[str],
    ) -> None:
        self._warnings, self._budget = warnings, model_budget()
        self._poses: list[Pose] = []
        compounds = list(dict.fromkeys(identity.graph for identity in identities if identity.graph.is_connected))
        for position, ligand in enumerate(within_limit(ligands, "model", warnings)):
            fault = ligand.fault or (is_collapsed(ligand) and "its atoms lie on top of one another")
            if not fault and (graph := bond_graph(ligand, compounds, descriptors)).is_connected:
                self._poses.append(Pose(position, ligand, graph))
            else:
                fault = fault or "its atoms are not all bonded into one molecule"
                warnings.append(f"model: ligand {ligand.name} was left out: {fault}")

    @memoised
    def counted(self, pair: Comparison, identity: Identity, compound: CompoundCopies) -> list[tuple[Pose, Pairings]]:
        """The poses that count for a reference ligand, each with its correspondences.

        Of those that overlap, the first counts. Of the others, the first that the reference has room for.
        """
        n_exact, kept = 0, []
        matching, again = tee(self._matching(pair, identity))
        for (pose, ways), first in zip(matching, first_in_place(pose.molecule for pose, _ in again), strict=True):
            n_exact += self._is_compound(identity, pose.graph)
            if first is pose.molecule:
                kept.append((pose, ways))
            if len(kept) > MOST_SURPLUS * len(compound.copies):
                break
        if len(kept) > len(compound.copies):
            kept = kept[: _copies_allowed(pair, compound, [pose.molecule for pose, _ in kept])]
        if n_exact > len(kept):
            name = identity.component or compound.copies[0].deposited.name
            self._warnings.append(f"model: copies of {name} were left out, since they overlap or are too many")
        return kept

    def _matching(self, pair: Comparison, identity: Identity) -> Iterator[tuple[Pose, Pairings]]:
        """The poses that hold a ligand's graph: the compound itself before larger ones, those on a spare chain last."""
        spare = spare_chains(pair)

        def precedence(pose: Pose) -> tuple[int, bool]:
            near = surroundings(pair.model_groups.chains, pose.molecule).nearest_chains(REACH) if spare else ()
            return 0 if self._is_compound(identity, pose.graph) else len(pose.graph), bool(near) and near[0] in spare

        for pose in sorted(self._poses, key=precedence):
            if ways := self._pairings(identity, pose.graph):
                yield pose, ways

    @memoised
    def _pairings(self, identity: Identity, graph: Graph) -> Pairings | None:
        ways = pairings(identity.graph, graph)
        self._budget.spend(_ABANDONED_SEARCH_STEPS if ways is None else SETUP_STEPS + 10 * ways.size)
        if ways is None or not len(ways.maps):  # the right compound has few enough, so this is another
            return None
        is_one_pose = len(graph) == len(identity.graph) or identity.may_be_compound(graph)
        return ways if is_one_pose else ways._replace(maps=_on_first_part(ways.maps))

    @memoised
    def _is_compound(self, identity: Identity, graph: Graph) -> bool:
        return identity.is_compound(graph)


def _on_first_part(atom_maps: AtomMaps) -> AtomMaps:
    """Keep the maps onto the earliest atoms, since a made-up molecule could be many poses joined by bonds."""
    parts = np.sort(atom_maps, axis=1)
    return atom_maps[(parts == parts[np.lexsort(parts.T[::-1])[0]]).all(axis=1)]


def _copies_allowed(pair: Comparison, compound: CompoundCopies, poses: list[Molecule]) -> int:
    """The reference's copies, each scaled by the model's surplus of the chain that binds it, within reach of a pose."""
    near = {chain for pose in poses for chain in surroundings(pair.model_groups.chains, pose).chains_within(REACH)}
    total = 0.0
    for copy in compound.copies:
        hosts = surroundings(pair.reference_groups.chains, copy.placed).nearest_chains(REACH)
        total += surplus_factor(pair, int(pair.reference_groups.group_of[hosts[0]]), near) if hosts else 1
    return math.ceil(round(total, 6))
