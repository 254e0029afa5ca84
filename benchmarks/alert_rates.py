"""How often the alert rules name a sound server, and how often they catch a loss. Seeded; about a minute.

    python benchmarks/alert_rates.py

The simulated servers are equally good, so every alert without a loss is a false alarm. Targets differ in difficulty,
and so do weeks. The scatter between methods on one target is assumed, not measured.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cameo_ops.ranking.alerts import MARGINS, WeekScores, drop_from_record, is_far_below
from cameo_ops.settings import Alerts

Scores = Callable[[Generator, int, int], NDArray[np.float64]]  # targets by servers

PREDICTIONS, WEEKS, EARLIER_WEEKS = 50_000, 1000, 8
OTHERS = (1, 2, 3, 4, 10, 30)


def scattered(deviation: float) -> Scores:
    """Student's t with four degrees of freedom: now and then a sound method is far off."""

    def scores(chance: Generator, targets: int, servers: int) -> NDArray[np.float64]:
        noise = chance.standard_t(4, (targets, servers)) * deviation / np.sqrt(2)
        return np.clip(chance.uniform(0.45, 0.85, (targets, 1)) + noise, 0, 1)

    return scores


def right_or_wrong(chance: Generator, targets: int, servers: int) -> NDArray[np.float64]:
    """Each method finds the interface or pose by luck. On most targets the odds are near 0 or 1."""
    is_right = chance.random((targets, servers)) < chance.beta(0.5, 0.5, (targets, 1))
    return np.clip(np.where(is_right, 0.75, 0.15) + chance.normal(0, 0.07, (targets, servers)), 0, 1)


# Name, score, how the scores arise, and the losses to catch in one prediction and in a whole week.
CASES = (
    ("Chains, deviation 0.03", "chain_lddt", scattered(0.03), 0.3, 0.08),
    ("Chains, deviation 0.06", "chain_lddt", scattered(0.06), 0.3, 0.08),
    ("Interfaces or ligands, deviation 0.10", "ilddt", scattered(0.10), 0.5, 0.2),
    ("Interfaces or ligands, right or wrong", "ilddt", right_or_wrong, 0.5, 0.2),
)


def prediction_rates(chance: Generator, scores: Scores, others: int, margin: float, loss: float) -> list[float]:
    rows = scores(chance, PREDICTIONS, others + 1).tolist()
    return [np.mean([is_far_below(max(own - lost, 0), rest, margin) for own, *rest in rows]) for lost in (0, loss)]


def week_rates(chance: Generator, scores: Scores, targets: int, others: int, margin: float, loss: float) -> list[float]:
    def board() -> WeekScores:
        week = np.clip(scores(chance, targets, others + 1) + chance.normal(0, 0.03), 0, 1)
        return dict(enumerate(week.T))

    boards: list[WeekScores] = [board() for _ in range(WEEKS + EARLIER_WEEKS)]
    alarms = []
    for start, week in enumerate(boards[EARLIER_WEEKS:]):
        worse = {**week, 0: np.maximum(week[0] - loss, 0)}
        earlier = boards[start : start + EARLIER_WEEKS]
        alarms.append([drop_from_record(0, tested, earlier, margin) is not None for tested in (week, worse)])
    return list(np.mean(alarms, axis=0))


def print_row(label: str, cells: list[str]) -> None:
    print(f"| {' | '.join([label, *cells])} |", flush=True)


def percentages(rates: list[float]) -> str:
    return f"{100 * rates[0]:.1f} / {100 * rates[1]:.0f}"


def main() -> None:
    chance, margin = np.random.default_rng(1), Alerts().margin
    print("Single predictions: % named without a loss / with it")
    print_row("Other servers", [str(others) for others in OTHERS])
    for name, score, scores, loss, _ in CASES:
        rates = (prediction_rates(chance, scores, others, margin * MARGINS[score], loss) for others in OTHERS)
        print_row(f"{name}; loss {loss}", list(map(percentages, rates)))
    fields = ((5, 4), (20, 0), (20, 1), (20, 4), (150, 4))
    print("\nWeeks: % named without a loss / with it")
    print_row("Targets, other servers", [f"{targets}, {others}" for targets, others in fields])
    for name, score, scores, _, loss in CASES:
        rates = (week_rates(chance, scores, *sizes, margin * MARGINS[score], loss) for sizes in fields)
        print_row(f"{name}; loss {loss}", list(map(percentages, rates)))


if __name__ == "__main__":
    main()
