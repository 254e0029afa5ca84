"""Mend bonds, angles and overlaps, while the atoms that came from the template stay near their places."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter

import numpy as np

from cameo_ops.baselines.geometry import chiral_volumes
from cameo_ops.baselines.kernels import minimise
from cameo_ops.baselines.residues import Chain, Residue, ResidueType, Restraints, Slot
from cameo_ops.scoring.neighbours import close_pairs, distances
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, starts_of

_ROUNDS, _STEPS = 4, 80
_SKIN = 1.2  # Å that a pair may close in one round, and be seen
_BOND, _ANGLE = 30.0, 15.0  # stiffnesses
_COPIED_BACKBONE, _COPIED, _BUILT = 1.0, 0.5, 0.05  # stiffnesses of the tethers
_LONGEST_BOND = 2.1  # Å
_DISULFIDE, _LONGEST_DISULFIDE = 2.04, 2.6  # Å
_TO_NEXT_CA = {Slot.CA: 3.80, Slot.O: 2.78}  # Å
_GIVE = 0.25  # Å of overlap that real structures have
_WORST_OVERLAP = 0.9  # Å that two atoms of the template may keep
_CLOSEST_TO_LIGAND = 1.3  # Å that they may keep if one is a ligand's, which may be bound covalently
_NEIGHBOURLY = 0.8  # the share of their radii that holds apart the atoms of one residue, or of two in a row


class _Atoms:
    """The placed atoms of a model, as flat arrays."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.residues = residues = [residue for chain in chains for residue in chain]
        numbers = ([residue.number for residue in chain] for chain in chains)
        self.is_linked = np.concatenate([np.diff(run, prepend=run[0]) == 1 for run in numbers])  # to the residue before
        sizes = [len(residue.xyz) for residue in residues]
        self.starts = starts_of(sizes)[:-1]  # of each residue's slots
        every_xyz = np.concatenate([residue.xyz for residue in residues])
        is_placed = np.isfinite(every_xyz[:, 0])
        # For each slot its atom. The last stands for a slot that is absent itself.
        self.atom_in_slot = np.append(np.where(is_placed, np.cumsum(is_placed) - 1, ABSENT), ABSENT)

        self.xyz = every_xyz[is_placed]
        self.template_xyz = np.concatenate([residue.template_xyz for residue in residues])[is_placed]
        self.radii = np.concatenate([residue.type.radii for residue in residues])[is_placed]
        self.is_ligand = np.repeat([residue.is_ligand for residue in residues], sizes)[is_placed]
        slots = (np.arange(len(residue.xyz)) < residue.type.backbone_size for residue in residues)
        self.is_backbone = np.concatenate(list(slots))[is_placed]
        # Rises by 1 from one residue to the next that it is bonded to, and else by more.
        self.position = np.repeat(np.cumsum(2 - self.is_linked), sizes)[is_placed]

    def write_back(self) -> None:
        every_xyz = np.append(self.xyz, [[np.nan] * 3], axis=0)[self.atom_in_slot]
        for residue, start in zip(self.residues, self.starts, strict=True):
            residue.xyz = every_xyz[start : start + len(residue.xyz)]


def relax(chains: Sequence[Chain], ligands: Sequence[Residue]) -> None:
    """Minimise a restraint energy, which moves the residues' atoms in place."""
    atoms = _Atoms([*chains, *([ligand] for ligand in ligands)])
    restraints = _restraints(atoms, attrgetter("distances"), 2), _disulfides(atoms), _trans_peptides(atoms)
    pairs = np.vstack([pairs for pairs, _ in restraints])
    lengths = np.concatenate([lengths for _, lengths in restraints])
    springs = np.column_stack([lengths, np.where(lengths < _LONGEST_BOND, _BOND, _ANGLE)])
    corners, volumes = _restraints(atoms, attrgetter("volumes"), 4)
    volumes *= np.sign(chiral_volumes(atoms.xyz[corners]))

    is_copied = np.isfinite(atoms.template_xyz[:, 0])
    stiffness = np.where(is_copied, np.where(atoms.is_backbone, _COPIED_BACKBONE, _COPIED), _BUILT)
    tethers = np.column_stack([np.where(is_copied[:, None], atoms.template_xyz, atoms.xyz), stiffness])
    for _ in range(_ROUNDS):
        contacts, limits = _contacts(atoms, pairs)
        all_springs = np.vstack([springs, np.column_stack([limits, np.zeros(len(limits))])])
        minimise(atoms.xyz, tethers, np.vstack([pairs, contacts]), all_springs, corners, volumes, _STEPS)
    atoms.write_back()


def _restraints(atoms: _Atoms, table_of: Callable[[ResidueType], Restraints], width: int) -> tuple[Indices, Floats]:
    """The residue types' restraints on `width` atoms that are all there: the atoms (n, width), and the ideal values."""
    members: dict[ResidueType, list[int]] = defaultdict(list)
    for index, residue in enumerate(atoms.residues):
        members[residue.type].append(index)
    groups, ideals = [np.empty((0, width), np.int64)], [np.empty(0)]
    for residue_type, indices in members.items():
        table, slot_of = table_of(residue_type), {name: slot for slot, name in enumerate(residue_type.atoms)}
        # All residues of a chain begin with the same backbone, so the one before has these atoms in the same slots.
        slots = np.array([[slot_of[name.lstrip("-")] for name in names] for names in table], np.int64)
        is_before = np.array([[name[0] == "-" for name in names] for names in table], bool)
        at = np.array(indices)[:, None, None]
        before = np.where(atoms.is_linked[at], atoms.starts[at - 1] + slots, ABSENT)
        groups.append(atoms.atom_in_slot[np.where(is_before, before, atoms.starts[at] + slots)].reshape(-1, width))
        ideals.append(np.tile(list(table.values()), len(indices)))
    is_complete = (np.vstack(groups) != ABSENT).all(axis=1)
    return np.vstack(groups)[is_complete], np.concatenate(ideals)[is_complete]


def _disulfides(atoms: _Atoms) -> tuple[Indices, Floats]:
    is_cysteine = [residue.type.name == "CYS" for residue in atoms.residues]
    sulfurs = atoms.atom_in_slot[atoms.starts[is_cysteine] + Slot.CB + 1]
    sulfurs = sulfurs[sulfurs != ABSENT]
    bridges = sulfurs[np.column_stack(close_pairs(atoms.xyz[sulfurs], _LONGEST_DISULFIDE))]
    return bridges, np.full(len(bridges), _DISULFIDE)


def _trans_peptides(atoms: _Atoms) -> tuple[Indices, Floats]:
    """Distances across the peptide bonds of loops. Held only by its angles and plane, a pressed one turns cis."""
    is_built = [residue.is_amino_acid and np.isnan(residue.template_xyz[Slot.CA, 0]) for residue in atoms.residues]
    second = np.flatnonzero(atoms.is_linked & (is_built | np.roll(is_built, 1)))
    slots = [np.column_stack([atoms.starts[second - 1] + slot, atoms.starts[second] + Slot.CA]) for slot in _TO_NEXT_CA]
    return atoms.atom_in_slot[np.vstack(slots)], np.repeat(list(_TO_NEXT_CA.values()), len(second))


def _contacts(atoms: _Atoms, restrained: Indices) -> tuple[Indices, Floats]:
    """The pairs without a restraint that may come too close, and how close they may come, in Å."""
    i, j = close_pairs(atoms.xyz, _SKIN - _GIVE, radii=atoms.radii)
    is_free = ~np.isin(i * len(atoms.xyz) + j, restrained.min(axis=1) * len(atoms.xyz) + restrained.max(axis=1))
    i, j = i[is_free], j[is_free]
    contact = atoms.radii[i] + atoms.radii[j]
    limits = np.where(np.abs(atoms.position[i] - atoms.position[j]) <= 1, _NEIGHBOURLY * contact, contact - _GIVE)
    # Where the template has them closer, it knows better.
    floor = np.where(atoms.is_ligand[i] | atoms.is_ligand[j], _CLOSEST_TO_LIGAND, contact - _WORST_OVERLAP)
    return np.column_stack([i, j]), np.fmin(limits, np.maximum(distances(atoms.template_xyz, i, j), floor))
