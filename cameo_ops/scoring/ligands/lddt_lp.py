"""lDDT-LP (Robin et al. 2023): the lDDT of the ligand's pocket, without the ligand."""

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.ligands.assignment import Match
from cameo_ops.scoring.ligands.receptors import residue_partners
from cameo_ops.scoring.ligands.surroundings import SITE_RADIUS, Surroundings, surroundings
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.lddt import ALL_PAIRS, LddtCounts, unchecked_distances
from cameo_ops.structure.polymers import Polymers


def lddt_lp(pair: Comparison, match: Match) -> float:
    """The lDDT among the residues within 4 Å of the ligand, under the chain mapping that gave the BiSyRMSD.

    A pocket of one residue scores 0, as in OpenStructure.
    """
    pair.require_all_atoms()
    around = surroundings(pair.reference_groups.chains, match.reference)
    distances = unchecked_distances(_pocket(around))
    partners = residue_partners(pair, around.within(SITE_RADIUS), match.chain_pairs)
    counts = LddtCounts(distances, pair.model, partners, np.ones(len(pair.model.xyz), bool))
    return float(counts.passes(ALL_PAIRS).sum() / max(distances.tests(ALL_PAIRS).sum(), 1))


@memoised
def _pocket(around: Surroundings) -> Polymers:
    return around.polymers.select(around.within(SITE_RADIUS))
