"""Running a local program for one request."""

import errno
import logging
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.domain.transports import COMMAND
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.programs import commands
from cameo_ops.participants.programs.commands import Run
from cameo_ops.participants.programs.inputs import FORMATS
from cameo_ops.participants.programs.outputs import estimate_files, model_files, note_on_packed_files, rank_models
from cameo_ops.steps.calls.queries import QUESTIONS, judged_model_file, max_template_date, query_of
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.runners.network_access import Access, access_for
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.workers.faults import give_up_damaged
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import attempt, call, request, server

log = logging.getLogger(__name__)

_FULL_BYTES = 2**24
_NO_MISS = (RequestReason.NOT_OPTED_IN, RequestReason.NETWORK_NOT_ALLOWED)


def run_program(services: Services, request_id: int) -> None:
    """By the server's latest command. Does nothing unless the request is pending and its call is open."""
    with services.engine.connect() as db:
        question = QUESTIONS.add_columns(call.c.closes_at, call.c.is_blind).join(call, queries.REQUEST_CALL)
        asked = db.execute(question.where(request.c.id == request_id)).one()
        current = db.execute(queries.current_servers().where(server.c.id == asked.server)).one()
        access = access_for(db, current, asked)
    started_at, name = now(), target_name(asked.round, asked.target)
    if asked.state != RequestState.PENDING or started_at >= asked.closes_at:
        return
    if current.is_paused and asked.is_blind:
        if asked.reason == RequestReason.HELD_BY_OWNER:
            _end(services, asked, RequestState.FAILED, RequestReason.HELD_BY_OWNER, asked.detail)
        else:
            _end(services, asked, RequestState.SKIPPED, RequestReason.NOT_SENT, "the server was paused")
        return
    with tempfile.TemporaryDirectory(prefix="cameo-program-", ignore_cleanup_errors=True) as folder:
        try:
            run, files = _run(services, Profile(**current.profile), asked, Path(folder), access)
        except DamagedFileError as error:
            give_up_damaged(services, asked, error)
            return
    if not files and not access.refusal:
        _require_room()
    if run.reason and run.reason not in _NO_MISS and not access.has_network:
        run = replace(run, detail=f"{storable(run.detail, 450)} (it ran without network)")
    with services.engine.begin() as db:
        row = {"request": request_id, "started_at": started_at, "seconds": (now() - started_at).total_seconds()}
        cause = {"reason": run.reason, "detail": storable(run.detail)}
        db.execute(sa.insert(attempt).values(log=services.files.put(db, run.log), **row, **cause))
    if run.reason:
        log.warning("%s gave no model for %s: %s (%s)", current.name, name, run.reason, storable(run.detail))
        state = RequestState.SKIPPED if run.reason in _NO_MISS else RequestState.FAILED
        _end(services, asked, state, run.reason, run.detail)
    else:
        log.info("%s wrote %d files for %s", current.name, len(files), name)
        intake.receive_files(services, request_id, files, COMMAND, failure="the program wrote no model")


def _require_room() -> None:
    """A disk that is full without the program's own files is our fault, so the request stays, to be tried again."""
    if shutil.disk_usage(tempfile.gettempdir()).free < _FULL_BYTES:
        raise OSError(errno.ENOSPC, "the temporary folder has no room for a program")


def _run(
    services: Services, profile: Profile, asked: Row, folder: Path, access: Access
) -> tuple[Run, dict[str, bytes]]:
    if access.refusal:
        return Run(b"", RequestReason.NETWORK_NOT_ALLOWED, access.refusal), {}
    query, output = query_of(asked, target_name(asked.round, asked.target), profile.takes), folder / "output"
    output.mkdir()
    with services.engine.connect() as db:
        last_day = max_template_date(queries.get_round(db, asked.round))
    values = {commands.OUTPUT: str(output), commands.TARGET: query.name, commands.MAX_TEMPLATE_DATE: str(last_day)}
    inputs = {}
    for name in commands.placeholders_in(profile.command) & FORMATS.keys():
        if (text := FORMATS[name].write(query)) is None:
            return Run(b"", RequestReason.NOT_OPTED_IN, f"{{{name}}} cannot hold this target"), {}
        inputs[name] = query.name + FORMATS[name].suffix, text.encode()
    if model := judged_model_file(services, asked):
        inputs[commands.MODEL] = model
    for name, (file_name, data) in inputs.items():
        path = folder / name / file_name
        path.parent.mkdir()
        path.write_bytes(data)
        values[name] = str(path)
    limit = min(60 * profile.time_limit_minutes, (asked.closes_at - now()).total_seconds())
    run = commands.run_command(profile.command, values, folder, limit, has_network=access.has_network)
    if run.reason:
        return run, {}
    try:
        files = estimate_files(output) if model else rank_models(list(model_files(output))).files()
        if not files and (note := note_on_packed_files(output)):
            raise InputError(note)
        return run, files
    except (InputError, OSError) as error:
        return replace(run, reason=RequestReason.PROGRAM_FAILED, detail=str(error).replace(f"{folder}/", "")), {}


def _end(services: Services, asked: Row, state: RequestState, reason: RequestReason, detail: str) -> None:
    """A program that ran into the deadline has missed it, even if closing has since taken the request for unsent."""
    is_open = (request.c.state == RequestState.PENDING) | (request.c.reason == RequestReason.NOT_SENT)
    values = {"state": state, "reason": reason, "detail": storable(detail), "next_attempt_at": None}
    with services.engine.begin() as db:
        db.execute(sa.update(request).where(request.c.id == asked.id, is_open).values(values))
