"""Selecting a round's targets, and storing a verdict for every entry."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.entries import Target, Verdict
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.prerelease import PreRelease
from cameo_ops.domain.reasons import TargetReason
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.reports.mails.troubles import library_letter
from cameo_ops.selection import POLICIES, Engines, select
from cameo_ops.steps.mailing.outbox import send_now
from cameo_ops.steps.rounds.library import finished_library
from cameo_ops.steps.services import Services, Wait, now
from cameo_ops.store.database import storable
from cameo_ops.store.queries import get_round, has_row
from cameo_ops.store.rows import Round
from cameo_ops.store.tables import entry, round_, target
from cameo_ops.templates.library import TemplateView
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.prerelease import parse_prerelease

log = logging.getLogger(__name__)


def select_targets(services: Services, round_name: str) -> Wait:
    """Select a week's targets and store the verdicts. A round that has them is frozen, so they are only logged.

    The wait is not over while the template library is unfinished.
    """
    with services.engine.connect() as db:
        stored = get_round(db, round_name)
        is_frozen = has_row(db, entry.c.round == round_name)
    if stored.source_files and not is_frozen:
        try:
            _select(services.at_archive(stored.archive), stored)
        except DownloadError as error:
            if stored.kind != RoundKind.LIVE:
                raise  # someone is waiting for a replay, and is better served by an error
            last_chance = services.settings.week.last_chance(stored.day)
            send_now(services, library_letter(services.settings.smtp.operator, round_name, str(error), last_chance))
            return Wait(False, f"The template library is unfinished: {error}")
    with services.engine.connect() as db:
        entries = db.execute(sa.select(entry).where(entry.c.round == round_name).order_by(entry.c.position)).all()
        for warning in get_round(db, round_name).warnings:
            log.warning("%s", warning)
    for row in entries:
        log.info("%s: %s %s", short_pdb_id(row.name), row.reason or "target", row.detail)
    return Wait(True, f"{sum(row.reason is None for row in entries)} of {len(entries)} entries give targets")


def _select(services: Services, stored: Round) -> None:
    files = {name: services.files.get(sha256) for name, sha256 in stored.source_files.items()}
    templates = finished_library(services).before(stored.template_cutoff)
    verdicts, provenance = select_from_files(services, stored, files, templates)
    with services.engine.begin() as db:
        this_round = round_.c.name == stored.name
        db.execute(sa.select(round_.c.name).where(this_round).with_for_update())
        if not has_row(db, entry.c.round == stored.name):
            db.execute(sa.update(round_).where(this_round).values(**provenance, template_count=len(templates)))
            store_verdicts(db, stored.name, verdicts, by_chain=POLICIES[stored.policy].is_by_chain)


def select_from_files(
    services: Services, stored: Round, files: Mapping[str, bytes], templates: TemplateView
) -> tuple[list[Verdict], dict[str, Any]]:
    """Run the round's policy on a pre-release, and store nothing.

    Returns the verdicts in the order of the files, and the columns of the round that say what decided them.
    """
    settings = services.settings
    prerelease = parse_prerelease(files)
    places = {announced.name: place for place, announced in enumerate(prerelease.entries)}
    if has_rebuilt_source(services, stored):  # so that entries which were added later break no tie in another way
        by_name = sorted(prerelease.entries, key=lambda announced: announced.name)
        prerelease = replace(prerelease, entries=tuple(by_name))
    engines = Engines(**settings.engines.model_dump())
    cap = stored.settings.get("selection", {}).get("max_targets", settings.selection.cap_of(stored.policy))
    provenance = {
        "engines": engines.versions(),
        "settings": stored.settings | {"selection": {"max_targets": cap}},
        "warnings": list(dict.fromkeys([*stored.warnings, *map(storable, prerelease.warnings)])),
    }
    # After the deadline the archive lists the week's own entries, and only those among the templates are old.
    is_in_time = stored.kind == RoundKind.LIVE and now() < settings.week.moments(stored.day).closes_at
    verdicts = select(
        prerelease,
        templates,
        policy=stored.policy,
        max_targets=cap,
        engines=engines,
        released=services.archive.released_ids() if is_in_time else frozenset(),
        earlier=_earlier_targets(services, stored, prerelease),
    )
    return sorted(verdicts, key=lambda verdict: places[verdict.entry.name]), provenance


def has_rebuilt_source(services: Services, stored: Round) -> bool:
    """Whether a week's round comes from released entries, and not from a pre-release that wwPDB announced."""
    with services.engine.connect() as db:
        return not has_row(db, round_.c.week == stored.week, round_.c.kind == RoundKind.LIVE)


def _earlier_targets(services: Services, stored: Round, prerelease: PreRelease) -> dict[str, str]:
    """The earlier round, for each entry that was a target in one. One given up as never released may come again."""
    query = (
        sa.select(target.c.entry, target.c.round)
        .join(round_, round_.c.name == target.c.round)
        .where(round_.c.week < stored.week, round_.c.policy == stored.policy)
        .where(target.c.entry.in_([announced.name for announced in prerelease.entries]))
        .where(target.c.reason.is_distinct_from(TargetReason.NEVER_RELEASED))
    )
    with services.engine.connect() as db:
        return {row.entry: row.round for row in db.execute(query)}


def store_verdicts(db: sa.Connection, round_name: str, verdicts: Sequence[Verdict], *, by_chain: bool = False) -> None:
    """Write the entries and their targets. Those that are stored already take the new verdict and keep all else."""
    for position, verdict in enumerate(verdicts, start=1):
        row = {**asdict(verdict.entry), "reason": verdict.reason, "detail": storable(verdict.detail)}
        new = insert(entry).values(round=round_name, position=position, **row)
        db.execute(new.on_conflict_do_update(constraint=entry.primary_key, set_=row))
    for number, name, selected in numbered_targets(verdicts, by_chain=by_chain):
        new = insert(target).values(round=round_name, number=number, entry=name, **asdict(selected))
        db.execute(new.on_conflict_do_update(constraint=target.primary_key, set_=asdict(selected)))


def numbered_targets(verdicts: Sequence[Verdict], *, by_chain: bool) -> Iterator[tuple[int, str, Target]]:
    """Yield each target's number, its entry's name and the target.

    The number is the place of its entry, or of its chain, in the source, whatever became of the others.
    """
    chains_before = 0
    for position, verdict in enumerate(verdicts, start=1):
        for selected in verdict.targets:
            yield chains_before + selected.polymers[0] + 1 if by_chain else position, verdict.entry.name, selected
        chains_before += len(verdict.entry.polymers)
