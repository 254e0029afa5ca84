"""Listing the chains, interfaces and ligands of a round's references, from which the cases come."""

import logging
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import WorkerReason
from cameo_ops.steps.evaluation.scoring import current_scorer
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.job_types import ReferenceFiles
from cameo_ops.steps.workers.jobs import reference_jobs
from cameo_ops.steps.workers.sharing import share_out
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.inventories import TARGET_INVENTORY, packed
from cameo_ops.store.rows import StoredTarget, read_all
from cameo_ops.store.tables import inventory, reference, target

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Unlisted(StoredTarget):
    file: str
    ligand_files: list[str]


def take_inventories(services: Services, round_name: str) -> None:
    """List what each reference holds, unless that is done for today's scores. A failure is tried again next time."""
    with services.engine.begin() as db:
        scorer_id = current_scorer(db)
        is_listed = sa.exists().where(TARGET_INVENTORY, inventory.c.scorer == scorer_id, inventory.c.reason.is_(None))
        query = queries.TARGETS.add_columns(*reference.c["file", "ligand_files"]).join(
            reference, queries.TARGET_REFERENCE
        )
        unlisted = read_all(db, _Unlisted, query.where(target.c.round == round_name, ~is_listed))

    def take(worker: Worker, owed: _Unlisted) -> None:
        found: dict[str, Any]
        try:
            files = ReferenceFiles(tuple(map(services.files.get, (owed.file, *owed.ligand_files))), owed.sequences)
            found = {"contents": packed(worker.call(reference_jobs.inventory_of, files))}
        except (InputError, DamagedFileError) as error:
            log.warning("The cases of %s are unknown: %s", target_name(round_name, owed.number), error.message)
            found = {"reason": error.reason or WorkerReason.CRASHED, "detail": storable(error.message)}
        key = {"round": round_name, "target": owed.number, "file": owed.file}
        with services.engine.begin() as db:
            if db.scalar(sa.select(reference.c.file).filter_by(**key).with_for_update(read=True, key_share=True)):
                # The similarities of its cases go with it, so an unchanged one stays.
                is_same = inventory.c.contents == sa.cast(found.get("contents"), inventory.c.contents.type)
                db.execute(sa.delete(inventory).filter_by(**key).where(is_same.is_not(True)))
                new = insert(inventory).values(**key, **found, scorer=scorer_id)
                db.execute(new.on_conflict_do_update(constraint=inventory.primary_key, set_={"scorer": scorer_id}))

    share_out(services, "Listing cases", take, unlisted)
