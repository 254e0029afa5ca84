"""`cameo backup`: the databases, files, settings and keys of a home."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import sqlalchemy as sa
import typer

from cameo_ops.cli.common.output import progress
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.local.backups import Copied, back_up
from cameo_ops.local.postgres.database import has_database
from cameo_ops.local.processes import interruptible
from cameo_ops.settings import load_settings


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="New, or with earlier backups.")]) -> None:
    """Back everything up, even while the service runs. A file that is damaged on one side is repaired."""
    settings = load_settings()
    if not has_database(settings):
        raise InputError(f"nothing is stored in {settings.home}. CAMEO_HOME chooses another home")
    with copying():
        copied = back_up(settings, folder.expanduser().resolve(), progress)
    print(f"Wrote {copied.backup}, with {copied.files:,} files, {copied.new_files:,} of them new.")
    report_damage(copied, "the store")


@contextmanager
def copying() -> Iterator[None]:
    try:
        with interruptible():
            yield
    except (OSError, sa.exc.DBAPIError) as error:
        raise CameoError(
            f"{' '.join(str(getattr(error, 'orig', error)).split())}. Mend that, and run it again"
        ) from error


def report_damage(copied: Copied, source: str) -> None:
    """Name the files that were repaired, and raise for those that could not be."""
    for place, other, hashes in (
        ("the store", "the backup", copied.repaired_in_store),
        ("the backup", "the store", copied.repaired_in_backup),
    ):
        if hashes:
            print(f"Repaired in {place}, from {other}:", *hashes, sep="\n")
    problems = {
        f"these files are damaged in {source}, which could not be written to repair them": copied.unrepaired,
        "these files are missing or damaged, and neither the store nor the backup has them whole": copied.damaged,
    }
    if lists := ["\n".join([f"{words}:", *hashes]) for words, hashes in problems.items() if hashes]:
        raise CameoError("all else was copied, but " + "\nand ".join(lists))
