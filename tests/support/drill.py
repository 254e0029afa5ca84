"""A live week on a service of the drill's own, while its parts are killed and its surroundings fail."""

import os
import random
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import timedelta

import httpx
import psutil
import sqlalchemy as sa
from pydantic import SecretStr

from cameo_ops.domain.rounds import SWEEP_DAG, TRIES, WEEK_DAG
from cameo_ops.local import processes
from cameo_ops.local.airflow.api import AirflowApi
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.postgres.server import Cluster
from cameo_ops.local.state import State
from cameo_ops.settings import load_settings
from cameo_ops.steps.mailing import outbox
from cameo_ops.steps.services import now, open_services
from cameo_ops.store import tables
from cameo_ops.store.database import connect
from tests.support.drill_peers import filled, scratch_volume
from tests.support.drill_week import POSTPONED, TARGETS, TEMPLATES, Record, Week
from tests.support.rounds import hours_into, rows
from tests.support.wwpdb import BRACKETED, CANONICAL, GRAPHQL, HOLDINGS, LIGANDS, PH, entry_file

WORKERS = ("task", "worker", "idle worker", "task's child")
PARTS = ("scheduler", "triggerer", "courier", "api-server", "postgres", "service")
STAGES = (
    *("prerelease.wait", "prerelease.select", "call.dispatch", "call.programs", "call.wait_for_models"),
    *("call.harvest", "call.estimators", "call.wait", "call.close", "release.wait", "release.prepare_references"),
    *("scoring.plan", "scoring.score", "scoring.estimates", "scoring.aggregate", "mail.summaries"),
)
WAITS = tuple(stage for stage in STAGES if ".wait" in stage)
# An outage begins when the first task has begun, and is meant for the second.
WRITERS = {
    "prerelease.wait": "prerelease.wait",
    "prerelease.select": "call.programs",
    "call.wait_for_models": "call.harvest",
    "call.wait": "call.close",
    "release.wait": "release.prepare_references",
}
MAILERS = ("prerelease.select", "scoring.estimates")

# Only waits are shortened. By default they are up to 15, 5 and 10 minutes.
HASTE = {
    "AIRFLOW__CORE__MAX_TASK_RETRY_DELAY": "1",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "45",
    "AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT": "90",
}
PEER_SECONDS = 0.4
STALL_SECONDS = 600
IN_FLIGHT_SECONDS = 5  # between a mail's arrival and the fault that hid its acknowledgement

_UNDER_WAY = ("scheduled", "queued", "running", "deferred")
_TASKS = sa.text("SELECT dag_id, run_id, task_id, state, try_number, pid FROM task_instance")
_RUNS = sa.text("SELECT run_id, state FROM dag_run WHERE dag_id = :dag ORDER BY id")


@dataclass(frozen=True)
class Kill:
    victim: str
    stage: str  # it is due once that task has begun
    delay: float  # from then, or from the start of the next task to run


@dataclass(frozen=True)
class Plan:
    seed: int
    kills: tuple[Kill, ...]
    full_disk: dict[str, int]  # a key of WRITERS, to the failures of a task that the outage lasts for
    no_mail_server: tuple[str, ...]
    failed_run: str | None  # the wait in which the run is marked as failed, for the sweep to pick up


def draw(seed, kills):
    """Every victim has its turn before any has a second."""
    chance, victims = random.Random(seed), []
    while len(victims) < kills:
        victims += chance.sample(WORKERS + PARTS, len(WORKERS + PARTS))
    drawn = (Kill(victim, chance.choice(STAGES), chance.uniform(0, 1.5)) for victim in victims[:kills])
    full_disk = dict(zip(chance.sample(list(WRITERS), 3), (TRIES + 1, 1, 1), strict=True))
    return Plan(seed, tuple(drawn), full_disk, MAILERS, chance.choice([None, *WAITS]))


@dataclass
class Outcome:
    record: Record | None = None
    kills: list[tuple[str, list[str]]] = field(default_factory=list)  # the victim, and the tasks that were running
    fault_times: list[float] = field(default_factory=list)
    wwpdb_faults: int = 0
    replies_put_off: int = 0
    most_tries: int = 0
    sweeps: int = 0  # that were needed to resume the run
    failure_mails: int = 0
    problems: list[str] = field(default_factory=list)


class OwnService:
    """`cameo up --foreground`, started again whenever it ends, as systemd would.

    Only processes that have been seen to descend from it are ever signalled.
    """

    def __init__(self, home):
        self.home = home
        self._family = set()
        self._supervisor = None

    def keep_up(self):
        if self._supervisor is None or self._supervisor.poll() is not None:
            outside = {name: value for name, value in os.environ.items() if not name.startswith(("CAMEO_", "AIRFLOW"))}
            command = [sys.executable, "-P", "-m", "cameo_ops.cli", "up", "--foreground"]
            environment = outside | HASTE | {"CAMEO_HOME": str(self.home)}
            self._supervisor = processes.spawn(command, environment, self.home / "drill.log")
            self._family.add(self._supervisor)

    def state(self):
        state = State.of_running(self.home)
        return state if state and state.is_ready and state.supervisor[0] == self._supervisor.pid else None

    def family(self):
        """By id, with those that a dead parent has left behind."""
        living = set(filter(processes.is_alive, self._family))
        children = defaultdict(list)
        for process in psutil.process_iter(["ppid"]):
            children[process.info["ppid"]].append(process)
        unvisited = list(living)
        while unvisited:
            new = set(children[unvisited.pop().pid]) - living
            living |= new
            unvisited += new
        self._family = living
        return {process.pid: process for process in living if processes.is_alive(process)}

    def kill(self, victim, task_pids):
        """False if there is no such process at the moment."""
        if victim == "service":
            self.kill_all()
            return True
        family = self.family()
        with suppress(psutil.Error, FileNotFoundError):
            for pid in self._candidates(victim, [family[pid] for pid in task_pids if pid in family]):
                if pid in family:
                    family[pid].kill()
                    return True
        return False

    def _candidates(self, victim, tasks):
        parts = self.state().living_parts() if self.state() else {}
        if victim == "postgres":
            return [int((self.home / "postgres/data/postmaster.pid").read_text().split()[0])]
        if victim == "task":
            return [task.pid for task in tasks]
        if victim == "task's child":
            return [child.pid for task in tasks for child in task.children()]
        if victim == "worker":
            return [task.ppid() for task in tasks]
        if victim == "idle worker":
            workers = parts["scheduler"].children() if "scheduler" in parts else []
            return [worker.pid for worker in workers if "<idle>" in " ".join(worker.cmdline())]
        return [parts[victim].pid] if victim in parts else []

    def kill_all(self):
        """All at one moment: none may see another die, or fork at the last."""
        stopped = set()
        while running := set(self.family().values()) - stopped:
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            stopped |= running
        for process in stopped:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        processes.wait_until_gone(stopped, 60)
        self._supervisor.wait()

    def stop(self):
        """Returns the processes that an orderly stop has left."""
        self.family()
        self._supervisor.terminate()
        processes.wait_until_gone([self._supervisor], 180)
        processes.wait_until_gone(self.family().values(), 20)
        left = [" ".join(process.cmdline())[:100] for process in self.family().values()]
        self.kill_all()
        return left


def disturbed(folder, plan, expected, report=lambda line: None):
    """Plays the week in a new home under `folder`, and holds what it leaves against the `expected` record."""
    with ExitStack() as stack:
        home, volume = folder / "home", stack.enter_context(scratch_volume(folder / "volume"))
        week = Week(stack, home, PEER_SECONDS, files={"url": str(volume / "files")})
        settings = load_settings(home)
        with local_services(settings) as week.services:
            week.register_servers()
        cluster = Cluster(settings)  # for its addresses alone: starting it again is the service's job
        settings = settings.changed(database={"url": SecretStr(cluster.url("cameo"))})
        week.services = stack.enter_context(open_services(settings))
        airflow_database = connect(cluster.url("airflow"))
        stack.callback(airflow_database.dispose)
        drill = _Drill(week, plan, volume, airflow_database, report)
        drill.service.keep_up()
        stack.callback(
            lambda: drill.outcome.problems.extend(f"left running: {process}" for process in drill.service.stop())
        )
        stack.callback(drill.end_outages)
        drill.play()
        drill.judge(expected)
    return drill.outcome


class _Drill:
    def __init__(self, week, plan, volume, airflow_database, report):
        self.week, self.plan, self.volume, self.airflow_database = week, plan, volume, airflow_database
        self.service, self.outcome = OwnService(week.home), Outcome()
        self._started = time.monotonic()
        self._report = lambda line: report(f"{time.monotonic() - self._started:5.0f} s  {line}")
        self._chance = random.Random(plan.seed)
        self._kills = sorted(plan.kills, key=lambda kill: STAGES.index(kill.stage))
        self._tasks, self._begun = [], set()
        self._outages = {}  # by name: what ends it, and whether it has been felt

    def play(self):
        week = self.week
        self._wait_in("prerelease.wait")
        self._spoil(GRAPHQL, HOLDINGS, *(f"/files/{name}" for name in (CANONICAL, BRACKETED, LIGANDS, PH)))
        self._spoil(*(f"/{entry_file(pdb_id)}" for pdb_id in TEMPLATES))
        week.announce()

        self._wait_in("call.wait_for_models", week.is_answered)
        self._do(lambda: week.arrives("harvest_at"))
        self._wait_in("call.wait", week.is_answered)
        self._do(lambda: week.arrives("closes_at"))

        self._do(self._let_a_day_pass)
        self._wait_in("release.wait")
        self._spoil(HOLDINGS)
        self._release(TARGETS.keys() - {POSTPONED})
        self._until("the end of the run", lambda: self._runs(WEEK_DAG)[0].state == "success")
        self._release([POSTPONED])
        self._sweep()
        self._kills.clear()
        self._until("an empty outbox", self._has_sent_all)

    def judge(self, expected):
        outcome, week = self.outcome, self.week
        outcome.record = self._until("the rows", week.record)
        outcome.problems += outcome.record.differences(expected)
        if outcome.record.lost:
            outcome.problems.append(f"{outcome.record.lost} acknowledged replies are not stored")
        if (runs := [run.state for run in self._runs(WEEK_DAG)]) != ["success"]:
            outcome.problems.append(f"the week's runs ended as {runs}")
        for message_id, arrivals in week.mail_server.arrivals.items():
            for arrival in arrivals[:-1]:
                if not any(abs(moment - arrival) < IN_FLIGHT_SECONDS for moment in outcome.fault_times):
                    outcome.problems.append(f"mail {message_id} was repeated, though no fault had hit it")
        outcome.wwpdb_faults -= sum(map(len, week.wwpdb.failures.values()))
        outcome.replies_put_off = sum(participant.put_off for participant in week.participants.values())
        outcome.failure_mails = sum(mail.key.startswith("failure:") for mail in rows(week.services, tables.outbox))

    def _wait_in(self, stage, is_ready=lambda: True):
        """Until that sensor is deferred, and has had its kills and outages."""

        def is_waiting():
            return self._states(stage) == {"deferred"} and is_ready()

        self._until(stage, is_waiting)
        if stage == self.plan.failed_run:
            self._do(lambda: self._airflow().stop(WEEK_DAG, self._runs(WEEK_DAG)[0].run_id))
            self._report(f"run marked as failed in {stage}")
            self._until(stage, is_waiting)
        self._until(f"the kills in {stage}", lambda: not any(map(self._needs_no_task, self._kills)))
        self._begin_outages(stage)

    def _sweep(self):
        """One that the kills have worn out is followed by the next day's."""
        for _ in range(3):
            run = self._until("the sweep's start", lambda: self._airflow().trigger(SWEEP_DAG, {}))

            def ending(run=run):
                return dict(self._runs(SWEEP_DAG))[run]

            self._until("the sweep", lambda: ending() in ("success", "failed"))
            if self._until("the sweep", ending) == "success":
                return
        raise AssertionError("three sweeps have failed")

    def _sweep_after_failure(self):
        """In place of the next noon's. Only a run that was cleared can use up its tries."""
        is_sweeping = any(run.state in ("queued", "running") for run in self._runs(SWEEP_DAG))
        if not is_sweeping and [run.state for run in self._runs(WEEK_DAG)] == ["failed"]:
            assert self.plan.failed_run in self._begun, "the run has failed by itself"
            self._airflow().trigger(SWEEP_DAG, {})
            self.outcome.sweeps += 1
            self._report("the run has failed, so a sweep starts")

    def _let_a_day_pass(self):
        """By the round's own settings, the release is then a day late."""
        (stored,) = rows(self.week.services, tables.round_)
        hours = hours_into(self.week.saturday) - 24
        late = {"week": stored.settings["week"] | {"closes_hours": max(hours, 1e-6)}}
        with self.week.services.engine.begin() as db:
            db.execute(sa.update(tables.round_).values(settings=stored.settings | late))

    def _release(self, pdb_ids):
        for path in (f"/{entry_file(pdb_id)}" for pdb_id in sorted(pdb_ids)):
            half_copied = b"\x1f\x8b\x08\x00"
            self.week.wwpdb.failures[path].append(half_copied)
            self.outcome.wwpdb_faults += 1
            self._spoil(path, most=3)  # after more, an entry is left to the sweep and missing from the summaries
        self.week.release(pdb_ids)

    def _spoil(self, *paths, most=5):
        for path in paths:
            failures = self._chance.choices([429, (1,), 503, "cut"], k=self._chance.randint(1, most))
            self.week.wwpdb.failures[path] += failures
            self.outcome.wwpdb_faults += len(failures)

    def _has_sent_all(self):
        """Ends the lease of a mail whose sender was killed after a quarter of a minute, in place of five."""
        lease = tables.outbox.c.next_attempt_at
        abandoned = lease.between(now() + timedelta(seconds=30), now() + outbox._LEASE - timedelta(seconds=15))
        with self.week.services.engine.begin() as db:
            db.execute(sa.update(tables.outbox).where(abandoned).values(next_attempt_at=now()))
        return not self._outages and self.week.has_sent_all()

    def _do(self, action):
        self._until("an answer", lambda: action() or True)

    def _until(self, what, look):
        """The first true value of `look()`. Faults strike meanwhile."""
        deadline, kills = time.monotonic() + STALL_SECONDS, len(self.outcome.kills)
        while True:
            self.service.keep_up()
            with suppress(sa.exc.DBAPIError, httpx.HTTPError):
                if self.service.state():
                    self._read_tasks()
                    self._tend_outages()
                    self._sweep_after_failure()
                    self._strike()
                    if self.service.state() and (seen := look()):
                        return seen
            if len(self.outcome.kills) > kills:
                deadline, kills = time.monotonic() + STALL_SECONDS, len(self.outcome.kills)
            unfinished = {task.task_id: task.state for task in self._tasks if task.state not in (None, "success")}
            assert time.monotonic() < deadline, f"stalled while waiting for {what}: {unfinished}"
            time.sleep(0.25)

    def _read_tasks(self):
        with self.airflow_database.connect() as db:
            self._tasks = db.execute(_TASKS).all()
        for stage in STAGES:
            if stage not in self._begun and self._states(stage) & {"running", "deferred", "up_for_retry", "success"}:
                self._begun.add(stage)
                self._report(stage)
                if stage not in WAITS:
                    self._begin_outages(stage)
        self.outcome.most_tries = max([self.outcome.most_tries, *(task.try_number for task in self._tasks)])

    def _states(self, stage):
        return {task.state for task in self._tasks if (task.dag_id, task.task_id) == (WEEK_DAG, stage)}

    def _runs(self, dag):
        with self.airflow_database.connect() as db:
            return db.execute(_RUNS, {"dag": dag}).all()

    def _airflow(self):
        return AirflowApi(State.read(self.week.home).airflow_url, self.week.services.settings)

    def _running(self):
        return [task for task in self._tasks if task.state == "running" and task.pid and psutil.pid_exists(task.pid)]

    def _needs_no_task(self, kill):
        return kill.stage in WAITS and kill.stage in self._begun and kill.victim in (*PARTS, "idle worker")

    def _strike(self):
        due = [kill for kill in self._kills if kill.stage in self._begun]
        due = due if self._running() else list(filter(self._needs_no_task, due))
        if not due:
            return
        time.sleep(due[0].delay)
        self._read_tasks()
        running = self._running()
        for kill in due:
            if self.service.kill(kill.victim, [task.pid for task in running]):
                self._kills.remove(kill)
                self.outcome.kills.append((kill.victim, [task.task_id for task in running]))
                self.outcome.fault_times.append(time.monotonic())
                self._report(f"killed: {kill.victim}, during {', '.join(self.outcome.kills[-1][1]) or 'a wait'}")
                return

    def _begin_outages(self, stage):
        if failures := self.plan.full_disk.get(stage):
            self._begin("the disk is full", filled(self.volume), self._has_failed(WRITERS[stage], failures))
        if stage in self.plan.no_mail_server:
            self._begin("the mail server is away", self.week.mail_server.away(), self._is_mail_stuck)

    def _has_failed(self, stage, failures):
        def tries():
            of_stage = (task for task in self._tasks if (task.dag_id, task.task_id) == (WEEK_DAG, stage))
            return max(task.try_number - (task.state in _UNDER_WAY) for task in of_stage)

        before = tries()
        return lambda: tries() >= before + failures or "success" in self._states(stage)

    def _is_mail_stuck(self):
        return any(mail.error and mail.attempts > 1 for mail in rows(self.week.services, tables.outbox))

    def _begin(self, name, outage, is_felt):
        self._end(name)
        stack = ExitStack()
        self.outcome.fault_times.append(time.monotonic())
        stack.enter_context(outage)
        self._outages[name] = stack, is_felt
        self._report(name)

    def _tend_outages(self):
        for name, (_, is_felt) in list(self._outages.items()):
            if is_felt():
                self._end(name)

    def _end(self, name):
        if name in self._outages:
            self._outages.pop(name)[0].close()
            self._report(f"over: {name}")

    def end_outages(self):
        for name in list(self._outages):
            self._end(name)
