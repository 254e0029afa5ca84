"""The residues and atoms of a receptor around one ligand."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.interfaces.residue_contacts import residue_spheres
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.mappable import MappableChains
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import distance_matrix, squared_distance
from cameo_ops.structure.arrays import Floats, Indices, starts_of
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.polymers import Polymers

SITE_RADIUS = 4.0  # Å
CONTACT_RADIUS = 6.0
SHELL_RADIUS = 10.0  # no atom beyond it can pass a test of a contact
REACH = 25.0  # a model chain further from the ligand cannot be its site


class Contacts(NamedTuple):
    """The pairs of a ligand atom and a polymer atom within 6 Å, grouped by the former."""

    xyz: Floats  # (n_atoms, 3), of the ligand
    start: Indices  # (n_atoms + 1,), where each atom's pairs begin
    atom: Indices  # (n_pairs,), of the polymer
    distance: Floats  # (n_pairs,), in Å

    @classmethod
    def none_of(cls, xyz: Floats) -> "Contacts":
        """A ligand without any contact."""
        return cls(xyz, np.zeros(len(xyz) + 1, np.int64), np.empty(0, np.int64), np.empty(0))


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The residues within `REACH` of a ligand."""

    polymers: Polymers
    xyz: Floats  # of the ligand
    residues: Indices
    distance: Floats  # from each of them to the ligand, in Å

    @memoised
    def within(self, radius: float) -> Indices:
        return self.residues[self.distance <= radius]

    @memoised
    def chains_within(self, radius: float) -> tuple[int, ...]:
        return tuple(np.unique(self.polymers.residue_chain[self.within(radius)]).tolist())

    @memoised
    def nearest_chains(self, radius: float) -> tuple[int, ...]:
        """The same chains, the nearest first."""
        order = np.argsort(self.distance, kind="stable")[: np.count_nonzero(self.distance <= radius)]
        return tuple(dict.fromkeys(self.polymers.residue_chain[self.residues[order]].tolist()))

    @cached_property
    def contacts(self) -> Contacts:
        atoms = self.polymers.atoms_in(self.within(CONTACT_RADIUS))
        atoms = atoms[~self.polymers.is_alias[atoms]]
        distances = distance_matrix(self.xyz, self.polymers.xyz[atoms])
        is_contact = distances <= CONTACT_RADIUS
        start = starts_of(is_contact.sum(axis=1))
        return Contacts(self.xyz, start, atoms[np.nonzero(is_contact)[1]], distances[is_contact])


@memoised
def surroundings(chains: MappableChains, molecule: Molecule) -> Surroundings:
    """Find the residues around a molecule, among the mappable ones, which are all that pose scores see."""
    distance = closest_approach(chains.polymers, molecule.xyz, REACH)
    residues = np.flatnonzero((distance <= REACH) & chains.mask)
    return Surroundings(chains.polymers, molecule.xyz, residues, distance[residues])


def closest_approach(polymers: Polymers, xyz: Floats, reach: float) -> Floats:
    """Each residue's least distance, in Å, to (n_points, 3) points; infinite for most that are out of reach."""
    centre = xyz.mean(axis=0)
    reach += np.sqrt(np.square(xyz - centre).sum(axis=1).max())
    return _closest(polymers.xyz, polymers.residue_start, *residue_spheres(polymers), xyz, centre, reach)


@kernel
def _closest(
    xyz: Floats, start: Indices, centres: Floats, radii: Floats, points: Floats, centre: Floats, reach: float
) -> Floats:
    """As `closest_approach`, skipping residues whose bounding spheres lie over `reach` from the points' `centre`."""
    closest = np.empty(len(radii))
    for residue in range(len(radii)):
        least, apart = np.inf, 0.0
        for axis in range(3):
            apart += (centres[residue, axis] - centre[axis]) ** 2
        if apart <= (reach + radii[residue]) ** 2:
            for atom in range(start[residue], start[residue + 1]):
                for point in range(len(points)):
                    least = min(least, squared_distance(xyz, atom, points, point))
        closest[residue] = np.sqrt(least)
    return closest
