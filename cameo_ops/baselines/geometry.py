"""Frames, torsions, clashes and superpositions. Points are in Å along the last axis."""

import numpy as np

from cameo_ops.structure.arrays import Floats, Mask, unit


def frame(first: Floats, origin: Floats, last: Floats) -> Floats:
    """Three axes as rows, (..., 3, 3): the bisector of the angle at the origin, the normal of its plane, the third."""
    u, v = unit(first - origin), unit(last - origin)
    bisector, normal = unit(u + v), unit(np.cross(u, v))
    return np.stack([bisector, normal, np.cross(bisector, normal)], axis=-2)


def torsions(path: Floats) -> Floats:
    """The torsion, in degrees, of every four points in a row: (..., n, 3) to (..., n - 3)."""
    bonds = np.diff(path, axis=-2)
    normals = np.cross(bonds[..., :-1, :], bonds[..., 1:, :])
    before, after = normals[..., :-1, :], normals[..., 1:, :]
    sine = (np.cross(before, after) * unit(bonds[..., 1:-1, :])).sum(axis=-1)
    return np.degrees(np.arctan2(sine, (before * after).sum(axis=-1)))


def chiral_volumes(corners: Floats) -> Floats:
    """The triple product, in Å³, of the edges from the first of four points (..., 4, 3). It is 0 in a plane."""
    edges = corners[..., 1:, :] - corners[..., :1, :]
    return (edges[..., 0, :] * np.cross(edges[..., 1, :], edges[..., 2, :])).sum(axis=-1)


def next_atom(first: Floats, second: Floats, third: Floats, length: float, angle: float, torsion: float) -> Floats:
    """Place the fourth atom of a path by its bond's length in Å, and its angle and torsion in degrees."""
    along = unit(third - second)
    normal = unit(np.cross(second - first, along))
    angle, torsion = np.radians([angle, torsion])
    across = np.cos(torsion) * np.cross(normal, along) + np.sin(torsion) * normal
    return third + length * (np.sin(angle) * across - np.cos(angle) * along)


def internal_clashes(poses: Floats, radii: Floats, may_clash: Mask, give: float) -> Floats:
    """Sum each pose's squared overlaps beyond `give` Å, over the pairs of atoms in `may_clash`, (n_atoms, n_atoms)."""
    i, j = np.nonzero(may_clash)
    overlaps = radii[i] + radii[j] - give - np.linalg.norm(poses[:, i] - poses[:, j], axis=2)
    return (overlaps.clip(min=0) ** 2).sum(axis=1)


def superposed(poses: Floats, goals: Floats) -> Floats:
    """Move each pose rigidly onto its goals (Kabsch 1976). Both are (n_poses, n_atoms, 3); a NaN goal has no weight."""
    weights = np.isfinite(goals[..., :1])
    goals = np.nan_to_num(goals)
    here, there = ((xyz * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1)[:, None] for xyz in (poses, goals))
    return rotated(poses - here, ((poses - here) * weights).transpose(0, 2, 1) @ (goals - there)) + there


def rotated(poses: Floats, matrices: Floats) -> Floats:
    """Turn each pose (n_poses, n_atoms, 3) by the rotation that is nearest to its 3 × 3 matrix."""
    left, _, right = np.linalg.svd(matrices)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]  # never a mirror image
    return poses @ left @ right
