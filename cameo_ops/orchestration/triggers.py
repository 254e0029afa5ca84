"""Long waits, held by the triggerer. A trigger only reads; its sensor looks again and does any writing."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from cameo_ops.settings import load_settings
from cameo_ops.steps.calls.closing import closing_wait
from cameo_ops.steps.calls.harvest import harvest_wait
from cameo_ops.steps.rounds.prerelease import prerelease_wait
from cameo_ops.steps.rounds.references import release_wait
from cameo_ops.steps.services import Services, Wait, open_services


class RoundTrigger(BaseTrigger):
    """Calls `look` at intervals, and fires once the wait is over."""

    asks_wwpdb = True  # one that reads only our database looks often at first, since a replay's waits are short

    def __init__(self, round_name: str) -> None:
        super().__init__()
        self.round_name = round_name

    @staticmethod
    def look(services: Services, round_name: str) -> Wait:
        raise NotImplementedError

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{type(self).__module__}.{type(self).__name__}", {"round_name": self.round_name}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        wait, started = Wait(False, ""), time.monotonic()
        try:
            while not wait.is_over:
                # Sleep first: the sensor has just looked, and Airflow can fail a task whose trigger fires at once.
                usual = (await asyncio.to_thread(load_settings)).week.poll_seconds
                await asyncio.sleep(usual if self.asks_wwpdb else min(usual, 2 + (time.monotonic() - started) / 20))
                before, wait = wait, await asyncio.to_thread(self._look)
                if wait != before:
                    self.log.info("%s", wait.note)
        except Exception as error:
            wait = Wait(True, str(error))  # the sensor meets the same error, with retries and a mail, or defers again
        yield TriggerEvent({"note": wait.note})

    def _look(self) -> Wait:
        with open_services() as services:
            return self.look(services, self.round_name)


class PreReleaseTrigger(RoundTrigger):
    look = staticmethod(prerelease_wait)


class LibraryTrigger(RoundTrigger):
    @staticmethod
    def look(services: Services, round_name: str) -> Wait:
        return Wait(True, "Time for another try")  # finishing the library is writing, which is the sensor's job


class HarvestTrigger(RoundTrigger):
    asks_wwpdb = False
    look = staticmethod(harvest_wait)


class ClosingTrigger(RoundTrigger):
    asks_wwpdb = False
    look = staticmethod(closing_wait)


class ReleaseTrigger(RoundTrigger):
    look = staticmethod(release_wait)
