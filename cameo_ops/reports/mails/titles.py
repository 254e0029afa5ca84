"""The mail that tells an owner of a mail that bore their server's title and sender, but no token."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.participants.requests.tokens import reply_address
from cameo_ops.settings import Settings
from cameo_ops.store.tables import request, server, unrouted


@dataclass(frozen=True)
class TitledMail:
    """A mail that was recognised by its title.

    It holds neither subject nor title, so that an automatic answer to the notice is not routed in its turn.
    """

    number: int  # in `cameo inbox`
    sender: str
    received_at: datetime
    is_vouched: bool
    is_taken: bool
    group: str  # the call and the server
    server: str
    owner: str
    target: str
    token: str

    def letter(self, settings: Settings) -> Letter:
        """Return the notice. Each mail that was taken gets one; of the others, only a server's first in a call."""
        key = f"{MailKind.BY_TITLE}:{self.group}:{self.number if self.is_taken else 'not-taken'}"
        title = f"Reply {'taken by its title' if self.is_taken else 'without a token not taken'}"
        address = reply_address(settings.intake.reply_address, self.token)
        context = {
            "mail": self,
            "reply_address": None if settings.intake.by_title_only else address,
            "upload_url": f"{settings.site.url}/upload/{self.token}",
        }
        return Letter(MailKind.BY_TITLE, key, self.owner, f"{title}: {self.server}, target {self.target}", context)


def read_titled_mail(db: sa.Connection, mail_id: int, request_id: int, *, is_taken: bool) -> TitledMail:
    """Read a mail of the table `unrouted`, and the request that its title names."""
    mail = db.execute(sa.select(unrouted).where(unrouted.c.id == mail_id)).one()
    query = sa.select(request, server.c.name, server.c.owner).join(server, server.c.id == request.c.server)
    asked = db.execute(query.where(request.c.id == request_id)).one()
    return TitledMail(
        number=mail_id,
        sender=mail.sender,
        received_at=mail.received_at,
        is_vouched=mail.is_vouched,
        is_taken=is_taken,
        group=f"{asked.round}:{asked.call}:{asked.server}",
        server=asked.name,
        owner=asked.owner,
        target=target_name(asked.round, asked.target),
        token=asked.token,
    )
