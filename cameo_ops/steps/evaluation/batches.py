"""Cutting the models that wait for scores into batches of about equal cost, one for each Airflow task."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cameo_ops.domain.rounds import MAX_BATCHES

_ORDINARY_BYTES = 200_000  # of a file with 2,500 atoms
_FIXED_SHARE = 0.1  # of an ordinary model's cost, what does not grow with its atoms
_HUGE = 10  # ordinary models
_WORTH_A_TASK = 200  # ordinary models; a task takes the time of about 70 to start


@dataclass(frozen=True)
class Owed:
    """A model that waits for its scores."""

    id: int
    target: int
    rank: int
    size_bytes: int

    @property
    def cost(self) -> float:
        """In ordinary models. Scoring takes time in proportion to the atoms, and so to the file."""
        return _FIXED_SHARE + (1 - _FIXED_SHARE) * self.size_bytes / _ORDINARY_BYTES


def cut_batches(owed: Sequence[Owed], batch_size: int, slots: int) -> list[list[int]]:
    """Return the models' ids in batches of at most `batch_size` ordinary models, to be scored `slots` at a time.

    First models come first, and small targets before large ones. A huge target has batches of its own. Within a batch
    a target's models are together, so that its reference is prepared once.
    """
    total = sum(model.cost for model in owed)
    budget = min(batch_size, max(total / (2 * slots), _WORTH_A_TASK))  # a small round is to fill the slots too
    sequences = list(_sequences(owed))
    while len(batches := [batch for sequence in sequences for batch in _cut(sequence, budget)]) > MAX_BATCHES:
        budget *= 2
        if len(sequences) > MAX_BATCHES / 2:
            sequences = [[model for sequence in sequences for model in sequence]]
    return batches


def _sequences(owed: Sequence[Owed]) -> Iterator[list[Owed]]:
    """Yield the models in scoring order, in sequences across which no batch may reach."""
    groups: dict[tuple[bool, int], list[Owed]] = defaultdict(list)
    for model in sorted(owed, key=lambda model: (model.target, model.rank, model.id)):
        groups[model.rank > 1, model.target].append(model)
    mean = {key: sum(model.cost for model in group) / len(group) for key, group in groups.items()}
    shared: list[Owed] = []
    for key in sorted(groups, key=lambda key: (key[0], mean[key])):
        if mean[key] < _HUGE:
            shared += groups[key]
        else:
            yield from filter(None, (shared, groups[key]))
            shared = []
    if shared:
        yield shared


def _cut(sequence: Sequence[Owed], budget: float) -> list[list[int]]:
    """Cut into the fewest equal parts that keep to the budget, as nearly as whole models allow."""
    total, spent = sum(model.cost for model in sequence), 0.0
    count, parts = -(-total // budget), defaultdict(list)
    for model in sequence:
        parts[int((spent + model.cost / 2) * count / total)].append(model.id)
        spent += model.cost
    return list(parts.values())
