"""Bytes as temporary files, for readers that take a path. An InputError never names the temporary folder."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cameo_ops.domain.errors import InputError


@contextmanager
def temporary_files(files: Mapping[str, bytes]) -> Iterator[list[Path]]:
    """Yield the paths of these files, in their order. The names must be our own, not a stranger's."""
    with tempfile.TemporaryDirectory() as folder, _errors_reworded(f"{folder}/", ""):
        paths = [Path(folder, name) for name in files]
        for path in paths:
            path.write_bytes(files[path.name])
        yield paths


@contextmanager
def temporary_file(data: bytes, shown_as: str) -> Iterator[Path]:
    """Yield the path of one file, which errors call `shown_as`. That may be any text."""
    with temporary_files({"structure": data}) as (path,), _errors_reworded(str(path), shown_as):
        yield path


@contextmanager
def _errors_reworded(old: str, new: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.message.replace(old, new), error.reason) from None
