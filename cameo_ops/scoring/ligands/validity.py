"""Whether a pose is physically valid, by the checks of PoseBusters (Buttenschoen et al. 2024)."""

import gemmi
import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.ligands.assignment import Match
from cameo_ops.scoring.ligands.bonds import has_metal, is_bonded
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.scoring.ligands.receptors import residue_partners
from cameo_ops.scoring.ligands.surroundings import CONTACT_RADIUS, SITE_RADIUS, Surroundings, surroundings
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import ABSENT, Indices, Mask
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.polymers import Polymers

_OTHER_COMPOUND = "molecular_formula"
_INCOMPLETE_SITE = "complete_binding_site"  # our own check
_POSE_STEPS = 60_000_000  # for one pose, besides those that grow with its size


def require_chemistry(match: Match, descriptors: tuple[str, ...]) -> None:
    """Raise if no pose of the reference's ligand can be checked, whatever the model."""
    if len(match.identity.graph) == 1 or has_metal(match.reference):  # the checks know no coordination
        raise Unscored(ScoreReason.NO_CHEMISTRY)
    from cameo_ops.scoring.ligands.chemistry import chemistry_of  # RDKit is slow to import

    graphs = match.identity.graph, *match.identity.full_graphs
    if not any(chemistry_of(match.reference, descriptors, graph) for graph in graphs):
        raise Unscored(ScoreReason.NO_CHEMISTRY)


def failed_checks(pair: Comparison, match: Match, descriptors: tuple[str, ...], budget: Budget) -> tuple[str, ...]:
    """The checks that a pose fails, under PoseBusters' names. Leaving out what one would see is a failure too."""
    pair.require_all_atoms()
    budget.spend(_POSE_STEPS + 2 * len(match.pose.graph) ** 3)
    from cameo_ops.scoring.ligands import pose_checks
    from cameo_ops.scoring.ligands.chemistry import posed_compound

    if not (posed := posed_compound(match, descriptors)):
        return (_OTHER_COMPOUND,)
    compound, xyz, true_xyz = posed
    around = surroundings(pair.model_groups.chains, match.pose.molecule)
    atoms, elements = _close_atoms(around)
    # The pose may be bonded to as many residues as the reference's ligand is.
    if n_bonded := _count_bonded_residues(surroundings(pair.reference_groups.chains, match.reference), match.reference):
        may_clash = ~np.isin(pair.model.atom_residue[atoms], around.residues[np.argsort(around.distance)[:n_bonded]])
        atoms, elements = atoms[may_clash], elements[may_clash]
    if not atoms.size:
        return (pose_checks.TOO_FAR,)
    faults = pose_checks.geometry_faults(compound, xyz)
    faults += [] if true_xyz is None else pose_checks.stereo_faults(compound, xyz, true_xyz)
    faults += pose_checks.flatness_faults(compound, xyz)
    faults += pose_checks.receptor_faults(compound, xyz, elements, pair.model.xyz[atoms])
    return (*faults, _INCOMPLETE_SITE) if _lacks_site_atoms(pair, match) else tuple(faults)


def _lacks_site_atoms(pair: Comparison, match: Match) -> bool:
    """Whether the site's chains in the model lack atoms that the pose might clash with."""
    site = surroundings(pair.reference_groups.chains, match.reference).within(SITE_RADIUS)
    partners, chains = residue_partners(pair, site, match.chain_pairs), pair.reference.residue_chain[site]
    # A monomer may have a valid pose in a site between chains.
    is_modelled = np.bincount(chains, partners != ABSENT)[chains] > 0
    site, partners = site[is_modelled], partners[is_modelled]
    is_short = _atom_counts(pair.model)[partners] < _atom_counts(pair.reference)[site]
    # A model may give a modified residue as its parent, which has fewer atoms.
    return bool(((partners == ABSENT) | (is_short & _is_standard(pair.reference)[site])).any())


@memoised
def _is_standard(polymers: Polymers) -> Mask:
    is_standard = [gemmi.find_tabulated_residue(entry.id).is_standard() for entry in polymers.components]
    return np.array(is_standard)[polymers.residue_component]


@memoised
def _atom_counts(polymers: Polymers) -> Indices:
    """The number of atoms of each residue, without those that the end of a chain may or may not have."""
    counts = np.diff(polymers.residue_start) - (polymers.find("OXT") >= 0) - (polymers.find("OP3") >= 0)
    first = polymers.chain_start[:-1]
    for name in ("P", "OP1", "OP2"):
        counts[first] -= polymers.find(name)[first] >= 0
    return counts


def _close_atoms(around: Surroundings) -> tuple[Indices, Indices]:
    """The atoms of the residues in contact, and their atomic numbers."""
    atoms = around.polymers.atoms_in(around.within(CONTACT_RADIUS))
    return atoms, _atomic_numbers(around.polymers)[atoms]


@memoised
def _atomic_numbers(polymers: Polymers) -> Indices:
    return polymers.by_atom([entry.atomic_numbers for entry in polymers.components])


@memoised
def _count_bonded_residues(around: Surroundings, ligand: Molecule) -> int:
    polymers, (atoms, elements) = around.polymers, _close_atoms(around)
    return len(np.unique(polymers.atom_residue[atoms[is_bonded(ligand, polymers.xyz[atoms], elements)]]))
