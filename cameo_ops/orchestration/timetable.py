"""One run a week, which starts on Saturday with its interval still ahead."""

from datetime import date, datetime, timedelta
from typing import Any, Self

import pendulum
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable

from cameo_ops.domain.weeks import WEEK, week_of, week_start
from cameo_ops.settings import Settings


def scheduled_run_id(opens_at: datetime) -> str:
    """Return the id that Airflow gives the scheduled run of a week."""
    return f"scheduled__{opens_at.isoformat()}"


class PdbWeekTimetable(Timetable):
    """Gives the scheduler every Saturday from `live_since` on, and none while it is unset. Gives a backfill any."""

    description = "From the PDB's pre-release on Saturday to its release on Wednesday"

    def __init__(self, live_since: date | None, opens_hours: float, closes_hours: float) -> None:
        self.live_since = live_since
        self.opens_hours = opens_hours
        self.closes_hours = closes_hours

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(settings.live_since, settings.week.opens_hours, settings.week.closes_hours)

    @property
    def summary(self) -> str:
        return f"Saturdays since {self.live_since}" if self.live_since else "Not live"

    def serialize(self) -> dict[str, Any]:
        live_since = self.live_since and self.live_since.isoformat()
        return {"live_since": live_since, "opens_hours": self.opens_hours, "closes_hours": self.closes_hours}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        live_since = date.fromisoformat(data["live_since"]) if data["live_since"] else None
        return cls(live_since, data["opens_hours"], data["closes_hours"])

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        return self._interval(week_of(run_after))

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        not_before = []
        if restriction.latest is None:  # the scheduler asks; a backfill always has an end
            if self.live_since is None:
                return None
            not_before.append(week_of(self.live_since))
        if last_automated_data_interval:
            not_before.append(week_of(last_automated_data_interval.start) + WEEK)
        if restriction.earliest:
            week = week_of(restriction.earliest)
            not_before.append(week if self._interval(week).start >= restriction.earliest else week + WEEK)
        if not not_before:
            return None
        interval = self._interval(max(not_before))
        if restriction.latest and interval.start > restriction.latest:
            return None
        return DagRunInfo(run_after=interval.start, data_interval=interval, partition_date=None, partition_key=None)

    def _interval(self, week: date) -> DataInterval:
        start = pendulum.instance(week_start(week))
        return DataInterval(start + timedelta(hours=self.opens_hours), start + timedelta(hours=self.closes_hours))
