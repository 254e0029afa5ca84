"""Decide which model ligand stands for which reference ligand: greedily, best score first."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.ligands.identities import Identity
from cameo_ops.scoring.ligands.poses import Pose
from cameo_ops.scoring.ligands.symmetry import Pairings
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.ligands.molecules import Molecule

_COVERAGE_MARGIN = 0.2  # a fragment that fits well must not take the place of the whole molecule

# Scores a model's ligand against one of the reference. Returns the best value, and its pairs of chains.
PoseScorer = Callable[[Molecule, Pairings], tuple[float, Indices] | None]


class Match(NamedTuple):
    """A reference ligand and a pose that could stand for it, with the score that decides."""

    reference: Molecule
    identity: Identity  # of the reference's ligand
    pose: Pose
    pairings: Pairings  # of its atoms with the pose's
    value: float
    chain_pairs: Indices  # (n_pairs, 2), the reference's and the model's chains that gave the value

    @property
    def coverage(self) -> float:
        """The share of the pose's atoms that the reference resolves."""
        return len(self.identity.graph) / len(self.pose.graph)


def match_poses(
    reference: Molecule, identity: Identity, poses: Sequence[tuple[Pose, Pairings]], scorer: PoseScorer
) -> list[Match]:
    """Score each pose against a reference ligand. One that gets no value is left out."""
    scored = ((pose, pairings, scorer(pose.molecule, pairings)) for pose, pairings in poses)
    return [Match(reference, identity, pose, pairings, *best) for pose, pairings, best in scored if best]


def assign(candidates: Sequence[Sequence[Match]], higher_is_better: bool) -> dict[int, Match]:
    """Choose at most one of each reference ligand's matches, using no pose twice. Ties fall as in OpenStructure."""

    def rank(ligand: int, match: Match) -> tuple[float, float, int, int]:
        return match.value, match.coverage, ligand, match.pose.position

    ranked = [(ligand, match) for ligand, matches in enumerate(candidates) for match in matches]
    if len(ranked) < 2:
        return dict(ranked)
    ranked.sort(key=lambda candidate: rank(*candidate), reverse=higher_is_better)
    ligands = np.array([ligand for ligand, _ in ranked])
    poses = np.array([match.pose.position for _, match in ranked])
    coverage = np.array([match.coverage for _, match in ranked])
    assigned, left = [], np.arange(len(ranked))
    while left.size:
        best = left[np.argmax(coverage[left] >= coverage[left].max() - _COVERAGE_MARGIN)]
        assigned.append(ranked[best])
        left = left[(ligands[left] != ligands[best]) & (poses[left] != poses[best])]
    return dict(assigned)
