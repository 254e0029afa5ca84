"""Whether a pose is physically valid, by the checks of PoseBusters (Buttenschoen et al. 2024)."""

from importlib.util import find_spec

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
from cameo_ops.structure.arrays import ABSENT, Indices
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.polymers import Polymers

_TOO_FAR = "protein-ligand_maximum_distance"
_OTHER_COMPOUND = "molecular_formula"
_INCOMPLETE_SITE = "complete_binding_site"  # our own check
_POSE_STEPS = 60_000_000  # for one pose, besides those that grow with its size


def can_check() -> bool:
    """Whether PoseBusters, which is optional, is installed."""
    return bool(find_spec("posebusters"))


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
    from cameo_ops.scoring.ligands.chemistry import posed_molecules
    from cameo_ops.scoring.ligands.pose_checks import geometry_faults, posebusters_faults

    if not (molecules := posed_molecules(match, descriptors)):
        return (_OTHER_COMPOUND,)
    pose, truth = molecules
    around = surroundings(pair.model_groups.chains, match.pose.molecule)
    atoms, elements = _close_atoms(around)
    # The pose may be bonded to as many residues as the reference's ligand is.
    bonded = around.residues[np.argsort(around.distance)[: _count_bonded_residues(pair, match.reference)]]
    may_clash = ~np.isin(pair.model.atom_residue[atoms], bonded)
    if not may_clash.any():
        return (_TOO_FAR,)
    receptor = elements[may_clash], pair.model.xyz[atoms[may_clash]]
    faults = geometry_faults(pose) + posebusters_faults(pose, truth, *receptor)
    return (*faults, _INCOMPLETE_SITE) if _lacks_site_atoms(pair, match) else tuple(faults)


def _lacks_site_atoms(pair: Comparison, match: Match) -> bool:
    """Whether the site's chains in the model lack atoms that the pose might clash with."""
    site = surroundings(pair.reference_groups.chains, match.reference).within(SITE_RADIUS)
    partners, chains = residue_partners(pair, site, match.chain_pairs), pair.reference.residue_chain[site]
    # A monomer may have a valid pose in a site between chains.
    is_modelled = np.isin(chains, chains[partners != ABSENT])
    site, partners = site[is_modelled], partners[is_modelled]
    is_short = _atom_counts(pair.model)[partners] < _atom_counts(pair.reference)[site]
    # A model may give a modified residue as its parent, which has fewer atoms.
    is_standard = np.array(
        [gemmi.find_tabulated_residue(entry.id).is_standard() for entry in pair.reference.components]
    )
    return bool(((partners == ABSENT) | (is_short & is_standard[pair.reference.residue_component[site]])).any())


@memoised
def _atom_counts(polymers: Polymers) -> Indices:
    """The number of atoms of each residue, without those that the end of a chain may or may not have."""
    is_first = np.isin(polymers.atom_residue, polymers.chain_start)
    is_optional = polymers.atoms_named(("OXT", "OP3")) | (is_first & polymers.atoms_named(("P", "OP1", "OP2")))
    return np.add.reduceat(~is_optional, polymers.residue_start[:-1], dtype=np.int64)


def _close_atoms(around: Surroundings) -> tuple[Indices, Indices]:
    """The atoms of the residues in contact, and their atomic numbers."""
    polymers = around.polymers
    atoms = polymers.atoms_in(around.within(CONTACT_RADIUS))
    entries = polymers.residue_component[polymers.atom_residue[atoms]].tolist()
    slots = zip(entries, polymers.atom_slot[atoms].tolist(), strict=True)
    return atoms, np.array([polymers.components[entry].atomic_numbers[slot] for entry, slot in slots], np.int64)


def _count_bonded_residues(pair: Comparison, ligand: Molecule) -> int:
    atoms, elements = _close_atoms(surroundings(pair.reference_groups.chains, ligand))
    return len(np.unique(pair.reference.atom_residue[atoms[is_bonded(ligand, pair.reference.xyz[atoms], elements)]]))
