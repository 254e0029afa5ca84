"""The distance RMSD and the share of native contacts (Robin et al. 2021), over ligand-polymer pairs of atoms.

Both take the chain mapping of lDDT-PLI, and their own best over correspondences and equivalent atom names.
"""

from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.graphs import AtomMaps
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.ligands.assignment import Match
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.scoring.ligands.receptors import residue_partners
from cameo_ops.scoring.ligands.surroundings import CONTACT_RADIUS, SITE_RADIUS, Surroundings, surroundings
from cameo_ops.scoring.ligands.symmetry import Pairings, highest_total
from cameo_ops.scoring.matching.atoms import exchanged_names, match_atoms
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats, Indices, spread
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.polymers import Polymers


class _Site(NamedTuple):
    """The residues in contact with a reference's ligand."""

    polymers: Polymers  # of these alone
    atom: Indices  # for each contact, among theirs
    ligand_atom: Indices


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
    (site, atom, ligand_atom), partners = _site(around), residue_partners(pair, residues, match.chain_pairs)
    named = match_atoms(site, pair.model, partners, site.atom_name)
    exchanged = match_atoms(site, pair.model, partners, exchanged_names(site))
    namings = np.column_stack([named, np.where(exchanged >= 0, exchanged, named)])
    in_model = distance_matrix(pair.model.xyz[namings.ravel()], match.pose.molecule.xyz).reshape(len(named), 2, -1)

    kept = is_close & (named[atom] >= 0)
    atom, distance = atom[kept], contacts.distance[kept]
    return _AtomPairs(ligand_atom[kept], site.atom_residue[atom], distance, in_model[atom], int(is_close.sum()))


@memoised
def _site(around: Surroundings) -> _Site:
    residues, contacts = around.within(CONTACT_RADIUS), around.contacts
    atom = np.searchsorted(around.polymers.atoms_in(residues), contacts.atom)
    return _Site(around.polymers.select(residues), atom, spread(np.arange(len(around.xyz)), contacts.start))


def _least_total(pairs: _AtomPairs, costs: Floats, pairings: Pairings, budget: Budget) -> float:
    """The least sum of the pairs' costs over the correspondences, each residue under its better naming."""
    if not len(costs):
        return 0.0
    totals = _totals(pairs.ligand_atom, pairs.residue, costs, pairings.variants(), int(pairs.residue.max()) + 1)
    if not pairings.has_twins:
        return float(totals.min(axis=1).sum(axis=0).min())
    named, exchanged = totals[:, 0], totals[:, 1]
    highest = -np.inf
    for terms in pairings.by_group(np.vstack([-named.sum(axis=0), named - exchanged]).T):
        highest, _ = highest_total(terms, highest, budget)
    return max(0.0, round(-highest, 9))  # a count stays whole


@kernel
def _totals(ligand_atom: Indices, residue: Indices, costs: Floats, atom_maps: AtomMaps, n_residues: int) -> Floats:
    """The sum of the pairs' costs for each residue, naming and atom map."""
    totals, run = np.zeros((n_residues, 2, len(atom_maps))), np.zeros((2, costs.shape[2]))
    for pair in range(len(costs)):
        for naming in range(2):
            for other in range(costs.shape[2]):
                run[naming, other] += costs[pair, naming, other]
        # A ligand atom's pairs with one residue are consecutive, and are looked up in the maps together.
        if pair + 1 < len(costs) and ligand_atom[pair + 1] == ligand_atom[pair] and residue[pair + 1] == residue[pair]:
            continue
        for naming in range(2):
            for row in range(len(atom_maps)):
                totals[residue[pair], naming, row] += run[naming, atom_maps[row, ligand_atom[pair]]]
        run[:] = 0.0
    return totals
