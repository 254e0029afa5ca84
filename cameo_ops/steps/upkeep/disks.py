"""The disks that a home writes to, and when each will be full."""

import shutil
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.troubles import Trouble
from cameo_ops.domain.weeks import WEEK
from cameo_ops.steps.services import Services, now
from cameo_ops.store.tables import disk_sample

_WINDOW = 8 * WEEK
_WARNING = 2 * WEEK
_HORIZON_DAYS = 36_500


@dataclass(frozen=True)
class Disk:
    """How full a disk is, and how fast it fills. Its fields are keys of `cameo status --json`."""

    place: str  # home, files or postgres
    path: str
    used_bytes: int
    free_bytes: int
    bytes_a_day: float | None  # unknown in the first week
    full_on: date | None

    def __str__(self) -> str:
        if self.bytes_a_day is None:
            outlook = "when it will be full is known after a week of running"
        elif self.full_on:
            outlook = f"at {7 * self.bytes_a_day / 1e9:.2f} GB a week it will be full on {self.full_on}"
        else:
            outlook = "it is not filling"
        return f"The disk of {self.path} has {self.free_bytes / 1e9:.1f} GB free; {outlook}."

    def trouble(self, low_gigabytes: float) -> Trouble | None:
        """Return a trouble if the disk is low on room, or will be full within two weeks."""
        if self.free_bytes >= low_gigabytes * 1e9 and not (self.full_on and self.full_on < now().date() + _WARNING):
            return None
        return Trouble(f"disk of {self.place}", str(self), "Make room. `cameo prune --dry-run` shows what can go.")


def read_disks(services: Services) -> list[Disk]:
    """Return each disk of the home once. Those of S3 and of the operator's own PostgreSQL cannot be seen from here."""
    home, disks = services.settings.home, dict[int, Disk]()
    with services.engine.connect() as db:
        for place, path in {"home": home, "files": services.files.folder, "postgres": home / "postgres"}.items():
            if path and path.exists() and path.stat().st_dev not in disks:
                disks[path.stat().st_dev] = _read(db, place, path)
    return list(disks.values())


def sample_disks(services: Services, disks: list[Disk]) -> None:
    """Note today's use of each disk, from which its rate of filling is estimated."""
    today = now().date()
    with services.engine.begin() as db:
        db.execute(sa.delete(disk_sample).where(disk_sample.c.day < today - _WINDOW))
        for disk in disks:
            new = insert(disk_sample).values(place=disk.place, day=today, used_bytes=disk.used_bytes)
            db.execute(new.on_conflict_do_nothing())


def _read(db: sa.Connection, place: str, path: Path) -> Disk:
    usage, today = shutil.disk_usage(path), now().date()
    samples = sa.select(disk_sample.c.day, disk_sample.c.used_bytes).filter_by(place=place)
    used = {row.day: row.used_bytes for row in db.execute(samples)} | {today: usage.used}
    # The median of changes over seven days: most bytes come at weekends, and one large copy or prune is no trend.
    changes = sorted((used[day] - used[day - WEEK]) / 7 for day in used if day - WEEK in used)
    rate = changes[len(changes) // 2] if changes else None
    days = usage.free / rate if rate and rate > 0 else _HORIZON_DAYS
    full_on = today + timedelta(days=days) if days < _HORIZON_DAYS else None
    return Disk(place, str(path), usage.used, usage.free, rate, full_on)
