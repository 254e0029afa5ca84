"""Whether a pose is physically valid, by the checks of PoseBusters (Buttenschoen et al. 2024)."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.ligands.assignment import Match
from cameo_ops.scoring.ligands.bonds import has_metal, is_bonded
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.scoring.ligands.surroundings import CONTACT_RADIUS, Surroundings, distance_matrix, surroundings
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.molecules import Molecule

# Not the internal energy, which takes seconds, nor the overlap of volumes, which follows from the clashes.
_MODULES = ("Chemistry", "Ring flatness", "Ring non-flatness", "Double bond flatness", "Distance to protein")
_FUNCTIONS = ("identity", "flatness", "intermolecular_distance")
_TOO_FAR = "protein-ligand_maximum_distance"
_CHECKS = 60_000_000  # steps of the budget for one pose, besides those that grow with its size


def failed_checks(
    pair: Comparison, ligand: Molecule, match: Match, descriptors: Sequence[str], budget: Budget
) -> tuple[str, ...]:
    """Under PoseBusters' names."""
    if not find_spec("posebusters"):
        raise Unscored(ScoreReason.NOT_INSTALLED)
    if len(match.graph) == 1 or has_metal(ligand) or has_metal(match.model):  # the checks know no coordination
        raise Unscored(ScoreReason.NO_CHEMISTRY)
    pair.require_all_atoms()
    budget.spend(_CHECKS + 2 * len(match.graph) ** 3)
    from rdkit import rdBase  # slow to import

    from cameo_ops.scoring.ligands.chemistry import compounds, loose_atoms, posed
    from cameo_ops.scoring.ligands.geometry import geometry_faults

    compound, ways = next(compounds([ligand, match.model], descriptors, match.graph), (None, None))
    if compound is None or ways is None:
        raise Unscored(ScoreReason.NO_CHEMISTRY)
    pose = posed(compound, _by_bond_orders(compound, match.model.xyz, ways))
    truth = pose  # a partly resolved reference cannot judge the handedness
    if match.coverage == 1:
        # Closest in shape, so that a phosphate's oxygens, say, get the same bond orders on both sides.
        placings = ligand.xyz[np.argsort(match.ways[0])][ways]
        truth = posed(compound, _most_alike(placings, pose.GetConformer().GetPositions()))
    around = surroundings(pair.model_groups.chains, match.model)
    atoms, elements = _close_atoms(around)
    # The pose may be bonded to as many residues as the reference's ligand is.
    anchors = around.residues[np.argsort(around.distance)[: _bonded_residues(pair, ligand)]]
    is_other = ~np.isin(pair.model.atom_residue[atoms], anchors)
    atoms, elements = atoms[is_other], elements[is_other]
    if not len(atoms):
        return (_TOO_FAR,)
    with rdBase.BlockLogs():
        faults = geometry_faults(pose)
        results = _buster().bust(pose, truth, loose_atoms(elements, pair.model.xyz[atoms])).iloc[0]
    # A check that does not apply has no value.
    return (*faults, *(name for name, passed in results.dropna().items() if not passed))


def _by_bond_orders(compound: Any, xyz: Floats, ways: Indices) -> Floats:
    """Of the ways to give the pose the compound's bonds, the one that has the multiple bonds on the shortest."""
    ends = np.array([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in compound.GetBonds()])
    orders = [bond.GetBondTypeAsDouble() for bond in compound.GetBonds()]
    return xyz[ways[(distance_matrix(xyz, xyz)[ways[:, ends[:, 0]], ways[:, ends[:, 1]]] @ orders).argmin()]]


def _most_alike(placings: Floats, xyz: Floats) -> Floats:
    """The placing that superposes best without a reflection."""
    products = np.einsum("wni,nj->wij", placings - placings.mean(axis=1, keepdims=True), xyz - xyz.mean(axis=0))
    singular = np.linalg.svd(products, compute_uv=False)
    singular[:, 2] *= np.sign(np.linalg.det(products))
    return placings[singular.sum(axis=1).argmax()]


def _close_atoms(around: Surroundings) -> tuple[Indices, Indices]:
    """The atoms of the residues in contact, and their atomic numbers."""
    polymers = around.polymers
    atoms = polymers.atoms_in(around.within(CONTACT_RADIUS))
    entries = polymers.residue_component[polymers.atom_residue[atoms]].tolist()
    slots = zip(entries, polymers.atom_slot[atoms].tolist(), strict=True)
    return atoms, np.array([polymers.components[entry].atomic_numbers[slot] for entry, slot in slots], np.int64)


def _bonded_residues(pair: Comparison, ligand: Molecule) -> int:
    atoms, elements = _close_atoms(surroundings(pair.reference_groups.chains, ligand))
    return len(np.unique(pair.reference.atom_residue[atoms[is_bonded(ligand, pair.reference.xyz[atoms], elements)]]))


@cache
def _buster() -> Any:
    from posebusters import PoseBusters

    modules = PoseBusters("redock").config["modules"]
    chosen = [module for module in modules if module["name"] in _MODULES and module["function"] in _FUNCTIONS]
    return PoseBusters({"modules": chosen, "max_workers": 0})
