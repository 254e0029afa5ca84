"""lDDT over one atom a residue, CA or C3', without stereochemistry checks."""

from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.distance_test import DistanceTest, Scope
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.lddt import charge_for_extra_chains, model_points, passed_share
from cameo_ops.structure.arrays import Indices, look_up
from cameo_ops.structure.polymers import Polymers


class Trace(NamedTuple):
    """The distance test over a reference's CA and C3' atoms."""

    residues: Indices  # those that have the atom
    test: DistanceTest
    tests_within_chain: Indices
    tests: int

    def passes(self, model: Polymers, residue_partner: Indices) -> int:
        """How many of the tests a model passes."""
        points = model_points(model.xyz, look_up(model.trace, residue_partner[self.residues]))
        return sum(int(self.test.passes(np.ones(len(points), bool), points, scope).sum()) for scope in Scope)


@memoised
def trace_of(reference: Polymers) -> Trace:
    """Prepare the distance test over a reference's CA and C3' atoms."""
    residues = np.flatnonzero(reference.trace >= 0)
    if not residues.size:
        raise Unscored(ScoreReason.NO_DISTANCES)
    chain = reference.residue_chain[residues]
    test = DistanceTest(reference.xyz[reference.trace[residues]], np.arange(len(residues) + 1), chain)
    within, between = (test.tests(np.ones(len(residues), bool), scope) for scope in Scope)
    by_chain = np.bincount(chain, within, reference.n_chains).astype(np.int64)
    return Trace(residues, test, by_chain, int(within.sum() + between.sum()))


def bb_lddt(pair: Comparison) -> float:
    """lDDT over the CA and C3' atoms of the whole complex."""
    trace = trace_of(pair.reference)
    return passed_share(trace.passes(pair.model, pair.residue_partner), trace.tests)


def oligo_bb_lddt(pair: Comparison) -> float:
    """Backbone lDDT in which surplus chains cost. It chooses the assembly for a trace, which has no `oligo_lddt`."""
    trace = trace_of(pair.reference)
    extra = charge_for_extra_chains(pair, trace.tests_within_chain)
    return passed_share(trace.passes(pair.model, pair.residue_partner), trace.tests + extra)
