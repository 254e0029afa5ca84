"""The builder's inner loops: turning bonds, counting overlaps and minimising an energy."""

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.structure.arrays import Floats, Indices, Mask

_TOUCH = 2.0  # Å beyond the sum of two radii, within which atoms attract
_SOFTENS_AT = 1.0  # Å of overlap, past which the cost grows only linearly: relaxation mends much
_RATE, _MOMENTUM, _LONGEST_STEP = 0.003, 0.92, 0.1
_REPULSION, _FLATNESS, _CHIRALITY = 3.0, 0.5, 3.0  # stiffnesses


@kernel
def turn_bonds(poses: Floats, axes: Indices, moves: Mask, angles: Floats, goals: Floats, sweeps: int) -> None:
    """Turn each pose's bonds by its angles, then near its goals by cyclic coordinate descent, in place.

    That is the method of Canutescu and Dunbrack 2003: in each sweep, every bond takes its best angle in turn.
    poses, goals : (n_poses, n_atoms, 3), in Å. An atom without a goal has NaN.
    axes : (n_bonds, 2), the atoms of each bond.
    moves : (n_bonds, n_atoms), the atoms that each bond carries.
    angles : (n_poses, n_bonds), in radians.
    """
    for pose in range(len(poses)):
        xyz, goal = poses[pose], goals[pose]
        for sweep in range(sweeps + 1):
            for bond in range(len(axes)):
                a, b = axes[bond, 0], axes[bond, 1]
                ox, oy, oz = xyz[b, 0], xyz[b, 1], xyz[b, 2]
                ux, uy, uz = ox - xyz[a, 0], oy - xyz[a, 1], oz - xyz[a, 2]
                length = np.sqrt(ux * ux + uy * uy + uz * uz)
                ux, uy, uz = ux / length, uy / length, uz / length
                if sweep == 0:  # by the given angle
                    cosine, sine = np.cos(angles[pose, bond]), np.sin(angles[pose, bond])
                else:  # by the angle that brings its atoms nearest to their goals
                    cosine, sine = 1e-6, 0.0
                    for i in range(len(xyz)):
                        if moves[bond, i] and not np.isnan(goal[i, 0]):
                            x, y, z = xyz[i, 0] - ox, xyz[i, 1] - oy, xyz[i, 2] - oz
                            gx, gy, gz = goal[i, 0] - ox, goal[i, 1] - oy, goal[i, 2] - oz
                            along = (x * ux + y * uy + z * uz) * (gx * ux + gy * uy + gz * uz)
                            cosine += x * gx + y * gy + z * gz - along
                            sine += (uy * z - uz * y) * gx + (uz * x - ux * z) * gy + (ux * y - uy * x) * gz
                    length = np.sqrt(cosine * cosine + sine * sine)
                    cosine, sine = cosine / length, sine / length
                for i in range(len(xyz)):
                    if moves[bond, i]:
                        x, y, z = xyz[i, 0] - ox, xyz[i, 1] - oy, xyz[i, 2] - oz
                        along = (x * ux + y * uy + z * uz) * (1 - cosine)
                        xyz[i, 0] = ox + x * cosine + (uy * z - uz * y) * sine + ux * along
                        xyz[i, 1] = oy + y * cosine + (uz * x - ux * z) * sine + uy * along
                        xyz[i, 2] = oz + z * cosine + (ux * y - uy * x) * sine + uz * along


@kernel
def steric_costs(poses: Floats, radii: Floats, obstacles: Floats, attraction: float) -> Floats:
    """Sum each pose's squared overlaps with the obstacles, less `attraction` for each pair of atoms in touch.

    poses, radii : (n_poses, n_atoms, 3) and (n_atoms,), in Å.
    obstacles : (n_obstacles, 4), x, y, z and the radius.
    """
    costs = np.empty(len(poses))
    for pose in range(len(poses)):
        cost = 0.0
        for i in range(len(radii)):
            x, y, z = poses[pose, i, 0], poses[pose, i, 1], poses[pose, i, 2]
            for j in range(len(obstacles)):
                square = (x - obstacles[j, 0]) ** 2 + (y - obstacles[j, 1]) ** 2 + (z - obstacles[j, 2]) ** 2
                contact = radii[i] + obstacles[j, 3]
                if square < (contact + _TOUCH) ** 2:
                    overlap = contact - np.sqrt(square)
                    cost -= attraction * min(1.0, 1 + overlap / _TOUCH)
                    if overlap > 0:
                        cost += overlap**2 if overlap < _SOFTENS_AT else _SOFTENS_AT * (2 * overlap - _SOFTENS_AT)
        costs[pose] = cost
    return costs


@kernel
def minimise(
    xyz: Floats, tethers: Floats, pairs: Indices, springs: Floats, corners: Indices, volumes: Floats, steps: int
) -> None:
    """Lower a restraint energy by gradient descent with momentum, in place.

    It has no line search, so that rounding cannot send it another way.
    xyz : (n_atoms, 3), in Å.
    tethers : (n_atoms, 4), the point that each atom is drawn to, and the stiffness.
    pairs, springs : (n_pairs, 2), two atoms; and a length in Å and a stiffness, which is 0 if the pair only repels.
    corners, volumes : (n_corners, 4) atoms, and the chiral volume in Å³ at which each four are held.
    """
    velocity, gradient = np.zeros(xyz.shape), np.zeros(xyz.shape)
    for _ in range(steps):
        for i in range(len(xyz)):  # tethers
            for axis in range(3):
                gradient[i, axis] = 2 * tethers[i, 3] * min(1.0, max(-1.0, xyz[i, axis] - tethers[i, axis]))
        for row in range(len(pairs)):  # bonds, angles and contacts
            i, j = pairs[row, 0], pairs[row, 1]
            x, y, z = xyz[i, 0] - xyz[j, 0], xyz[i, 1] - xyz[j, 1], xyz[i, 2] - xyz[j, 2]
            square = x * x + y * y + z * z + 1e-12
            length, stiffness = springs[row, 0], springs[row, 1]
            if stiffness > 0 or square < length**2:
                pull = 2 * (stiffness if stiffness > 0 else _REPULSION) * (1 - length / np.sqrt(square))
                _pull(gradient, i, j, pull * x, pull * y, pull * z)
        for row in range(len(corners)):  # planes and chiral centres
            a, b, c, d = corners[row, 0], corners[row, 1], corners[row, 2], corners[row, 3]
            ux, uy, uz = xyz[b, 0] - xyz[a, 0], xyz[b, 1] - xyz[a, 1], xyz[b, 2] - xyz[a, 2]
            vx, vy, vz = xyz[c, 0] - xyz[a, 0], xyz[c, 1] - xyz[a, 1], xyz[c, 2] - xyz[a, 2]
            wx, wy, wz = xyz[d, 0] - xyz[a, 0], xyz[d, 1] - xyz[a, 1], xyz[d, 2] - xyz[a, 2]
            x, y, z = vy * wz - vz * wy, vz * wx - vx * wz, vx * wy - vy * wx
            pull = 2 * (_CHIRALITY if abs(volumes[row]) > 1 else _FLATNESS) * (ux * x + uy * y + uz * z - volumes[row])
            _pull(gradient, b, a, pull * x, pull * y, pull * z)
            _pull(gradient, c, a, pull * (wy * uz - wz * uy), pull * (wz * ux - wx * uz), pull * (wx * uy - wy * ux))
            _pull(gradient, d, a, pull * (uy * vz - uz * vy), pull * (uz * vx - ux * vz), pull * (ux * vy - uy * vx))
        for i in range(len(xyz)):  # the step
            for axis in range(3):
                step = _MOMENTUM * velocity[i, axis] - _RATE * gradient[i, axis]
                velocity[i, axis] = min(_LONGEST_STEP, max(-_LONGEST_STEP, step))
                xyz[i, axis] += velocity[i, axis]


@kernel
def _pull(gradient: Floats, i: int, j: int, x: float, y: float, z: float) -> None:
    gradient[i, 0] += x
    gradient[i, 1] += y
    gradient[i, 2] += z
    gradient[j, 0] -= x
    gradient[j, 1] -= y
    gradient[j, 2] -= z
