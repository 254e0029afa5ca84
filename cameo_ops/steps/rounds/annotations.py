"""Giving the weeks' targets their CATH domains and drug flags. No week waits for this."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.rows import StoredTarget, read_all
from cameo_ops.store.tables import round_, target
from cameo_ops.wwpdb.annotations import cath_superfamilies, drug_ids

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _AnnotatedTarget(StoredTarget):
    template: str | None
    other_partners: list[str | None]
    cath: dict[str, list[str]]
    drugs: dict[str, str]


def annotate_targets(services: Services) -> None:
    """Bring the domains and drugs of all weekly targets up to date. A list that cannot be read changes nothing."""
    query = queries.TARGETS.join(round_, round_.c.name == target.c.round)
    with services.engine.connect() as db:
        targets = read_all(
            db, _AnnotatedTarget, query.where(round_.c.week.is_not(None), target.c.reference.is_not(None))
        )
    if not targets:
        return
    wwpdb = services.settings.wwpdb
    cath = _read(cath_superfamilies, wwpdb.cath_url, wwpdb.timeout_seconds)
    cath = {short_pdb_id(pdb_id): superfamilies for pdb_id, superfamilies in cath.items()}
    drugs = _read(drug_ids, services.settings.selection.drugbank_file, wwpdb.timeout_seconds)
    with services.engine.begin() as db:
        for row in targets:
            this_target = sa.update(target).filter_by(round=row.round, number=row.number)
            if cath and (domains := _domains(row, cath)) != row.cath:
                db.execute(this_target.values(cath=domains))
            components = (ligand["component_id"] for ligand in row.ligands)
            if drugs and (its_drugs := {name: drugs[name] for name in components if name in drugs}) != row.drugs:
                db.execute(this_target.values(drugs=its_drugs))


def _read(read: Callable[[str, float], dict[str, Any]], location: str, timeout_seconds: float) -> dict[str, Any]:
    try:
        return read(location, timeout_seconds) if location else {}
    except CameoError as error:
        log.warning("Left for the next day: %s", error)
        return {}


def _domains(row: _AnnotatedTarget, cath: dict[str, list[str]]) -> dict[str, list[str]]:
    """CATH lags the PDB by months, so a target has its templates' domains until it has its own."""
    pdb_id = short_pdb_id(row.entry)
    labels = [pdb_id] if pdb_id in cath else [row.template, *row.other_partners]
    return {label: cath[label] for label in labels if label in cath}
