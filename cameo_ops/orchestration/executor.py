"""Airflow's LocalExecutor, made safe against the death of one of its workers."""

import os

from airflow.executors.local_executor import LocalExecutor


class WatchedLocalExecutor(LocalExecutor):
    """Ends the scheduler when a worker has died, so that whoever watches the scheduler starts all of them anew.

    One idle worker always holds the lock of the shared queue. If that one is killed, no task ever starts again,
    while the scheduler still looks healthy.
    """

    def start(self) -> None:
        super().start()
        self._started = set(self.workers)

    def sync(self) -> None:
        if dead := self._started - {pid for pid, worker in self.workers.items() if worker.is_alive()}:
            self.log.error("Worker %s has died, so the scheduler ends", min(dead))
            for worker in self.workers.values():
                worker.kill()
            os._exit(1)  # an orderly end would wait for the lock too
        self._started = set(self.workers)
        super().sync()
