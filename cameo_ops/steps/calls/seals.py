"""A call's seal, which lists the models that count, and its supplements for punctual mail that was found later."""

import json
import logging
from contextlib import suppress
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.ids import target_name
from cameo_ops.settings import Week
from cameo_ops.steps.services import now
from cameo_ops.store import queries
from cameo_ops.store.estimates import counted_estimates
from cameo_ops.store.files import DamagedFileError, FileStore
from cameo_ops.store.queries import Row, of_call
from cameo_ops.store.seals import seal_documents
from cameo_ops.store.tables import call, message, message_check, model, request
from cameo_ops.store.tables.replies import supplement

log = logging.getLogger(__name__)

SEAL_FORMAT = 1


def seal(db: sa.Connection, files: FileStore, round_name: str, number: int) -> str:
    """The seal's SHA-256. An existing seal stays as it is."""
    closed = _locked(db, round_name, number)
    if closed.seal:
        with suppress(DamagedFileError):  # each check amends the seal itself, and waits if that is damaged
            amend(db, files, round_name, number)
        return str(closed.seal)
    content = _counted(db, closed) | {"unchecked": _unchecked(db, closed)}
    sha256, is_late = _write(db, files, closed, content)
    db.execute(sa.update(call).filter_by(round=round_name, number=number).values(seal=sha256, is_sealed_late=is_late))
    if is_late:
        log.warning("The seal of %s is late: the PDB has released the week's structures already", round_name)
    return sha256


def amend(db: sa.Connection, files: FileStore, round_name: str, number: int) -> None:
    """If the call is sealed, write whatever counts and is not listed yet into a further supplement."""
    closed = _locked(db, round_name, number)
    if not closed.seal:
        return
    earlier = documents(db, closed)
    counted = _counted(db, closed)
    for document in (json.loads(files.get(sha256)) for sha256 in earlier):
        for kind, items in counted.items():
            listed = {json.dumps(item) for item in document[kind]}
            counted[kind] = [item for item in items if json.dumps(item) not in listed]
    if any(counted.values()):
        chain = {"supplement": len(earlier), "follows_sha256": earlier[-1]}
        sha256, is_late = _write(db, files, closed, chain | counted)
        key = {"round": round_name, "call": number, "number": len(earlier)}
        db.execute(sa.insert(supplement).values(**key, file=sha256, is_late=is_late))
        log.warning("Punctual mail was found after %s was sealed: supplement %d, %s", round_name, len(earlier), sha256)


def documents(db: sa.Connection, sealed: Row) -> list[str]:
    """The hashes of the seal and of its supplements, in order."""
    return [document.sha256 for document in seal_documents(db, sealed)]


def release_of(db: sa.Connection, of: Row) -> datetime | None:
    """When the structures of a week's blind call become public, so that its seal must be out. None for other calls."""
    stored = queries.get_round(db, of.round)
    return Week(**stored.settings.get("week", {})).release_at(stored.week) if of.is_blind and stored.week else None


def _locked(db: sa.Connection, round_name: str, number: int) -> Row:
    """A check commits under this lock too, so its model is either in the seal or in a supplement."""
    db.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(round_name), number)))
    return db.execute(sa.select(call).where(call.c.round == round_name, call.c.number == number)).one()


def _write(db: sa.Connection, files: FileStore, closed: Row, content: dict[str, Any]) -> tuple[str, bool | None]:
    """Store a seal or a supplement. Returns its hash, and whether it is late."""
    written_at, release_at = now(), release_of(db, closed)
    is_late = written_at >= release_at if release_at else None
    head = {
        "format": SEAL_FORMAT,
        "round": closed.round,
        "call": closed.number,
        "blind": closed.is_blind,
        "closed_at": closed.closed_at.isoformat(),
        "written_at": written_at.isoformat(),
        "release_at": release_at and release_at.isoformat(),
        "late": is_late,
    }
    return files.put(db, json.dumps(head | content, indent=1).encode()), is_late


def _unchecked(db: sa.Connection, closed: Row) -> list[dict[str, Any]]:
    """The punctual replies that still wait for a verdict. Their hashes fix what a supplement can add for them."""
    is_waiting = message_check.c.next_attempt_at.is_not(None) | message_check.c.retry_at.is_not(None)
    replies = (
        sa.select(request.c.target, request.c.server, message.c.received_at, message.c.file)
        .join(message, message.c.request == request.c.id)
        .join(message_check, message_check.c.message == message.c.id)
        .where(of_call(closed), is_waiting, message.c.received_at <= closed.closed_at)
    )
    return [_item(closed, row) for row in db.execute(replies.order_by(message.c.id))]


def _item(closed: Row, row: Row, **more: Any) -> dict[str, Any]:
    who = {"target": target_name(closed.round, row.target), "server": f"server{row.server}"}
    return who | {"received_at": row.received_at.isoformat(), "sha256": row.file} | more


def _counted(db: sa.Connection, closed: Row) -> dict[str, Any]:
    counted, estimated = queries.counted_models(closed.round), counted_estimates(closed.round)
    asked = sa.select(request.c.target, request.c.server, request.c.judged_model).where(of_call(closed))
    asked = asked.order_by(request.c.target, request.c.server, request.c.judged_model)
    models = asked.add_columns(model, counted.c.received_at).join(counted, counted.c.request == request.c.id)
    models = models.join(model, model.c.id == counted.c.id).order_by(model.c.rank)
    estimates = asked.add_columns(estimated.c.file, estimated.c.received_at)
    estimates = estimates.join(estimated, estimated.c.request == request.c.id)

    return {
        "models": [
            _item(
                closed,
                row,
                model=row.rank,
                ligands_sha256=row.ligand_files,
                anonymous_sha256=row.anonymous_file,
                anonymous_ligands_sha256=row.anonymous_ligands,
            )
            for row in db.execute(models)
        ],
        "estimates": [_item(closed, row, judged_model=row.judged_model) for row in db.execute(estimates)],
    }
