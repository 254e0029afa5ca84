"""Running the operator's programs: one run, in a folder of its own, for each request."""

import errno
import logging
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RequestState
from cameo_ops.domain.samples import Sample
from cameo_ops.domain.transports import COMMAND
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.programs import commands
from cameo_ops.participants.programs.commands import Run
from cameo_ops.participants.programs.inputs import FORMATS
from cameo_ops.participants.programs.outputs import find_outputs
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.runners.network_access import Access, access_for
from cameo_ops.steps.runners.open_requests import give_up_damaged, is_open
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.tasks import TASKS
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.rows import Round, StoredRequest
from cameo_ops.store.tables import attempt, request

log = logging.getLogger(__name__)

_FULL_BYTES = 2**24  # a disk with less room counts as full
_NO_MISS = (RequestReason.NOT_OPTED_IN, RequestReason.NETWORK_NOT_ALLOWED)


def run_programs(services: Services, round_name: str, request_ids: Sequence[int]) -> None:
    """The runner of the transport `command`."""
    for request_id in request_ids:
        run_program(services, request_id)


def run_program(services: Services, request_id: int) -> None:
    """Run a server's latest command for a request, keep its log, and hand in its files or note why there are none.

    Does nothing unless the request is pending and its call is open.
    """
    if not is_open(services, request_id):
        return
    with services.engine.connect() as db:
        asked = queries.get_request(db, request_id)
        server = queries.get_server(db, asked.server)
        access = access_for(db, server, asked)
    started_at, name = now(), asked.target_name
    if server.is_paused and asked.is_blind:
        if asked.reason == RequestReason.HELD_BY_OWNER:
            _end(services, asked, RequestState.FAILED, RequestReason.HELD_BY_OWNER, asked.detail)
        else:
            _end(services, asked, RequestState.SKIPPED, RequestReason.NOT_SENT, "the server was paused")
        return
    with tempfile.TemporaryDirectory(prefix="cameo-program-", ignore_cleanup_errors=True) as folder:
        try:
            run, reply = _run(services, Profile(**server.profile), asked, Path(folder), access)
        except DamagedFileError as error:
            give_up_damaged(services, asked, error)
            return
    if not reply.files and not access.refusal:
        _require_room()
    if run.reason and run.reason not in _NO_MISS and not access.has_network:
        run = replace(run, detail=f"{storable(run.detail, 450)} (it ran without network)")
    with services.engine.begin() as db:
        row = {"request": request_id, "started_at": started_at, "seconds": (now() - started_at).total_seconds()}
        cause = {"reason": run.reason, "detail": storable(run.detail)}
        db.execute(sa.insert(attempt).values(log=services.files.put(db, run.log), **row, **cause))
    if run.reason:
        log.warning("%s gave no model for %s: %s (%s)", server.name, name, run.reason, storable(run.detail))
        state = RequestState.SKIPPED if run.reason in _NO_MISS else RequestState.FAILED
        _end(services, asked, state, run.reason, run.detail)
    else:
        log.info("%s wrote %d files for %s", server.name, len(reply.files), name)
        intake.receive_files(
            services, request_id, reply.files, COMMAND, failure="the program wrote no model", samples=reply.samples
        )


def max_template_date(round_: Round) -> date:
    """The last release day allowed for templates. Programs include that day, and the cut-off excludes its own."""
    return round_.template_cutoff - timedelta(days=1) if round_.template_cutoff else now().date()


def _require_room() -> None:
    """Raise if the disk is full even without the program's files. That is our fault, so it is tried again."""
    if shutil.disk_usage(tempfile.gettempdir()).free < _FULL_BYTES:
        raise OSError(errno.ENOSPC, "the temporary folder has no room for a program")


def _run(
    services: Services, profile: Profile, asked: StoredRequest, folder: Path, access: Access
) -> tuple[Run, Bundle]:
    """Write the inputs into the folder, run the command there, and return how it ended and the files of its reply."""
    if access.refusal:
        return Run(b"", RequestReason.NETWORK_NOT_ALLOWED, access.refusal), Bundle()
    task, output = TASKS[asked.task], folder / "output"
    query = task.query(asked, asked.target_name, profile.takes)
    output.mkdir()
    with services.engine.connect() as db:
        last_day = max_template_date(queries.get_round(db, asked.round))
    values = {commands.OUTPUT: str(output), commands.TARGET: query.name, commands.MAX_TEMPLATE_DATE: str(last_day)}
    inputs, changes = {}, ""
    for name in commands.placeholders_in(profile.command) & FORMATS.keys():
        if (file := FORMATS[name].input_for(query)) is None:
            return Run(b"", RequestReason.NOT_OPTED_IN, f"{{{name}}} cannot hold this target"), Bundle()
        inputs[name] = query.name + FORMATS[name].suffix, file.text.encode()
        changes += "".join(f"cameo: in {{{name}}}, {change}\n" for change in file.changes)
    if model := task.attachment(services, asked):
        inputs[commands.MODEL] = model
    for name, (file_name, data) in inputs.items():
        path = folder / name / file_name
        path.parent.mkdir()
        path.write_bytes(data)
        values[name] = str(path)
    limit = min(60 * profile.time_limit_minutes, (asked.closes_at - now()).total_seconds())
    run = commands.run_command(profile.command, values, folder, limit, has_network=access.has_network)
    run = replace(run, log=changes.encode() + run.log)
    if run.reason:
        return run, Bundle()
    try:
        with Worker(services.settings.scoring.time_limit_seconds) as worker:
            reply = task.program_output(output, worker.call)
        if not reply.files and (warnings := find_outputs(output).warnings):
            raise InputError("; ".join(warnings))
        # The folder is gone when the run is over.
        samples = {rank: _within(output, sample) for rank, sample in reply.samples.items()}
        return run, replace(reply, samples=samples)
    except (InputError, OSError) as error:
        return replace(run, reason=RequestReason.PROGRAM_FAILED, detail=str(error).replace(f"{folder}/", "")), Bundle()


def _within(folder: Path, sample: Sample) -> Sample:
    return replace(
        sample, source=sample.source.removeprefix(f"{folder}/"), fault=sample.fault.replace(f"{folder}/", "")
    )


def _end(services: Services, asked: StoredRequest, state: RequestState, reason: RequestReason, detail: str) -> None:
    """End a request without a reply. A run into the deadline is a miss, though closing has called it unsent."""
    is_undecided = (request.c.state == RequestState.PENDING) | (request.c.reason == RequestReason.NOT_SENT)
    values = {"state": state, "reason": reason, "detail": storable(detail), "next_attempt_at": None}
    with services.engine.begin() as db:
        db.execute(sa.update(request).where(request.c.id == asked.id, is_undecided).values(values))
