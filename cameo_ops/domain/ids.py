"""The spelling of PDB ids and target names."""

import re

from cameo_ops.domain.errors import InputError, NotFoundError

_PDB_ID = re.compile(r"([1-9][a-z0-9]{3})|pdb_([a-z0-9]{8})")


def long_pdb_id(text: str) -> str:
    """`1ABC` or `PDB_00001ABC` as `pdb_00001abc`, the form that is stored."""
    match = _PDB_ID.fullmatch(text.strip().lower())
    if not match:
        raise InputError(f"{text[:40]!r} is not a PDB id")
    return "pdb_" + (match[1] or match[2]).rjust(8, "0")


def short_pdb_id(pdb_id: str) -> str:
    """A long id as people read it: `1ABC`, or unchanged where it has no short form."""
    return pdb_id[8:].upper() if pdb_id.startswith("pdb_0000") else pdb_id


def target_name(round_name: str, number: int) -> str:
    """A target's public name, such as `2026-05-16_00000012`."""
    return f"{round_name}_{number:08d}"


def request_title(round_name: str, number: int, judged_model: int | None, server_id: int) -> str:
    """The title under which a server is asked about a target, or about one model of it."""
    return f"{target_name(round_name, number)}_{f'model{judged_model}' if judged_model else 'full'}_{server_id}"


def split_target_name(name: str) -> tuple[str, int]:
    """The round and the number in a target's name."""
    round_name, _, digits = name.strip().rpartition("_")
    if not (digits.isdecimal() and len(digits) == 8):
        raise NotFoundError(f"{name[:80]!r} is not a target's name, such as 2026-05-16_00000012")
    return round_name, int(digits)


def split_method(name: str) -> tuple[str, str | None]:
    """Split a name such as `mine@step-40000` into the server and its method version, which is None without an @."""
    server, has_version, version = name.partition("@")
    return server.strip(), version.strip() if has_version else None
