"""Cutting the models that are owed into tasks of about equal cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cameo_ops.domain.rounds import MAX_BATCHES

_ORDINARY_BYTES = 200_000  # of a file with 2,500 atoms
_FIXED_SHARE = 0.1  # of an ordinary model's cost, what does not grow with its atoms
_HUGE = 10  # ordinary models
_WORTH_A_TASK = 40  # ordinary models; a task takes about a dozen's time to start


@dataclass(frozen=True)
class Owed:
    id: int
    target: int
    rank: int
    size_bytes: int

    @property
    def cost(self) -> float:
        """In ordinary models. Scoring takes time in proportion to the atoms, and so to the file."""
        return _FIXED_SHARE + (1 - _FIXED_SHARE) * self.size_bytes / _ORDINARY_BYTES


def cut_batches(owed: Sequence[Owed], batch_size: int, slots: int) -> list[list[int]]:
    """First models come first, and small targets before large ones. A huge target has batches of its own.

    Within a batch a target's models are together, so that its reference is prepared once.
    """
    total = sum(one.cost for one in owed)
    budget = min(batch_size, max(total / (2 * slots), _WORTH_A_TASK))  # a small round is to fill the slots too
    runs = list(_runs(owed))
    while len(batches := [batch for run in runs for batch in _cut(run, budget)]) > MAX_BATCHES:
        budget *= 2
        if len(runs) > MAX_BATCHES / 2:
            runs = [[one for run in runs for one in run]]
    return batches


def _runs(owed: Sequence[Owed]) -> Iterator[list[Owed]]:
    """Sequences of models that may share a batch."""
    groups: dict[tuple[bool, int], list[Owed]] = defaultdict(list)
    for one in sorted(owed, key=lambda one: (one.target, one.rank, one.id)):
        groups[one.rank > 1, one.target].append(one)
    mean = {key: sum(one.cost for one in group) / len(group) for key, group in groups.items()}
    shared: list[Owed] = []
    for key in sorted(groups, key=lambda key: (key[0], mean[key])):
        if mean[key] < _HUGE:
            shared += groups[key]
        else:
            yield from filter(None, (shared, groups[key]))
            shared = []
    if shared:
        yield shared


def _cut(run: Sequence[Owed], budget: float) -> list[list[int]]:
    """Into the fewest equal parts that keep to the budget, as nearly as whole models allow."""
    total, spent = sum(one.cost for one in run), 0.0
    count, parts = -(-total // budget), defaultdict(list)
    for one in run:
        parts[int((spent + one.cost / 2) * count / total)].append(one.id)
        spent += one.cost
    return list(parts.values())
