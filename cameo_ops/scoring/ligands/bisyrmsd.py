"""BiSyRMSD (Robin et al. 2023): a ligand's symmetry-corrected RMSD once the binding sites are superposed."""

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.ligands.assignment import Fit, Rate
from cameo_ops.scoring.ligands.budget import CALL, Budget
from cameo_ops.scoring.ligands.receptors import Receptor, counterpart, receptor, site_mappings
from cameo_ops.scoring.ligands.surroundings import REACH, SITE_RADIUS, squared_distance, surroundings
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.superposition import FEWEST_POINTS, N_MOMENTS, fit_transform
from cameo_ops.structure.arrays import Floats, Indices, Mask
from cameo_ops.structure.molecules import Molecule
from cameo_ops.structure.polymers import Polymers

_FIT = 300  # steps of one superposition


def bisyrmsd(pair: Comparison, ligand: Molecule, budget: Budget) -> Rate:
    """A function that rates a model's ligand: its lowest RMSD, in Å, over chain mappings and correspondences."""
    around = surroundings(pair.reference_groups.chains, ligand)
    site, places = around.within(SITE_RADIUS), around.chains_within(SITE_RADIUS)
    if not site.size:
        raise Unscored(ScoreReason.TARGET_BINDING_SITE)
    atoms = pair.reference.atoms_in(site)
    atoms = atoms[_is_backbone(pair.reference)[atoms]]
    is_trace = atoms == pair.reference.trace[pair.reference.atom_residue[atoms]]
    receptors = receptor(pair.reference_groups), receptor(pair.model_groups)

    def rate(pose: Molecule, ways: Indices) -> Fit | None:
        chains = surroundings(pair.model_groups.chains, pose).nearest_chains(REACH)
        pairs, mappings = site_mappings(pair, places, chains)
        budget.spend(CALL + len(mappings) * (_FIT + 2 * ways.size))
        value, best = _lowest(*receptors, atoms, is_trace, pairs, mappings, ligand.xyz, pose.xyz, ways)
        return Fit(value, pairs[mappings[best]]) if best >= 0 else None

    return rate


@memoised
def _is_backbone(polymers: Polymers) -> Mask:
    nucleic, peptide = polymers.atoms_named(("O5'", "C5'", "C4'", "C3'", "O3'")), polymers.atoms_named(("N", "CA", "C"))
    return np.where(polymers.is_nucleotide[polymers.atom_residue], nucleic, peptide)


@kernel
def _lowest(
    reference: Receptor,
    model: Receptor,
    backbone: Indices,
    is_trace: Mask,
    pairs: Indices,
    mappings: Indices,
    ligand: Floats,
    pose: Floats,
    ways: Indices,
) -> tuple[float, int]:
    # For each pair of chains, the moments of the site's CA atoms, and those of its whole backbone.
    moments = np.zeros((len(pairs), 2, N_MOMENTS))
    for pair in range(len(pairs)):
        for k in range(len(backbone)):
            atom = backbone[k]
            if reference.chain[atom] != pairs[pair, 0]:
                continue
            other = counterpart(reference, atom, reference.name[atom], model, pairs[pair, 1])
            if other >= 0:
                for kind in range(0 if is_trace[k] else 1, 2):
                    _add_point(moments[pair, kind], model.xyz[other], reference.xyz[atom])

    total, move, placed = np.empty(N_MOMENTS), np.empty((3, 4)), np.empty((len(pose), 3))
    lowest, best = np.inf, -1
    for mapping in range(len(mappings)):
        residues = 0.0
        for pair in mappings[mapping]:
            residues += moments[pair, 0, 0]
        for k in range(N_MOMENTS):
            total[k] = 0.0
            for pair in mappings[mapping]:
                total[k] += moments[pair, 0 if residues >= FEWEST_POINTS else 1, k]
        if total[0] < FEWEST_POINTS:
            continue
        fit_transform(total, move)
        for atom in range(len(pose)):
            for axis in range(3):
                placed[atom, axis] = move[axis, 3]
                for k in range(3):
                    placed[atom, axis] += move[axis, k] * pose[atom, k]
        for way in range(len(ways)):
            squares = 0.0
            for atom in range(len(ligand)):
                squares += squared_distance(ligand, atom, placed, ways[way, atom])
            if squares < lowest:
                lowest, best = squares, mapping
    return np.sqrt(lowest / len(ligand)), best


@kernel
def _add_point(moments: Floats, model: Floats, reference: Floats) -> None:
    moments[0] += 1
    for axis in range(3):
        moments[1 + axis] += model[axis]
        moments[4 + axis] += reference[axis]
        for k in range(3):
            moments[7 + 3 * axis + k] += model[axis] * reference[k]
