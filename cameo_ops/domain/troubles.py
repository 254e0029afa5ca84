"""What makes a service unhealthy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trouble:
    """One thing that is wrong, as the operator is told: what was seen, and what to do."""

    name: str  # the same for as long as it lasts
    seen: str
    remedy: str
