"""Which mails a recipient has switched off, and the signed links that let them."""

from collections.abc import Iterable

import sqlalchemy as sa
from itsdangerous import BadData, URLSafeSerializer
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.mail.letter import MailKind
from cameo_ops.steps.mailing.signing import SHA256, secret_for
from cameo_ops.steps.services import Services, now
from cameo_ops.store.tables import opt_out, server

PATH = "/mails"
_PURPOSE = "subscriptions"


def recipients(services: Services) -> list[str]:
    """Return the addresses of the operator, the owners, and whoever has switched something off, in lower case."""
    with services.engine.connect() as db:
        known = db.scalars(
            sa.union(sa.select(server.c.owner).where(~server.c.is_removed), sa.select(opt_out.c.address))
        )
        return sorted({address.lower() for address in (services.settings.smtp.operator, *known)})


def switched_off(services: Services, address: str) -> set[str]:
    """Return the kinds of mail that this address does not want."""
    with services.engine.connect() as db:
        return set(db.scalars(sa.select(opt_out.c.kind).where(opt_out.c.address == address.lower())))


def switch(services: Services, address: str, *, on: Iterable[MailKind] = (), off: Iterable[MailKind] = ()) -> None:
    """Switch kinds of mail on or off for an address. Mails about its account always go out."""
    with services.engine.begin() as db:
        db.execute(sa.delete(opt_out).where(opt_out.c.address == address.lower(), opt_out.c.kind.in_(list(on))))
        for kind in set(off) - {MailKind.ACCOUNT}:
            row = {"address": address.lower(), "kind": kind, "created_at": now()}
            db.execute(insert(opt_out).values(row).on_conflict_do_nothing())


def switch_url(services: Services, address: str, kind: MailKind) -> str:
    """Return the link to a recipient's switches. It never expires, since people switch off from old mails too."""
    return f"{services.settings.site.url}{PATH}/{_signer(services).dumps([address.lower(), kind])}"


def read_token(services: Services, token: str) -> tuple[str, MailKind] | None:
    """Return the address and the kind of mail that a link was made for, or None if we did not sign it."""
    try:
        address, kind = _signer(services).loads(token)
    except BadData:
        return None
    return address, MailKind(kind)


def _signer(services: Services) -> URLSafeSerializer:
    return URLSafeSerializer(secret_for(services, _PURPOSE), _PURPOSE, signer_kwargs=SHA256)
