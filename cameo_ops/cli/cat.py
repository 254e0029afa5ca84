"""`cameo cat`: a stored file's bytes, by the hash that a seal or a table gives."""

import sys
from typing import Annotated

import typer

from cameo_ops.cli.common.home import open_stored_home
from cameo_ops.domain.errors import InputError
from cameo_ops.store.pruning import require_kept
from cameo_ops.store.queries import has_row
from cameo_ops.store.tables import file


def command(sha256: Annotated[str, typer.Argument(help="As a seal or `cameo doctor` gives it.")]) -> None:
    """Write a stored file to standard output.

    The bytes are those that came in, and are checked against their hash.
    """
    sha256 = sha256.strip().lower()
    with open_stored_home() as services, services.engine.connect() as db:
        if not has_row(db, file.c.sha256 == sha256):
            raise InputError(f"no stored file has the SHA-256 {sha256!r}. Give all 64 digits")
        require_kept(db, "that file", sha256)
        sys.stdout.buffer.write(services.files.get(sha256))
