"""Whether a model has all of the reference, to stand beside the scores that ignore what is missing."""

from cameo_ops.scoring.comparison import Comparison


def coverage(pair: Comparison) -> float:
    """The share of the reference's residues that the model has."""
    return float(pair.has_residue.mean())


def stoichiometry_match(pair: Comparison) -> float:
    """1 if the model has as many copies of each chain as the reference, and no other chain; else 0."""
    return float(pair.has_right_stoichiometry)
