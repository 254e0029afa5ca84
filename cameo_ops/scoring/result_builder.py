"""Collect scores so that one that fails leaves the others."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Unscored

log = logging.getLogger(__name__)

Value = TypeVar("Value")


@dataclass
class ResultBuilder:
    """The values, reasons and warnings so far."""

    warnings: list[str]
    scores: dict[str, float] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)

    def attempt(self, name: str, function: Callable[[], Value]) -> Value | None:
        """Return what the function gives. If it raises, note the reason under this name and return None."""
        try:
            return function()
        except Unscored as absent:
            self.unscored[name] = absent.reason.value
        except Exception as error:
            log.debug("%s failed", name, exc_info=True)
            self.unscored[name] = ScoreReason.SCORE_FAILED.value
            self.warnings.append(f"{name} failed: {type(error).__name__}: {error}")
        return None

    def fill(self, name: str, function: Callable[[], float]) -> None:
        """Attempt a score, and keep its value."""
        if (value := self.attempt(name, function)) is not None:
            self.scores[name] = value
