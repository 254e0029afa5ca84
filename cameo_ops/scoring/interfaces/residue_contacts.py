"""Residues of different chains whose heavy atoms come close: the contacts of DockQ, ICS and IPS."""

import numpy as np

from cameo_ops.scoring.interfaces.partners import PartnerContacts
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import bounding_spheres, close_pairs
from cameo_ops.structure.arrays import Floats, Indices, Mask
from cameo_ops.structure.polymers import Polymers

CONTACT_DISTANCE = 5.0  # Å
_LARGEST_RESIDUE = 10.0  # Å, in radius


@memoised
def residue_contacts(polymers: Polymers, cutoff: float) -> tuple[Indices, Indices]:
    """Pairs of residues, the lower first, with atoms at most `cutoff` apart."""
    if polymers.n_chains < 2:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    centres, radii = residue_spheres(polymers)
    cutoff += 1e-9
    if radii.max() > _LARGEST_RESIDUE:  # torn residues would be near everything, so go by atoms
        i, j = close_pairs(polymers.xyz, cutoff, polymers.atom_chain)
        return np.divmod(np.unique((polymers.atom_residue[i] << 32) + polymers.atom_residue[j]), 2**32)
    first, second = close_pairs(centres, cutoff, polymers.residue_chain, radii)
    touch = _touch(polymers.xyz, polymers.residue_start, centres, radii, first, second, cutoff)
    return first[touch], second[touch]


@memoised
def residue_spheres(polymers: Polymers) -> tuple[Floats, Floats]:
    """The centre and the radius of a sphere around each residue."""
    return bounding_spheres(polymers.xyz, polymers.residue_start)


def partner_contacts(
    polymers: Polymers, of_chain: Indices, eligible: Mask, cutoff: float = CONTACT_DISTANCE
) -> PartnerContacts:
    """One structure's contacts between partners, among the eligible residues, given the partner of each chain."""
    return PartnerContacts.of(polymers, of_chain, residue_contacts(polymers, cutoff), eligible)


@kernel
def _touch(
    xyz: Floats, start: Indices, centres: Floats, radii: Floats, first: Indices, second: Indices, cutoff: float
) -> Mask:
    """For each pair of residues, whether two of their atoms, (atoms, 3), are within `cutoff` Å."""
    touch = np.zeros(len(first), np.bool_)
    for k in range(len(first)):
        other = second[k]
        for i in range(start[first[k]], start[first[k] + 1]):
            x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
            to_centre = (x - centres[other, 0]) ** 2 + (y - centres[other, 1]) ** 2 + (z - centres[other, 2]) ** 2
            if to_centre > (cutoff + radii[other]) ** 2:
                continue
            nearest = np.inf
            for j in range(np.uint64(start[other]), np.uint64(start[other + 1])):
                nearest = min(nearest, (x - xyz[j, 0]) ** 2 + (y - xyz[j, 1]) ** 2 + (z - xyz[j, 2]) ** 2)
            if nearest < cutoff * cutoff:
                touch[k] = True
                break
    return touch
