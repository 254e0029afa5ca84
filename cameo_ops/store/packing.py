"""An evaluation's details in little space: two bytes for each residue, their names as runs, the worst violations."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cameo_ops.domain.violations import Violation, worst_of
from cameo_ops.store.database import storable

_STEPS = 10_000
_NO_VALUE = 0xFFFF
_LONGEST_ATOM_KEY = 40  # a chain's name is the participant's, of any length


def residue_runs(keys: Iterable[str]) -> list[list[Any]]:
    """Compress residue keys of the form `chain.number.code` into `[chain, first number, count, code]` runs."""
    runs: list[list[Any]] = []
    for key in keys:
        chain, number, code = key.rsplit(".", 2)
        if runs and (runs[-1][0], runs[-1][1] + runs[-1][2], runs[-1][3]) == (chain, int(number), code):
            runs[-1][2] += 1
        else:
            runs.append([chain, int(number), 1, code])
    return runs


def residue_keys(runs: Sequence[Sequence[Any]]) -> list[str]:
    """Expand runs into residue keys: the reverse of `residue_runs`."""
    return [f"{chain}.{number}.{code}" for chain, first, count, code in runs for number in range(first, first + count)]


def pack(values: Mapping[str, float | None]) -> bytes:
    """Pack each residue's value from 0 to 1 into two bytes, in the order of the mapping."""
    steps = [_NO_VALUE if value is None else round(value * _STEPS) for value in values.values()]
    return struct.pack(f"<{len(steps)}H", *steps)


def unpack(runs: Sequence[Sequence[Any]], packed: bytes) -> dict[str, float | None]:
    """Return the values of `pack` by residue key."""
    values = (None if step == _NO_VALUE else step / _STEPS for (step,) in struct.iter_unpack("<H", packed))
    return dict(zip(residue_keys(runs), values, strict=True))


def pack_violations(violations: Sequence[Violation], counts: dict[str, int]) -> dict[str, Any]:
    """Return the worst violations and the number of each kind, as JSON for the column `violations`."""
    rows = []
    for violation in worst_of(violations):
        atoms = [storable(atom[-_LONGEST_ATOM_KEY:]) for atom in violation.atoms]
        rows.append([violation.kind, atoms, violation.value, violation.expected])
    return {"counts": counts, "worst": rows}


def unpack_violations(packed: dict[str, Any] | None) -> tuple[list[Violation], dict[str, int]]:
    """Return the worst violations and the number of each kind. Both are empty where nothing was checked or stored."""
    if not packed:
        return [], {}
    return [Violation(kind, tuple(atoms), *values) for kind, atoms, *values in packed["worst"]], packed["counts"]
