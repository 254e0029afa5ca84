"""A structure as plain records, and the draft of a file that disguises work on. Nothing here uses our own reader."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import gemmi
import numpy as np


class Atom(NamedTuple):
    name: str
    element: str
    xyz: tuple[float, float, float]
    occupancy: float = 1.0


@dataclass
class Residue:
    name: str
    number: int
    atoms: list[Atom]
    insertion: str = ""
    is_hetero: bool = False

    def find(self, name):
        """The position of an atom, or None."""
        return next((np.array(atom.xyz) for atom in self.atoms if atom.name == name), None)

    def rename_atoms(self, names):
        self.atoms = [atom._replace(name=names.get(atom.name, atom.name)) for atom in self.atoms]

    @property
    def is_nucleotide(self):
        return any(atom.name in ("C3'", "C3*") for atom in self.atoms)


@dataclass
class Chain:
    """Residues that are written one after another. A ligand is a chain of one residue."""

    id: str
    residues: list[Residue]
    segment: str = ""  # in mmCIF, the label_asym_id if that is not the id
    has_ter: bool = True
    is_ligand: bool = False

    def copy(self, **changes):
        chain = replace(self, **changes)
        chain.residues = [replace(residue, atoms=list(residue.atoms)) for residue in chain.residues]
        return chain


@dataclass
class Draft:
    """What is about to be written, and how."""

    chains: list[Chain]
    ligands: list[Chain] = field(default_factory=list)
    is_reference: bool = False
    format: str = "pdb"
    frames: list[list[Chain]] | None = None  # where the file has several; otherwise the chains, then the ligands
    separator: str = "MODEL"  # between frames: MODEL, or END for files that were concatenated
    omitted: set[str] = field(default_factory=set)  # columns of the atom table, by their mmCIF names
    edits: list[Callable[[str], str]] = field(default_factory=list)  # of the finished text
    poses: dict[str, str] = field(default_factory=dict)  # the name and text of each ligand file

    def copy(self):
        """The same atoms, to be written plainly."""
        return Draft(copies(self.chains), copies(self.ligands), self.is_reference)

    @property
    def everything(self):
        return self.chains + self.ligands

    @property
    def residues(self):
        return residues_of(self.chains)


class UnfitError(Exception):
    """The disguise has nothing to change in this draft, or would destroy what a reader needs."""


def require(condition):
    if not condition:
        raise UnfitError


def copies(chains):
    return [chain.copy() for chain in chains]


def residues_of(chains):
    return [residue for chain in chains for residue in chain.residues]


def points(residues):
    return np.array([atom.xyz for residue in residues for atom in residue.atoms])


def place(residues, positions):
    """Positions are rounded as a PDB file would, so that every format holds the same numbers."""
    rows = iter(np.round(positions, 3).tolist())
    for residue in residues:
        residue.atoms = [atom._replace(xyz=tuple(next(rows))) for atom in residue.atoms]


def shift(residues, vector):
    place(residues, points(residues) + vector)


def bend(residues, amplitude, seed):
    """A smooth distortion, which leaves bonds and angles nearly intact."""
    xyz, random = points(residues), np.random.default_rng(seed)
    place(residues, xyz + amplitude * np.sin(xyz @ random.normal(0, 0.05, (3, 3)) + random.uniform(0, 6, 3)))


def are_bonded(before, after):
    ends = ((before.find(last), after.find(first)) for last, first in (("C", "N"), ("O3'", "P"), ("O3*", "P")))
    return any(a is not None and b is not None and np.linalg.norm(a - b) < 2 for a, b in ends)


def read_draft(path):
    """The heavy atoms of a tidy file's first model, without water and alternate locations."""
    structure = gemmi.read_structure(str(path))
    structure.setup_entities()
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    structure.remove_waters()
    draft = Draft([])
    for chain in structure[0]:
        polymer = []
        for source in chain:
            atoms = [Atom(atom.name, atom.element.name.upper(), tuple(atom.pos.tolist())) for atom in source]
            residue = Residue(source.name, source.seqid.num, atoms, source.seqid.icode.strip(), source.het_flag == "H")
            if source.entity_type == gemmi.EntityType.Polymer:
                polymer.append(residue)
            else:
                draft.ligands.append(Chain(chain.name, [residue], has_ter=False, is_ligand=True))
        if polymer:
            draft.chains.append(Chain(chain.name, polymer))
    return draft
