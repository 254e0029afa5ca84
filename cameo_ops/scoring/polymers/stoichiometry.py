"""Whether the model has the right number of copies of each chain."""

from cameo_ops.scoring.comparison import Comparison


def stoichiometry_match(pair: Comparison) -> float:
    copies = [list(map(len, side.members)) for side in (pair.reference_groups, pair.model_groups)]
    return float(copies[0] == copies[1] and not pair.model_groups.unmatched and not pair.mirrored)
