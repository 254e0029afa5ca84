"""Choose which of a model's ligands count as its copies of a reference's compound.

The choice never looks at where the reference has the ligand, so that more poses are not more chances.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, tee
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.graphs import AtomMaps, Graph, is_subgraph
from cameo_ops.scoring.ligands.bonds import is_collapsed
from cameo_ops.scoring.ligands.budget import SETUP_STEPS, model_budget
from cameo_ops.scoring.ligands.copies import within_limit
from cameo_ops.scoring.ligands.fragments import complexes_among, model_fragments, with_their_metals
from cameo_ops.scoring.ligands.identities import CompoundCopies, Identity, first_in_place
from cameo_ops.scoring.ligands.left_out import NOT_IN_REFERENCE
from cameo_ops.scoring.ligands.surplus import MOST_SURPLUS, spare_chains, surplus_factor
from cameo_ops.scoring.ligands.surroundings import REACH, SITE_RADIUS, surroundings
from cameo_ops.scoring.ligands.symmetry import Pairings, pairings
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import Molecule, listing
from cameo_ops.structure.limits import MAX_LIGANDS

_ABANDONED_SEARCH_STEPS = 20_000_000  # for a search of graphs that runs into its own bound
_COLLAPSED = "its atoms lie on top of one another"
_IN_PIECES = "its atoms are not all bonded into one molecule"


class Pose(NamedTuple):
    """A ligand of the model, with its bonds."""

    position: int  # among the model's ligands
    molecule: Molecule
    graph: Graph


class ModelPoses:
    """The usable ligands of a model, in its order. The reference's `identities` help to find their bonds."""

    def __init__(
        self, model: FileContents, identities: Iterable[Identity], descriptors: Sequence[str], warnings: list[str]
    ) -> None:
        self._warnings, self._budget = warnings, model_budget()
        self._identities = [identity for identity in dict.fromkeys(identities) if identity.graph.is_connected]
        self._asked: dict[Identity, str] = {}  # those that poses were counted for, with their names
        self._counted: set[int] = set()
        found = within_limit(list(islice(self._found(model.ligands, descriptors), MAX_LIGANDS + 1)), "model", warnings)
        self._poses = [Pose(position, *pose) for position, pose in enumerate(found)]
        sources = Counter(molecule.source for molecule, _ in found if molecule.source)
        self._lists = {source for source, count in sources.items() if count > 1}  # the files that have several poses

    def _found(self, ligands: Sequence[Molecule], descriptors: Sequence[str]) -> Iterator[tuple[Molecule, Graph]]:
        """Each molecule in the model's records and residues, with its bonds. A warning names what is of no use."""
        compounds = list(dict.fromkeys(identity.graph for identity in self._identities))
        complexes = complexes_among([*compounds, *(full for each in self._identities for full in each.full_graphs)])
        sound = [ligand for ligand in ligands if self._is_usable(ligand, ligand.fault)]
        for ligand in with_their_metals(sound, complexes):
            # Only stated bonds tell poses in one record from a heap.
            if not self._is_usable(ligand, not ligand.has_all_bonds and is_collapsed(ligand) and _COLLAPSED):
                continue
            for part, graph in model_fragments(ligand, compounds, complexes, descriptors):
                is_heap = part.has_all_bonds and is_collapsed(part)
                if self._is_usable(part, (is_heap and _COLLAPSED) or (not graph.is_connected and _IN_PIECES)):
                    yield part, graph

    def _is_usable(self, ligand: Molecule, fault: str | bool | None) -> bool:
        if fault:
            atoms = f", with its {len(ligand.xyz):,} heavy atoms" * (len(ligand.xyz) > 1)
            self._warnings.append(f"model: ligand {ligand.name} was left out{atoms}: {fault}")
        return not fault

    @memoised
    def counted(self, pair: Comparison, identity: Identity, compound: CompoundCopies) -> list[tuple[Pose, Pairings]]:
        """The poses that count for a reference ligand, each with its correspondences.

        Of those in one place, the first counts. Of the others, the first that the reference has room for.

        A ligand file may list ranked poses without saying so. So two of one file are in one place as soon as they are
        far closer than any two of the reference, and a file gives a chain no more than a chain of the reference has.
        """
        self._asked[identity] = identity.component or compound.copies[0].deposited.name
        kept: list[tuple[Pose, Pairings]] = []
        held: Counter[tuple[str | None, int]] = Counter()
        matching, again = tee(self._matching(pair, identity))
        firsts = first_in_place((pose.molecule for pose, _ in again), compound.spacing / 2 if self._lists else 0.0)
        for (pose, ways), first in zip(matching, firsts, strict=True):
            if first is not pose.molecule:
                continue
            hosts = surroundings(pair.model_groups.chains, first).nearest_chains(REACH)
            if first.source in self._lists and hosts:
                held[first.source, hosts[0]] += 1
                if held[first.source, hosts[0]] > _room_on(pair, compound, hosts[0]):
                    continue
            kept.append((pose, ways))
            if len(kept) > MOST_SURPLUS * len(compound.copies):
                break
        if len(kept) > len(compound.copies):
            kept = kept[: _copies_allowed(pair, compound, [pose.molecule for pose, _ in kept])]
        self._counted.update(pose.position for pose, _ in kept)
        return kept

    def warn_of_uncounted(self) -> None:
        """Once all is scored, name the ligands that counted for nothing, and the cause."""
        by_cause = defaultdict(list)
        for pose in self._poses:
            if pose.position not in self._counted and (cause := self._why_uncounted(pose.graph)):
                by_cause[cause].append(pose.molecule)
        self._warnings += [f"model: {cause}: {listing(molecules)}" for cause, molecules in by_cause.items()]

    @memoised
    def _why_uncounted(self, graph: Graph) -> str | None:
        """None for a copy of a ligand that no model is asked for, whose own reason says so."""
        same = [identity for identity in self._identities if self._is_compound(identity, graph)]
        held = same or [identity for identity in self._asked if is_subgraph(identity.graph, graph)]
        if name := next(filter(None, map(self._asked.get, held)), None):
            return f"copies of {name} were left out, since they overlap or are too many"
        return None if held else NOT_IN_REFERENCE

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


@memoised
def _room_on(pair: Comparison, compound: CompoundCopies, model_chain: int) -> int:
    """The most copies that lie near one reference chain of this chain's sequence, or else 1."""
    groups = pair.reference_groups
    near = (surroundings(groups.chains, copy.placed) for copy in compound.copies)
    counts = Counter(
        chain for each in near for chain in {*each.chains_within(SITE_RADIUS), *each.nearest_chains(REACH)[:1]}
    )
    group = pair.model_groups.group_of[model_chain]
    return max((count for chain, count in counts.items() if groups.group_of[chain] == group), default=1)
