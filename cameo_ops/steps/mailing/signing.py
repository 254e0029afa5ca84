"""The keys that sign links."""

import hashlib
import secrets

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.steps.services import Services
from cameo_ops.store.tables import signing_key

SHA256 = {"digest_method": hashlib.sha256}  # options of a signer


def secret_for(services: Services, purpose: str) -> str:
    """Return the key for one kind of link or token. It is made at first use."""
    stored = sa.select(signing_key.c.secret).where(signing_key.c.purpose == purpose)
    with services.engine.begin() as db:
        if not (secret := db.scalar(stored)):
            db.execute(insert(signing_key).values(purpose=purpose, secret=secrets.token_hex()).on_conflict_do_nothing())
            secret = db.scalars(stored).one()
    return str(secret)


def discard_secret(services: Services, purpose: str) -> None:
    """Delete a key, so that all that it has signed stops working."""
    with services.engine.begin() as db:
        db.execute(sa.delete(signing_key).where(signing_key.c.purpose == purpose))
