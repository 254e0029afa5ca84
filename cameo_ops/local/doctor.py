"""What is missing or unreachable, and how to mend it."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import httpx
import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError
from cameo_ops.local import ports
from cameo_ops.local.airflow.api import AirflowApi
from cameo_ops.local.mail_probe import send_probe
from cameo_ops.local.postgres.database import local_services
from cameo_ops.local.postgres.server import Cluster
from cameo_ops.local.state import State
from cameo_ops.mail import imap, transport
from cameo_ops.reports.rounds.failures import failed_work, use_of_file
from cameo_ops.selection import Engines
from cameo_ops.settings import FILE_NAME, Settings
from cameo_ops.store.database import cause_of, connected
from cameo_ops.store.pruning import hold_off_pruning, kept_hashes
from cameo_ops.store.queries import read_servers
from cameo_ops.wwpdb import rcsb
from cameo_ops.wwpdb.annotations import drug_ids
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.download import DownloadError, is_url
from cameo_ops.wwpdb.prerelease import fetch_prerelease

_MOST_FILES_NAMED = 50


@dataclass(frozen=True)
class Finding:
    """What one check has seen. Its fields are the keys of `cameo doctor --json`."""

    level: Literal["ok", "warning", "problem"]
    subject: str
    seen: str
    remedy: str = ""


def examine(settings: Settings, live_seconds: float | None = None, *, reads_files: bool = True) -> Iterator[Finding]:
    """Run every check in turn. With `live_seconds`, a mail is sent to the reply address and awaited for that long."""
    checks: tuple[tuple[str, Callable[[Settings], Iterator[Finding]], str], ...] = (
        ("home", _home, "Set CAMEO_HOME to a folder that you can write to."),
        ("database", _database, "Check the URLs under [database], and that the server runs and has both databases."),
        ("service", _service, "See the logs in the home folder, then `cameo down` and `cameo up`."),
        ("outgoing mail", _smtp, "Check host, port, security, user and password under [smtp]."),
        ("replies", _intake, "Check host and port under [intake]."),
        ("mailbox", _mailbox, "Check host, port, security, the login and folders under [imap]."),
        ("deadline", _deadline, "Check the hours under [week]."),
        ("pre-release", _prerelease, "Check the network, any proxy, and prerelease_url under [wwpdb]."),
        ("archive", _archive, "Check the network, any proxy, and archive_url under [wwpdb]."),
        ("selection", _selection, "Check the programs under [engines], and drugbank_file under [selection]."),
    )
    if live_seconds is not None:
        remedy = "Check reply_address under [intake], the relay or [imap], and the mail server's quarantine."
        checks += (("test mail", partial(_test_mail, seconds=live_seconds), remedy),)
    checks += (("failures", _failures, "Check the database."),)
    if reads_files:  # last, since it takes longest
        checks += (("files", _files, "Check the database, and url under [files]."),)
    has_database = False
    for subject, check, remedy in checks:
        if check in (_failures, _files) and not has_database:
            continue
        try:
            for finding in check(settings):
                has_database |= (finding.subject, finding.level) == ("database", "ok")
                yield finding
        except (CameoError, OSError, httpx.HTTPError, sa.exc.DBAPIError) as error:
            yield Finding("problem", subject, cause_of(error), remedy)


def _home(settings: Settings) -> Iterator[Finding]:
    path = settings.home / FILE_NAME
    if path.exists():
        yield Finding("ok", "settings", str(path))
    else:
        yield Finding("warning", "settings", f"There is no {path}; the defaults apply.", "`cameo init` writes it.")
    nearest = next(folder for folder in (settings.home, *settings.home.parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        raise CameoError(f"{nearest} is not writable")
    free = shutil.disk_usage(nearest).free
    seen = f"{free / 1e9:.0f} GB free"
    is_low = free < settings.monitor.low_disk_gigabytes * 1e9
    yield Finding("warning", "disk", seen, "Make room.") if is_low else Finding("ok", "disk", seen)


def _database(settings: Settings) -> Iterator[Finding]:
    if settings.database.url:
        with connected(settings.database.airflow_url.get_secret_value()) as engine:
            engine.connect().close()
    elif not Cluster(settings).installed_binaries():
        yield Finding("warning", "database", "PostgreSQL is not on this machine.", "`cameo up` fetches it.")
        return
    with local_services(settings) as services, services.engine.connect() as db:
        version = db.scalar(sa.text("SHOW server_version"))
        yield Finding("ok", "database", f"{'Your' if settings.database.url else 'Private'} PostgreSQL {version}")
        active = [server for server in read_servers(db) if not (server.is_paused or server.transport.is_built_in)]
    if not active:
        yield Finding("warning", "servers", "No active server is registered.", "`cameo server add` registers one.")
    for server in active:
        if server.transport.is_remote:
            yield _server(server.name, httpx.URL(server.profile["url"]))


def _server(name: str, url: httpx.URL) -> Finding:
    """Check a server by connecting only, since any request might start a job."""
    port = url.port or (443 if url.scheme == "https" else 80)
    if ports.answers(url.host, port):
        return Finding("ok", f"server {name}", f"{url.host}:{port} takes connections")
    remedy = "Tell its owner, unless it is reached through a proxy. Requests are retried until the deadline."
    return Finding("warning", f"server {name}", f"{url.host}:{port} takes no connection.", remedy)


def _service(settings: Settings) -> Iterator[Finding]:
    state = State.of_running(settings.home)
    if state is None and not settings.airflow.url:
        yield Finding("warning", "service", "It is not running.", "`cameo up` starts it.")
        return
    airflow = AirflowApi(state.airflow_url if state else settings.airflow.url, settings)
    if unhealthy := airflow.unhealthy():
        raise CameoError(f"Not healthy: {', '.join(unhealthy)}")
    if errors := airflow.import_errors():
        raise CameoError(f"A DAG does not load: {errors[0].strip().splitlines()[-1]}")
    if paused := [name for name, is_paused in airflow.dags().items() if is_paused]:
        yield Finding("warning", "service", f"Paused: {', '.join(paused)}.", f"Switch it on at {airflow.url}.")
    else:
        yield Finding("ok", "service", f"Airflow is healthy at {airflow.url}")


def _smtp(settings: Settings) -> Iterator[Finding]:
    smtp = settings.smtp
    if not smtp.host:
        seen = f"No mail leaves the machine; it is kept in {settings.home / 'mail'}."
        yield Finding("warning", "outgoing mail", seen, "Set host under [smtp].")
        return
    try:
        with transport.connect(smtp) as client:
            client.noop()
    except OSError as error:
        raise CameoError(f"{smtp.host}:{smtp.port}: {error}") from error
    yield Finding("ok", "outgoing mail", f"{smtp.host}:{smtp.port} lets us in")
    if smtp.operator.endswith("@localhost"):
        yield Finding("warning", "operator", f"Failures go to {smtp.operator}.", "Set operator under [smtp].")


def _intake(settings: Settings) -> Iterator[Finding]:
    state = State.of_running(settings.home)
    host, port = state.intake if state else (settings.intake.host, settings.intake.port)
    if state and not ports.answers(host, port):
        raise CameoError(f"The courier does not answer on {host}:{port}")
    if not (state or settings.airflow.url) and not ports.is_free(host, port):
        raise CameoError(f"The courier could not listen on {host}:{port}")
    address = settings.intake.reply_address
    if address.endswith("@localhost"):
        remedy = f"Set reply_address under [intake], and either [imap] or a relay to {host}:{port}."
        yield Finding("warning", "replies", f"Servers elsewhere cannot mail {address}.", remedy)
    else:
        way = "fetched from the mailbox" if settings.imap.host else f"to be relayed to {host}:{port}"
        yield Finding("ok", "replies", f"{address}, {way}")


def _mailbox(settings: Settings) -> Iterator[Finding]:
    if not settings.imap.host:
        return
    try:
        with imap.connect(settings.imap, settings.home) as mailbox:
            folders, missing = mailbox.folders(settings.imap.folders)
        if missing:
            raise ConnectionError(f"there is no folder {missing[0]!r}")
    except OSError as error:
        raise CameoError(f"{settings.imap.host}:{settings.imap.port}: {error}") from error
    yield Finding("ok", "mailbox", f"{settings.imap.host}:{settings.imap.port} lets us read {', '.join(folders)}")


def _test_mail(settings: Settings, seconds: float) -> Iterator[Finding]:
    with local_services(settings) as services:
        seen = send_probe(services, seconds)
    if settings.smtp.host:
        yield Finding("ok", "test mail", seen)
    else:
        yield Finding("warning", "test mail", f"{seen}, but never left the machine.", "Set host under [smtp].")


def _deadline(settings: Settings) -> Iterator[Finding]:
    hours = settings.week.release_hours - settings.week.closes_hours
    if hours > 0:
        yield Finding("ok", "deadline", f"{hours:.3g} h before the release, for the seal")
    else:
        seen = "calls do not close before the PDB's release, so every seal is late"
        yield Finding("warning", "deadline", seen, "Remove closes_hours under [week], or lower it.")


def _prerelease(settings: Settings) -> Iterator[Finding]:
    url = settings.wwpdb.prerelease_url
    files = fetch_prerelease(url, settings.wwpdb.timeout_seconds)
    if not files:
        raise CameoError(f"{url} has none of the pre-release files")
    yield Finding("ok", "pre-release", f"{len(files)} files at {url}")


def _archive(settings: Settings) -> Iterator[Finding]:
    released = Archive(settings.wwpdb.archive_url, settings.wwpdb.timeout_seconds).released_ids()
    yield Finding("ok", "archive", f"{len(released):,} entries at {settings.wwpdb.archive_url}")
    if is_url(settings.wwpdb.archive_url):
        url, remedy = settings.wwpdb.rcsb_url, "Check rcsb_url under [wwpdb]. The library's first build needs it."
        try:
            if not rcsb.describe(url, sorted(released)[:10], settings.wwpdb.timeout_seconds):
                raise DownloadError(f"{url} knows none of the entries that it was asked about")
            yield Finding("ok", "RCSB", f"{url} describes entries")
        except DownloadError as error:
            yield Finding("warning", "RCSB", str(error), remedy)


def _selection(settings: Settings) -> Iterator[Finding]:
    versions = Engines(**settings.engines.model_dump()).versions()
    yield Finding("ok", "selection", "; ".join(dict.fromkeys(versions.values())))
    if path := settings.selection.drugbank_file:
        yield Finding("ok", "drugs", f"{len(drug_ids(path)):,} components in {path}")


def _failures(settings: Settings) -> Iterator[Finding]:
    with local_services(settings) as services, services.engine.connect() as db:
        failed = failed_work(db)
    for work in failed:
        things, command = ("Replies", "inbox recheck") if work.is_check else ("Models", "rescore")
        seen = f"{things} of {work.round} that we failed at ({work.reason}): {work.count}."
        yield Finding("warning", "failures", seen, f"They are no misses. `cameo {command} {work.round}` tries again.")


def _files(settings: Settings) -> Iterator[Finding]:
    with local_services(settings) as services, services.engine.connect() as db:
        hold_off_pruning(db)
        hashes = kept_hashes(db)
        damaged = services.files.damaged(hashes)
        remedy = "`cameo backup FOLDER` repairs it from the backups in that folder."
        for sha256 in damaged[:_MOST_FILES_NAMED]:
            yield Finding("problem", "files", f"{sha256} is missing or damaged: {use_of_file(db, sha256)}.", remedy)
    if len(damaged) > _MOST_FILES_NAMED:
        seen = f"{len(damaged):,} of {len(hashes):,} are missing or damaged."
        yield Finding("problem", "files", seen, "Check that the store's disk is mounted, and url under [files].")
    elif not damaged:
        yield Finding("ok", "files", f"{len(hashes):,} stored, and all match their hashes")
