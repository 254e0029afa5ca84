"""The residues of a model, and their ideal shapes as `scripts/make_residue_shapes.py` measured them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cameo_ops.structure.arrays import Floats, Indices

SHAPES = Path(__file__).parent / "data/residue_shapes.json"
UNNUMBERED = 0  # the number of a ligand
BACKBONE = ("N", "CA", "C", "O")
RAMACHANDRAN_STEP = 15  # degrees
REGIONS = ("helix", "bridge", "strand", "polyproline", "left-handed")
_RAMACHANDRAN_CLASSES = {"GLY": "GLY", "PRO": "PRO", "ILE": "VAL", "VAL": "VAL", "ASN": "ASP", "ASP": "ASP"}

# Half the distance, in Å, below which two atoms press on each other. Those of N and O allow for hydrogen bonds.
_RADII = {"C": 1.85, "N": 1.55, "O": 1.45, "F": 1.5, "S": 1.85, "P": 1.85, "CL": 1.8, "BR": 1.9, "I": 2.0}
_METAL_RADIUS = 0.9

Restraints = dict[tuple[str, ...], float]  # by atom names; "-" marks an atom of the residue before
Atoms = dict[str, Floats]  # coordinates by atom name
Spheres = Floats  # (n_atoms, 4): x, y, z and the radius, in Å


class Slot(IntEnum):
    """Where an amino acid has its first atoms. The side chain begins at CB."""

    N, CA, C, O, CB = range(5)  # noqa: E741


@dataclass(frozen=True, eq=False)
class ResidueType:
    """An amino acid, a nucleotide or a ligand."""

    name: str
    atoms: tuple[str, ...]  # the backbone first
    elements: tuple[str, ...]
    distances: Restraints = field(default_factory=dict)  # in Å
    volumes: Restraints = field(default_factory=dict)  # in Å³, without their sign
    rotamers: Floats = field(default_factory=lambda: np.empty((0, 0, 3)))  # side chains or a base, in their frame
    rotamer_costs: Floats = field(default_factory=lambda: np.empty((0, 0)))  # -ln p, by region and rotamer

    @cached_property
    def radii(self) -> Floats:
        return radii_of(self.elements)

    @property
    def backbone_size(self) -> int:
        return len(self.atoms) - self.rotamers.shape[1]


@dataclass(eq=False)
class Residue:
    """A residue of the model, or a ligand's pose."""

    type: ResidueType
    number: int  # the position in the target's sequence, from 1
    xyz: Floats  # (n_atoms, 3), in Å, in the order of the type's atoms; NaN until an atom is placed
    template_xyz: Floats  # where the template has each atom; NaN for those that are built
    template_atoms: Atoms = field(default_factory=dict)  # all atoms of the aligned residue
    similarity: float = 0  # to that residue: 1 if it is the same, 0 if there is none

    @classmethod
    def unplaced(cls, name: str, number: int) -> "Residue":
        xyz, template_xyz = np.full((2, len(residue_type(name).atoms), 3), np.nan)
        return cls(residue_type(name), number, xyz, template_xyz)

    @property
    def is_ligand(self) -> bool:
        return self.number == UNNUMBERED

    @property
    def is_amino_acid(self) -> bool:
        return "CA" in self.type.atoms

    @property
    def backbone(self) -> Floats:
        """A view of an amino acid's N, CA, C and O."""
        return self.xyz[: Slot.CB]

    def copy_atoms(self, names: Iterable[str]) -> None:
        """Place these atoms where the template has them."""
        for name in names:
            slot = self.type.atoms.index(name)
            self.xyz[slot] = self.template_xyz[slot] = self.template_atoms.get(name, np.nan)

    def atom(self, name: str) -> Floats:
        return self.xyz[self.type.atoms.index(name)]


Chain = list[Residue]


class ThreadedChain(NamedTuple):
    """A sequence of the target, laid onto one chain of a template."""

    target: str  # the sequence that it is a model of
    chain: Chain


def radii_of(elements: Iterable[str]) -> Floats:
    return np.array([_RADII.get(element.upper(), _METAL_RADIUS) for element in elements])


def spheres_of(residues: Iterable[Residue]) -> Spheres:
    """The atoms that are placed so far."""
    listed = list(residues)
    xyz = np.concatenate([np.empty((0, 3)), *(residue.xyz for residue in listed)])
    radii = np.concatenate([np.empty(0), *(residue.type.radii for residue in listed)])
    return np.column_stack([xyz, radii])[np.isfinite(xyz[:, 0])]


def within(spheres: Spheres, centre: Floats, reach: float) -> Spheres:
    """Keep the spheres whose centres lie within `reach` Å of a point."""
    offsets = spheres[:, :3] - centre
    return spheres[np.einsum("ij,ij->i", offsets, offsets) < reach**2]


@cache
def residue_type(name: str) -> ResidueType:
    """Look up a standard residue. Any other name gives a bare backbone, called UNK."""
    if name not in _shapes()["residues"]:
        return replace(residue_type("GLY"), name="UNK")
    shape = _shapes()["residues"][name]
    atoms = tuple(shape["atoms"].split())
    distances, volumes = (
        {tuple(names.split()): value for names, value in shape[kind].items()} for kind in ("distances", "volumes")
    )
    counts = np.array(shape["counts"], float).T
    counts += 20 * counts.sum(axis=0) / counts.sum()  # a rare region borrows from the others
    return ResidueType(
        name,
        atoms,
        tuple(atom[0] for atom in atoms),
        distances,
        volumes,
        rotamers=np.array(shape["rotamers"], float).reshape(counts.shape[1], -1, 3),
        rotamer_costs=-np.log(counts / counts.sum(axis=1, keepdims=True)),
    )


def region(phi: Floats, psi: Floats) -> Indices:
    """Class backbones by their torsions in degrees, as indices of REGIONS. An unknown torsion counts as extended."""
    is_turning = (psi > -110) & (psi < 60)
    rules = {"left-handed": phi > 0, "helix": is_turning & (phi > -85), "bridge": is_turning, "strand": phi < -100}
    return np.select(list(rules.values()), list(map(REGIONS.index, rules)), REGIONS.index("polyproline"))


def ramachandran_class(name: str) -> str:
    """The amino acid whose Ramachandran plot this one shares."""
    return _RAMACHANDRAN_CLASSES.get(name, "ALA")


def ramachandran_cell(phi: Floats, psi: Floats) -> Indices:
    """The cell of the Ramachandran plot for torsions in degrees, numbered row by row from (-180, -180)."""
    side = 360 // RAMACHANDRAN_STEP
    row, column = (((angle + 180) // RAMACHANDRAN_STEP).astype(np.int64) % side for angle in (phi, psi))
    return row * side + column


@cache
def ramachandran(name: str) -> Floats:
    """The probability of each cell of φ and ψ outside helices."""
    counts = np.array(_shapes()["ramachandran"][ramachandran_class(name)]) + 0.05
    return counts / counts.sum()


def restrained_groups(bonds: Sequence[tuple[Any, Any]]) -> Iterator[tuple[Any, ...]]:
    """The pairs that a bond or an angle holds apart, and each atom that has three neighbours, with them."""
    yield from bonds
    for centre in dict.fromkeys(atom for bond in bonds for atom in bond):
        neighbours = _neighbours(centre, bonds)
        yield from combinations(neighbours, 2)
        if len(neighbours) >= 3:
            yield centre, *neighbours[:3]


def torsions_about(bond: tuple[Any, Any], bonds: Sequence[tuple[Any, Any]]) -> list[tuple[Any, ...]]:
    """The paths of four atoms that have this bond in the middle."""
    paths = ((a, *bond, d) for a in _neighbours(bond[0], bonds) for d in _neighbours(bond[1], bonds))
    return [path for path in paths if len(set(path)) == 4]


def _neighbours(atom: Any, bonds: Sequence[tuple[Any, Any]]) -> list[Any]:
    return [second if first == atom else first for first, second in bonds if atom in (first, second)]


@cache
def _shapes() -> dict[str, Any]:
    return json.loads(SHAPES.read_bytes())
