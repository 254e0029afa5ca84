"""Score a predicted structure against a reference. The names below are the public interface.

Read `evaluation` first: it prepares a `reference`, has `fitting` and `matching/` pair the model with it into a
`comparison`, and asks each score of `domain/scores.py` for its value. The scores are in `polymers/`, `interfaces/`,
`nucleic/` and `ligands/`. `distance_test`, `superposition`, `neighbours` and `graphs` are the kernels that they share.
`prepared_model` scores new coordinates for the same atoms.
"""

from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.scoring.evaluation import score
from cameo_ops.scoring.prepared_model import PreparedModel, prepare_model
from cameo_ops.scoring.reference import Reference, prepare_reference
from cameo_ops.scoring.result import Interface, Result, ScoredChain

__all__ = [
    "Interface",
    "PreparedModel",
    "Reference",
    "Result",
    "ScoredChain",
    "ScoredLigand",
    "prepare_model",
    "prepare_reference",
    "score",
]
