import asyncio
import importlib
from importlib.resources import files

import pytest
from airflow.dag_processing.dagbag import DagBag

from cameo_ops.orchestration import triggers
from cameo_ops.orchestration.failures import mail_operator
from cameo_ops.steps.replies.checking import checks
from cameo_ops.store import tables
from tests.support.rounds import CYTOCHROME, ROUND, answer, configure, open_round, rows, structure

# Stored in Airflow's database while a run is in flight, so they can be added to but never renamed.
ROUND_TASKS = {
    *("prerelease.wait", "prerelease.select", "call.dispatch", "call.programs", "call.wait", "call.close"),
    *("release.wait", "release.prepare_references", "scoring.plan", "scoring.score"),
    *("call.wait_for_models", "call.harvest", "call.estimators", "scoring.estimates", "scoring.aggregate"),
    *("mail.summaries", "mail.alerts", "mail.digest"),
}
SWEEP_TASKS = {"late_references", "revisions", "plan", "score", "estimates", "aggregate", "annotate", "library", "tidy"}
SWEEP_TASKS |= {"failed_weeks", "resume"}
TASKS = {"cameo_week": ROUND_TASKS, "cameo_round": ROUND_TASKS, "cameo_sweep": SWEEP_TASKS}


def test_the_dags_load_with_their_stored_ids_and_shared_defaults(home):
    bag = DagBag(str(files("cameo_ops.dags")))
    assert bag.import_errors == {}
    assert {name: set(dag.task_ids) for name, dag in bag.dags.items()} == TASKS
    for dag in bag.dags.values():
        assert dag.doc_md
        for task in dag.tasks:
            assert task.retries > 0
            assert task.on_failure_callback is mail_operator or mail_operator in task.on_failure_callback
    assert (
        bag.dags["cameo_week"].get_task("scoring.score").pool != bag.dags["cameo_round"].get_task("scoring.score").pool
    )
    assert not home.exists(), "parsing writes nothing"


@pytest.mark.parametrize(
    "name", ["PreReleaseTrigger", "LibraryTrigger", "HarvestTrigger", "ClosingTrigger", "ReleaseTrigger"]
)
def test_a_trigger_is_rebuilt_from_its_stored_path(name):
    path, arguments = getattr(triggers, name)("2026-05-16").serialize()
    assert path == f"cameo_ops.orchestration.triggers.{name}"
    assert getattr(importlib.import_module(path.rpartition(".")[0]), name)(**arguments).round_name == "2026-05-16"


@pytest.mark.slow
def test_a_trigger_fires_only_once_its_condition_holds(services, home):
    configure(home, week={"poll_seconds": 0.05})
    open_round(services, [CYTOCHROME], ["one"])

    async def watch():
        event = asyncio.ensure_future(anext(triggers.ClosingTrigger(ROUND).run()))
        await asyncio.sleep(0.5)
        assert not event.done()
        answer(services, "one", structure(CYTOCHROME))
        checks.check_call(services, *rows(services, tables.call))
        return await asyncio.wait_for(event, 30)

    assert asyncio.run(watch()).payload["note"].startswith("1 of 1 requests are answered")


def test_a_trigger_hands_an_error_to_its_sensor(services, home):
    configure(home, week={"poll_seconds": 0.05})

    async def watch():
        return await anext(triggers.PreReleaseTrigger("typo").run())

    assert "no round named" in asyncio.run(watch()).payload["note"]
