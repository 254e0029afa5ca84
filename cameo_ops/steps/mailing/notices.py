"""Warning an owner of refused and missing replies while a call is open. `reports.mails` decides what is said."""

import sqlalchemy as sa

from cameo_ops.reports.mails.refusal import MOST_FOR_A_CAUSE, MOST_IN_ALL, read_refusal
from cameo_ops.reports.mails.reminder import calls_past_halfway, reminder_letters
from cameo_ops.steps.mailing.outbox import post
from cameo_ops.steps.services import Services, now
from cameo_ops.store.tables import outbox


def mail_refusal(services: Services, message_id: int, db: sa.Connection) -> None:
    """Tell the owner if a checked reply was refused, within the limits for a server and a cause.

    `db` is the check's transaction. The courier sends the mail, so that no check waits for the mail server.
    """
    refusal = read_refusal(db, message_id, services.settings.intake.reply_address)
    if refusal is None or now() >= refusal.deadline:  # too late to mend, and the summary will say it
        return
    db.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(refusal.key_of_server))))
    of_server = outbox.c.key.startswith(refusal.key_of_server, autoescape=True)
    written = db.scalars(sa.select(outbox.c.key).where(of_server)).all()
    left = MOST_IN_ALL - len(written)
    left_for_cause = MOST_FOR_A_CAUSE - sum(key.startswith(refusal.key_of_cause) for key in written)
    if left > 0 and left_for_cause > 0:
        post(services, refusal.letter(is_last_for_cause=left_for_cause == 1, is_last=left == 1))


def mail_reminders(services: Services) -> None:
    """Remind the owners of silent servers, in every open blind call that is past halfway. The courier sends them."""
    with services.engine.connect() as db:
        letters = [letter for call in calls_past_halfway(db, now()) for letter in reminder_letters(db, call)]
    for letter in letters:
        post(services, letter)
