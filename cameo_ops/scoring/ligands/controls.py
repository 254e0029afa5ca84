"""Tell whose fault a missing value is, by a control: the reference as its own model.

What the control cannot score, no model is asked for. From then on, whatever leaves a ligand without a value is a miss
of the model's, so nothing that a model holds can take a ligand out of a mean.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import LIGAND_MISSES
from cameo_ops.scoring.comparison import Comparison, MatchingOptions, Unscored, Value, attempt
from cameo_ops.scoring.ligands.assignment import Match
from cameo_ops.scoring.ligands.copies import LigandCopy
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.matching.groups import group_reference
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly


@dataclass(frozen=True)
class Outcome:
    """What one score gave for one ligand in one assembly: a value, or else a reason."""

    pair: Comparison
    copy: LigandCopy
    value: float | None = None
    reason: str | None = None
    matches: Sequence[Match] = ()  # the assigned one, then those of its pose with the reference's alternatives
    failed_checks: tuple[str, ...] = ()


@memoised
def against_itself(assembly: Assembly, options: MatchingOptions) -> Comparison:
    """Compare an assembly with itself, as its own model."""
    alignment = Alignment.RESIDUE_NUMBER if assembly.entities else options.alignment
    groups = group_reference(mappable(assembly.polymers, options.short_chains), assembly.entities, alignment)
    return Comparison(assembly, groups, groups, alignment, options)


def require_readable(copy: LigandCopy, warnings: list[str]) -> None:
    """Raise, with a warning, if a ligand of the reference could not be read."""
    if fault := copy.deposited.fault:
        warnings.append(f"reference: ligand {copy.deposited.name} is not scored: {fault}")
        raise Unscored(ScoreReason.BAD_LIGAND)


def reference_reason(score: str, check: Callable[[], object], warnings: list[str]) -> str | None:
    """Run a check that sees only the reference, and return its reason, if any, to leave a ligand without this score."""
    _, reason = attempt(score, check, warnings)
    return reason


def value_or_miss(
    score: str, compute: Callable[[], Value], warnings: list[str], control: Callable[[], object] | None = None
) -> tuple[Value | None, str | None]:
    """Compute a model's value, or else give a reason that counts against it.

    An error is ours, and no miss, only if `control`, the same computation on the reference itself, fails as well.
    """
    value, reason = attempt(score, compute, warnings)
    if reason is None or reason in LIGAND_MISSES:
        return value, reason
    if reason == ScoreReason.SCORE_FAILED:
        is_ours = control is not None and reference_reason(score, control, warnings) is not None
        return None, reason if is_ours else ScoreReason.BREAKS_SCORER.value
    is_too_costly = reason == ScoreReason.SEARCH_LIMIT
    return None, (ScoreReason.MODEL_SEARCH_LIMIT if is_too_costly else ScoreReason.MODEL_BINDING_SITE).value
