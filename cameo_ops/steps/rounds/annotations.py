"""Giving the weeks' targets their CATH domains and drug flags. No week waits for this."""

import logging
from typing import Any

import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import entry, round_, target
from cameo_ops.wwpdb.annotations import cath_superfamilies, drug_ids

log = logging.getLogger(__name__)


def annotate_targets(services: Services) -> None:
    """CATH lags the PDB by months, so a target has its templates' domains until it has its own."""
    settings = services.settings
    with services.engine.connect() as db:
        targets = db.execute(
            sa.select(target, entry.c.ligands)
            .join(entry, queries.TARGET_ENTRY)
            .join(round_, round_.c.name == target.c.round)
            .where(round_.c.week.is_not(None), target.c.reference.is_not(None))
        ).all()
    sources = (
        (settings.wwpdb.cath_url, _cath_by_label, _domains),
        (settings.selection.drugbank_file, drug_ids, _drugs),
    )
    for location, read, annotate in sources:
        try:
            known = read(location, settings.wwpdb.timeout_seconds) if location and targets else {}
        except CameoError as error:
            log.warning("Left for the next day: %s", error)
            continue
        with services.engine.begin() as db:
            for row in targets if known else ():
                values = annotate(row, known)
                if any(row._mapping[name] != value for name, value in values.items()):
                    db.execute(sa.update(target).filter_by(round=row.round, number=row.number).values(values))


def _cath_by_label(location: str, timeout_seconds: float) -> dict[str, Any]:
    return {short_pdb_id(pdb_id): own for pdb_id, own in cath_superfamilies(location, timeout_seconds).items()}


def _domains(row: Row, cath: dict[str, Any]) -> dict[str, Any]:
    own = short_pdb_id(row.entry)
    labels = [own] if own in cath else [row.template, *row.other_partners]
    return {"cath": {label: cath[label] for label in labels if label in cath}}


def _drugs(row: Row, drugs: dict[str, Any]) -> dict[str, Any]:
    components = (ligand["component_id"] for ligand in row.ligands)
    return {"drugs": {component: drugs[component] for component in components if component in drugs}}
