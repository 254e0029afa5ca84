"""The trace of some chains, by which a further guess at them is told from a further part of the complex."""

from dataclasses import dataclass
from functools import cached_property
from operator import sub
from typing import NamedTuple

import numpy as np

from cameo_ops.structure.arrays import Floats, Indices, Mask, Names
from cameo_ops.structure.records.table import name_codes

_TRACE_NAMES = name_codes(np.array([b"CA", b"C3'", b"C3*"]))
_WORD = 8  # residues, which even two long RNAs seldom share by chance
_CLASH, _CONTACT = 3.0, 10.0  # Å between two trace atoms
_MOST_CLASHING = 0.03  # of the residues of a real partner
IN_ITS_PLACE = 0.3  # of a chain's residues clash with a further guess at it; copies in a poor complex stay below that
_MOST_SAMPLED = 400  # residues
_SAME_SHAPE = 0.05  # Å of RMSD; symmetry copies differ by rounding only
_LEAST_TURN, _LONGEST_SCREW = np.radians(10), 3.0  # the latter in Å


def is_trace(residue_name: Names, name: Names) -> Mask:
    """For each atom, whether it is a CA or a C3', under any force field's names."""
    names = name_codes(name)
    is_calcium = name_codes(residue_name) == names
    return ((names == _TRACE_NAMES[0]) | (names == _TRACE_NAMES[1]) | (names == _TRACE_NAMES[2])) & ~is_calcium


class _Motion(NamedTuple):
    """How one outline is best laid on another."""

    is_exact: bool
    is_turned: bool
    screw: float  # Å along the axis of the turn


@dataclass(frozen=True, eq=False)
class Outline:
    """One point and one name for each residue."""

    xyz: Floats
    residue_names: Indices

    def __len__(self) -> int:
        return len(self.xyz)

    @cached_property
    def _words(self) -> set[bytes]:
        names = self.residue_names
        return {names[at : at + _WORD].tobytes() for at in range(max(len(names) - _WORD, 0) + 1)}

    def repeats(self, other: "Outline") -> bool:
        """Whether the shorter of the two is mostly of the other's sequence."""
        if np.array_equal(self.residue_names, other.residue_names):
            return True
        return 2 * len(self._words & other._words) > min(len(self._words), len(other._words))

    def overlaps(self, other: "Outline", share: float = _MOST_CLASHING) -> bool:
        """Whether more than this share of the smaller one's residues clash with the other."""
        if len(other) < len(self):
            return other.overlaps(self, share)
        return self._share_within(other, _CLASH) > share

    def may_touch(self, other: "Outline") -> bool:
        """Whether their boxes are near enough. It is asked of every pair, so it does without arrays."""
        (low, high), (other_low, other_high) = self._box, other._box
        return max(map(sub, low + other_low, other_high + high)) <= _CONTACT

    def touches(self, other: "Outline") -> bool:
        return self._share_within(other, _CONTACT) > 0

    def is_symmetry_mate(self, other: "Outline") -> bool:
        """Whether it is the other exactly, moved in any way, or else roughly, turned about an axis without a shift."""
        if len(self) != len(other):
            return True  # models of one target have the same residues, and the copies in a crystal often do not
        motion = self._motion_onto(other)
        return motion.is_exact or (motion.is_turned and motion.screw < _LONGEST_SCREW)

    def is_only_shifted(self, other: "Outline") -> bool:
        """Whether it is another form of the other, set aside without a turn."""
        if len(self) != len(other):
            return False
        motion = self._motion_onto(other)
        return not (motion.is_exact or motion.is_turned)

    def _motion_onto(self, other: "Outline") -> _Motion:
        centre, other_centre = self.xyz.mean(axis=0), other.xyz.mean(axis=0)
        left, _, right = np.linalg.svd((self.xyz - centre).T @ (other.xyz - other_centre))
        rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        offsets = (self.xyz - centre) @ rotation - (other.xyz - other_centre)
        axis = np.linalg.svd(rotation - np.eye(3))[2][-1]
        return _Motion(
            is_exact=bool(np.square(offsets).sum(axis=1).mean() < _SAME_SHAPE**2),
            is_turned=bool(np.trace(rotation) < 1 + 2 * np.cos(_LEAST_TURN)),
            screw=float(abs((centre - other_centre) @ axis)),
        )

    @cached_property
    def _box(self) -> tuple[list[float], list[float]]:
        return self.xyz.min(axis=0).tolist(), self.xyz.max(axis=0).tolist()

    def _share_within(self, other: "Outline", reach: float) -> float:
        """The share of its residues that have one of the other's so near. In a large structure, it is an estimate."""
        if not self.may_touch(other):
            return 0.0
        low, high = np.maximum(self._box[0], other._box[0]) - reach, np.minimum(self._box[1], other._box[1]) + reach
        ours, theirs = (xyz[((low <= xyz) & (xyz <= high)).all(axis=1)] for xyz in (self.xyz, other.xyz))
        if not len(ours) or not len(theirs):
            return 0.0
        sample = ours[:: -(-len(ours) // _MOST_SAMPLED)]
        nearest = [
            (np.square(theirs).sum(axis=1) - 2 * part @ theirs.T).min(axis=1) + np.square(part).sum(axis=1)
            for part in np.array_split(sample, -(-len(sample) * len(theirs) // 10**6))
        ]
        return float(np.mean(np.concatenate(nearest) < reach**2)) * len(ours) / len(self)
