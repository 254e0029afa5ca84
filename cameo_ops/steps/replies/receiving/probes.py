"""Probes: the test mails of `cameo doctor --live`, which take the way of a reply and touch no round."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from email.message import Message

import sqlalchemy as sa

from cameo_ops.participants.requests.tokens import new_token
from cameo_ops.steps.services import Services, now
from cameo_ops.store.queries import has_row
from cameo_ops.store.rows import read_first
from cameo_ops.store.tables import probe

HEADER = "X-Cameo-Probe"
_LIFE = timedelta(days=1)


@dataclass(frozen=True)
class Arrival:
    """A probe as it reached us."""

    file: str
    channel: str


def new_probe(services: Services) -> str:
    """Return a new token, to which mail is taken for a day."""
    with services.engine.begin() as db:
        return str(db.scalar(sa.insert(probe).values(token=new_token(), sent_at=now()).returning(probe.c.token)))


def is_awaited(services: Services, tokens: Sequence[str]) -> bool:
    with services.engine.connect() as db:
        return has_row(db, probe.c.token.in_(tokens), probe.c.sent_at > now() - _LIFE)


def receive_probe(services: Services, header: Message, mail: bytes, channel: str) -> bool:
    """Store a mail if it is a probe, and return whether it is."""
    if HEADER not in header:
        return False
    this_probe = probe.c.token == "".join(filter(str.isalnum, str(header[HEADER])))
    with services.engine.begin() as db:
        sent = db.execute(sa.select(probe).where(this_probe)).first()
        if sent and not sent.file:
            db.execute(sa.update(probe).where(this_probe).values(file=services.files.put(db, mail), channel=channel))
    return sent is not None


def arrival_of(services: Services, token: str) -> Arrival | None:
    with services.engine.connect() as db:
        return read_first(db, Arrival, sa.select(probe).where(probe.c.token == token, probe.c.file.is_not(None)))
