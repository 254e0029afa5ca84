"""Residues of different chains whose heavy atoms come close: the contacts of DockQ, ICS and IPS."""

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.interfaces.partners import PartnerContacts, Partners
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
    centres, radii = bounding_spheres(polymers.xyz, polymers.residue_start)
    cutoff += 1e-9
    if radii.max() > _LARGEST_RESIDUE:  # torn residues would be near everything, so go by atoms
        i, j = close_pairs(polymers.xyz, cutoff, polymers.atom_chain)
        return np.divmod(np.unique((polymers.atom_residue[i] << 32) + polymers.atom_residue[j]), 2**32)
    first, second = close_pairs(centres, cutoff, polymers.residue_chain, radii)
    touch = _touch(polymers.xyz, polymers.residue_start, first, second, cutoff)
    return first[touch], second[touch]


def partner_contacts(
    pair: Comparison, partners: Partners, eligible: Mask, *, is_model: bool, cutoff: float = CONTACT_DISTANCE
) -> PartnerContacts:
    """One structure's contacts between partners, among the eligible residues."""
    first, second = residue_contacts(pair.model if is_model else pair.reference, cutoff)
    both = eligible[first] & eligible[second]
    return PartnerContacts.of(pair, partners, first[both], second[both], is_model=is_model)


@kernel
def _touch(xyz: Floats, start: Indices, first: Indices, second: Indices, cutoff: float) -> Mask:
    """For each pair of residues, whether two of their atoms, (atoms, 3), are within `cutoff` Å."""
    touch = np.zeros(len(first), np.bool_)
    for k in range(len(first)):
        for i in range(start[first[k]], start[first[k] + 1]):
            nearest = np.inf
            for j in range(np.uint64(start[second[k]]), np.uint64(start[second[k] + 1])):
                squared = (xyz[i, 0] - xyz[j, 0]) ** 2 + (xyz[i, 1] - xyz[j, 1]) ** 2 + (xyz[i, 2] - xyz[j, 2]) ** 2
                nearest = min(nearest, squared)
            if nearest < cutoff * cutoff:
                touch[k] = True
                break
    return touch
