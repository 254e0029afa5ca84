"""The live service in the background."""

import os
import sys
import time
from datetime import date, datetime, timedelta

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.weeks import WEEK, week_of
from cameo_ops.local import Report, processes
from cameo_ops.local.home import subfolder
from cameo_ops.local.postgres.server import Cluster
from cameo_ops.local.service import only_service
from cameo_ops.local.state import State
from cameo_ops.settings import Settings

STOP_SECONDS = 180


def first_live_week(settings: Settings, now: datetime) -> date:
    """Return this week if there is still time for a call, and otherwise the next."""
    week = week_of(now)
    needed = timedelta(hours=settings.week.shortest_call_hours, minutes=5)  # starting takes a moment too
    return week if now + needed < settings.week.moments(week).closes_at else week + WEEK


def start_in_background(settings: Settings, report: Report) -> State:
    """Start `cameo up --foreground` detached, and pass on its progress until it is ready."""
    log = subfolder(settings.home, "logs") / "service.log"
    log.touch()
    with log.open(errors="replace") as progress:
        progress.seek(0, os.SEEK_END)
        command = [sys.executable, "-P", "-m", "cameo_ops.cli", "up", "--foreground"]
        supervisor = processes.spawn(command, {**os.environ, "CAMEO_HOME": str(settings.home)}, log)
        try:
            while not ((state := State.of_running(settings.home)) and state.is_ready):
                has_ended = supervisor.poll() is not None
                news = progress.read()
                steps, _, error = news.partition("cameo: ")
                for line in steps.splitlines():
                    if line.startswith(("Connecting", "Fetching", "Preparing", "Starting")):
                        report(line)
                if error or has_ended:
                    supervisor.wait()
                    raise CameoError((error + progress.read()).strip() or f"the service did not start. See {log}")
                time.sleep(0.3)
        except KeyboardInterrupt:
            supervisor.terminate()
            supervisor.wait()
            raise
    return state


def stop(settings: Settings) -> bool:
    """Stop the service, and end what a killed one left behind. Returns False if nothing was running."""
    state = State.read(settings.home)
    if state is None:
        return False
    if supervisor := processes.find(state.supervisor):
        supervisor.terminate()
        if not processes.wait_until_gone([supervisor], STOP_SECONDS):
            supervisor.kill()
            processes.wait_until_gone([supervisor], STOP_SECONDS)
    if State.read(settings.home):
        with only_service(settings.home):
            if not settings.database.url:
                with Cluster(settings).in_use():
                    pass  # its last user stops it
    return True
