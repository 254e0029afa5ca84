"""A bound on the work for one model's ligands. It counts steps, not seconds, so every machine gives the same result."""

from collections import defaultdict
from dataclasses import dataclass, field

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Unscored

SETUP_STEPS = 15_000  # for one pair of ligands; a step takes about a nanosecond
_HEADROOM = 12  # for a model with more chains and copies than the reference


@dataclass(eq=False)
class Budget:
    """The steps that are left, and the reason for a score that would need more."""

    steps: float = 3e9
    reason: ScoreReason = ScoreReason.SEARCH_LIMIT

    def spend(self, steps: float) -> None:
        """Pay for work before it is done. If it is not affordable this raises, which leaves the rest for others."""
        if steps > self.steps:
            raise Unscored(self.reason)
        self.steps -= steps


def model_budget() -> Budget:
    """A budget that only a model which costs far more than a right one uses up."""
    return Budget(_HEADROOM * Budget.steps, ScoreReason.MODEL_SEARCH_LIMIT)


@dataclass(frozen=True)
class Budgets:
    """The two budgets of each score, by its name."""

    # Charged with what a right model would cost, this decides which ligands are scored for any model.
    of_reference: dict[str, Budget] = field(default_factory=lambda: defaultdict(Budget))
    # Charged with the work that is done. Only a model that takes far more than a right one uses it up.
    of_model: dict[str, Budget] = field(default_factory=lambda: defaultdict(model_budget))
