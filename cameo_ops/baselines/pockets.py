"""Find a model's deepest pocket, for a ligand about which the template says nothing."""

import numpy as np

from cameo_ops.structure.arrays import Floats

_SPACING, _MOST_POINTS = 1.2, 128  # of the grid, in Å and along an edge
_CLEARANCE, _SURROUNDINGS, _POCKET = 3.0, 10.0, 4.5  # radii, in Å


def deepest_pocket(chain: Floats, all_atoms: Floats) -> Floats:
    """Find the free point near a chain around which the free space is most enclosed. Both are (n_atoms, 3), in Å."""
    low, high = chain.min(axis=0) - _SURROUNDINGS, chain.max(axis=0) + _SURROUNDINGS
    spacing = max(_SPACING, (high - low).max() / _MOST_POINTS)
    shape = tuple(8 * np.ceil((high - low) / spacing / 8).astype(int))
    cells = np.floor((all_atoms - low) / spacing).astype(int)
    density = np.zeros(shape)
    np.add.at(density, tuple(cells[((cells >= 0) & (cells < shape)).all(axis=1)].T), 1)
    offsets = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) * spacing for n in shape), indexing="ij", sparse=True)
    distance = np.sqrt(offsets[0] ** 2 + offsets[1] ** 2 + offsets[2] ** 2)

    def sum_within(values: Floats, radius: float) -> Floats:
        spectrum = np.fft.rfftn(values) * np.fft.rfftn(distance <= radius)
        return np.fft.irfftn(spectrum, shape, axes=(0, 1, 2)).round()

    is_free = sum_within(density, _CLEARANCE) == 0
    depth = sum_within(is_free * sum_within(density, _SURROUNDINGS) ** 4 // 1000, _POCKET) * is_free
    margin = int(_SURROUNDINGS / spacing) - 2  # the sums wrap around the grid's edges
    inner = depth[margin:-margin, margin:-margin, margin:-margin] if margin > 0 else depth
    return low + (np.array(np.unravel_index(inner.argmax(), inner.shape)) + max(margin, 0) + 0.5) * spacing
