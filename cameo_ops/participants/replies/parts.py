"""What the check of a reply's models returns. It is apart from `models`, which only a worker imports."""

from dataclasses import dataclass

from cameo_ops.domain.samples import Sample
from cameo_ops.participants.replies.unpacking import ReplyFile


@dataclass(frozen=True)
class Part:
    """A model of a reply, or a ligand that was refused. It becomes a row of the table `model`."""

    file_name: str  # empty for a mail's body
    data: bytes | None = None
    rank: int | None = None
    ligand_files: tuple[ReplyFile, ...] = ()
    reason: str | None = None  # why it is refused
    detail: str = ""
    chains: tuple[tuple[str, str], ...] = ()  # name and sequence
    ligands: tuple[str, ...] = ()  # the names of those that could be read
    warnings: tuple[str, ...] = ()
    anonymous: bytes | None = None  # the copies that others may see
    anonymous_ligands: bytes | None = None
    sample: Sample | None = None  # if it came from a folder
