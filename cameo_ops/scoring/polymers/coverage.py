"""How much of the reference a model has, to stand beside the scores that ignore what is missing."""

from cameo_ops.scoring.comparison import Comparison


def coverage(pair: Comparison) -> float:
    return float(pair.has_residue.mean())
