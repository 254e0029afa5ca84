"""BiSyRMSD (Robin et al. 2023): a ligand's symmetry-corrected RMSD once the binding sites are superposed."""

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.graphs import AtomMaps
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.ligands.assignment import PoseScorer
from cameo_ops.scoring.ligands.budget import SETUP_STEPS, Budget
from cameo_ops.scoring.ligands.receptors import Receptor, counterpart, receptor, site_mappings
from cameo_ops.scoring.ligands.surroundings import REACH, SITE_RADIUS, Surroundings, surroundings
from cameo_ops.scoring.ligands.symmetry import Pairings
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import squared_distance
from cameo_ops.scoring.superposition import FEWEST_POINTS, N_MOMENTS, add_point, fit_transform
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.polymers import Polymers

_SUPERPOSITION_STEPS = 300
_TRACE, _BACKBONE = 0, 1  # the two sets of atoms that a site may be superposed on


def bisyrmsd_scorer(pair: Comparison, ligand: Molecule, budget: Budget) -> PoseScorer:
    """Prepare to score poses of a reference ligand, by their lowest RMSD in Å over chain mappings and atom maps.

    The site is superposed on CA or C3', or on its whole backbone if under three residues are paired.
    """
    around = surroundings(pair.reference_groups.chains, ligand)
    site, site_chains = around.within(SITE_RADIUS), around.chains_within(SITE_RADIUS)
    if not site.size:
        raise Unscored(ScoreReason.TARGET_BINDING_SITE)
    backbone, is_trace = _site_backbone(around)
    receptors = receptor(pair.reference_groups), receptor(pair.model_groups)

    def score_pose(pose: Molecule, pairings: Pairings) -> tuple[float, Indices] | None:
        model_chains = surroundings(pair.model_groups.chains, pose).nearest_chains(REACH)
        chain_pairs, mappings = site_mappings(pair, site_chains, model_chains)
        budget.spend(SETUP_STEPS + len(mappings) * (_SUPERPOSITION_STEPS + 2 * pairings.size))
        moments = _site_moments(*receptors, backbone, is_trace, chain_pairs)
        rmsd, best = _lowest_rmsd(moments, mappings, ligand.xyz, pose.xyz, *pairings)
        return None if best == ABSENT else (rmsd, chain_pairs[mappings[best]])

    return score_pose


@memoised
def _site_backbone(around: Surroundings) -> tuple[Indices, Mask]:
    """The backbone atoms of the site, and which of them are CA or C3'."""
    polymers = around.polymers
    atoms = polymers.atoms_in(around.within(SITE_RADIUS))
    atoms = atoms[_is_backbone(polymers)[atoms]]
    return atoms, atoms == polymers.trace[polymers.atom_residue[atoms]]


@memoised
def _is_backbone(polymers: Polymers) -> Mask:
    nucleic, peptide = polymers.atoms_named(("O5'", "C5'", "C4'", "C3'", "O3'")), polymers.atoms_named(("N", "CA", "C"))
    return np.where(polymers.is_nucleotide[polymers.atom_residue], nucleic, peptide)


@kernel
def _site_moments(reference: Receptor, model: Receptor, backbone: Indices, is_trace: Mask, pairs: Indices) -> Floats:
    """For each pair of chains, the moments of the site's trace and of its backbone: (n_pairs, 2, N_MOMENTS).

    backbone, is_trace : (n_atoms,), the reference's backbone atoms in the site, and which are CA or C3'.
    """
    moments = np.zeros((len(pairs), 2, N_MOMENTS))
    for pair in range(len(pairs)):
        for k in range(len(backbone)):
            atom = backbone[k]
            if reference.chain[atom] != pairs[pair, 0]:
                continue
            partner = counterpart(reference, atom, reference.name[atom], model, pairs[pair, 1])
            if partner != ABSENT:
                for atom_set in range(_TRACE if is_trace[k] else _BACKBONE, 2):
                    add_point(moments[pair, atom_set], model.xyz[partner], reference.xyz[atom])
    return moments


@kernel
def _lowest_rmsd(
    moments: Floats, mappings: Indices, ligand: Floats, pose: Floats, atom_maps: AtomMaps, orders: Indices
) -> tuple[float, int]:
    """The lowest RMSD of `pose` from `ligand`, both (n_atoms, 3) in Å, and the mapping that gives it, or ABSENT.

    atom_maps, orders : as in `Pairings`.
    """
    total, transform, placed = np.empty(N_MOMENTS), np.empty((3, 4)), np.empty((len(pose), 3))
    lowest, best = np.inf, ABSENT
    for mapping in range(len(mappings)):
        n_residues = 0.0
        for pair in mappings[mapping]:
            n_residues += moments[pair, _TRACE, 0]  # the first moment is the number of points
        for k in range(N_MOMENTS):
            total[k] = 0.0
            for pair in mappings[mapping]:
                total[k] += moments[pair, _TRACE if n_residues >= FEWEST_POINTS else _BACKBONE, k]
        if total[0] < FEWEST_POINTS:
            continue
        fit_transform(total, transform)
        for atom in range(len(pose)):
            for axis in range(3):
                placed[atom, axis] = transform[axis, 3]
                for k in range(3):
                    placed[atom, axis] += transform[axis, k] * pose[atom, k]
        for row in range(len(atom_maps)):
            squares = 0.0
            for atom in range(len(ligand)):
                squares += squared_distance(ligand, atom, placed, atom_maps[row, atom])
            as_listed = squares
            for group in range(len(orders)):
                least = as_listed
                for order in range(1, orders.shape[1]):
                    reordered = 0.0
                    for atom in range(len(ligand)):
                        reordered += squared_distance(ligand, atom, placed, atom_maps[row, orders[group, order, atom]])
                    least = min(least, reordered)
                squares = max(squares - (as_listed - least), 0.0)
            if squares < lowest:
                lowest, best = squares, mapping
    return np.sqrt(lowest / len(ligand)), best
