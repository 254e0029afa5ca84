"""Writing the input files of whole rounds, for programs that run elsewhere."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import product
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.transports import FILES
from cameo_ops.fileio.writing import write_atomically
from cameo_ops.participants.profile import OptIn, Profile
from cameo_ops.participants.programs.cluster import array_script, is_adapted, job_name, sends_unasked
from cameo_ops.participants.programs.commands import LAUNCHER
from cameo_ops.participants.programs.inputs import FORMATS
from cameo_ops.participants.query import Query, make_query
from cameo_ops.reports.spreadsheets import as_text
from cameo_ops.steps.calls.invitations import Subject, with_skips
from cameo_ops.steps.calls.opening import is_blind_now
from cameo_ops.steps.rounds.references import TEMPORARY_REASONS, prepare_references
from cameo_ops.steps.runners.network_access import private_targets
from cameo_ops.steps.runners.programs import max_template_date
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.database import storable
from cameo_ops.store.files import DamagedFileError
from cameo_ops.store.rows import StoredTarget
from cameo_ops.wwpdb.stoichiometry import reference_copies

MANIFEST, CHANGES, SCRIPT = "manifest.tsv", "changes.tsv", "slurm.sh"
TAKES_ALL = Profile(transport=FILES, takes=tuple(OptIn))

_COLUMNS = (
    *("job", "max_template_date", "round", "target", "entry", "stoichiometry"),
    *("chains", "residues", "ligands", "unpublished"),
)
_MOST_CHAINS = 1000


@dataclass(frozen=True)
class Job:
    """One target, as a program on a cluster gets it."""

    round: str
    target: str
    entry: str
    max_template_date: date
    is_private: bool
    query: Query | None = None
    reason: str | None = None  # why it has no input


def plan_jobs(services: Services, round_name: str, profile: Profile, stoichiometry_given: bool) -> list[Job]:
    """Return a job for each target of a round, with its input or the reason why a program of this profile gets none."""
    with services.engine.connect() as db:
        stored = queries.get_round(db, round_name)
        is_blind = is_blind_now(db, stored)
    if is_blind and stoichiometry_given:
        raise InputError(f"round {round_name} is live, so its stoichiometry is not known")
    if not is_blind:
        prepare_references(services, round_name)
    with services.engine.connect() as db:
        targets, private = queries.targets_of(db, round_name), private_targets(db, stored)
    jobs, last_day = [], max_template_date(stored)
    for target, (_, skip) in zip(targets, with_skips(profile, map(Subject.of, targets)), strict=True):
        job = Job(round_name, target.name, short_pdb_id(target.entry), last_day, target.number in private)
        if skip:
            jobs.append(replace(job, reason=skip.reason))
        else:
            jobs.append(_with_input(services, job, target, profile, stoichiometry_given))
    return jobs


def _with_input(services: Services, job: Job, target: StoredTarget, profile: Profile, stoichiometry_given: bool) -> Job:
    if not target.reference and target.reason and (stoichiometry_given or target.reason not in TEMPORARY_REASONS):
        return replace(job, reason=target.reason)  # it could not be scored
    name = job_name(target.name, stoichiometry_given)
    query = make_query(name, target.polymers, target.announced_ligands, profile.takes)
    if stoichiometry_given:
        try:
            query = _with_true_copies(services.files.get(str(target.reference)), target, query)
        except (DamagedFileError, InputError) as error:
            return replace(job, reason=error.reason)
        if sum(chain.copies for chain in query.chains) > _MOST_CHAINS:
            return replace(job, reason=RequestReason.TOO_LONG)
    return replace(job, query=query)


def _with_true_copies(reference: bytes, target: StoredTarget, query: Query) -> Query:
    """The query with the reference's stoichiometry. What a custom round's table states goes before what is counted."""

    def copies(kind: str, counts: Sequence[int]) -> list[int]:
        statements = (target.copies or {}).get(kind) or counts
        return [stated or counted for stated, counted in zip(statements, counts, strict=True)]

    polymers, ligands = reference_copies(reference, target.polymers, target.announced_ligands)
    return query.with_copies(copies("polymers", polymers), copies("ligands", ligands) if query.compounds else ())


def check_folder(folder: Path) -> None:
    """Raise an InputError unless the folder is new, empty, or holds earlier inputs."""
    if folder.exists() and not (folder.is_dir() and ((folder / MANIFEST).exists() or not any(folder.iterdir()))):
        raise InputError(f"{folder} exists and holds something other than inputs; name a new folder")


def write_inputs(folder: Path, jobs: Sequence[Job], stoichiometry_given: bool) -> int:
    """Write the jobs' inputs in every format, with a manifest, a list of changes and a Slurm script.

    Those three are whole or absent, so that a second run mends a first that failed. An adapted script is kept.
    Returns the number of jobs that had to be changed for some program.
    """
    queried = sorted(((job, job.query) for job in jobs if job.query), key=lambda pair: pair[0].target)
    script = folder / SCRIPT
    if script.exists() and is_adapted(earlier := script.read_text(errors="replace")):
        if sends_unasked(earlier) and any(job.is_private for job, _ in queried):
            raise InputError(f"{script} would not keep unpublished sequences off the network; name a new folder")
        script = folder / f"{SCRIPT}.new"
    write_atomically(folder / MANIFEST, _table(_manifest(queried, stoichiometry_given)))
    write_atomically(folder / LAUNCHER.name, LAUNCHER.read_bytes())
    for name in FORMATS:
        (folder / name).mkdir(exist_ok=True)
    changes: dict[tuple[str, str], list[str]] = defaultdict(list)  # a job and a change, with the formats that have it
    for (_, query), (name, form) in product(queried, FORMATS.items()):
        if file := form.input_for(query):
            (folder / name / (query.name + form.suffix)).write_text(file.text)
            for change in file.changes:
                changes[query.name, change].append(name)
    rows = [(job, ",".join(formats), storable(change)) for (job, change), formats in changes.items()]
    write_atomically(folder / CHANGES, _table([("job", "formats", "change"), *rows]))
    write_atomically(script, array_script(len(queried)).encode())
    return len({job for job, _ in changes})


def _table(rows: Iterable[Sequence[object]]) -> bytes:
    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(rows)
    return stream.getvalue().encode()


def _manifest(queried: Sequence[tuple[Job, Query]], stoichiometry_given: bool) -> Iterator[Sequence[object]]:
    stoichiometry = "reference" if stoichiometry_given else "unknown"
    yield _COLUMNS
    for job, query in queried:
        sizes = (
            sum(chain.copies for chain in query.chains),
            sum(chain.copies * len(chain.sequence) for chain in query.chains),
            sum(compound.copies for compound in query.compounds if not compound.is_unidentified),
        )
        entry = as_text(storable(job.entry))  # the script reads a job from one line
        named = query.name, job.max_template_date, job.round, job.target, entry
        yield *named, stoichiometry, *sizes, "yes" if job.is_private else "no"
