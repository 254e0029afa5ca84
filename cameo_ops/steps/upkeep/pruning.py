"""Dropping old files from the store. Their rows and hashes stay, and so does a file that anything else needs."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.weeks import WEEK
from cameo_ops.settings import Prune
from cameo_ops.steps.evaluation.scoring import current_versions
from cameo_ops.steps.evaluation.storing import HAS_FAILED
from cameo_ops.steps.rounds.references import AWAITS_REFERENCE
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.upkeep.dropping import Dropped
from cameo_ops.store import queries
from cameo_ops.store.pruning import PRUNING_LOCK, file_references, is_pruned, lacks_a_file
from cameo_ops.store.tables import (
    call,
    evaluation,
    file,
    message,
    message_check,
    model,
    outbox,
    pruned,
    request,
    scorer,
    server,
    target,
)
from cameo_ops.store.tables.replies import unrouted

_ERASED_AT_ONCE = 200  # nothing can be stored meanwhile

Condition = sa.ColumnElement[bool]
Hashes = sa.Select[Any] | sa.CompoundSelect[Any]


def prune_files(services: Services, dry_run: bool) -> list[Dropped]:
    """Drop old raw mails and further models from the store. It may be interrupted, and may run beside the service."""
    kinds = _old_rows(services.settings.prune, now())
    old = {table: condition for rows in kinds.values() for table, condition in rows.items()}
    with services.engine.connect() as lock:
        lock.execute(sa.select(sa.func.pg_advisory_xact_lock(PRUNING_LOCK)))
        with services.engine.connect() as db:
            report, counted = [], set[str]()
            for kind, rows in kinds.items():
                dropped = sa.union(*(named.where(rows[table]) for table, named in file_references() if table in rows))
                due = sa.select(file).where(file.c.sha256.in_(dropped.subquery().select().except_(_needed(old))))
                sizes = {row.sha256: row.size_bytes for row in db.execute(due.where(~is_pruned(file.c.sha256)))}
                new = sizes.keys() - counted
                report.append(Dropped(kind, len(new), sum(sizes[sha256] for sha256 in new)))
                counted |= new
        if not dry_run:
            with services.engine.begin() as db:
                _mark(db, _listed(counted))
            _erase_marked(services, old)
    return report


def release_files(db: sa.Connection, hashes: Collection[str]) -> None:
    """Mark those of the files that nothing names any more, in the transaction that has deleted their rows."""
    _mark(db, _listed(hashes).except_(_needed({})))


def erase_released(services: Services) -> None:
    """Take the files of `release_files` out of the store. A running backup is waited for."""
    with services.engine.connect() as lock:
        lock.execute(sa.select(sa.func.pg_advisory_xact_lock(PRUNING_LOCK)))
        _erase_marked(services, {})


def prune_sent_mails(services: Services, dry_run: bool) -> list[Dropped]:
    """Drop the contents of old sent mails. Their keys stay, so none is written again."""
    if not (weeks := services.settings.prune.raw_mail_weeks):
        return []
    size = sa.func.length(outbox.c.content)
    old = outbox.c.next_attempt_at.is_(None), outbox.c.created_at < now() - weeks * WEEK, size > 0
    with services.engine.begin() as db:
        count, total = db.execute(sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(size), 0)).where(*old)).one()
        if not dry_run:
            db.execute(sa.update(outbox).where(*old).values(content=b""))
    return [Dropped("sent_mails", count, total)]


def outdated_for_good(services: Services, round_name: str) -> int:
    """Count the models that have scores of an older version, and no file to renew them from."""
    counted = queries.counted_models(round_name)
    older = sa.select(scorer.c.id).where(scorer.c.versions != current_versions())
    scored = sa.select(sa.func.count()).join_from(counted, evaluation, evaluation.c.model == counted.c.id)
    with services.engine.connect() as db:
        return db.scalars(
            scored.where(evaluation.c.is_current, evaluation.c.scorer.in_(older), lacks_a_file(counted))
        ).one()


def _old_rows(ages: Prune, moment: datetime) -> dict[str, dict[sa.Table, Condition]]:
    """Return, for each kind that is switched on, the rows that can do without their files."""
    kinds: dict[str, dict[sa.Table, Condition]] = {}
    if ages.raw_mail_weeks:
        before = moment - ages.raw_mail_weeks * WEEK
        is_checked = sa.exists().where(
            message_check.c.message == message.c.id,
            message_check.c.next_attempt_at.is_(None),
            message_check.c.retry_at.is_(None),
        )
        kinds["raw_mails"] = {
            message: (message.c.received_at < before) & is_checked & _was_sealed(message, before),
            unrouted: (unrouted.c.received_at < before) & ~unrouted.c.is_waiting & unrouted.c.next_attempt_at.is_(None),
        }
    if ages.further_model_weeks:
        before = moment - ages.further_model_weeks * WEEK
        kinds["further_models"] = {model: (model.c.rank > 1) & _was_sealed(model, before) & _needs_no_scoring()}
    return kinds


def _was_sealed(reply: sa.Table, before: datetime) -> Condition:
    sealed = call.c.seal.is_not(None), call.c.closed_at < before
    return sa.exists().where(request.c.id == reply.c.request, queries.REQUEST_CALL, *sealed)


def _needs_no_scoring() -> Condition:
    """Match a model that was refused, is scored, was replaced by one that is, or will never have a reference."""
    counting, its_reply, counting_reply = model.alias(), message.alias(), message.alias()
    is_scored = sa.exists().where(
        (counting.c.request == model.c.request) & (counting.c.rank == model.c.rank),
        (its_reply.c.id == model.c.message) & (counting_reply.c.id == counting.c.message),
        sa.tuple_(counting_reply.c.received_at, counting_reply.c.id)
        >= sa.tuple_(its_reply.c.received_at, its_reply.c.id),
        (evaluation.c.model == counting.c.id) & evaluation.c.is_current,
        ~HAS_FAILED,
    )
    is_given_up = sa.exists().where(
        request.c.id == model.c.request, queries.REQUEST_TARGET, target.c.reference.is_(None), ~AWAITS_REFERENCE
    )
    return model.c.reason.is_not(None) | is_scored | is_given_up


def _needed(old: dict[sa.Table, Condition]) -> Hashes:
    """Select the files that some row names, other than the `old` rows and the mails of removed servers."""
    of_removed = sa.select(request.c.id).join(server, server.c.id == request.c.server).where(server.c.is_removed)
    old = old | {message: message.c.request.in_(of_removed) | old.get(message, sa.false())}
    return sa.union(
        *(
            named.where(old[table].self_group().is_not(True)) if table in old else named
            for table, named in file_references()
        )
    )


def _listed(hashes: Collection[str]) -> sa.Select[Any]:
    return sa.select(sa.func.unnest(sa.literal(sorted(hashes), sa.ARRAY(sa.Text))))


def _mark(db: sa.Connection, hashes: Hashes) -> None:
    rows = sa.select(*hashes.subquery().c, sa.literal(now(), pruned.c.pruned_at.type), sa.false())
    db.execute(insert(pruned).from_select(list(pruned.c), rows).on_conflict_do_nothing())


def _erase_marked(services: Services, old: dict[sa.Table, Condition]) -> None:
    _spare_the_needed(services, old)
    while _erase_some(services):
        pass


def _spare_the_needed(services: Services, old: dict[sa.Table, Condition]) -> None:
    """Unmark the files that have come in again since they were listed. From here on, storing one lifts its mark."""
    with services.engine.begin() as db:
        _hold_writers(db)
    with services.engine.begin() as db:
        if db.scalar(sa.select(sa.exists().where(~pruned.c.is_erased))):
            spared = sa.select(pruned.c.file).where(~pruned.c.is_erased).intersect(_needed(old))
            # An interrupted run may have erased the bytes without noting it.
            whole = [sha256 for sha256 in db.scalars(spared) if services.files.has(sha256)]
            db.execute(sa.delete(pruned).where(pruned.c.file.in_(whole)))


def _erase_some(services: Services) -> bool:
    with services.engine.begin() as db:
        _hold_writers(db)
        due = db.scalars(sa.select(pruned.c.file).where(~pruned.c.is_erased).limit(_ERASED_AT_ONCE)).all()
        services.files.remove(due)
        db.execute(sa.update(pruned).where(pruned.c.file.in_(due)).values(is_erased=True))
    return bool(due)


def _hold_writers(db: sa.Connection) -> None:
    """Wait for whoever stores a file, and keep others out. `FileStore.put` writes to this table first."""
    db.execute(sa.text("LOCK TABLE pruned IN EXCLUSIVE MODE"))
