"""Dropping old files from the store. Their rows and hashes stay, and so does a file that anything else needs."""

from datetime import datetime

import sqlalchemy as sa

from cameo_ops.domain.weeks import WEEK
from cameo_ops.settings import Prune
from cameo_ops.steps.evaluation.scoring import current_versions
from cameo_ops.steps.evaluation.storing import HAS_FAILED
from cameo_ops.steps.rounds.erasing import Condition, erase_marked, listed_files, mark_pruned, needed_files
from cameo_ops.steps.rounds.references import AWAITS_REFERENCE
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.upkeep.dropping import Dropped
from cameo_ops.store import queries
from cameo_ops.store.pruning import file_references, is_pruned, lacks_a_file, pruning_lock
from cameo_ops.store.tables import (
    call,
    evaluation,
    file,
    message,
    message_check,
    model,
    outbox,
    request,
    scorer,
    target,
    unrouted,
)


def prune_files(services: Services, dry_run: bool) -> list[Dropped]:
    """Drop old raw mails and further models from the store. It may be interrupted, and may run beside the service."""
    kinds = _old_rows(services.settings.prune, now())
    old = {table: condition for rows in kinds.values() for table, condition in rows.items()}
    with pruning_lock(services.engine):
        with services.engine.connect() as db:
            report, counted = [], set[str]()
            for kind, rows in kinds.items():
                dropped = sa.union(*(named.where(rows[table]) for table, named in file_references() if table in rows))
                due = sa.select(file).where(file.c.sha256.in_(dropped.subquery().select().except_(needed_files(old))))
                sizes = {row.sha256: row.size_bytes for row in db.execute(due.where(~is_pruned(file.c.sha256)))}
                new = sizes.keys() - counted
                report.append(Dropped(kind, len(new), sum(sizes[sha256] for sha256 in new)))
                counted |= new
        if not dry_run:
            with services.engine.begin() as db:
                mark_pruned(db, listed_files(counted))
            erase_marked(services, old)
    return report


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
    outdated = scored.where(evaluation.c.is_current, evaluation.c.scorer.in_(older), lacks_a_file(counted))
    with services.engine.connect() as db:
        return db.scalars(outdated).one()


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
