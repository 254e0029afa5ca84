"""Write text column by column, which takes a fraction of the time of formatting each line."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from cameo_ops.structure.arrays import Floats, Indices, Names

_WHOLES = 10_000  # numbers below this are looked up
_NUL_STAND_IN = b"\xff"  # in a column, since NumPy pads with NUL
_NUL_RESTORED = bytes.maketrans(_NUL_STAND_IN, b"\0")


def texts(values: Iterable[str]) -> Names:
    """A column of these texts, with `?` for each character that is not ASCII."""
    listed = list(values)
    if (whole := "".join(listed)).isascii() and "\0" not in whole:
        return np.array(listed, np.bytes_)
    return np.array([text.encode("ascii", "replace").replace(b"\0", _NUL_STAND_IN) for text in listed], np.bytes_)


def integers(values: Indices, width: int = 0) -> Names:
    """A column of counts, set to the right in at least `width` characters."""
    return _counts(int(values.max(initial=0)).bit_length(), width)[values]


def decimals(values: Floats, places: int, width: int = 0, *, keeps_digits: bool = False) -> tuple[Names, Names]:
    """Two columns that together give each number as `format` does, or with more `places` if it `keeps_digits`."""
    scale = 10**places
    units = np.rint(np.where(np.abs(values) < _WHOLES - 1, np.abs(values), 0) * scale)
    whole, fraction = np.divmod(units.astype(np.int64), scale)
    before = _signed_wholes(max(width - places - 1, 0))[whole + _WHOLES * np.signbit(values)]
    after = _fractions(places)[fraction]
    if (odd := np.flatnonzero(units / scale != np.abs(values))).size:  # too large, or with further digits
        spelled = [f"{value:{width or ''}.{places}f}" for value in values[odd].tolist()]
        if keeps_digits:
            pairs = zip(spelled, values[odd].tolist(), strict=True)
            spelled = [text if float(text) == value else repr(value) for text, value in pairs]
        column = np.array(spelled, np.bytes_)
        before = before.astype(np.promote_types(before.dtype, column.dtype))
        before[odd], after[odd] = column, b""
    return before, after


def joined_rows(count: int, columns: Sequence[Names | bytes]) -> bytes:
    """The text of `count` rows, each with its value of every column. Plain bytes are the same in all."""
    rows = np.empty(count, [("", np.asarray(column).dtype) for column in columns])
    for field, column in zip(rows.dtype.names or (), columns, strict=True):
        rows[field] = column
    return rows.tobytes().translate(_NUL_RESTORED, b"\0")


@cache
def _counts(bits: int, width: int) -> Names:
    return texts(str(count).rjust(width) for count in range(2**bits))


@cache
def _signed_wholes(width: int) -> Names:
    return texts(f"{sign}{whole}".rjust(width) for sign in ("", "-") for whole in range(_WHOLES))


@cache
def _fractions(places: int) -> Names:
    return texts(f".{fraction:0{places}}" for fraction in range(10**places))
