"""The bytes of a custom round's structures: from their files, or from an archive by id."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cameo_ops.domain.entries import Entry
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.reasons import CustomReason, ScoreReason
from cameo_ops.domain.words import first_few
from cameo_ops.inhouse.sources import GivenStructure, as_id, bare_name, structure_files
from cameo_ops.structure.files import read_bytes
from cameo_ops.templates.alignment import align
from cameo_ops.wwpdb.archive import Archive, CorruptFileError
from cameo_ops.wwpdb.entries import Deposit, read_entry

_SAME_MOLECULE = 0.9  # of its residues


class StructureSource:
    """Reads given structures, wherever they are.

    A failed download raises DownloadError, since a round is frozen and would lack that entry for good.
    """

    def __init__(self, archive: Archive, offline: bool) -> None:
        self._archive = archive
        self._offline = offline

    def prepare(self, pdb_ids: Sequence[str]) -> None:
        """Download these entries in parallel, or raise InputError if they cannot be had."""
        location = self._archive.location
        if not self._archive.is_remote:
            if pdb_ids and not Path(location).expanduser().is_dir():
                raise InputError(f"the archive {location} is not there; --archive names another")
        elif not self._offline:
            self._archive.prefetch(pdb_ids)
        elif absent := [short_pdb_id(pdb_id) for pdb_id in pdb_ids if not self._archive.cached(pdb_id)]:
            raise InputError(
                f"--offline: {first_few(absent)} would have to come from {location}; --archive takes a folder"
            )

    def content(self, given: GivenStructure) -> bytes:
        """Return a structure's file, unpacked. Raises InputError, with a reason."""
        try:
            data = read_bytes(str(given.path)) if given.path else self._entry(given.name, not self._offline)
        except CorruptFileError as error:
            raise InputError(str(error), ScoreReason.UNREADABLE_FILE) from error
        except InputError as error:
            raise InputError(error.without_reason.removeprefix(f"{given.path}: "), error.reason) from error
        if data is None:
            raise InputError(f"{self._archive.location} has no such entry", CustomReason.NOT_IN_ARCHIVE)
        return data

    def original_of(self, entry: Entry) -> Deposit | None:
        """Return the released entry whose id is in a file's header or name, if it has the same molecule.

        It is looked for only on this machine: an in-house file's name is not for a server to see.
        """
        longest = max((polymer.sequence for polymer in entry.polymers), key=len)
        words = re.split(r"(?<!pdb)[\W_]", entry.name.lower())
        for pdb_id in filter(None, (entry.pdb_id, *(as_id(re.sub("^pdb(?!_)", "", word)) for word in words))):
            with suppress(InputError, CorruptFileError):
                deposit = read_entry(self._entry(pdb_id, may_connect=False) or b"", pdb_id)
                identical = max(align(longest, polymer.sequence).identical for polymer in deposit.entry.polymers)
                if identical >= _SAME_MOLECULE * len(longest):
                    return deposit
        return None

    def _entry(self, pdb_id: str, may_connect: bool) -> bytes | None:
        if self._archive.is_remote and not may_connect:
            return self._archive.cached(pdb_id)
        if self._archive.is_remote or self._archive.is_mirror:
            return self._archive.fetch(pdb_id, or_obsolete=True)
        return read_bytes(str(self._files[pdb_id])) if pdb_id in self._files else None

    @cached_property
    def _files(self) -> dict[str | None, Path]:
        """The files of an archive that is a plain folder, by the id that is their name."""
        folder = Path(self._archive.location).expanduser()
        return {as_id(bare_name(path.name)): path for path in structure_files(folder)}
