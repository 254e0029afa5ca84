"""The distance RMSD and the share of native contacts (Robin et al. 2021), over ligand-polymer pairs of atoms.

Both take the chain mapping of lDDT-PLI, and their own best over correspondences and equivalent atom names.
"""

from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.ligands.assignment import Match
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.scoring.ligands.receptors import residue_partners
from cameo_ops.scoring.ligands.surroundings import CONTACT_RADIUS, SITE_RADIUS, surroundings
from cameo_ops.scoring.ligands.symmetry import Pairings, highest_total
from cameo_ops.scoring.matching.atoms import exchanged_names, match_atoms
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.ligands.molecules import Molecule


class _AtomPairs(NamedTuple):
    """The reference's pairs whose polymer atom the model has, and the number of all."""

    ligand_atom: Indices
    residue: Indices
    distance: Floats  # in the reference, in Å
    in_model: Floats  # (n_pairs, 2, n_pose_atoms): with the residue's atoms as they are named, and exchanged
    n_in_reference: int


def ligand_drmsd(pair: Comparison, match: Match, budget: Budget) -> float:
    """The RMS error of the distances, in Å, over the pairs within 6 Å in the reference that the model has."""
    pairs = _atom_pairs(pair, match, CONTACT_RADIUS)
    if not len(pairs.distance):
        raise Unscored(ScoreReason.MODEL_BINDING_SITE)
    squares = np.square(pairs.in_model - pairs.distance[:, None, None])
    return float(np.sqrt(_least_total(pairs, squares, match.pairings, budget) / len(pairs.distance)))


def ligand_contacts(pair: Comparison, match: Match, budget: Budget) -> float:
    """The share of the pairs within 4 Å in the reference that are within 4 Å in the model."""
    pairs = _atom_pairs(pair, match, SITE_RADIUS)
    lost = _least_total(pairs, (pairs.in_model > SITE_RADIUS).astype(float), match.pairings, budget)
    return (len(pairs.distance) - lost) / pairs.n_in_reference


def has_close_contacts(pair: Comparison, ligand: Molecule) -> bool:
    """Whether the reference's ligand has any pair that `ligand_contacts` counts."""
    return bool((surroundings(pair.reference_groups.chains, ligand).contacts.distance <= SITE_RADIUS).any())


def _atom_pairs(pair: Comparison, match: Match, radius: float) -> _AtomPairs:
    ligand = match.reference
    around = surroundings(pair.reference_groups.chains, ligand)
    contacts, residues = around.contacts, around.within(CONTACT_RADIUS)
    is_close = contacts.distance <= radius
    if not is_close.any():
        raise Unscored(ScoreReason.NO_CONTACT)
    site, partners = pair.reference.select(residues), residue_partners(pair, residues, match.chain_pairs)
    named = match_atoms(site, pair.model, partners, site.atom_name)
    exchanged = match_atoms(site, pair.model, partners, exchanged_names(site))
    namings = np.column_stack([named, np.where(exchanged >= 0, exchanged, named)])
    in_model = distance_matrix(pair.model.xyz[namings.ravel()], match.pose.molecule.xyz).reshape(len(named), 2, -1)

    atom = np.searchsorted(pair.reference.atoms_in(residues), contacts.atom)
    kept = is_close & (named[atom] >= 0)
    ligand_atom = np.repeat(np.arange(len(ligand.xyz)), np.diff(contacts.start))[kept]
    atom, distance = atom[kept], contacts.distance[kept]
    return _AtomPairs(ligand_atom, site.atom_residue[atom], distance, in_model[atom], int(is_close.sum()))


def _least_total(pairs: _AtomPairs, costs: Floats, pairings: Pairings, budget: Budget) -> float:
    """The least sum of the pairs' costs over the correspondences, each residue under its better naming."""
    if not len(costs):
        return 0.0
    atom_maps = pairings.variants()
    totals = np.zeros((pairs.residue.max() + 1, 2, len(atom_maps)))
    # A ligand atom's pairs with one residue are consecutive.
    run_starts = np.flatnonzero(np.diff(pairs.ligand_atom * len(totals) + pairs.residue, prepend=-1))
    for start, cost in zip(run_starts.tolist(), np.add.reduceat(costs, run_starts), strict=True):
        totals[pairs.residue[start]] += cost[:, atom_maps[:, pairs.ligand_atom[start]]]
    if not pairings.has_twins:
        return float(totals.min(axis=1).sum(axis=0).min())
    named, exchanged = totals[:, 0], totals[:, 1]
    highest = -np.inf
    for terms in pairings.by_group(np.vstack([-named.sum(axis=0), named - exchanged]).T):
        highest, _ = highest_total(terms, highest, budget)
    return max(0.0, round(-highest, 9))  # a count stays whole
