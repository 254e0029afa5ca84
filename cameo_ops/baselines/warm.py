"""Compile the baselines' kernels ahead of their first use."""

import numpy as np

from cameo_ops.baselines.kernels import minimise, steric_costs, turn_bonds
from cameo_ops.baselines.quality.pair_energies import TypedAtoms
from cameo_ops.baselines.quality.potential import shipped_potential


def compile_kernels() -> None:
    """Call each kernel once. Only the types of the arguments matter, so the arrays are empty."""
    vector, matrix, poses = np.empty(0), np.empty((0, 0)), np.empty((0, 0, 0))
    indices, rows = np.empty(0, np.int64), np.empty((0, 0), np.int64)
    turn_bonds(poses, rows, np.empty((0, 0), bool), matrix, poses, 0)
    steric_costs(poses, vector, matrix, 0.0)
    minimise(matrix, matrix, rows, matrix, rows, vector, 0)
    atoms = TypedAtoms(indices, indices, indices, indices, np.empty((3, 0), np.float32), indices)
    atoms.mean_energies(shipped_potential().energies)
