"""Backups of a whole home. Each is a dated folder, and all in one place share one copy of the file store."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import sqlalchemy as sa
import tomlkit

from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.fileio.writing import write_private
from cameo_ops.local import Report
from cameo_ops.local.home import private_folder, set_live_since
from cameo_ops.local.postgres import dumps
from cameo_ops.local.postgres.database import has_database, with_databases
from cameo_ops.local.service import only_service
from cameo_ops.settings import FILE_NAME, Settings, load_settings
from cameo_ops.steps.services import Services, now, open_services
from cameo_ops.store.copying import copy_files
from cameo_ops.store.database import connected, migrate, public_url, require_known_schema, stored_schema
from cameo_ops.store.files import FileStore
from cameo_ops.store.pruning import hold_off_pruning, kept_hashes
from cameo_ops.store.tables import pulse
from cameo_ops.store.tables.upkeep import Heartbeat

FORMAT = 1
_MANIFEST, _HASHES = "backup.json", "files.txt"
_CAMEO_DUMP, _AIRFLOW_DUMP = "cameo.dump", "airflow.dump"
_NOT_COPIED = ("postgres", "files", "cache", "logs", "run")  # dumped, listed by hash, or of this machine alone


@dataclass(frozen=True)
class Copied:
    """What became of the files of a backup or a restore. The lists hold hashes."""

    backup: Path
    files: int
    new_files: int
    repaired_in_store: list[str]
    repaired_in_backup: list[str]
    damaged: list[str]  # missing, or no longer what was stored, on both sides
    unrepaired: list[str]  # whole where they were copied to, but their source could not be written


def back_up(settings: Settings, place: Path, report: Report) -> Copied:
    """Write a new backup into `place`. The service may run meanwhile, and the backup gets its name once it is whole."""
    if place.is_relative_to(settings.home) or settings.home.is_relative_to(place):
        raise InputError(f"{place} and the home, {settings.home}, must not lie in one another")
    backup = private_folder(place) / f"{now():%Y-%m-%dT%H%M%S.%f}Z"
    partial = private_folder(backup.with_name(f"{backup.name}.partial"))
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, partial, ignore_errors=True)
        # Without migrating, so that a backup by newer code still serves the older.
        services = stack.enter_context(open_services(stack.enter_context(with_databases(settings))))
        hold_off_pruning(stack.enter_context(services.engine.connect()))
        report("Dumping the databases")
        # Airflow's first: if it is the older of the two, a task runs again, which is safe. Otherwise one is left out.
        dumps.dump(settings, _airflow_database(services, stack), partial / _AIRFLOW_DUMP)
        with services.snapshot() as db:
            if not (schema := require_known_schema(stored_schema(db), "the database")):
                raise InputError("the database has no tables yet")
            snapshot = db.scalar(sa.select(sa.func.pg_export_snapshot()))
            dumps.dump(settings, services.engine, partial / _CAMEO_DUMP, snapshot)
            hashes = kept_hashes(db)
        report(f"Verifying {len(hashes):,} files, and copying what is new")
        done = copy_files(hashes, services.files, FileStore(str(private_folder(place / "files"))))
        lost = _listed_before(place, done.new)
        _copy_home(services, partial)
        (partial / _HASHES).write_text("".join(f"{sha256}\n" for sha256 in hashes))
        live_since = settings.live_since and str(settings.live_since)
        write_private(partial / _MANIFEST, json.dumps({"format": FORMAT, "schema": schema, "live_since": live_since}))
        partial.rename(backup)
    new, repaired = len(done.new) - len(lost), sorted([*done.in_destination, *lost])
    return Copied(backup, len(hashes), new, done.in_source, repaired, done.damaged, done.unrepaired)


def restore(home: Path, place: Path, report: Report) -> Copied:
    """Fill a new home from the latest backup in `place`. Our database comes last, so it can be interrupted."""
    backup = _latest(place)
    live_since = _checked_live_since(backup)
    hashes = (backup / _HASHES).read_text().split()
    with only_service(home), ExitStack() as stack:
        if has_database(settings := load_settings(home)):
            _require_empty(stack.enter_context(with_databases(settings)))  # before anything is written
        _restore_settings(home, backup)
        settings = stack.enter_context(with_databases(load_settings(home)))
        _require_empty(settings)
        services = stack.enter_context(open_services(settings))
        report(f"Copying {len(hashes):,} files")
        done = copy_files(hashes, FileStore(str(backup.parent / "files")), services.files)
        if (backup / "home").exists():
            shutil.copytree(backup / "home", home, dirs_exist_ok=True)
        if live_since and not services.settings.live_since:
            set_live_since(home, live_since)
        report("Loading the databases")
        if dumps.is_empty(airflow := _airflow_database(services, stack)):
            dumps.load(services.settings, airflow, backup / _AIRFLOW_DUMP)
        else:
            report("Airflow's database is not empty, and is left as it is")
        dumps.load(services.settings, services.engine, backup / _CAMEO_DUMP)
        migrate(services.engine)
        with services.engine.begin() as db:
            db.execute(sa.delete(pulse).filter_by(name=Heartbeat.COURIER))  # that of the old home
    new = len(done.new) + len(done.in_destination)
    return Copied(backup, len(hashes), new, done.in_destination, done.in_source, done.damaged, done.unrepaired)


def _copy_home(services: Services, backup: Path) -> None:
    """Copy the rest of the home. Links are left out: Airflow keeps one to its latest logs, by this home's path."""
    home = private_folder(services.settings.home)
    left_out = {services.files.folder, *(home / name for name in (*_NOT_COPIED, FILE_NAME))}
    for parent, folders, names in os.walk(home):
        folders[:] = [name for name in folders if Path(parent, name) not in left_out]
        copies = private_folder(backup / "home" / Path(parent).relative_to(home))
        for path in {Path(parent, name) for name in names} - left_out:
            with suppress(FileNotFoundError):  # the sweep has just dropped it
                if not path.is_symlink():
                    shutil.copy2(path, copies)
    if (home / FILE_NAME).exists():
        shutil.copy(home / FILE_NAME, backup)


def _restore_settings(home: Path, backup: Path) -> None:
    """Merge the backup's settings into the new home's, whose own values win."""
    merged, existing = (
        tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        for path in (backup / FILE_NAME, home / FILE_NAME)
    )
    if merged:
        for name, value in existing.unwrap().items():
            if not isinstance(value, dict):
                merged[name] = value
            elif value:
                merged.setdefault(name, {}).update(value)
        write_private((home / FILE_NAME).resolve(), merged.as_string())


def _airflow_database(services: Services, stack: ExitStack) -> sa.Engine:
    return stack.enter_context(connected(services.settings.database.airflow_url.get_secret_value()))


def _listed_before(place: Path, hashes: Sequence[str]) -> set[str]:
    """Return those of these files that the latest backup needs, so that they are not new but were lost from it."""
    lists = sorted(place.glob(f"*Z/{_HASHES}"))
    return set(hashes).intersection(lists[-1].read_text(errors="replace").split()) if lists else set()


def _latest(place: Path) -> Path:
    manifests = [*sorted(place.glob(f"*Z/{_MANIFEST}")), *place.glob(_MANIFEST)]
    if not manifests:
        raise InputError(
            f"{place} holds no backup. Name the folder that `cameo backup` was given, or a dated one in it"
        )
    return manifests[-1].parent


def _checked_live_since(backup: Path) -> date | None:
    """Check that a backup is whole and of a known version, and return its first live week."""
    if missing := [name for name in (_HASHES, _CAMEO_DUMP, _AIRFLOW_DUMP, "../files") if not (backup / name).exists()]:
        raise InputError(f"the backup {backup} lacks {', '.join(missing)}")
    try:
        manifest = json.loads((backup / _MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise CameoError(f"{backup} was written by a newer cameo-ops. Install that")
        require_known_schema(manifest["schema"], str(backup))
        return manifest["live_since"] and date.fromisoformat(manifest["live_since"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{backup / _MANIFEST} is damaged: {error!r}") from None


def _require_empty(settings: Settings) -> None:
    with open_services(settings) as services:
        if not dumps.is_empty(services.engine):
            raise InputError(
                f"{public_url(services.engine)} is not empty, and is left alone. Set CAMEO_HOME to a new folder, "
                f"or name empty databases in {settings.home / FILE_NAME}"
            )
