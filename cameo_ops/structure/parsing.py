"""Hand text to gemmi's parsers in a form that they read, and only if what they make of it fits in memory.

A value of two bytes costs them over thirty, and a tag or a line of the PDB format several times that.
"""

import re

import gemmi
import numpy as np

from cameo_ops.structure.limits import MAX_MMCIF_TAGS, MAX_MMCIF_VALUES, MAX_PDB_LINES

_CHUNK = 2**20  # bytes
_KEYWORDS = np.frombuffer(b"dataloopsave", "<u4")
_LOWER_CASE = 0x20202020
# A block that is named after a file with blanks in its name, and the closing records of the PDB format.
_SLIPS = re.compile(rb"^(data_)[^\n]*+|^(?:END|ENDMDL|TER)[ \t\r]*+$", re.MULTILINE)


class TooManyPartsError(ValueError):
    """The text has too many lines, tags, values or names. A ValueError, as are gemmi's own refusals."""


def parse_mmcif(text: bytes, check_level: int = 1) -> gemmi.cif.Document:
    """Parse mmCIF text, unless it has too many tags or values."""
    if len(text) >= 2 * MAX_MMCIF_VALUES or text.count(b"_") > MAX_MMCIF_TAGS:  # every tag and keyword has one
        _count_words(text)
    return gemmi.cif.read_string(as_utf8(text), check_level=check_level)


def mmcif_value(text: str) -> str:
    """The text as one value of mmCIF, wherever in a line it is put."""
    word = gemmi.cif.quote(text)
    return f"\n{word}\n" if word.startswith(";") else word


def as_utf8(text: bytes) -> bytes:
    """The text with `?` for each byte that is not UTF-8. gemmi accepts those, and then cannot hand its strings over."""
    return text if text.isascii() else text.decode("utf-8", "surrogateescape").encode("utf-8", "replace")


def parse_loose_mmcif(text: bytes) -> gemmi.cif.Document:
    """Parse a structure's mmCIF text, forgiving the slips that change nothing of what it says."""
    try:
        return parse_mmcif(text, check_level=0)
    except TooManyPartsError:
        raise
    except (RuntimeError, ValueError):
        return parse_mmcif(_SLIPS.sub(rb"\1", text), check_level=0)


def check_pdb_lines(text: bytes) -> None:
    """Refuse text in the PDB format that has too many lines."""
    if len(text) > MAX_PDB_LINES and text.count(b"\n") > MAX_PDB_LINES:
        raise TooManyPartsError(f"it has over {MAX_PDB_LINES:,} lines")


def _count_words(text: bytes) -> None:
    """Raise at the first chunk that passes a limit. Words in quotes and comments count too."""
    words = tags = 0
    for at in range(0, len(text), _CHUNK):
        # With the byte before it, and the rest of a keyword that starts at its end.
        padded = (text[at - 1 : at] if at else b" ") + text[at : at + _CHUNK + 4] + b"    "
        chunk = np.frombuffer(padded, np.uint8)
        is_blank = chunk[: _CHUNK + 1] <= ord(" ")
        is_start = is_blank[:-1] & ~is_blank[1:]
        words += int(np.count_nonzero(is_start))
        if b"_" in padded:
            starts = np.flatnonzero(is_start) + 1
            heads = chunk[starts[chunk[starts + 4] == ord("_"), None] + np.arange(4)].view("<u4")
            tags += np.count_nonzero(chunk[starts] == ord("_")) + np.isin(heads | _LOWER_CASE, _KEYWORDS).sum()
        if words > MAX_MMCIF_VALUES:
            raise TooManyPartsError(f"it has over {MAX_MMCIF_VALUES:,} mmCIF values")
        if tags > MAX_MMCIF_TAGS:
            raise TooManyPartsError(f"it has over {MAX_MMCIF_TAGS:,} mmCIF tags, loops and blocks")
