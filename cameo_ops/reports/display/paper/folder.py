"""Writes a report's files. A list of them stays in the folder, so that the next report touches no others."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.words import first_few
from cameo_ops.fileio.writing import write_atomically

_LIST = ".report-files"
_AT_THE_TOP = ("index.html", "samples.csv", "cases.csv", "means.csv", "methods.txt", "references.bib")
_BELOW = re.compile(r"tables/[a-z0-9-]+\.(csv|tex)|figures/[a-z0-9-]+\.svg")


def check_folder(folder: Path, names: Iterable[str] = _AT_THE_TOP) -> None:
    """Raise an InputError if one of these files is there, and no report wrote it."""
    own = _own_files(folder)
    if foreign := [name for name in names if name not in own and (folder / name).exists()]:
        raise InputError(
            f"{folder}: the report would overwrite {first_few(foreign)}, which no earlier report wrote there; "
            "choose another folder"
        )


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files, and delete those of the last report that this one lacks."""
    check_folder(folder, files)
    earlier = _own_files(folder)
    _write_list(folder, earlier.union(files))  # first, so that a run that is killed leaves nothing unlisted
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in earlier.difference(files):
        (folder / name).unlink(missing_ok=True)
    _write_list(folder, files)


def _own_files(folder: Path) -> set[str]:
    with suppress(FileNotFoundError):
        names = (folder / _LIST).read_text("utf-8", "replace").splitlines()
        return {name for name in names if name in _AT_THE_TOP or _BELOW.fullmatch(name)}
    return set()


def _write_list(folder: Path, names: Iterable[str]) -> None:
    write_atomically(folder / _LIST, "".join(f"{name}\n" for name in sorted(names)).encode())
