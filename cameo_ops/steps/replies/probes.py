"""A test mail, which takes the way of a reply and touches no round."""

from collections.abc import Sequence
from datetime import timedelta
from email.message import Message

import sqlalchemy as sa

from cameo_ops.participants.requests.tokens import new_token
from cameo_ops.steps.services import Services, now
from cameo_ops.store.queries import Row
from cameo_ops.store.tables.replies import probe

HEADER = "X-Cameo-Probe"
_LIFE = timedelta(days=1)


def new_probe(services: Services) -> str:
    with services.engine.begin() as db:
        return str(db.scalar(sa.insert(probe).values(token=new_token(), sent_at=now()).returning(probe.c.token)))


def is_awaited(services: Services, tokens: Sequence[str]) -> bool:
    with services.engine.connect() as db:
        return bool(db.scalar(sa.select(sa.exists().where(probe.c.token.in_(tokens), probe.c.sent_at > now() - _LIFE))))


def arrive(services: Services, header: Message, mail: bytes, channel: str) -> bool:
    """Whether the mail is a probe."""
    if HEADER not in header:
        return False
    this_probe = probe.c.token == "".join(filter(str.isalnum, str(header[HEADER])))
    with services.engine.begin() as db:
        found = db.execute(sa.select(probe).where(this_probe)).first()
        if found and not found.file:
            db.execute(sa.update(probe).where(this_probe).values(file=services.files.put(db, mail), channel=channel))
    return found is not None


def arrived(services: Services, token: str) -> Row | None:
    with services.engine.connect() as db:
        return db.execute(sa.select(probe).where(probe.c.token == token, probe.c.file.is_not(None))).first()
