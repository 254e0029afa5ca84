"""Find the entry that has a compound like a ligand's in a pocket like its own."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from rdkit import DataStructs, rdBase

from cameo_ops.baselines.compounds import Compound, read_compound
from cameo_ops.baselines.similarity.structures import Copy, EntryStructure, first_copies
from cameo_ops.baselines.similarity.training_set import Nearest, TrainingSet
from cameo_ops.baselines.template_structure import PLACEHOLDERS, TemplateLigand
from cameo_ops.domain.entries import Ligand
from cameo_ops.domain.inventory import ReferenceChain, ReferenceLigand
from cameo_ops.scoring.ligands.surroundings import SITE_RADIUS
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.components import Component, component
from cameo_ops.structure.ligands.rdkit_molecules import build_molecule, component_molecule
from cameo_ops.templates.library import Template

_AROUND = 8.0  # Å to a chain that is part of the site, though a smaller ligand may not touch it


class _Wall(NamedTuple):
    """The part of a pocket that one chain of the target makes, as a chain of the entry has it."""

    shared: int  # of its residues line the entry's ligand too
    identical: int
    chain: str
    copy: Copy


def nearest_ligand(ligand: ReferenceLigand, chains: Sequence[ReferenceChain], training: TrainingSet) -> Nearest:
    """The entry with the highest product of the pocket's identity and the similarity of a compound in it."""
    pocket = _Pocket(ligand, chains, training)
    compounds = _CompoundLikeness(ligand)
    ceilings = pocket.ceilings()
    for number in np.flatnonzero(ceilings):
        ceilings[number] *= compounds.ceiling(training.entries[number])

    def measure(entry: Template, structure: EntryStructure) -> float:
        best = 0.0
        for copies in structure.assemblies():
            polymers = [copy for copy in copies if copy.molecule.chain]
            for copy in first_copies(copies):
                if not copy.molecule.chain and (likeness := compounds.of(copy.molecule.as_ligand, entry)) > best:
                    best = max(best, pocket.identity_around(copy, polymers) * likeness)
        return best

    return training.nearest(ceilings, measure)


class _Pocket:
    """The residues around a target's ligand."""

    def __init__(self, ligand: ReferenceLigand, chains: Sequence[ReferenceChain], training: TrainingSet) -> None:
        self._parts = {chain: ligand.pocket[chain.name] for chain in chains if ligand.pocket.get(chain.name)}
        self._size = sum(map(len, self._parts.values()))
        self._training = training

    def ceilings(self) -> Floats:
        """For each entry, the share of the residues that its best chains have, wherever these lie."""
        counts = (self._training.identical(chain, positions) for chain, positions in self._parts.items())
        return sum(counts, np.zeros(len(self._training.entries))) / max(self._size, 1)

    def identity_around(self, ligand: Copy, polymers: Sequence[Copy]) -> float:
        """The share of the residues that are identical around a ligand of an entry; 0 if it lies elsewhere.

        It lies in the pocket if its own and the aligned one share over half the residues of the smaller.
        """
        walls, n_lining = [], 0
        for copy in polymers:
            if around := {position for _, position in ligand.contacts(copy, _AROUND)}:
                lining = {position for _, position in ligand.contacts(copy, SITE_RADIUS)}
                n_lining += len(lining)
                for chain, positions in self._parts.items():
                    if alignment := self._training.alignment(chain, copy):
                        aligned = set(map(alignment.positions.get, positions))
                        if aligned & around:
                            identical = alignment.identical.intersection(positions)
                            walls.append(_Wall(len(aligned & lining), len(identical), chain.name, copy))
        chosen: list[_Wall] = []
        for wall in sorted(walls, key=lambda wall: (-wall.shared, -wall.identical)):
            if all(wall.chain != other.chain and wall.copy is not other.copy for other in chosen):
                chosen.append(wall)
        is_inside = 2 * sum(wall.shared for wall in chosen) > min(self._size, n_lining)
        return sum(wall.identical for wall in chosen) / self._size if is_inside else 0.0


class _CompoundLikeness:
    """The Tanimoto similarity of a target's compound to those of entries."""

    def __init__(self, ligand: ReferenceLigand) -> None:
        self._component = ligand.component or ""
        with rdBase.BlockLogs():  # of the valences around a metal, which a bond graph does not mind
            self._compound = read_compound(Ligand(self._component, smiles=ligand.smiles))
        self._of_component = cache(self._compare_component)

    def ceiling(self, entry: Template) -> float:
        """The most that an entry's ligands can reach. Outside the PDB, only the atoms tell what a name stands for."""
        if entry.ligands and (not entry.pdb_id or self._component in entry.ligands):
            return 1.0
        return max(map(self._of_component, entry.ligands), default=0.0)

    def of(self, ligand: TemplateLigand, entry: Template) -> float:
        """Compare with the atoms that are there, and with the whole compound if they are the dictionary's."""
        if entry.pdb_id and self._is_same_component(ligand):
            return 1.0
        likeness = self._compare(Compound(ligand.component, build_molecule(ligand.elements, ligand.bonds)).fingerprint)
        if known := _dictionary_entry(ligand.component):
            atoms = zip(known.atom_names, known.atomic_numbers.tolist(), strict=True)
            if set(zip(ligand.atoms, ligand.elements, strict=True)) <= set(atoms):
                return max(likeness, self._of_component(ligand.component))
        return likeness

    def _is_same_component(self, ligand: TemplateLigand) -> bool:
        """Whether it has the target's id, and nothing speaks against it. Its atoms may be few, or oddly placed."""
        if ligand.component != self._component or ligand.component in PLACEHOLDERS:
            return False
        if self._compound is None:
            return True
        is_misnamed = self._of_component(self._component) < 1
        return not is_misnamed and Counter(ligand.elements) <= Counter(self._compound.elements)

    def _compare_component(self, name: str) -> float:
        """Compare with a compound of the dictionary. One that it lacks may be anything."""
        fingerprint = _dictionary_fingerprint(name)
        return 1.0 if fingerprint is None else self._compare(fingerprint)

    def _compare(self, fingerprint: Any) -> float:
        return DataStructs.TanimotoSimilarity(self._compound.fingerprint, fingerprint) if self._compound else 0.0


def _dictionary_entry(name: str) -> Component | None:
    return None if name in PLACEHOLDERS else component(name)


@lru_cache(maxsize=65_536)  # room for the whole dictionary
def _dictionary_fingerprint(name: str) -> Any:
    known = _dictionary_entry(name)
    return Compound(name, component_molecule(known)).fingerprint if known else None
