"""Finding, for each case of a round, the nearest entry from before each of its methods' training cut-offs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.case_rules import default_cases
from cameo_ops.domain.cases import Case
from cameo_ops.domain.errors import InputError
from cameo_ops.steps.rounds.library import TemplateSource, template_source
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.store.database import storable
from cameo_ops.store.inventories import inventories_of
from cameo_ops.store.tables import nearest_entry, request, server_version
from cameo_ops.templates.library import TemplateLibrary, TemplateView

if TYPE_CHECKING:
    from cameo_ops.baselines.similarity import Nearest


def training_cutoffs(db: sa.Connection, round_name: str) -> set[date]:
    """Return the last days of training that a round's servers have declared."""
    cutoff = server_version.c.profile["training_cutoff"].astext
    servers = sa.select(request.c.server).where(request.c.round == round_name)
    query = sa.select(cutoff).where(server_version.c.server.in_(servers), cutoff.is_not(None)).distinct()
    return set(map(date.fromisoformat, db.scalars(query)))


def find_nearest_entries(
    services: Services, round_name: str, cutoffs: Iterable[date], listed: Mapping[str, Sequence[Case]] | None = None
) -> None:
    """Store the nearest entry of each case that lacks one. Raises InputError if the library is not on this machine.

    `listed` has cases by entry, in place of the default ones. With those, a library that has grown is searched again.
    """
    if not (cutoffs := sorted(cutoffs)):
        return
    source, relevance = (
        replace(template_source(services, round_name), is_offline=True),
        services.settings.scoring.relevance,
    )
    with services.engine.connect() as db:
        targets = [row for row in inventories_of(db, [round_name]) if row.contents]
        stored = db.execute(sa.select(nearest_entry).where(nearest_entry.c.round == round_name)).all()
    cases = {
        (row.number, row.reference): default_cases(row.contents, relevance)
        if listed is None
        else listed.get(row.entry, ())
        for row in targets
        if row.contents
    }
    searched = {(row.target, row.file, row.cutoff, row.part, row.name): row.library for row in stored}
    # One worker, since the library of the whole PDB is large.
    with Worker(services.settings.scoring.time_limit_seconds) as worker:
        for cutoff in cutoffs:
            keys = [(*key, cutoff, case.part, case.name) for key, its_cases in cases.items() for case in its_cases]
            if listed is None and searched.keys() >= set(keys):
                continue
            library = worker.call(_describe, source, cutoff, has_limit=False)
            owed = {
                key: its_cases
                for key, its_cases in cases.items()
                if any(searched.get((*key, cutoff, case.part, case.name)) != library for case in its_cases)
            }
            for done, ((number, file), its_cases) in enumerate(owed.items()):
                services.progress(f"Searching the entries up to {cutoff}", done, len(owed))
                found = worker.call(_search, source, cutoff, its_cases, has_limit=False)
                about = {"round": round_name, "target": number, "file": file, "cutoff": cutoff, "library": library}
                _store(services, about, dict(zip(((case.part, case.name) for case in its_cases), found, strict=True)))
            if owed:
                services.progress(f"Searching the entries up to {cutoff}", len(owed), len(owed))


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
    """The round's own entries stay in: a target that was trained on is its own nearest entry."""
    return _library(source).before(cutoff + timedelta(days=1))


def _describe(source: TemplateSource, cutoff: date) -> str:
    if not (size := len(_training_set(source, cutoff))):
        raise InputError(f"{source.location} holds no entry that was released by {cutoff}")
    return storable(f"{size} entries of {source.location}")


def _search(source: TemplateSource, cutoff: date, cases: Sequence[Case]) -> list["Nearest"]:
    from cameo_ops.baselines.similarity import nearest_entries

    return nearest_entries(cases, _training_set(source, cutoff))
