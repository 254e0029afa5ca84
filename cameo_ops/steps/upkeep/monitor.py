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
from cameo_ops.store.tables import Heartbeat
from cameo_ops.store.tables import trouble as trouble_table

log = logging.getLogger(__name__)

_LASTING = timedelta(minutes=10)  # longer than a restart
_OVER = timedelta(days=1)  # so one that comes and goes is mailed once


def watch(services: Services) -> None:
    """Look at the service once. The courier calls this every minute."""
    heartbeats.beat(services, Heartbeat.COURIER)
    if services.settings.live_since:
        heartbeats.beat_once(services, Heartbeat.LIVE)
    disks = read_disks(services)
    sample_disks(services, disks)
    present = troubles(services, disks)
    with services.engine.begin() as db:
        is_over = ~trouble_table.c.is_told | (trouble_table.c.seen_at < now() - _OVER)
        is_absent = trouble_table.c.name.not_in([trouble.name for trouble in present])
        db.execute(sa.delete(trouble_table).where(is_absent, is_over))
    for trouble in present:
        _note(services, trouble)
    if not present and (url := services.settings.monitor.heartbeat_url.get_secret_value()):
        _ping_monitor(url)


def _note(services: Services, trouble: Trouble) -> None:
    """Record a trouble, and mail the operator once a week while it lasts."""
    moment = now()
    new = insert(trouble_table).values(name=trouble.name, since=moment, seen_at=moment, is_told=False)
    with services.engine.begin() as db:
        seen = new.on_conflict_do_update(index_elements=[trouble_table.c.name], set_={"seen_at": moment})
        since = db.scalars(seen.returning(trouble_table.c.since)).one()
    if moment - since >= _LASTING:
        post(services, trouble_letter(services.settings.smtp.operator, trouble, since, (moment - since) // WEEK))
        with services.engine.begin() as db:
            db.execute(sa.update(trouble_table).filter_by(name=trouble.name).values(is_told=True))


def _ping_monitor(url: str) -> None:
    """Fetch the outside monitor's address. It is a secret, so no error's text is logged."""
    try:
        if not (answer := httpx.get(url, timeout=20, follow_redirects=True)).is_success:
            log.warning("The heartbeat got HTTP %d", answer.status_code)
    except httpx.HTTPError as error:
        log.warning("The heartbeat was not sent: %s", type(error).__name__)
