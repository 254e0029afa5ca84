"""Remembers what each entry holds, so that only new and changed ones are read again."""

import gc
import hashlib
import json
import logging
import os
import pickle
from contextlib import ExitStack, suppress
from dataclasses import astuple, dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.fileio.writing import write_atomically
from cameo_ops.templates.library import Template, TemplatePolymer
from cameo_ops.wwpdb.entries import Deposit

log = logging.getLogger(__name__)

_QUIET_WAIT_SECONDS = 10
_FORMAT = 4  # raise it when a record, a class in `Contents`, or the reading of a file changes


def outdated_indices(cache_folder: Path) -> list[Path]:
    """What earlier versions left, and nothing reads."""
    formats = {path: path.name.split("-")[1] for path in cache_folder.glob("index-*-*")}
    return [path for path, number in formats.items() if number.isdecimal() and int(number) < _FORMAT]


def index_path(cache_folder: Path, location: str) -> Path:
    return cache_folder / f"index-{_FORMAT}-{hashlib.sha256(os.fsencode(location.rstrip('/'))).hexdigest()[:16]}.jsonl"


@dataclass
class Contents:
    stamps: dict[str, str] = field(default_factory=dict)  # a stamp changes whenever the entry does
    templates: dict[str, Template] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    withdrawn: dict[str, date | None] = field(default_factory=dict)  # no longer listed; since when, if obsolete


def last_finished(path: Path) -> Contents | None:
    """The snapshot of an index. It is replaced in one step, so reading it needs no lock."""
    gc.disable()  # it would scan the growing heap again and again
    try:
        contents: Contents = pickle.loads(path.with_suffix(".snapshot").read_bytes())
    except Exception:  # absent or damaged, which pickle reports in many ways
        return None
    finally:
        gc.enable()
    return contents


class Index:
    """A snapshot of the last finished library, and a JSON line for each entry read since.

    An interruption loses one line. One process at a time has it open.
    """

    def __init__(self, path: Path) -> None:
        self.contents = Contents()
        self._path = path
        # The PDB repeats its sequences and sets of ligands, so each is kept once.
        self._polymer, self._ligands = cache(_polymer), cache(frozenset[str])

    def __enter__(self) -> Self:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            lock = FileLock(self._path.with_suffix(".lock"))
            try:
                stack.enter_context(lock.acquire(timeout=_QUIET_WAIT_SECONDS))
            except Timeout:
                log.warning("Waiting for another process, which is building the template library")
                stack.enter_context(lock)
            self._snapshot = last_finished(self._path)
            self.contents = self._snapshot or self.contents
            self._lines = stack.enter_context(self._path.open("a+b"))
            self._lines.seek(0)
            for line in self._lines:
                with suppress(ValueError, LookupError, TypeError):  # the entry of a damaged line is read again
                    self._take(json.loads(line))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def add(self, name: str, stamp: str, found: Deposit | str) -> None:
        """`found` is what the entry holds, or why it cannot be read."""
        record = {"name": name, "stamp": stamp, **({"error": found} if isinstance(found, str) else _record(found))}
        self._lines.write(b"\n" + json.dumps(record).encode())
        self._lines.flush()
        self._take(record)

    def finish(self, withdrawn: dict[str, date | None]) -> Contents:
        """Marks the library as complete, by writing its snapshot."""
        if self._lines.tell() or not self._snapshot or withdrawn != self.contents.withdrawn:
            self.contents.withdrawn = withdrawn
            write_atomically(self._path.with_suffix(".snapshot"), pickle.dumps(self.contents))
            self._lines.truncate(0)
        return self.contents

    def _take(self, record: dict[str, Any]) -> None:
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


def _record(deposit: Deposit) -> dict[str, Any]:
    return {
        "pdb_id": deposit.entry.pdb_id,
        "released": deposit.release_date and deposit.release_date.isoformat(),
        "polymers": [astuple(polymer)[:3] for polymer in deposit.entry.polymers],
        "ligands": sorted(ligand.component_id for ligand in deposit.entry.ligands),
        "method": deposit.method,
        "chains": deposit.assembly_chains,
    }


def _polymer(sequence: str, kind: str | None, bracketed: str | None) -> tuple[Polymer, TemplatePolymer]:
    stated = Polymer(sequence, PolymerType(kind) if kind else None, bracketed)
    return stated, TemplatePolymer(sequence, stated.type not in (PolymerType.PROTEIN, PolymerType.PEPTIDE))
