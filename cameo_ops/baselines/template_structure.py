"""What a template offers: its polymers and ligands, and their copies in an assembly."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import gemmi
import numpy as np

from cameo_ops.baselines.residues import Atoms
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.components import component
from cameo_ops.structure.residues import sequence_letter

MOST_CHAINS, MOST_RESIDUES = 62, 10_000  # in an assembly that is built
PLACEHOLDERS = ("LIG", "UNL", "UNK", "UNX", "MOL")  # what files call anything

_AMINO_ACIDS = (gemmi.PolymerType.PeptideL, gemmi.PolymerType.PeptideD)
_NUCLEIC_ACIDS = (gemmi.PolymerType.Dna, gemmi.PolymerType.Rna, gemmi.PolymerType.DnaRnaHybrid)
_BONDED = 0.45  # Å beyond the covalent radii
_NEW_NAMES = {"SE": "SD", "O1P": "OP1", "O2P": "OP2"}  # selenomethionine, and the PDB format before version 3


@dataclass(frozen=True, eq=False)
class TemplateChain:
    subchain: str
    sequence: str  # with the residues that are not resolved, where the file lists them
    is_nucleic: bool
    residues: dict[int, gemmi.Residue]  # by position in the sequence, from 0

    @cached_property
    def is_rna(self) -> bool:
        riboses = sum(any(atom.name in ("O2'", "O2*") for atom in residue) for residue in self.residues.values())
        return 2 * riboses > len(self.residues)


class ChainCopy(NamedTuple):
    """A chain where an assembly places it."""

    chain: TemplateChain
    transform: gemmi.Transform

    def atoms(self, position: int) -> Atoms:
        """The atoms at a position of the sequence; none if the residue is not resolved."""
        if (residue := self.chain.residues.get(position)) is None:
            return {}
        names = (_NEW_NAMES.get(atom.name, atom.name).replace("*", "'") for atom in residue)
        return dict(zip(names, _coordinates(residue, self.transform), strict=True))


@dataclass(frozen=True, eq=False)
class TemplateLigand:
    component: str
    atoms: tuple[str, ...]
    elements: tuple[int, ...]
    xyz: Floats

    @cached_property
    def bonds(self) -> tuple[tuple[int, int], ...]:
        """The dictionary's if the atoms bear them out, since a file may call a ligand anything; else by distance."""
        radii = np.array([gemmi.Element(number).covalent_r for number in self.elements])
        stretch = distance_matrix(self.xyz, self.xyz) - radii[:, None] - radii
        entry, slot_of = component(self.component), {name: slot for slot, name in enumerate(self.atoms)}
        is_named = self.component not in PLACEHOLDERS and len(slot_of) == len(self.atoms)
        if entry and is_named and slot_of.keys() <= set(entry.atom_names):
            named = ((entry.atom_names[a], entry.atom_names[b]) for a, b in entry.bonds)
            listed = tuple((slot_of[a], slot_of[b]) for a, b in named if a in slot_of and b in slot_of)
            if listed and np.mean([stretch[bond] < _BONDED for bond in listed]) >= 0.8:
                return listed
        return tuple((first, second) for first, second in np.argwhere(np.triu(stretch < _BONDED, 1)).tolist())


class TemplateStructure:
    """The first model and conformation of a structure, without hydrogens. It changes the structure that it is given."""

    def __init__(self, structure: gemmi.Structure) -> None:
        del structure[1:]
        structure.remove_alternative_conformations()
        structure.remove_hydrogens()
        structure.assign_label_seq_id()
        self._structure = structure
        self._spans = {span.subchain_id(): span for chain in structure[0] for span in chain.subchains()}
        self._author_chains = {span.subchain_id(): chain.name for chain in structure[0] for span in chain.subchains()}

    @cached_property
    def chains(self) -> list[TemplateChain]:
        entities = ((name, self._structure.get_entity_of(span)) for name, span in self._spans.items())
        return [
            _chain(self._spans[name], entity)
            for name, entity in entities
            if entity and entity.polymer_type in _AMINO_ACIDS + _NUCLEIC_ACIDS
        ]

    def most_complete(self, sequence: str) -> ChainCopy:
        """The copy of a polymer in which most residues are resolved."""
        copies = (chain for chain in self.chains if chain.sequence == sequence)
        return ChainCopy(max(copies, key=lambda chain: len(chain.residues)), gemmi.Transform())

    def assembly(self, sequences: Collection[str]) -> tuple[list[ChainCopy], list[TemplateLigand]]:
        """Place these polymers, and all ligands, as in the first assembly that has most of the polymers.

        Without one the coordinates count as they stand. One that is too large gives way to a copy of each polymer.
        """
        chains = {chain.subchain: chain for chain in self.chains if chain.sequence in sequences}
        as_they_stand = [(name, gemmi.Transform()) for name in self._spans]
        with_chains = [
            placements
            for placements in map(self._placements, self._structure.assemblies)
            if any(name in chains for name, _ in placements)
        ]
        placements = max(
            with_chains or [as_they_stand],
            key=lambda placements: len({chains[name].sequence for name, _ in placements if name in chains}),
        )
        copies = [ChainCopy(chains[name], transform) for name, transform in placements if name in chains]
        if len(copies) > MOST_CHAINS or sum(len(copy.chain.residues) for copy in copies) > MOST_RESIDUES:
            distinct = dict.fromkeys(chain.sequence for chain in chains.values())
            copies, placements = [self.most_complete(sequence) for sequence in distinct], as_they_stand
        return copies, [
            _ligand(residue, transform)
            for name, transform in placements
            if self._spans[name][0].entity_type == gemmi.EntityType.NonPolymer
            for residue in self._spans[name]
            if len(residue) and not residue.is_water()
        ]

    def _placements(self, assembly: gemmi.Assembly) -> list[tuple[str, gemmi.Transform]]:
        """Each subchain of an assembly, with each operator that it is placed by."""
        placements = []
        for part in assembly.generators:
            subchains, chains = set(part.subchains), set(part.chains)
            names = [name for name, author in self._author_chains.items() if name in subchains or author in chains]
            placements += [(name, operator.transform) for operator in part.operators for name in names]
        return placements


def _chain(span: gemmi.ResidueSpan, entity: gemmi.Entity) -> TemplateChain:
    names = [gemmi.Entity.first_mon(name) for name in entity.full_sequence]
    residues = {(residue.label_seq or 0) - 1: residue for residue in span}
    if not all(0 <= position < len(names) for position in residues):
        names, residues = [residue.name for residue in span], dict(enumerate(span))
    sequence = "".join(map(sequence_letter, names))
    return TemplateChain(span.subchain_id(), sequence, entity.polymer_type in _NUCLEIC_ACIDS, residues)


def _ligand(residue: gemmi.Residue, transform: gemmi.Transform) -> TemplateLigand:
    names, elements = zip(*((atom.name, atom.element.atomic_number) for atom in residue), strict=True)
    return TemplateLigand(residue.name, names, elements, _coordinates(residue, transform))


def _coordinates(residue: gemmi.Residue, transform: gemmi.Transform) -> Floats:
    xyz = np.array([atom.pos.tolist() for atom in residue]).reshape(-1, 3)
    return xyz @ np.array(transform.mat.tolist()).T + np.array(transform.vec.tolist())
