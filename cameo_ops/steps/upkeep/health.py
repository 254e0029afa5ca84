"""Whether the service is well, as any machine of it can tell. Only reads."""

from collections.abc import Iterator
from datetime import timedelta

import httpx
import sqlalchemy as sa

from cameo_ops.domain.troubles import Trouble
from cameo_ops.steps.runners.network_access import barred_programs
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.upkeep.disks import Disk
from cameo_ops.steps.upkeep.overdue import overdue_stages
from cameo_ops.store.queries import has_row
from cameo_ops.store.tables import Heartbeat, message_check, outbox, pulse

_SILENCE = timedelta(minutes=5)  # the courier beats every minute
_TIMEOUT_SECONDS = 60


def troubles(services: Services, disks: list[Disk]) -> list[Trouble]:
    """Return all that is wrong with the service, with the parts that give no sign of life first."""
    settings = services.settings
    with services.engine.connect() as db:
        beat_at = {row.name: row.beat_at for row in db.execute(sa.select(pulse))}
        others = [*_mail_troubles(services, db), *barred_programs(db)]
    if Heartbeat.LIVE in beat_at:
        others += overdue_stages(services, beat_at[Heartbeat.LIVE], beat_at.get(Heartbeat.SWEEP))
    others += filter(None, (disk.trouble(settings.monitor.low_disk_gigabytes) for disk in disks))
    silent = silent_airflow_parts(settings.airflow.url) if settings.airflow.url else []
    if settings.monitor.site_url and _fetch(f"{settings.monitor.site_url.rstrip('/')}/scores") is None:
        silent.append("site")
    if not has_courier(services):
        silent.append("courier")
    return [*map(silent_part, silent), *others]


def has_courier(services: Services) -> bool:
    """Say whether a courier has given a sign of life in the last minutes."""
    with services.engine.connect() as db:
        return has_row(db, pulse.c.name == Heartbeat.COURIER, pulse.c.beat_at > now() - _SILENCE)


def silent_part(name: str) -> Trouble:
    return Trouble(name, f"The {name} gives no sign of life.", "See its log, and start it again.")


def silent_airflow_parts(url: str) -> list[str]:
    """Return the names of the parts of that Airflow which have no recent heartbeat."""
    answer = _fetch(f"{url.rstrip('/')}/api/v2/monitor/health")
    try:
        health = answer.json() if answer else {}
        parts = ("metadatabase", "scheduler", "dag_processor", "triggerer")
        return [part.replace("_", "-") for part in parts if health[part]["status"] != "healthy"]
    except (ValueError, KeyError, TypeError):
        return ["api-server"]


def _fetch(url: str) -> httpx.Response | None:
    try:
        return httpx.get(url, timeout=_TIMEOUT_SECONDS, trust_env=False).raise_for_status()  # never through a proxy
    except httpx.HTTPError:
        return None


def _mail_troubles(services: Services, db: sa.Connection) -> Iterator[Trouble]:
    cutoff = now() - timedelta(minutes=services.settings.monitor.mail_minutes)
    mailbox = db.execute(sa.select(pulse).filter_by(name=Heartbeat.MAILBOX)).first()
    if services.settings.imap.host and mailbox and mailbox.error and mailbox.beat_at < cutoff:
        seen = f"The mailbox has failed since {mailbox.beat_at:%F %R} UTC: {mailbox.error}"
        yield Trouble("mailbox", seen, "Check [imap] with `cameo doctor`. Replies keep their time of arrival.")
    # A mail that its recipient's server keeps refusing, while later ones leave, is no fault of ours.
    last_sent = sa.select(sa.func.max(outbox.c.sent_at)).correlate(None).scalar_subquery()
    stuck = sa.select(outbox.c.created_at, outbox.c.error).where(
        outbox.c.next_attempt_at.is_not(None),
        outbox.c.created_at < cutoff,
        (last_sent > outbox.c.created_at).is_not(True),
    )
    if oldest := db.execute(stuck.order_by(outbox.c.created_at).limit(1)).first():
        seen = f"No mail has left since {oldest.created_at:%F %R} UTC. {oldest.error}".strip()
        yield Trouble("outbox", seen, "Check [smtp] with `cameo doctor`. The mails are kept, and tried again.")
    if count := db.scalar(sa.select(sa.func.count()).where(message_check.c.next_attempt_at < cutoff)):
        yield Trouble("intake", f"Replies that have long waited to be checked: {count}.", "See the courier's log.")
