"""What makes a service unhealthy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trouble:
    name: str  # the same for as long as it lasts
    seen: str
    remedy: str
