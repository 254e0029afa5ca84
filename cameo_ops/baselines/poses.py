"""Fit a flexible compound into a site: onto the atoms that it shares with the template's ligand, if any."""

import gemmi
import numpy as np
from rdkit import Chem

from cameo_ops.baselines.compounds import Compound
from cameo_ops.baselines.geometry import chiral_volumes, internal_clashes, rotated, superposed
from cameo_ops.baselines.kernels import steric_costs, turn_bonds
from cameo_ops.baselines.residues import (
    UNNUMBERED,
    Residue,
    ResidueType,
    Spheres,
    radii_of,
    restrained_groups,
    torsions_about,
    within,
)
from cameo_ops.structure.arrays import Floats, Indices, Mask

_GENERATIONS, _PARENTS, _CHILDREN = 8, 16, 10
_COST_OF_MISS, _COST_OF_DRIFT, _ATTRACTION = 2.0, 0.2, 0.04
_FLAT = 0.5  # Å³
_FOLLOWED = 1.5  # Å within which an atom counts as lying on the template's


def fit_pose(compound: Compound, matches: Floats, centre: Floats, obstacles: Spheres) -> Residue | None:
    """Find the best pose by a seeded evolutionary search. None if the compound has no conformer.

    matches : (n_matches, n_atoms, 3), in Å, where the template has each atom, or NaN. Without any match, the pose only
        stays near `centre`.
    """
    if not len(compound.conformers):
        return None
    random, radii = np.random.RandomState(0), radii_of(_symbols(compound))
    obstacles = within(obstacles, centre, 8 + np.linalg.norm(np.ptp(compound.conformers, axis=1), axis=1).max() * 0.75)
    bonds_apart = Chem.GetDistanceMatrix(compound.graph)
    axes, moves = _rotatable_bonds(compound, bonds_apart)
    n_minima, may_clash = np.array(list(compound.rotatable.values()), np.int64), np.triu(bonds_apart > 3)

    n_first = 2 * _PARENTS * _CHILDREN
    poses = compound.conformers[random.randint(len(compound.conformers), size=n_first)]
    poses = poses - poses.mean(axis=1, keepdims=True) + centre
    goals = matches[np.arange(n_first) % len(matches)] if len(matches) else np.full(poses.shape, np.nan)
    parents, parent_goals, parent_costs = poses[:0], goals[:0], np.empty(0)
    for generation in range(_GENERATIONS):
        # Turn half of the bonds at first, and later about one and a half, to another minimum.
        is_turned = random.rand(len(poses), len(axes)) * len(axes) < (1.5 if generation else len(axes) / 2)
        angles = is_turned * np.floor(random.rand(*is_turned.shape) * n_minima) * 2 * np.pi / n_minima
        turn_bonds(poses, axes, moves, angles, goals, 0)
        if len(matches):
            for _ in range(2 if generation else 6):
                poses = superposed(poses, goals)
                turn_bonds(poses, axes, moves, np.zeros(angles.shape), goals, 2)
            costs = _COST_OF_MISS * np.nansum((poses - goals) ** 2, axis=(1, 2))
        else:
            poses = _shaken(poses, 0.6 / generation**0.5 if generation else None, random)
            costs = _COST_OF_DRIFT * ((poses.mean(axis=1) - centre) ** 2).sum(axis=1)
        costs += steric_costs(poses, radii, obstacles, _ATTRACTION) + internal_clashes(poses, radii, may_clash, 0.4)
        # The best of parents and children breed. Twins would crowd out the others.
        poses, goals = np.vstack([parents, poses]), np.vstack([parent_goals, goals])
        costs = np.append(parent_costs, costs)
        best = np.unique(costs.round(3), return_index=True)[1][:_PARENTS]
        parents, parent_goals, parent_costs = poses[best], goals[best], costs[best]
        poses, goals = np.repeat(parents, _CHILDREN, axis=0), np.repeat(parent_goals, _CHILDREN, axis=0)
    is_followed = np.linalg.norm(parents[0] - parent_goals[0], axis=1, keepdims=True) < _FOLLOWED
    return as_residue(compound, parents[0], np.where(is_followed, parent_goals[0], np.nan))


def as_residue(compound: Compound, xyz: Floats, template_xyz: Floats) -> Residue:
    """Make a residue of a pose, with restraints that keep its bonds, angles, planes and chiral centres as they are."""
    groups = list(restrained_groups(compound.bonds))
    if not np.array_equal(xyz, template_xyz):  # a copy is held well enough by its tethers
        rigid = (bond for bond in compound.bonds if bond not in compound.rotatable)
        paths = (path for bond in rigid for path in torsions_about(bond, compound.bonds))
        groups += [path for path in paths if abs(chiral_volumes(xyz[list(path)])) < _FLAT]
    pairs, corners = ([list(group) for group in groups if len(group) == width] for width in (2, 4))
    ligand_type = ResidueType(
        compound.name,
        atoms=tuple(map(str, range(len(xyz)))),
        elements=_symbols(compound),
        distances={(str(a), str(b)): float(np.linalg.norm(xyz[a] - xyz[b])) for a, b in pairs},
        volumes={tuple(map(str, group)): float(abs(chiral_volumes(xyz[group]))) for group in corners},
    )
    return Residue(ligand_type, UNNUMBERED, xyz.copy(), template_xyz)


def _rotatable_bonds(compound: Compound, bonds_apart: Floats) -> tuple[Indices, Mask]:
    """The `axes` and `moves` of `turn_bonds`. Each bond carries its smaller side."""
    half = compound.n_atoms / 2
    bonds = [(a, b) if (bonds_apart[b] < bonds_apart[a]).sum() <= half else (b, a) for a, b in compound.rotatable]
    axes = np.array(bonds, np.int64).reshape(-1, 2)
    return axes, bonds_apart[axes[:, 1]] < bonds_apart[axes[:, 0]]


def _symbols(compound: Compound) -> tuple[str, ...]:
    return tuple(gemmi.Element(number).name for number in compound.elements)


def _shaken(poses: Floats, strength: float | None, random: np.random.RandomState) -> Floats:
    """Turn each pose about its centre, and shift it a little. Without a strength, it is turned any way."""
    noise, centres = random.randn(len(poses), 3, 3), poses.mean(axis=1, keepdims=True)
    turned = rotated(poses - centres, np.eye(3) + strength * noise if strength else noise)
    return turned + centres + random.randn(len(poses), 1, 3) * (strength or 1)
