"""The custom round of a set of references, found again by their contents without parsing any."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import OUR_FAULTS, CustomReason
from cameo_ops.fileio.reading import read_file
from cameo_ops.inhouse.sources import GivenStructure, find_structures
from cameo_ops.inhouse.table import rows_by_structure
from cameo_ops.steps.rounds.custom.creation import store_round, table_digest
from cameo_ops.steps.rounds.custom.draft import Options, draft_round
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.isolation import Answer, Arguments, Worker
from cameo_ops.store.queries import find_round
from cameo_ops.store.tables import round_
from cameo_ops.structure.limits import MAX_FILE_BYTES

_KEY = "fingerprint"  # in a round's settings
_PASSING_REASONS = {*OUR_FAULTS, CustomReason.NOT_IN_ARCHIVE}


def round_of_references(
    services: Services, paths: Sequence[str], name: str | None, options: Options
) -> tuple[str, bool]:
    """Return the name of the round that has these references, and whether it has just been made.

    Without a `name` it is called after their contents, so other references give another round.
    """
    fingerprint = _fingerprint(find_structures(paths, []), options)
    with services.engine.connect() as db:
        if (stored := find_round(db, name or _name(fingerprint))) and stored.settings.get(_KEY) == fingerprint:
            return stored.name, False

    def call(function: Callable[[*Arguments], Answer], /, *arguments: *Arguments) -> Answer:
        with Worker(services.settings.scoring.time_limit_seconds) as worker:
            return worker.call(function, *arguments)

    def counting(items: list[Any]) -> Iterator[Any]:
        for done, item in enumerate(items):
            services.progress("Reading references", done, len(items))
            yield item
        if items:
            services.progress("Reading references", len(items), len(items))

    draft = draft_round(services.settings, name or _name(fingerprint), paths, options, call, counting, services.jobs)
    if lacking := [member.given.name for member in draft.members if member.verdict.reason in _PASSING_REASONS]:
        fingerprint = hashlib.sha256(repr((fingerprint, lacking)).encode()).hexdigest()  # so they are tried again
    name = name or _name(fingerprint)
    is_new = store_round(services, replace(draft, name=name))
    with services.engine.begin() as db:
        marked = round_.c.settings.concat(sa.func.jsonb_build_object(_KEY, fingerprint))
        db.execute(sa.update(round_).filter_by(name=name).values(settings=marked))
    return name, is_new


def _name(fingerprint: str) -> str:
    return f"set-{fingerprint[:8]}"


def _fingerprint(structures: Sequence[GivenStructure], options: Options) -> str:
    said: list[object] = [
        (
            given.name,
            [*map(_hash, (given.path, *(given.complex.ligand_files if given.complex else ())))]
            if given.path
            else options.archive,
        )
        for given in sorted(structures, key=lambda given: given.name)
    ]
    if options.table:
        rows = rows_by_structure(options.table, structures, [])
        said.append(table_digest(rows.items()))
    return hashlib.sha256(repr(said).encode()).hexdigest()


def _hash(path: Path) -> str | None:
    try:
        return hashlib.sha256(read_file(path, MAX_FILE_BYTES)).hexdigest()
    except InputError:
        return None  # it gets its reason in the round
