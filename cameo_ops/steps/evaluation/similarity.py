"""Finding, for each case of a round, the nearest entry from before each of its methods' training cut-offs."""

import logging
import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.case_rules import default_cases
from cameo_ops.domain.cases import Case
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.steps.evaluation.scoring import sealed_rounds
from cameo_ops.steps.rounds.library import TemplateSource, template_source
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.isolation import Worker, keeping_children
from cameo_ops.store.database import storable
from cameo_ops.store.inventories import inventories_of
from cameo_ops.store.queries import REQUEST_VERSION
from cameo_ops.store.tables import nearest_entry, request, server_version
from cameo_ops.templates.library import TemplateLibrary, TemplateView

if TYPE_CHECKING:
    from cameo_ops.baselines.similarity import Nearest


log = logging.getLogger(__name__)

_SWEEP_SECONDS = 3600  # of searching in a day; the rest waits for the next
_SEARCH_SECONDS = 900  # for the cases of one target


def find_owed_entries(services: Services) -> None:
    """Search for the default cases of all rounds, the latest first, with their methods' training cut-offs."""
    until = time.monotonic() + _SWEEP_SECONDS
    with keeping_children():  # and with them the library
        for round_name in sealed_rounds(services):
            with services.engine.connect() as db:
                cutoffs = _training_cutoffs(db, round_name)
            try:
                find_nearest_entries(services, round_name, cutoffs, until=until)
            except InputError as error:  # as for a custom round whose archive is gone
                log.warning("Round %s has no similarities to training sets: %s", round_name, error)


def _training_cutoffs(db: sa.Connection, round_name: str) -> set[date]:
    """The cut-off that was last declared for each method version that a round has asked."""
    profile = server_version.c.profile
    method = server_version.c.server, profile["method_version"].astext
    asked = sa.select(*method).join(request, REQUEST_VERSION).where(request.c.round == round_name).correlate(None)
    query = sa.select(*method, profile["training_cutoff"].astext).where(sa.tuple_(*method).in_(asked))
    latest = {(server, version): day for server, version, day in db.execute(query.order_by(server_version.c.number))}
    return {date.fromisoformat(day) for day in latest.values() if day}


def find_nearest_entries(
    services: Services,
    round_name: str,
    cutoffs: Collection[date],
    listed: Mapping[str, Sequence[Case]] | None = None,
    until: float = math.inf,
) -> None:
    """Store the nearest entry of each case that lacks one. Raises InputError if the library is not on this machine.

    `listed` has cases by entry, in place of the default ones. With those, a library that has grown is searched again.
    The work ends early at the `time.monotonic` of `until`.
    """
    if not cutoffs or time.monotonic() > until:
        return
    # The round's own entries stay in: a target that was trained on is its own nearest entry.
    source = template_source(services, round_name)
    source = replace(source, is_offline=True, cutoff=None, own_ids=frozenset(), twins=frozenset())
    relevance = services.settings.scoring.relevance
    with services.engine.connect() as db:
        cases = {
            (row.number, row.reference): default_cases(row.contents, relevance)
            if listed is None
            else listed.get(row.entry, ())
            for row in inventories_of(db, [round_name])
            if row.contents
        }
        stored = db.execute(sa.select(nearest_entry).where(nearest_entry.c.round == round_name)).all()
    searched = {(row.target, row.file, row.cutoff, row.part, row.name): row.library for row in stored}
    # One worker, since the library of the whole PDB is large.
    with Worker(_SEARCH_SECONDS) as worker:
        for cutoff in sorted(cutoffs):
            libraries = {
                key: {searched.get((*key, cutoff, case.part, case.name)) for case in of} for key, of in cases.items()
            }
            if listed is None and not any(None in used for used in libraries.values()):
                continue
            library = worker.call(_describe, source, cutoff, has_limit=False)
            owed = [key for key, used in libraries.items() if used - {library}]
            title = f"Searching the entries from before {cutoff}"
            for done, (number, file) in enumerate(owed):
                if time.monotonic() > until:
                    return
                services.progress(title, done, len(owed))
                try:
                    found = worker.call(_search, source, cutoff, cases[number, file])
                except InputError as error:
                    log.warning("%s has no similarities: %s", target_name(round_name, number), error)
                    continue
                about = {"round": round_name, "target": number, "file": file, "cutoff": cutoff, "library": library}
                names = ((case.part, case.name) for case in cases[number, file])
                _store(services, about, dict(zip(names, found, strict=True)))
            if owed:
                services.progress(title, len(owed), len(owed))


def _store(services: Services, about: dict[str, object], found: Mapping[tuple[str, str], "Nearest"]) -> None:
    rows = [
        {
            "part": part,
            "name": name,
            **vars(nearest),
            "entry": nearest.entry and storable(nearest.entry),
        }
        for (part, name), nearest in found.items()
    ]
    new = insert(nearest_entry)
    renewed = {name: new.excluded[name] for name in ("library", "similarity", "is_lower_bound", "entry")}
    with services.engine.begin() as db:
        db.execute(
            new.on_conflict_do_update(constraint=nearest_entry.primary_key, set_=renewed), [about | row for row in rows]
        )


@lru_cache(1)
def _library(source: TemplateSource) -> TemplateLibrary:
    """This and what follows run in the child."""
    return source.library()


@lru_cache(1)
def _training_set(source: TemplateSource, cutoff: date) -> TemplateView:
    return _library(source).before(cutoff)


def _describe(source: TemplateSource, cutoff: date) -> str:
    if not (size := len(_training_set(source, cutoff))):
        raise InputError(f"{source.location} holds no entry that was released before {cutoff}")
    return storable(f"{size} entries of {source.location}")


def _search(source: TemplateSource, cutoff: date, cases: Sequence[Case]) -> list["Nearest"]:
    from cameo_ops.baselines.similarity import nearest_entries

    return nearest_entries(cases, _training_set(source, cutoff))
