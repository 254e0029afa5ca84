"""Fetching new mail from the operator's mailbox. Two fetches at once are harmless: a mail is stored once."""

import logging
from contextlib import suppress
from datetime import date, timedelta
from threading import Event

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.mail import imap
from cameo_ops.participants.replies.headers import mark_too_large
from cameo_ops.steps.replies.receiving.intake import Channel, FloodError
from cameo_ops.steps.replies.receiving.mails import receive_mail
from cameo_ops.steps.services import Services, now
from cameo_ops.store.tables import call, mailbox_folder

log = logging.getLogger(__name__)

_RECENT = timedelta(days=14)


def fetch_mail(services: Services, stop: Event | None = None) -> None:
    """Receive the new mail of every folder. Raises OSError once all were tried."""
    settings = services.settings
    faults = []
    with imap.connect(settings.imap, settings.home) as mailbox:
        folders, missing = mailbox.folders(settings.imap.folders)
        for folder in folders:
            try:
                _fetch_folder(services, mailbox, folder, stop or Event())
            except imap.ERRORS as error:
                faults.append(f"{folder}: {error}")
    if faults := faults + [f"there is no folder {name!r}" for name in missing]:
        raise ConnectionError("; ".join(faults))


def _fetch_folder(services: Services, mailbox: imap.Mailbox, folder: str, stop: Event) -> None:
    account = f"{services.settings.imap.user} at {services.settings.imap.host}"
    key = {"account": account, "name": folder, "uid_validity": mailbox.open(folder)}
    with services.engine.connect() as db:
        last_uid = db.scalar(sa.select(mailbox_folder.c.last_uid).filter_by(**key))
        since = None if last_uid else _first_day(db)
    for listed in mailbox.after(last_uid or 0, since):
        if stop.is_set():
            break
        _take(services, mailbox, listed)
        with services.engine.begin() as db:
            further = {"last_uid": sa.func.greatest(mailbox_folder.c.last_uid, listed.uid)}
            new = insert(mailbox_folder).values(**key, last_uid=listed.uid)
            db.execute(new.on_conflict_do_update(index_elements=list(key), set_=further))


def _first_day(db: sa.Connection) -> date:
    """From when to read a folder that is new to us. The years of mail before any recent call are left alone."""
    is_recent = call.c.seal.is_(None) | (call.c.closes_at > now() - _RECENT)
    opened = db.scalar(sa.select(sa.func.min(call.c.opens_at)).where(is_recent)) or now()
    return (opened - timedelta(days=1)).date()  # the mailbox counts days in its own time zone


def _take(services: Services, mailbox: imap.Mailbox, listed: imap.Listed) -> None:
    limits = services.settings.intake
    is_too_large = listed.size > limits.max_bytes
    mail = mailbox.read(listed.uid, only_header=is_too_large)
    if mail is None:
        return
    if is_too_large:
        detail = f"{listed.size / 10**6:.1f} MB, limit {limits.max_megabytes:g} MB"
        log.warning("Fetched only the header of the mailbox's mail %d: %s", listed.uid, detail)
        mail = mark_too_large(mail, detail)
    with suppress(FloodError):  # it is logged, and the mail stays in the mailbox
        receive_mail(services, mail, Channel.IMAP, received_at=listed.received_at)
