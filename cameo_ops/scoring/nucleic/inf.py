"""Interaction network fidelity and the deformation index (Parisien et al. 2009), for RNA and DNA."""

import math
from collections.abc import Callable

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.nucleic.base_interactions import STACK, WATSON_CRICK, Interaction, base_interactions
from cameo_ops.scoring.superposition import rmsd_after, superpose


def inf_all(pair: Comparison) -> float:
    """The fidelity over all base pairs and stacks."""
    return _fidelity(pair, lambda kind: True)


def inf_wc(pair: Comparison) -> float:
    """The fidelity over cis Watson-Crick pairs."""
    return _fidelity(pair, lambda kind: kind == WATSON_CRICK)


def inf_nwc(pair: Comparison) -> float:
    """The fidelity over all other base pairs."""
    return _fidelity(pair, lambda kind: kind not in (WATSON_CRICK, STACK))


def inf_stack(pair: Comparison) -> float:
    """The fidelity over stacks."""
    return _fidelity(pair, lambda kind: kind == STACK)


def deformation_index(pair: Comparison) -> float:
    """The RMSD of all paired atoms of nucleotides, in Å, over `inf_all`."""
    if not (fidelity := inf_all(pair)):
        raise Unscored(ScoreReason.NO_INTERACTIONS)
    atoms = np.flatnonzero((pair.atom_partner >= 0) & pair.reference.is_nucleotide[pair.reference.atom_residue])
    points = pair.model.xyz[pair.atom_partner[atoms]], pair.reference.xyz[atoms]
    return rmsd_after(*points, superpose(*points)) / fidelity


def _fidelity(pair: Comparison, is_counted: Callable[[str], bool]) -> float:
    """The geometric mean of precision and recall, over the interactions whose kind is counted."""
    if not any(sequence.nucleic for sequence in pair.reference_groups.representatives):
        raise Unscored(ScoreReason.NO_NUCLEIC_ACID)
    pair.require_all_atoms()
    native, modelled = (
        {interaction for interaction in side if is_counted(interaction.kind)} for side in _interactions(pair)
    )
    if not native:
        raise Unscored(ScoreReason.NO_INTERACTIONS)
    return len(native & modelled) / math.sqrt(len(native) * max(len(modelled), 1))


@memoised
def _interactions(pair: Comparison) -> tuple[frozenset[Interaction], list[Interaction]]:
    """The reference's and the model's, both in the reference's residues; the model's only where those are paired."""
    stands_for = {partner: residue for residue, partner in enumerate(pair.residue_partner.tolist())}
    return base_interactions(pair.reference), [
        Interaction.of(stands_for[first], stands_for[second], kind)
        for first, second, kind in base_interactions(pair.model)
        if first in stands_for and second in stands_for
    ]
