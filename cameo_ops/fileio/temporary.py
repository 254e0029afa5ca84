"""Bytes as temporary files, for readers that take a path. An InputError never names the temporary folder."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cameo_ops.domain.errors import InputError


@contextmanager
def temporary_files(files: Mapping[str, bytes]) -> Iterator[list[Path]]:
    """Yield the paths of these files, in their order. The names must be our own, not a stranger's."""
    if not files:  # as for most models' ligands
        yield []
        return
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in files]
        for path in paths:
            path.write_bytes(files[path.name])
        try:
            yield paths
        except InputError as error:
            raise InputError(error.message.replace(f"{folder}/", ""), error.reason) from None
