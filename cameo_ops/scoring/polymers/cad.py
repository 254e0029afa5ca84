"""All-atom CAD-score (Olechnovič et al. 2013): how well the areas of the contacts between residues are kept.

The areas are those of CAD-score-LT. They are taken over the aligned residues of mapped chains, without
stereochemistry checks.
"""

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.atom_radii import atom_radii
from cameo_ops.scoring.polymers.contact_areas import ContactAreas, contact_areas
from cameo_ops.structure.arrays import ABSENT, Floats
from cameo_ops.structure.polymers import Polymers

PROBE = 1.4  # Å, the radius of a water


def cad_lt(pair: Comparison) -> float:
    """The share of the reference's contact area that the model keeps."""
    contacts, kept = kept_areas(pair)
    return float(kept.sum() / contacts.areas.sum())


def local_cad_lt(pair: Comparison) -> dict[str, float | None]:
    """The CAD-score of each model residue, by its key; None where the reference has no contact to hold it against."""
    contacts, kept = kept_areas(pair)
    residues, size = np.concatenate(contacts.residues), pair.reference.n_residues
    of_residue, whole = (np.bincount(residues, np.tile(areas, 2), size) for areas in (kept, contacts.areas))
    scored = np.flatnonzero((pair.residue_partner >= 0) & (whole > 0))
    values = np.full(pair.model.n_residues, None, object)
    values[pair.residue_partner[scored]] = of_residue[scored] / whole[scored]
    return dict(zip(pair.model.residue_keys(), values.tolist(), strict=True))


@memoised
def kept_areas(pair: Comparison) -> tuple[ContactAreas, Floats]:
    """The reference's contacts, and of each its area less the model's error in it, but at least 0."""
    pair.require_all_atoms()
    wanted = _reference_contacts(pair.reference)
    if not wanted.pairs.size:
        raise Unscored(ScoreReason.NO_DISTANCES)
    stands_for = np.full(pair.model.n_residues, ABSENT)
    paired = np.flatnonzero(pair.residue_partner >= 0)
    stands_for[pair.residue_partner[paired]] = paired
    residues = stands_for[pair.model.atom_residue]
    atoms = np.flatnonzero(residues >= 0)
    given = contact_areas(pair.model.xyz[atoms], atom_radii(pair.model)[atoms] + PROBE, residues[atoms])
    return wanted, (wanted.areas - np.abs(wanted.areas - given.areas_of(wanted.pairs))).clip(min=0)


@memoised
def _reference_contacts(reference: Polymers) -> ContactAreas:
    return contact_areas(reference.xyz, atom_radii(reference) + PROBE, reference.atom_residue)
