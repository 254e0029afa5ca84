"""What touches what in an entry of the library, in all of its assemblies."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import gemmi
import numpy as np

from cameo_ops.baselines.template_structure import TemplateChain, TemplateLigand, TemplateStructure
from cameo_ops.scoring.neighbours import close_pairs
from cameo_ops.structure.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Molecule:
    """A polymer chain or a ligand, where the file has it."""

    residues: dict[int, gemmi.Residue]  # by position in the sequence
    chain: TemplateChain | None = None

    @cached_property
    def xyz(self) -> Floats:
        return np.array([atom.pos.tolist() for residue in self.residues.values() for atom in residue]).reshape(-1, 3)

    @cached_property
    def positions(self) -> Indices:
        """Of each atom's residue."""
        return np.repeat(list(self.residues), [len(residue) for residue in self.residues.values()])

    @cached_property
    def sphere(self) -> tuple[Floats, float]:
        centre = self.xyz.mean(axis=0)
        return centre, float(np.linalg.norm(self.xyz - centre, axis=1).max())

    @cached_property
    def as_ligand(self) -> TemplateLigand:
        atoms = [atom for residue in self.residues.values() for atom in residue]
        name = "-".join(residue.name for residue in self.residues.values())
        elements = tuple(atom.element.atomic_number for atom in atoms)
        return TemplateLigand(name, tuple(atom.name for atom in atoms), elements, self.xyz)


@dataclass(frozen=True, eq=False)
class Copy:
    """A molecule where an assembly places it."""

    molecule: Molecule
    transform: gemmi.Transform

    @cached_property
    def centre(self) -> Floats:
        return self._moved(self.molecule.sphere[0])

    def may_reach(self, other: "Copy", distance: float) -> bool:
        """Whether the spheres around the two are this close."""
        reach = self.molecule.sphere[1] + other.molecule.sphere[1] + distance
        return other is not self and bool(np.square(self.centre - other.centre).sum() < reach**2)

    def contacts(self, other: "Copy", distance: float) -> set[tuple[int, int]]:
        """The positions, here and in the other, of the residues that have atoms closer than this, in Å."""
        if not self.may_reach(other, distance):
            return set()
        (xyz, ours), (other_xyz, theirs) = self._towards(other, distance), other._towards(self, distance)
        labels = np.repeat([0, 1], [len(ours), len(theirs)])
        first, second = close_pairs(np.vstack([xyz, other_xyz]), distance, labels)
        return set(zip(ours[first].tolist(), theirs[second - len(ours)].tolist(), strict=True))

    def _towards(self, other: "Copy", distance: float) -> tuple[Floats, Indices]:
        """The atoms that could reach the other, with their residues' positions."""
        xyz = self._moved(self.molecule.xyz)
        is_near = np.linalg.norm(xyz - other.centre, axis=1) < other.molecule.sphere[1] + distance
        return xyz[is_near], self.molecule.positions[is_near]

    def _moved(self, xyz: Floats) -> Floats:
        return xyz @ np.array(self.transform.mat.tolist()).T + np.array(self.transform.vec.tolist())


def first_copies(copies: Collection[Copy]) -> list[Copy]:
    """One copy of each molecule. By an assembly's symmetry, the others have no other surroundings."""
    firsts: dict[Molecule, Copy] = {}
    for copy in copies:
        firsts.setdefault(copy.molecule, copy)
    return list(firsts.values())


class EntryStructure(TemplateStructure):
    """The coordinates of an entry, as molecules in assemblies."""

    def assemblies(self) -> Iterator[list[Copy]]:
        """Yield the copies in each assembly. Without one, the coordinates count as they stand."""
        stated = list(filter(None, map(self._placements, self._structure.assemblies)))
        for placements in stated or [[(name, gemmi.Transform()) for name in self._spans]]:
            yield [Copy(molecule, transform) for name, transform in placements for molecule in self._molecules[name]]

    @cached_property
    def n_atoms(self) -> int:
        return self._structure[0].count_atom_sites()

    @cached_property
    def _molecules(self) -> dict[str, list[Molecule]]:
        """By subchain. Each residue that is no part of a polymer is a ligand, but for water."""
        polymers = {chain.subchain: [Molecule(chain.residues, chain)] for chain in self.chains}
        molecules = {
            name: polymers.get(name) or [Molecule({0: residue}) for residue in span if not residue.is_water()]
            for name, span in self._spans.items()
        }
        return {name: [one for one in held if any(map(len, one.residues.values()))] for name, held in molecules.items()}
