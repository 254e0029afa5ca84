"""What the check of a reply returns. It is apart from `models`, which only the child process imports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """A model, or a ligand that was refused."""

    file_name: str
    data: bytes | None = None
    rank: int | None = None
    ligand_files: tuple[tuple[str, bytes], ...] = ()  # by name
    reason: str | None = None
    detail: str = ""
    chains: tuple[tuple[str, str], ...] = ()  # name and sequence
    ligands: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    anonymous: bytes | None = None
    anonymous_ligands: bytes | None = None
