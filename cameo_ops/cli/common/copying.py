"""How `cameo backup` and `cameo restore` report failures and damaged files."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from cameo_ops.domain.errors import CameoError
from cameo_ops.local.backups import Copied
from cameo_ops.local.processes import interruptible
from cameo_ops.store.database import cause_of


@contextmanager
def copying() -> Iterator[None]:
    """Let the block be interrupted cleanly, and turn a failure of a disk or a database into one message."""
    try:
        with interruptible():
            yield
    except (OSError, sa.exc.DBAPIError) as error:
        raise CameoError(f"{cause_of(error)}. Mend that, and run it again") from error


def report_damage(copied: Copied, source: str) -> None:
    """Name the files that were repaired, and raise for those that could not be."""
    if copied.repaired_in_store:
        print("Repaired in the store, from the backup:", *copied.repaired_in_store, sep="\n")
    if copied.repaired_in_backup:
        print("Repaired in the backup, from the store:", *copied.repaired_in_backup, sep="\n")
    problems = {
        f"these files are damaged in {source}, which could not be written to repair them": copied.unrepaired,
        "these files are missing or damaged, and neither the store nor the backup has them whole": copied.damaged,
    }
    if lists := ["\n".join([f"{words}:", *hashes]) for words, hashes in problems.items() if hashes]:
        raise CameoError("all else was copied, but " + "\nand ".join(lists))
