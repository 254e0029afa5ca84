"""Sharing a step's work out among several workers."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TypeVar

from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.isolation import Answer, Worker

Item = TypeVar("Item")


def share_out(
    services: Services,
    title: str,
    work: Callable[[Worker, Item], Answer],
    items: Sequence[Item],
    size: Callable[[Item], int] = lambda _: 1,
) -> list[Answer]:
    """Return `work(worker, item)` for each item, with `services.jobs` of them under way at once.

    Progress is reported under `title`, with `size` for what an item counts as. The first error ends the work.
    """
    done, total = 0, sum(map(size, items))
    idle: SimpleQueue[Worker] = SimpleQueue()

    def work_on(item: Item) -> Answer:
        worker = idle.get()
        try:
            return work(worker, item)
        finally:
            idle.put(worker)

    if not items:
        return []
    services.progress(title, done, total)
    with ExitStack() as stack:
        workers = [Worker(services.settings.scoring.time_limit_seconds) for _ in range(services.jobs)]
        for worker in workers:
            idle.put(stack.enter_context(worker))
        if services.jobs == 1:  # in this thread, which a signal can interrupt
            answers = []
            for item in items:
                answers.append(work_on(item))
                services.progress(title, done := done + size(item), total)
            return answers
        pool = ThreadPoolExecutor(services.jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        futures = {pool.submit(work_on, item): item for item in items}
        try:
            for future in as_completed(futures):
                future.result()
                services.progress(title, done := done + size(futures[future]), total)
        except BaseException:  # Ctrl-C too must not wait for a large complex
            for worker in workers:
                worker.abort()
            raise
        return [future.result() for future in futures]
