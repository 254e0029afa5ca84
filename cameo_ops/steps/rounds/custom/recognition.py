"""Looking for a stored round's in-house structures in an archive that they have not been compared with."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.rounds import RoundKind
from cameo_ops.inhouse.twins import find_twins, first_released, twin_warning
from cameo_ops.steps.rounds.library import template_source
from cameo_ops.steps.services import Services, now
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.rows import Round, read_all
from cameo_ops.store.tables import entry, model, reference, request, round_, round_change, target
from cameo_ops.templates.library import Template
from cameo_ops.wwpdb.library import Progress

_ASK_AGAIN = (
    "earlier models may have had the answer as a template. `cameo round run` builds the baselines' again,"
    " and asks any other server again that you give a new --method-version"
)


@dataclass(frozen=True)
class _Unidentified:
    """An entry that is not known as a released one, with one of its references. It may have had several."""

    name: str
    pdb_id: str | None
    polymers: list[dict[str, Any]]
    same_as: list[str]
    file: str


def recognise_round(services: Services, round_name: str, progress: Progress = iter, again: bool = False) -> list[str]:
    """Give the structures that are found their templates, id and date, and lower a default cut-off to match.

    It is for rounds that were made without their template library, or have been given another. `again` also looks
    where more templates may have come into view since. Returns the warnings that are new.
    """
    source = template_source(services, round_name)
    with services.engine.connect() as db:
        stored = queries.get_round(db, round_name)
        may_have_grown = again and (stored.template_cutoff is None or stored.is_offline)
        if stored.kind != RoundKind.CUSTOM or (stored.compared_with == source.location and not may_have_grown):
            return []
        unknown = _unidentified(db, round_name)
    new_twins: dict[str, set[Template]] = defaultdict(set)
    if unknown:
        twins = find_twins(
            [[polymer["sequence"] for polymer in row.polymers] for row in unknown],
            lambda index: services.files.get(unknown[index].file),
            source.library(progress).whole(),
        )
        for row, its_twins in zip(unknown, twins, strict=True):
            new_twins[row.name].update(twin for twin in its_twins if twin.name not in row.same_as)
    warnings = []
    with services.engine.begin() as db:
        this_round = sa.update(round_).where(round_.c.name == round_name)
        db.execute(this_round.values(compared_with=source.location))
        for row in {row.name: row for row in unknown if new_twins[row.name]}.values():
            _identify(db, stored, row, new_twins[row.name])
            warnings.append(storable(f"{row.name}: {twin_warning(new_twins[row.name])}"))
        if warnings and queries.has_row(db, request.c.round == round_name, model.c.request == request.c.id):
            db.execute(this_round.values(templates_grew_at=now()))
            warnings.append(_ASK_AGAIN)
        db.execute(this_round.values(warnings=[*queries.get_round(db, round_name).warnings, *warnings]))
    return warnings


def _unidentified(db: sa.Connection, round_name: str) -> list[_Unidentified]:
    its_references = (reference.c.round == target.c.round) & (reference.c.target == target.c.number)
    is_known = entry.c.pdb_id.is_not(None) & reference.c.release_date.is_not(None) & (entry.c.same_as == [])
    query = (
        sa.select(entry, reference.c.file)
        .join(target, queries.TARGET_ENTRY)
        .join(reference, its_references)
        .where(entry.c.round == round_name, entry.c.name.is_distinct_from(entry.c.pdb_id), ~is_known)
        .order_by(entry.c.position, reference.c.stored_at)
    )
    return read_all(db, _Unidentified, query)


def _identify(db: sa.Connection, stored: Round, row: _Unidentified, twins: Collection[Template]) -> None:
    """Give an entry its twins and their id, and lower its dates to that of their first release."""
    first = first_released(twins)
    identity = {"same_as": sorted({*row.same_as, *(twin.name for twin in twins)}), "pdb_id": first.pdb_id or row.pdb_id}
    db.execute(sa.update(entry).filter_by(round=stored.name, name=row.name).values(identity))
    if not first.release_date:
        return
    numbers = sa.select(target.c.number).filter_by(round=stored.name, entry=row.name)
    its_references = sa.update(reference).where(reference.c.round == stored.name, reference.c.target.in_(numbers))
    db.execute(its_references.values(release_date=sa.func.least(reference.c.release_date, first.release_date)))
    db.execute(sa.insert(round_change).values(round=stored.name))  # training cut-offs go by that date
    if stored.settings.get("custom", {}).get("cutoff") == "earliest":
        cutoff = sa.func.least(round_.c.template_cutoff, first.release_date)
        db.execute(sa.update(round_).filter_by(name=stored.name).values(template_cutoff=cutoff))
