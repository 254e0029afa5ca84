"""Score a predicted structure against a reference. `docs/formats.md` describes this interface."""

from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.scoring.evaluation import score
from cameo_ops.scoring.reference import Reference, prepare_reference
from cameo_ops.scoring.result import Interface, Result

__all__ = ["Interface", "Reference", "Result", "ScoredLigand", "prepare_reference", "score"]
