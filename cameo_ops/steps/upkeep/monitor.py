"""The courier's watch: it tells the operator of trouble that lasts, and an outside monitor that there is none."""

import logging
from datetime import timedelta

import httpx
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.troubles import Trouble
from cameo_ops.domain.weeks import WEEK
from cameo_ops.reports.mails.troubles import trouble_letter
from cameo_ops.steps.mailing.outbox import post
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.upkeep import heartbeats
from cameo_ops.steps.upkeep.disks import read_disks, sample_disks
from cameo_ops.steps.upkeep.health import troubles
from cameo_ops.store.tables import trouble
from cameo_ops.store.tables.upkeep import Heartbeat

log = logging.getLogger(__name__)

_LASTING = timedelta(minutes=10)  # longer than a restart
_OVER = timedelta(days=1)  # so one that comes and goes is mailed once


def watch(services: Services) -> None:
    heartbeats.beat(services, Heartbeat.COURIER)
    if services.settings.live_since:
        heartbeats.beat_once(services, Heartbeat.LIVE)
    disks = read_disks(services)
    sample_disks(services, disks)
    found = troubles(services, disks)
    with services.engine.begin() as db:
        is_over = ~trouble.c.is_told | (trouble.c.seen_at < now() - _OVER)
        db.execute(sa.delete(trouble).where(trouble.c.name.not_in([one.name for one in found]), is_over))
    for one in found:
        _note(services, one)
    if not found and (url := services.settings.monitor.heartbeat_url.get_secret_value()):
        _send_heartbeat(url)


def _note(services: Services, found: Trouble) -> None:
    moment = now()
    new = insert(trouble).values(name=found.name, since=moment, seen_at=moment, is_told=False)
    with services.engine.begin() as db:
        seen = new.on_conflict_do_update(index_elements=[trouble.c.name], set_={"seen_at": moment})
        since = db.scalars(seen.returning(trouble.c.since)).one()
    if moment - since >= _LASTING:
        post(services, trouble_letter(services.settings.smtp.operator, found, since, (moment - since) // WEEK))
        with services.engine.begin() as db:
            db.execute(sa.update(trouble).filter_by(name=found.name).values(is_told=True))


def _send_heartbeat(url: str) -> None:
    """The address is a secret, so no error's text is logged."""
    try:
        if not (answer := httpx.get(url, timeout=20, follow_redirects=True)).is_success:
            log.warning("The heartbeat got HTTP %d", answer.status_code)
    except httpx.HTTPError as error:
        log.warning("The heartbeat was not sent: %s", type(error).__name__)
