"""The mails that follow the scoring of a call."""

from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from cameo_ops.domain.rounds import MAX_MODELS
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.reports.mails.alert import alert_letters
from cameo_ops.reports.mails.digest import digest_letter, read_circumstances
from cameo_ops.reports.mails.findings import read_details
from cameo_ops.reports.mails.standings import read_standings
from cameo_ops.reports.mails.summary import summary_letters
from cameo_ops.reports.visibility import Visitor
from cameo_ops.settings import Settings
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import round_


def closing_letters(db: sa.Connection, settings: Settings, call: Row, kind: MailKind) -> Iterable[Letter]:
    """The summaries, the alerts or the digest."""
    standings = read_standings(db, call, settings.scoring.relevance, 1 if kind == MailKind.DIGEST else MAX_MODELS)
    if kind == MailKind.SUMMARY:
        return (_with_link(db, settings, call, letter) for letter in summary_letters(standings))
    if kind == MailKind.ALERT:
        return alert_letters(standings, read_details(db, call.round, call.number), settings.alerts.margin)
    if not standings.predictions:  # a call of quality servers alone
        return []
    return [digest_letter(standings, read_circumstances(db, call), settings.smtp.operator, settings.alerts.margin)]


def _with_link(db: sa.Connection, settings: Settings, call: Row, letter: Letter) -> Letter:
    visible = Visitor.at(db, letter.recipient, settings.smtp.operator).rounds().where(round_.c.name == call.round)
    link = {"round_url": f"{settings.site.url}/rounds/{call.round}"} if db.execute(visible).first() else {}
    return replace(letter, context={**letter.context, **link})
