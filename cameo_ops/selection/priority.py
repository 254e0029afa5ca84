"""Order a week's targets. The weekly cap, and each server's own cap, take the first."""

from collections import Counter, deque
from collections.abc import Sequence

from cameo_ops.domain.entries import Category

COMMON_TARGETS = 10


def by_priority(targets: Sequence[tuple[str, ...]], cap: int = 0) -> list[int]:
    """Order targets, given by their categories: the common subset, then always one of the category that has fewest.

    Returns the indices of the first `cap`, or of all for a cap of 0. The common subset is of plain proteins of one
    sequence, which any protein server takes. It fills at most half a cap.
    """
    common = [i for i, categories in enumerate(targets) if categories == (Category.PROTEIN,)]
    kept = dict.fromkeys(common[: min(COMMON_TARGETS, (cap + 1) // 2) if cap else COMMON_TARGETS])
    counts = Counter(category for i in kept for category in targets[i])
    queues = {category: deque(i for i in range(len(targets)) if category in targets[i]) for category in Category}
    while waiting := [category for category, queue in queues.items() if queue]:
        rarest = min(waiting, key=counts.__getitem__)
        if (i := queues[rarest].popleft()) not in kept:
            kept[i] = None
            counts.update(targets[i])
    return list(kept)[: cap or None]
