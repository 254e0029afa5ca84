"""Find the chains that are mirror images of their reference chains, which scores made of distances cannot tell."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.matching.atoms import atoms_by_name
from cameo_ops.scoring.matching.groups import ChainGroups
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, starts_of
from cameo_ops.structure.polymers import Polymers

# A stereocentre, then three of its neighbours. An atom that lies too far off for a bond is none.
_OF_AMINO_ACIDS = ("CA N C CB", "CB CA OG1 CG2", "CB CA CG1 CG2")
_OF_NUCLEOTIDES = ("C4' C5' O4' C3'", "C3' C4' O3' C2'", "C2' C1' C3' O2'", "C1' O4' C2' N9", "C1' O4' C2' N1")
_CENTRES = (*_OF_AMINO_ACIDS, *_OF_NUCLEOTIDES)
_NAMES = tuple(dict.fromkeys(" ".join(_CENTRES).split()))
_CORNERS = np.array([[_NAMES.index(name) for name in centre.split()] for centre in _CENTRES])
_LONGEST_BOND = 2.2  # Å
_FLAT = 1.0  # Å³, spanned by the three bonds; a tetrahedral carbon has about 2.5

_STRETCH = 7  # residues
_CLEARLY_BETTER = 2.0  # as a ratio of RMSDs
_FEWEST_STRETCHES = 3


def sort_by_hand(reference: ChainGroups, model: ChainGroups) -> tuple[ChainGroups, ChainGroups, list[int]]:
    """Regroup both structures so that the D and the L chains of a racemic reference form a group each.

    Also returns the model's chains whose group has no chain of their hand.
    """
    apart, racemic = _enantiomers_apart(reference)
    opposite = _mirror_images(model, reference)
    placed = [chain for chain in opposite if model.group_of[chain] in racemic]
    return apart, _moved(model, placed, racemic), [chain for chain in opposite if chain not in placed]


@memoised
def _enantiomers_apart(reference: ChainGroups) -> tuple[ChainGroups, list[int]]:
    """The reference with its mirror images in groups of their own, and the groups that had both hands."""
    opposite = _mirror_images(reference, reference) if max(reference.sizes, default=0) > 1 else []
    racemic = sorted(set(reference.group_of[opposite].tolist()))
    return _moved(reference, opposite, racemic), racemic


def _moved(grouped: ChainGroups, chains: list[int], racemic: list[int]) -> ChainGroups:
    """Add a group for each racemic one, and move these chains to it."""
    if not racemic:
        return grouped
    representatives = grouped.representatives + [grouped.representatives[group] for group in racemic]
    members = [[chain for chain in group if chain not in chains] for group in grouped.members]
    offsets, column = starts_of(list(map(len, representatives))), grouped.column.copy()
    for new, old in enumerate(racemic, len(members)):
        members.append([chain for chain in grouped.members[old] if chain in chains])
        is_moved = np.isin(grouped.chains.polymers.residue_chain, members[new]) & (column >= 0)
        column[is_moved] += offsets[new] - offsets[old]
    return ChainGroups(grouped.chains, representatives, members, column)


def _mirror_images(grouped: ChainGroups, reference: ChainGroups) -> list[int]:
    """The chains most of whose stereocentres are opposite to those of their group's longest reference chain.

    Where too few stereocentres vouch for a chain, as in a trace or a backbone without CB, its fold is asked too.
    """
    polymers, standard = grouped.chains.polymers, _standard_residues(reference)
    residues = np.flatnonzero(standard[grouped.column] >= 0)
    standard_residues, chain = standard[grouped.column[residues]], polymers.residue_chain[residues]
    agreement = _hands(polymers).take(residues, axis=0)
    agreement *= _hands(reference.chains.polymers).take(standard_residues, axis=0)
    same, opposite = (
        np.bincount(chain[np.flatnonzero(agreement == sign) // len(_CENTRES)], minlength=polymers.n_chains)
        for sign in (1, -1)
    )
    is_mirrored = opposite > np.maximum(same, 1)
    for doubtful in np.flatnonzero(~is_mirrored & (2 * same < np.bincount(chain, minlength=polymers.n_chains))):
        in_chain = chain == doubtful
        is_mirrored[doubtful] = _has_mirrored_fold(
            grouped.chains.trace[residues[in_chain]], reference.chains.trace[standard_residues[in_chain]]
        )
    return np.flatnonzero(is_mirrored).tolist()


@memoised
def _standard_residues(reference: ChainGroups) -> Indices:
    """For each column, the residue of the group's longest chain. A last ABSENT serves residues without a column."""
    longest = (max(chains, key=lambda chain: len(reference.chains.residues[chain])) for chains in reference.members)
    return np.concatenate([*(reference.residue_at[chain] for chain in longest), [ABSENT]])


@memoised
def _hands(polymers: Polymers) -> Indices:
    """For each residue and kind of stereocentre 1 or -1, or 0 where that is absent or flat."""
    names = _NAMES if polymers.is_nucleotide.any() else _NAMES[: _CORNERS[: len(_OF_AMINO_ACIDS)].max() + 1]
    atoms = atoms_by_name(polymers, names)
    atoms[~polymers.residues_named("ILE", "DIL"), _NAMES.index("CG1")] = ABSENT  # valine's may have either name
    return _signs_of_volumes(polymers.xyz, atoms, _CORNERS)


@kernel
def _signs_of_volumes(xyz: Floats, atoms: Indices, corners: Indices) -> Indices:
    """The hands, (residues, kinds), from each residue's atoms and from the four columns of those for each kind."""
    hands, b = np.zeros((len(atoms), len(corners)), np.int64), np.empty((3, 3))
    for residue in range(len(atoms)):
        for kind in range(len(corners)):
            centre = atoms[residue, corners[kind, 0]] if corners[kind, 0] < atoms.shape[1] else ABSENT
            if centre < 0:
                continue
            for bond in range(3):
                neighbour = atoms[residue, corners[kind, bond + 1]]
                for axis in range(3):
                    b[bond, axis] = xyz[neighbour, axis] - xyz[centre, axis]
                if neighbour < 0 or b[bond, 0] ** 2 + b[bond, 1] ** 2 + b[bond, 2] ** 2 >= _LONGEST_BOND**2:
                    break
            else:
                volume = b[0, 0] * (b[1, 1] * b[2, 2] - b[1, 2] * b[2, 1])
                volume += b[0, 1] * (b[1, 2] * b[2, 0] - b[1, 0] * b[2, 2])
                volume += b[0, 2] * (b[1, 0] * b[2, 1] - b[1, 1] * b[2, 0])
                hands[residue, kind] = int(volume > _FLAT) - int(volume < -_FLAT)
    return hands


def _has_mirrored_fold(model: Floats, reference: Floats) -> bool:
    """Whether a third of the short stretches fit clearly better when mirrored, and fewer do as they are.

    A fold that is merely wrong fits badly both ways.
    """
    if len(model) < _STRETCH:
        return False
    stretches = (sliding_window_view(points, _STRETCH, axis=0) for points in (model, reference))
    model_stretches, reference_stretches = (points - points.mean(axis=2, keepdims=True) for points in stretches)
    covariance = model_stretches @ reference_stretches.transpose(0, 2, 1)
    singular = np.linalg.svd(covariance, compute_uv=False)
    # Kabsch's least sums of squares, for the hand that fits better and for the other.
    better = (
        np.square(model_stretches).sum(axis=(1, 2))
        + np.square(reference_stretches).sum(axis=(1, 2))
        - 2 * singular.sum(axis=1)
    )
    worse = better + 4 * singular[:, 2]
    is_clear = worse > _CLEARLY_BETTER**2 * better.clip(min=1e-3)
    hands = np.sign(np.linalg.det(covariance[is_clear]))
    opposite = int((hands < 0).sum())
    return opposite >= max(len(is_clear) / 3, _FEWEST_STRETCHES) and opposite > (hands > 0).sum()
