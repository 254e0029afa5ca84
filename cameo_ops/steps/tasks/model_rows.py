"""The rows of a reply's models. A later check may change a refused one, and never one that has passed."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.reasons import OUR_FAULTS
from cameo_ops.domain.samples import Sample
from cameo_ops.participants.replies.parts import Part
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.compression import Base
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.pruning import lacks_a_copy, lacks_a_file
from cameo_ops.store.rows import StoredReply
from cameo_ops.store.tables import entry, model, request, sample, target

# Of a `model`. One that passed may still not count, as when it came late; it has its anonymous copy all the same.
HAS_PASSED = model.c.reason.is_(None) | model.c.anonymous_file.is_not(None)

_NEW_MODEL = sa.insert(model).returning(model.c.id)
_LONGEST_PATH = 4096


def checked_before(services: Services, reply: StoredReply, part: Part) -> Part | None:
    """Return a part as accepted, if its server's same files have passed for the same sequences without a warning."""
    file, *ligands = (
        hashlib.sha256(data).hexdigest() for data in (part.data or b"", *(file.data for file in part.ligand_files))
    )
    asked = reply.request
    with services.engine.connect() as db:
        twins = db.execute(
            sa.select(model, request.c.server, *queries.POLYMER_COLUMNS)
            .join_from(model, request, request.c.id == model.c.request)
            .join(target, queries.REQUEST_TARGET)
            .join(entry, queries.TARGET_ENTRY)
            .where(model.c.file == file, model.c.reason.is_(None), model.c.message != reply.id)
        ).all()
    terms = asked.server, asked.entry_polymers, asked.polymer_indices, ligands
    for twin in twins:
        if (twin.server, twin.entry_polymers, twin.polymer_indices, twin.ligand_files) == terms and not twin.warnings:
            with suppress(DamagedFileError):  # as when it was pruned
                copy, ligands_copy = (
                    sha256 and services.files.get(sha256) for sha256 in (twin.anonymous_file, twin.anonymous_ligands)
                )
                return replace(part, anonymous=copy, anonymous_ligands=ligands_copy)
    return None


def may_replace(reason: str | None, earlier: str | None) -> bool:
    """Whether a new verdict takes the place of a refusal. A failure of ours does not undo a verdict that we reached."""
    return reason != earlier and (reason not in OUR_FAULTS or earlier in OUR_FAULTS)


def store_parts(services: Services, db: sa.Connection, reply: StoredReply, parts: Sequence[Part]) -> list[str | None]:
    """Store what a check has found. Returns the reasons of the rows that are new or changed."""
    is_pruned = lacks_a_file(model) | lacks_a_copy(model)
    stored = sa.select(model, HAS_PASSED.label("has_passed"), is_pruned.label("is_pruned")).filter_by(message=reply.id)
    unmatched = list(db.execute(stored.order_by(model.c.part)))
    taken_ranks = {row.rank for row in unmatched if row.has_passed}
    last = max((row.part for row in unmatched), default=0)
    base = services.files.as_base(reply.file)
    written: list[str | None] = []
    for part in parts:
        key = part.rank, storable(part.file_name)
        if earlier := next((row for row in unmatched if (row.rank, row.file_name) == key), None):
            unmatched.remove(earlier)
        if earlier and earlier.has_passed:
            _repair(services, db, earlier, part)
        elif earlier and may_replace(part.reason, earlier.reason):
            db.execute(sa.update(model).filter_by(id=earlier.id).values(_row(services, db, part, base)))
            written.append(part.reason)
        elif not earlier and part.rank not in taken_ranks:
            place = {"message": reply.id, "part": (last := last + 1), "request": reply.request.id}
            model_id = db.scalars(_NEW_MODEL, place | _row(services, db, part, base)).one()
            if part.sample:
                db.execute(sa.insert(sample), _sample_row(part.sample) | {"model": model_id})
            written.append(part.reason)
    # A refused ligand, which has no rank, stays refused beside a model that has passed without it.
    if outdated := [row.id for row in unmatched if not row.has_passed and (row.rank or not taken_ranks)]:
        db.execute(sa.delete(model).where(model.c.id.in_(outdated)))
    return written


def refuse_failed_parts(db: sa.Connection, reply: StoredReply, reason: str, detail: str) -> list[str | None]:
    """Give the verdict on a whole reply to those of its models that we had failed to check."""
    failed = sa.update(model).where(model.c.message == reply.id, model.c.reason.in_(OUR_FAULTS - {reason}))
    return list(db.scalars(failed.values(reason=reason, detail=storable(detail)).returning(model.c.reason)))


def _row(services: Services, db: sa.Connection, part: Part, reply: Base | None) -> dict[str, Any]:
    def put(data: bytes | None, base: Base | None = None) -> str | None:
        return None if data is None else services.files.put(db, data, base)

    file = put(part.data, reply)
    original = Base.of(file, part.data) if file and part.data and part.anonymous else None
    return {
        "rank": part.rank,
        "reason": part.reason,
        "file": file,
        "ligand_files": [put(ligand.data, reply) for ligand in part.ligand_files],
        "anonymous_file": put(part.anonymous, original),
        "anonymous_ligands": put(part.anonymous_ligands),
        "file_name": storable(part.file_name),
        "warnings": [storable(warning) for warning in part.warnings],
        "detail": storable(part.detail),
    }


def _sample_row(facts: Sample) -> dict[str, Any]:
    pairs = [asdict(pair) | {"chains": list(map(storable, pair.chains))} for pair in facts.pairs]
    texts = {"source": storable(facts.source, _LONGEST_PATH), "seed": facts.seed and storable(facts.seed)}
    return vars(facts) | texts | {"pairs": pairs, "fault": storable(facts.fault, _LONGEST_PATH)}


def _repair(services: Services, db: sa.Connection, stored: sa.Row[*tuple[Any, ...]], part: Part) -> None:
    """Store a model's files again where the reply gives the same bytes, which mends any that is damaged."""
    hashes = {stored.file, *stored.ligand_files, stored.anonymous_file, stored.anonymous_ligands}
    for data in (part.data, *(ligand.data for ligand in part.ligand_files), part.anonymous, part.anonymous_ligands):
        if data and not stored.is_pruned and hashlib.sha256(data).hexdigest() in hashes:
            services.files.put(db, data)
