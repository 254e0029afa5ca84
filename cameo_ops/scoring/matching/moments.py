"""The sums that give, without another look at the atoms, how well two chains fit under any superposition.

They are the moments of `superposition`, and then the sum of the squares of the coordinates.
"""

import numpy as np

from cameo_ops.scoring.kernels import kernel, summing_kernel
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.superposition import N_MOMENTS
from cameo_ops.structure.arrays import Floats, Indices

N_SUMS = N_MOMENTS + 1
ROUNDING = 1e-6  # Å², of a mean square


def pair_moments(reference: ChainGroups, model: ChainGroups, positions: list[Indices] | None = None) -> Floats:
    """The sums, (reference chains, model chains, 17), over the residues that two chains of a group both have.

    positions : for each group, the positions of its representative that count; all by default.
    """
    moments = np.zeros((reference.chains.polymers.n_chains, model.chains.polymers.n_chains, N_SUMS))
    terms, model_terms = _terms(reference), _terms(model)
    for group, (places, chains) in enumerate(zip(reference.members, model.members, strict=True)):
        if not chains:
            continue
        counted = slice(None) if positions is None else positions[group]
        ours = terms.take([reference.residue_at[chain][counted] for chain in places], axis=0)
        theirs = model_terms.take([model.residue_at[chain][counted] for chain in chains], axis=0)
        _pick_sums(np.tensordot(ours, theirs, (1, 1)), np.array(places), np.array(chains), moments)
    return moments


@kernel
def _pick_sums(products: Floats, places: Indices, chains: Indices, moments: Floats) -> None:
    """Write the sums of one group, from the summed products of its `_terms`, (places, 5, chains, 5)."""
    for i, a in enumerate(places):
        for j, c in enumerate(chains):
            moments[a, c, 0] = products[i, 0, j, 0]
            moments[a, c, N_MOMENTS] = products[i, 4, j, 0] + products[i, 0, j, 4]
            for axis in range(3):
                moments[a, c, 1 + axis] = products[i, 0, j, 1 + axis]
                moments[a, c, 4 + axis] = products[i, 1 + axis, j, 0]
                for k in range(3):
                    moments[a, c, 7 + 3 * axis + k] = products[i, 1 + k, j, 1 + axis]


@memoised
def origin_of(grouped: ChainGroups) -> Floats:
    """The structure's centre, from which the sums take their coordinates so as to keep their digits."""
    return grouped.chains.trace[grouped.chains.mask].mean(axis=0)


@memoised
def _terms(grouped: ChainGroups) -> Floats:
    """For each residue 1, x, y, z and x² + y² + z². A last row of zeros stands for an ABSENT one."""
    points = grouped.chains.trace - origin_of(grouped)
    terms = np.zeros((len(points) + 1, 5))
    terms[:-1, 0], terms[:-1, 1:4], terms[:-1, 4] = 1, points, np.einsum("ni,ni->n", points, points)
    return terms


@kernel
def set_coefficients(transform: Floats, out: Floats) -> None:
    """Write the coefficients, (17,), by which the sums give the squared deviations under a transform."""
    out[0] = transform[0, 3] ** 2 + transform[1, 3] ** 2 + transform[2, 3] ** 2
    for i in range(3):
        out[1 + i] = 2 * (
            transform[0, i] * transform[0, 3] + transform[1, i] * transform[1, 3] + transform[2, i] * transform[2, 3]
        )
        out[4 + i] = -2 * transform[i, 3]
        for j in range(3):
            out[7 + 3 * i + j] = -2 * transform[j, i]
    out[N_MOMENTS] = 1.0


@kernel
def mean_square(moments: Floats, coefficients: Floats) -> float:
    """The squared RMSD, in Å², of the residues behind these sums, (17,)."""
    total = 0.0
    for k in range(N_SUMS):
        total += moments[k] * coefficients[k]
    return total / moments[0]


@kernel
def centres_of(moments: Floats) -> Floats:
    """From the sums of pairs of chains, (pairs, 17), the centres, (6, pairs): the model's, then the reference's."""
    centres = np.empty((6, len(moments)))
    for pair in range(len(moments)):
        for axis in range(6):
            centres[axis, pair] = moments[pair, 1 + axis] / max(moments[pair, 0], 1.0)
    return centres


@summing_kernel
def set_lower_bounds(centres: Floats, transform: Floats, start: int, end: int, bounds: Floats) -> None:
    """Write, for a run of the pairs, how far apart their centres are, in Å². No `mean_square` is less.

    That is quick to tell for many at once, and rules out all but a few.
    """
    xx, xy, xz, xt = transform[0, 0], transform[0, 1], transform[0, 2], transform[0, 3]
    yx, yy, yz, yt = transform[1, 0], transform[1, 1], transform[1, 2], transform[1, 3]
    zx, zy, zz, zt = transform[2, 0], transform[2, 1], transform[2, 2], transform[2, 3]
    for k in range(np.uint64(start), np.uint64(end)):
        x, y, z = centres[0, k], centres[1, k], centres[2, k]
        dx = xt + xx * x + xy * y + xz * z - centres[3, k]
        dy = yt + yx * x + yy * y + yz * z - centres[4, k]
        dz = zt + zx * x + zy * y + zz * z - centres[5, k]
        bounds[k] = dx * dx + dy * dy + dz * dz - ROUNDING
