"""Sensors that look once and then defer, so that a wait of days holds no slot."""

from typing import Any, ClassVar

from airflow.sdk import BaseSensorOperator, Context

from cameo_ops.orchestration.failures import task_services
from cameo_ops.orchestration.triggers import (
    ClosingTrigger,
    HarvestTrigger,
    LibraryTrigger,
    PreReleaseTrigger,
    ReleaseTrigger,
    RoundTrigger,
)
from cameo_ops.steps.rounds.prerelease import is_past, store_prerelease
from cameo_ops.steps.services import Services, Wait


class RoundSensor(BaseSensorOperator):
    """A task of one round that ends once `look` says that its wait is over, and defers to `trigger` until then."""

    template_fields = ("round_name",)
    trigger: ClassVar[type[RoundTrigger]]

    def __init__(self, *, round_name: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.round_name = round_name

    def look(self, services: Services, context: Context) -> Wait:
        return self.trigger.look(services, self.round_name)

    def execute(self, context: Context) -> None:
        self.execute_complete(context)

    def execute_complete(self, context: Context, event: dict[str, str] | None = None) -> None:
        with task_services() as services:
            wait = self.look(services, context)
        self.log.info("%s", wait.note)
        if not wait.is_over:
            self.defer(trigger=self.trigger(self.round_name), method_name="execute_complete")


class PreReleaseSensor(RoundSensor):
    """Waits for this week's pre-release and stores its bytes. Refuses stale, empty and half-updated files.

    A past week keeps the pre-release that it has, or gets one rebuilt from the entries that it released.
    """

    trigger = PreReleaseTrigger

    def look(self, services: Services, context: Context) -> Wait:
        if not is_past(services, self.round_name):
            return store_prerelease(services, self.round_name)
        from cameo_ops.steps.rounds.replay import store_replay  # slow to import, and DAGs are parsed often

        params = context["params"]
        return store_replay(services, self.round_name, params.get("archive"), params.get("policy"))


class SelectionSensor(RoundSensor):
    """Finishes the template library, waiting if it cannot, then gives every entry a verdict, which it logs."""

    trigger = LibraryTrigger

    def look(self, services: Services, context: Context) -> Wait:
        from cameo_ops.steps.rounds.targets import select_targets

        return select_targets(services, self.round_name)


class HarvestSensor(RoundSensor):
    """Waits for Sunday's harvest or, if the call is not blind, until every server has answered."""

    trigger = HarvestTrigger


class ClosingSensor(RoundSensor):
    """Waits for the deadline or, if the call is not blind, until every server has answered."""

    trigger = ClosingTrigger


class PdbReleaseSensor(RoundSensor):
    """Waits until the PDB has released the week's entries. A postponed entry holds up no other."""

    trigger = ReleaseTrigger
