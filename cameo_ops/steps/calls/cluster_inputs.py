"""Writing the input files of whole rounds, for programs that run elsewhere."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.domain.entries import Ligand
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.rounds import RoundKind
from cameo_ops.domain.transports import FILES
from cameo_ops.fileio.writing import write_atomically
from cameo_ops.participants.profile import OptIn, Profile
from cameo_ops.participants.programs.commands import LAUNCHER
from cameo_ops.participants.programs.inputs import FORMATS
from cameo_ops.participants.programs.jobs import job_name
from cameo_ops.participants.programs.slurm import array_script, is_adapted, sends_unasked
from cameo_ops.participants.requests.query import Query
from cameo_ops.reports.display.tables import as_text
from cameo_ops.steps.calls.invitations import with_refusals
from cameo_ops.steps.calls.queries import max_template_date, query_of, targets_of
from cameo_ops.steps.rounds.references import PASSING, prepare_references
from cameo_ops.steps.rounds.stoichiometry import reference_copies
from cameo_ops.steps.runners.network_access import private_targets
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.queries import Row

MANIFEST, SCRIPT = "manifest.tsv", "slurm.sh"
TAKES_ALL = Profile(transport=FILES, takes=tuple(OptIn))

_COLUMNS = (
    *("job", "max_template_date", "round", "target", "entry", "stoichiometry"),
    *("chains", "residues", "ligands", "unpublished"),
)
_MOST_CHAINS = 1000


@dataclass(frozen=True)
class Job:
    round: str
    target: str
    entry: str
    max_template_date: date
    is_private: bool
    query: Query | None = None
    reason: str | None = None  # why it has no input


def is_blind_now(db: sa.Connection, stored: Row) -> bool:
    """Whether a live round's first call is yet to close."""
    return stored.kind == RoundKind.LIVE and not any(call.seal for call in queries.calls_of(db, stored.name)[:1])


def plan_jobs(services: Services, round_name: str, profile: Profile, stoichiometry_given: bool) -> list[Job]:
    with services.engine.connect() as db:
        stored = queries.get_round(db, round_name)
        is_blind = is_blind_now(db, stored)
    if is_blind and stoichiometry_given:
        raise InputError(f"round {round_name} is live, so its stoichiometry is not known")
    if not is_blind:
        prepare_references(services, round_name)
    with services.engine.connect() as db:
        targets, private = targets_of(db, round_name), private_targets(db, stored)
    return list(_jobs(services, stored, targets, private, profile, stoichiometry_given))


def _jobs(
    services: Services, stored: Row, targets: Sequence[Row], private: set[int], profile: Profile, given: bool
) -> Iterator[Job]:
    for row, refusal in with_refusals(profile, targets):
        name = target_name(stored.name, row.number)
        query = query_of(row, job_name(name, given), profile.takes)
        reason: str | None = refusal[0] if refusal else None
        if not reason and not row.reference and (given or row.reason not in (None, *PASSING)):
            reason = row.reason  # it could not be scored
        if not reason and given:
            try:
                query = _with_true_copies(services, row, query)
            except DamagedFileError as error:
                reason = error.reason
            if sum(chain.copies for chain in query.chains) > _MOST_CHAINS:
                reason = RequestReason.TOO_LONG
        facts = stored.name, name, short_pdb_id(row.entry), max_template_date(stored), row.number in private
        yield Job(*facts, None if reason else query, reason)


def _with_true_copies(services: Services, row: Row, query: Query) -> Query:
    """What a custom round's table states goes before what is counted."""
    ligands = [Ligand(**ligand) for ligand in row.ligands]
    counted = reference_copies(services.files.get(row.reference), queries.target_polymers(row), ligands)
    polymers, compounds = (
        [said or found for said, found in zip((row.copies or {}).get(kind) or counts, counts, strict=True)]
        for kind, counts in zip(("polymers", "ligands"), counted, strict=True)
    )
    return query.with_copies(polymers, compounds if query.compounds else ())


def check_folder(folder: Path) -> None:
    """Inputs may replace earlier inputs, and nothing else."""
    if folder.exists() and not (folder.is_dir() and ((folder / MANIFEST).exists() or not any(folder.iterdir()))):
        raise InputError(f"{folder} exists and holds something other than inputs; name a new folder")


def write_inputs(folder: Path, jobs: Sequence[Job], stoichiometry_given: bool) -> None:
    """The manifest and the script are whole or absent, so that a second run mends a first that failed."""
    queried = sorted(((job, job.query) for job in jobs if job.query), key=lambda pair: pair[0].target)
    script = folder / SCRIPT
    if script.exists() and is_adapted(earlier := script.read_text(errors="replace")):
        if sends_unasked(earlier) and any(job.is_private for job, _ in queried):
            raise InputError(f"{script} would not keep unpublished sequences off the network; name a new folder")
        script = folder / f"{SCRIPT}.new"
    write_atomically(folder / MANIFEST, _manifest(queried, stoichiometry_given).encode())
    write_atomically(folder / LAUNCHER.name, LAUNCHER.read_bytes())
    for name, form in FORMATS.items():
        (folder / name).mkdir(exist_ok=True)
        for _, query in queried:
            if (text := form.write(query)) is not None:
                (folder / name / (query.name + form.suffix)).write_text(text)
    write_atomically(script, array_script(len(queried)).encode())


def _manifest(queried: Sequence[tuple[Job, Query]], stoichiometry_given: bool) -> str:
    stream, stoichiometry = io.StringIO(), "reference" if stoichiometry_given else "unknown"
    manifest = csv.writer(stream, delimiter="\t", lineterminator="\n")
    manifest.writerow(_COLUMNS)
    for job, query in queried:
        sizes = (
            sum(chain.copies for chain in query.chains),
            sum(chain.copies * len(chain.sequence) for chain in query.chains),
            sum(compound.copies for compound in query.compounds),
        )
        entry = as_text(storable(job.entry))  # the script reads a job from one line
        named = query.name, job.max_template_date, job.round, job.target, entry
        manifest.writerow([*named, stoichiometry, *sizes, "yes" if job.is_private else "no"])
    return stream.getvalue()
