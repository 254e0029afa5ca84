"""Give every amino acid that lacks a side chain the rotamer that is likeliest, fits, and follows the template's."""

from collections.abc import Sequence

import numpy as np

from cameo_ops.baselines.geometry import frame, torsions
from cameo_ops.baselines.kernels import steric_costs
from cameo_ops.baselines.residues import Chain, Residue, Slot, region, within
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats, Indices, starts_of

_PASSES = 3
_RESIDUE_REACH = 16.0  # Å between the backbones of two residues that may touch
_ATOM_REACH = 5.7  # Å between two atoms that may attract each other
_COST_OF_RARITY, _GAIN_OF_FOLLOWING, _ATTRACTION = 1.0, 1.0, 0.05


def pack_side_chains(chains: Sequence[Chain], ligands: Sequence[Residue]) -> None:
    """Let each residue in turn take its best rotamer among the others as they stand, a few times over."""
    residues = [residue for chain in chains for residue in chain] + list(ligands)
    starts = starts_of([len(residue.xyz) for residue in residues])
    spheres = np.concatenate([np.column_stack([residue.xyz, residue.type.radii]) for residue in residues])
    atom_residue = np.repeat(np.arange(len(residues)), np.diff(starts))
    fixed_parts = (residue.xyz if residue.is_ligand else residue.backbone for residue in residues)
    centres = np.array([np.nanmean(xyz, axis=0) for xyz in fixed_parts])
    to_pack = []
    for index, backbone_region in enumerate(np.concatenate(list(map(_regions, chains)))):
        residue = residues[index]
        if residue.is_amino_acid and np.isnan(residue.xyz[Slot.CB :]).any():
            is_near = distance_matrix(centres[index, None], centres)[0] < _RESIDUE_REACH
            is_near[index] = False
            if residue.type.name == "PRO" and index:  # its ring is bonded to the residue before
                is_near[index - 1] = False
            to_pack.append((index, np.flatnonzero(is_near[atom_residue]), *_rotamers(residue, backbone_region)))
    for _ in range(_PASSES):
        for index, near_atoms, rotamers, costs in to_pack:
            residue, cb = residues[index], rotamers[0, 0]
            obstacles = within(spheres[near_atoms], cb, np.linalg.norm(rotamers - cb, axis=2).max() + _ATOM_REACH)
            best = (costs + steric_costs(rotamers, residue.type.radii[Slot.CB :], obstacles, _ATTRACTION)).argmin()
            residue.xyz[Slot.CB :] = spheres[starts[index] + Slot.CB : starts[index + 1], :3] = rotamers[best]


def _regions(chain: Chain) -> Indices:
    """The region of the Ramachandran plot for each residue."""
    backbone = np.array([residue.backbone for residue in chain])
    carbons_before = np.roll(backbone[:, Slot.C], 1, axis=0)
    phi, to_oxygen = torsions(np.concatenate([carbons_before[:, None], backbone], axis=1)).T
    phi[np.diff([residue.number for residue in chain], prepend=-1) != 1] = np.nan
    return region(phi, to_oxygen % 360 - 180)


def _rotamers(residue: Residue, backbone_region: int) -> tuple[Floats, Floats]:
    """The rotamers on this backbone, (n_rotamers, n_atoms, 3) from CB on, and what each costs without neighbours."""
    n, ca, c, _ = residue.backbone
    rotamers = ca + residue.type.rotamers @ frame(n, ca, c)
    costs = _COST_OF_RARITY * residue.type.rotamer_costs[backbone_region]
    for index, name in enumerate(residue.type.atoms[Slot.CB + 1 :], 1):
        # The second letter of a name counts the bonds from CA.
        if alike := [xyz for other, xyz in residue.template_atoms.items() if other[1:2] == name[1]]:
            gaps = distance_matrix(rotamers[:, index], np.array(alike)).min(axis=1)
            costs = costs - _GAIN_OF_FOLLOWING * np.exp(-(gaps**2)) * (2 if name[1] == "G" else 1)
    return rotamers, costs
