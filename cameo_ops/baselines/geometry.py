"""Frames, torsions and superpositions of points."""

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Floats, unit


def frame(first: Floats, origin: Floats, last: Floats) -> Floats:
    """Three axes as rows: the bisector of the angle at the origin, the normal of its plane, and the third."""
    u, v = unit(first - origin), unit(last - origin)
    bisector, normal = unit(u + v), unit(np.cross(u, v))
    return np.stack([bisector, normal, np.cross(bisector, normal)], axis=-2)


def torsions(path: Floats) -> Floats:
    """In degrees, for every four points in a row along the last axis but one."""
    bonds = np.diff(path, axis=-2)
    normals = np.cross(bonds[..., :-1, :], bonds[..., 1:, :])
    before, after = normals[..., :-1, :], normals[..., 1:, :]
    sine = (np.cross(before, after) * unit(bonds[..., 1:-1, :])).sum(axis=-1)
    return np.degrees(np.arctan2(sine, (before * after).sum(axis=-1)))


def volumes(corners: Floats) -> Floats:
    """The triple product of the edges from the first of four points: 0 in a plane, and its sign is their hand."""
    edges = corners[..., 1:, :] - corners[..., :1, :]
    return (edges[..., 0, :] * np.cross(edges[..., 1, :], edges[..., 2, :])).sum(axis=-1)


def distances_between(first: Floats, second: Floats) -> Floats:
    return np.linalg.norm(first[:, None] - second, axis=-1)


def moved(xyz: Floats, transform: gemmi.Transform) -> Floats:
    return xyz @ np.array(transform.mat.tolist()).T + np.array(transform.vec.tolist())


def superposed(mobile: Floats, goals: Floats) -> Floats:
    """Each set of points (k, n, 3), moved as a whole onto its goals. A point with a goal of NaN only goes along."""
    weights = np.isfinite(goals[..., :1])
    goals = np.nan_to_num(goals)
    here, there = ((xyz * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1)[:, None] for xyz in (mobile, goals))
    left, _, right = np.linalg.svd(((mobile - here) * weights).transpose(0, 2, 1) @ (goals - there))
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]  # never a mirror image
    return (mobile - here) @ left @ right + there


def extended(first: Floats, second: Floats, third: Floats, length: float, angle: float, torsion: float) -> Floats:
    """The fourth point of a path, from its bond's length, angle and torsion in degrees."""
    along = unit(third - second)
    normal = unit(np.cross(second - first, along))
    angle, torsion = np.radians([angle, torsion])
    across = np.cos(torsion) * np.cross(normal, along) + np.sin(torsion) * normal
    return third + length * (np.sin(angle) * across - np.cos(angle) * along)
