"""Giving a target another reference."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.corrections import CorrectionKind
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import TargetReason
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.fileio.reading import read_file
from cameo_ops.steps.rounds.corrections.withdrawal import checked_reason, find_target, record
from cameo_ops.steps.rounds.references import require_unseen, store_reference
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import reference_jobs
from cameo_ops.steps.workers.reference_jobs import Announced, Candidate
from cameo_ops.steps.workers.scoring_jobs import Files
from cameo_ops.store import queries
from cameo_ops.store.deleting import delete_rows
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import call, evaluation, judgement, model, reference, request, round_, target
from cameo_ops.structure.limits import MAX_FILE_BYTES


def reference_worker(services: Services) -> Worker:
    return Worker(services.settings.scoring.time_limit_seconds)


def replace_reference(
    services: Services, name: str, path: Path, ligands: Sequence[Path] = (), reason: str = ""
) -> bool:
    """Make the operator's file the target's reference, and leave its models owed. Returns False if it is already."""
    checked_reason(reason)
    given = tuple(read_file(file, MAX_FILE_BYTES) for file in (path, *ligands))
    with services.engine.begin() as db:
        found = find_target(db, name)
        blind = _blind_call(db, found)
        former = stored_files(services, db, found, found.reference)
    with reference_worker(services) as worker:
        candidate = worker.call(reference_jobs.fit_reference, given, str(path), announced(found), former)
    if blind and (not found.reference or candidate.deposit.entry.pdb_id not in (None, found.pdb_id)):
        require_unseen(candidate.deposit, blind.closed_at)
    with services.engine.begin() as db:
        return adopt(services, db, find_target(db, name), candidate, reason)


def announced(found: Row) -> Announced:
    components = [ligand["component_id"] for ligand in found.ligands]
    return Announced(queries.target_polymers(found), components, len(found.polymer_indices) < len(found.entry_polymers))


def stored_files(services: Services, db: sa.Connection, found: Row, sha256: str | None) -> Files | None:
    """Return one of the target's references with its SDF ligands, or None if there is none that can be read."""
    stored = _stored(db, found, sha256)
    try:
        return tuple(map(services.files.get, (stored.file, *stored.ligand_files))) if stored else None
    except DamagedFileError:
        return None  # which is one reason to replace it


def adopt(
    services: Services, db: sa.Connection, found: Row, candidate: Candidate, reason: str, *, is_automatic: bool = False
) -> bool:
    """Make the candidate the reference of a target of `find_target`. Returns False if it is already.

    Scores against the former reference stop counting at once, so no ranking mixes the two.
    """
    sha256, *ligands = (services.files.put(db, data) for data in candidate.files)
    former, same = _stored(db, found, found.reference), _stored(db, found, sha256)
    if same and same.ligand_files == ligands and sha256 == found.reference:
        return False
    adopted = {"reference": sha256, "fewest_chains": candidate.fewest_chains, "reason": None, "detail": ""}
    db.execute(sa.update(target).filter_by(round=found.round, number=found.number).values(adopted))
    if not is_automatic:  # an in-house structure is looked for among the templates again
        db.execute(sa.update(round_).filter_by(name=found.round).values(compared_with=None))
    requests = sa.select(request.c.id).where(queries.of_round(found.round, found.number))
    scored = evaluation.c.model.in_(sa.select(model.c.id).where(model.c.request.in_(requests)))
    db.execute(sa.delete(judgement).where(judgement.c.request.in_(requests)))
    db.execute(sa.update(evaluation).where(scored, evaluation.c.is_current).values(is_current=False))
    if same and same.ligand_files != ligands:  # an evaluation names only the coordinates
        delete_rows(db, evaluation, scored & (evaluation.c.reference == sha256))
        db.execute(sa.delete(reference).filter_by(round=found.round, target=found.number, file=sha256))
    deposit = candidate.deposit
    if former:  # the structure became known when it did, whatever a later file says
        deposit = replace(
            deposit,
            release_date=former.release_date or deposit.release_date,
            method=deposit.method or former.method,
            resolution_angstrom=deposit.resolution_angstrom or former.resolution_angstrom,
        )
    store_reference(db, found.round, found.number, sha256, deposit, ligands)
    facts = {"round": found.round, "target": found.number, "before": found.reference, "after": sha256}
    record(db, CorrectionKind.REFERENCE_REPLACED, reason, **facts, is_automatic=is_automatic)
    return True


def _stored(db: sa.Connection, found: Row, sha256: str | None) -> Row | None:
    return db.execute(sa.select(reference).filter_by(round=found.round, target=found.number, file=sha256)).first()


def _blind_call(db: sa.Connection, found: Row) -> Row | None:
    """Return the round's blind call, and refuse a target that must not have a reference."""
    blind = db.execute(sa.select(call).where(call.c.round == found.round, call.c.is_blind)).first()
    is_awaited = queries.get_round(db, found.round).kind == RoundKind.LIVE and not queries.calls_of(db, found.round)
    if is_awaited or (blind and not blind.seal):
        raise InputError(
            f"round {found.round} is still blind, and a reference is public. Wait until its call is sealed"
        )
    if found.reason == TargetReason.RELEASED_EARLY:
        raise InputError("the PDB released this target before the deadline, so no reference makes its models blind")
    return blind
