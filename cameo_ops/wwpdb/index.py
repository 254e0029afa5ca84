"""The template library's index on disk: what each entry holds, so that only new and changed ones are read again."""

import gc
import hashlib
import io
import json
import logging
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.fileio.writing import write_atomically
from cameo_ops.templates.library import Template, TemplatePolymer
from cameo_ops.wwpdb.entries import Deposit

log = logging.getLogger(__name__)

_QUIET_WAIT_SECONDS = 10
_FORMAT = 4  # raise it when a record, a class in `IndexContents`, or the reading of a file changes


def outdated_indices(cache_folder: Path) -> list[Path]:
    """Return the files of indices in an earlier format, which nothing reads."""
    formats = {path: path.name.split("-")[1] for path in cache_folder.glob("index-*-*")}
    return [path for path, number in formats.items() if number.isdecimal() and int(number) < _FORMAT]


def index_path(cache_folder: Path, location: str) -> Path:
    """Return the path of an archive's index. Its snapshot and its lock lie beside it."""
    return cache_folder / f"index-{_FORMAT}-{hashlib.sha256(os.fsencode(location.rstrip('/'))).hexdigest()[:16]}.jsonl"


@dataclass
class IndexContents:
    """All that an index knows, by the entries' names."""

    stamps: dict[str, str] = field(default_factory=dict)  # a stamp changes whenever the entry does
    templates: dict[str, Template] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    withdrawn: dict[str, date | None] = field(default_factory=dict)  # no longer listed; since when, if obsolete


class _SnapshotUnpickler(pickle.Unpickler):
    """Opens the snapshots of earlier versions too. Building one again takes long, and loses the obsolete entries."""

    def find_class(self, module: str, name: str) -> Any:
        is_renamed = (module, name) == ("cameo_ops.pdb.index", "Contents")
        return IndexContents if is_renamed else super().find_class(module, name)


def last_finished(path: Path) -> IndexContents | None:
    """Return an index's snapshot, if it has a sound one. That is replaced in one step, so reading needs no lock."""
    gc.disable()  # it would scan the growing heap again and again
    try:
        snapshot = path.with_suffix(".snapshot").read_bytes()
        contents: IndexContents = _SnapshotUnpickler(io.BytesIO(snapshot)).load()
    except Exception:  # absent or damaged, which pickle reports in many ways
        return None
    finally:
        gc.enable()
    return contents


class Index:
    """An index that is open for updating.

    On disk it is a snapshot of the last finished library, and a JSON line for each entry read since. So an interruption
    loses one line.
    """

    def __init__(self, path: Path, lines: BinaryIO) -> None:
        self._path, self._lines = path, lines
        self._snapshot = last_finished(path)
        self.contents = self._snapshot or IndexContents()
        # The PDB repeats its sequences and sets of ligands, so each is kept once.
        self._polymer, self._ligands = cache(_polymer), cache(frozenset[str])
        lines.seek(0)
        for line in lines:
            with suppress(ValueError, LookupError, TypeError):  # the entry of a damaged line is read again
                self._apply(json.loads(line))

    def add(self, name: str, stamp: str, outcome: Deposit | str) -> None:
        """Record what an entry holds, or why it cannot be read."""
        facts = {"error": outcome} if isinstance(outcome, str) else _record(outcome)
        record = {"name": name, "stamp": stamp, **facts}
        self._lines.write(b"\n" + json.dumps(record).encode())
        self._lines.flush()
        self._apply(record)

    def finish(self, withdrawn: dict[str, date | None]) -> IndexContents:
        """Mark the library as complete, by writing its snapshot."""
        if self._lines.tell() or not self._snapshot or withdrawn != self.contents.withdrawn:
            self.contents.withdrawn = withdrawn
            write_atomically(self._path.with_suffix(".snapshot"), pickle.dumps(self.contents))
            self._lines.truncate(0)
        return self.contents

    def _apply(self, record: dict[str, Any]) -> None:
        name: str = record["name"]
        if "error" in record:
            self.contents.errors[name] = record["error"]
            self.contents.templates.pop(name, None)
        else:
            polymers = [self._polymer(*polymer) for polymer in record["polymers"]]
            self.contents.templates[name] = Template(
                name,
                record["pdb_id"],
                record["released"] and date.fromisoformat(record["released"]),
                tuple(dict.fromkeys(searched for _, searched in polymers)),
                self._ligands(tuple(record["ligands"])),
                entities=tuple(stated for stated, _ in polymers),
                method=record["method"],
                assembly_chains=record["chains"],
            )
            self.contents.errors.pop(name, None)
        self.contents.stamps[name] = record["stamp"]


@contextmanager
def open_index(path: Path) -> Iterator[Index]:
    """Open an index for updating, by one process at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        held = lock.acquire(timeout=_QUIET_WAIT_SECONDS)
    except Timeout:
        log.warning("Waiting for another process, which is building the template library")
        held = lock.acquire()
    with held, path.open("a+b") as lines:
        yield Index(path, lines)


def _record(deposit: Deposit) -> dict[str, Any]:
    return {
        "pdb_id": deposit.entry.pdb_id,
        "released": deposit.release_date and deposit.release_date.isoformat(),
        "polymers": [(polymer.sequence, polymer.type, polymer.bracketed) for polymer in deposit.entry.polymers],
        "ligands": sorted(ligand.component_id for ligand in deposit.entry.ligands),
        "method": deposit.method,
        "chains": deposit.assembly_chains,
    }


def _polymer(sequence: str, kind: str | None, bracketed: str | None) -> tuple[Polymer, TemplatePolymer]:
    stated = Polymer(sequence, PolymerType(kind) if kind else None, bracketed)
    return stated, TemplatePolymer(sequence, stated.type not in (PolymerType.PROTEIN, PolymerType.PEPTIDE))
