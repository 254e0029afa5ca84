"""The check of a reply as its caller sees it. The work is in `replies`, which only the child process imports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.errors import InputError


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


def check_reply(mail: bytes, polymers: Sequence[Polymer], call: Callable[..., Any]) -> list[Part]:
    """`call` runs a function of `replies` by name, once for each model, so that a crash costs no other.

    Raises InputError if the mail holds no model.
    """
    checked: list[Part] = []
    for part in call("read_reply", mail):
        try:
            checked += [part] if part.reason else call("check_model", part, polymers)
        except InputError as error:
            checked.append(replace(part, reason=error.reason, detail=error.message))
    return checked
