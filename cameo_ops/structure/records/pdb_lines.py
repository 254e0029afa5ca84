"""Cut the atom lines of the PDB format into fields. PDBQT and PQR files are read as its dialects.

gemmi is not used for these lines, because it merges residues that share a number and forgets where TER stood.
"""

import re
from dataclasses import dataclass

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.arrays import Floats, Indices, Mask, Names, run_starts, spread
from cameo_ops.structure.records.table import distinct_names, name_codes

_WIDTH, _AXES, _END_OF_COORDINATES = 80, (30, 38, 46), 54
_ROW = _WIDTH + 4  # so that eight bytes can be taken from wherever a field starts
_SPACE, _MINUS, _POINT, _ZERO = b" -.0"
_ATOM, _HETATM, _TER = np.frombuffer(b"ATOMHETATER\0", "<u4")
_UPPER_CASE = ~np.uint32(0x20202020)  # which also turns a space into 0

_ATOM_LINE = re.compile(rb"(?:\xef\xbb\xbf|[ \t]+)?((?:ATOM(?=[\s\d])|HETATM).*)", re.IGNORECASE)
_DECIMAL = rb"-?\d*\.\d+(?:[eE][-+]?\d+)?"
_TOUCHING = rb"(?<!\d)(-?\d+\.\d{3}) *(-?\d+\.\d{3}) *(-?\d+\.\d{3})(?!\d)"
_COORDINATES = re.compile(rb"%b|(?<!\S)(%b)\s+(%b)\s+(%b)" % (_TOUCHING, _DECIMAL, _DECIMAL, _DECIMAL))
_CHAIN_AND_NUMBER = rb"\s*(?:(?P<chain>\w+?(?=\s+-?\d)|[A-Za-z]+)\s*)?(?P<number>-?\d+[A-Za-z]?)\s*"
_HEADS = (
    # A field that is too wide has pushed the later ones to the right.
    re.compile(
        rb".{6}(?P<serial>.{5}\d{0,4}) (?P<name>.{4})(?P<alt>.)(?P<residue>A\d\w{3}|..\S{1,2})" + _CHAIN_AND_NUMBER
    ),
    # The fields are only separated by blanks.
    re.compile(
        rb"[A-Za-z]+\s*(?P<serial>\S+)\s+(?P<name>\S{1,4})(?P<alt>)\s+(?P<residue>\S{1,5})\s" + _CHAIN_AND_NUMBER
    ),
)
_TAIL = re.compile(rb"\s*(%b)?\s*(%b)?(?:\s+(\w{1,4})(?=\s+[A-Za-z]))?(?:\s+([A-Za-z]{1,2})\b)?" % (_DECIMAL, _DECIMAL))
_CHAIN_IN_NUMBER = re.compile(rb"[A-Za-z] ")  # as in ParmEd's PQR files, whose coordinates are in place all the same
_LONGEST_LINE = 200
_FEWEST_NAMES = 4  # of residues in a row that show columns 21 and 22 to be a chain id


@dataclass(frozen=True)
class AtomLines:
    """The fields of each atom line, as text where they need more than a cast."""

    is_hetero: Mask
    serial: Names
    name: Names  # with its padding, which tells CA from calcium
    is_alternate: Mask
    residue_name: Names
    chain_id: Names
    number: Names  # with the insertion code
    xyz: Floats
    occupancy: Floats
    b_factor: Floats
    segment: Names
    symbol: Names  # with the charge
    ters_before: Indices


@dataclass
class LineError(Exception):
    """A line that cannot be read."""

    index: int  # among the lines of the text
    fault: str
    reason: ScoreReason


def atom_lines(text: bytes) -> AtomLines:
    """Cut the atom lines of a text into fields, or raise LineError. Other lines are passed over."""
    content = np.frombuffer(text + b"\n".ljust(_ROW + 1, b"\0"), np.uint8)
    ends = (content == ord("\n")).nonzero()[0]
    starts = np.concatenate([[0], ends[:-1] + 1])
    record = np.ndarray(len(text) + 1, "<u4", content, strides=(1,))[starts] & _UPPER_CASE
    first = content[starts]
    is_indented = (first == _SPACE) | (first == ord("\t")) | (first > 127)
    at = ((record == _ATOM) | (record == _HETATM) | is_indented).nonzero()[0]
    rows = np.ndarray(len(text) + 1, f"V{_ROW}", content, strides=(1,))[starts[at]].view(np.uint8).reshape(-1, _ROW)
    columns, lengths = rows.T, np.minimum((ends - starts)[at], _WIDTH)
    for length in np.bincount(lengths)[:_WIDTH].nonzero()[0].tolist():
        rows[lengths == length, length:] = _SPACE
    xyz = np.ascontiguousarray(_decimals(columns[_AXES[0] : _END_OF_COORDINATES], 8, 3).T)

    fields = {"name": _text(rows, 12, 16), "serial": _text(rows, 6, 11), "number": _text(rows, 22, 27)}
    is_alternate, is_hetero = columns[16] != _SPACE, record[at] == _HETATM
    # Some programs leave out the column of alternate locations, and put a blank after the residue's name.
    is_early = is_alternate.any() and (columns[19] == _SPACE).all() and (is_alternate == (columns[18] != _SPACE)).all()
    fields["residue_name"], fields["chain_id"] = _residue_and_chain(rows, fields["number"], 17 - int(is_early))
    is_alternate &= not is_early
    is_atom = np.ones(len(at), bool)
    has_late_chain = (columns[22] >= ord("A")) & (columns[23] == _SPACE)
    for row in (np.isnan(sum(xyz.T)) | is_indented[at] | has_late_chain).nonzero()[0].tolist():
        line = _ATOM_LINE.match(text[starts[at[row]] : ends[at[row]]][:_LONGEST_LINE])
        if line and (found := _untidy_line(line[1], int(at[row]))):
            head, xyz[row], tail = found
            for name, value in zip(fields, head, strict=False):
                fields[name][row] = value
            is_alternate[row], is_hetero[row] = bool(head[-1].strip()), line[1][:1] in b"Hh"
            rows[row, _END_OF_COORDINATES:_WIDTH] = np.frombuffer(tail.ljust(26)[:26], np.uint8)
        else:
            is_atom[row] = False

    fields |= {"segment": _text(rows, 72, 76), "symbol": _text(rows, 76, 80)}
    occupancy, b_factor = _decimals(columns[_END_OF_COORDINATES:66], 6, 2)
    numbers = {"xyz": xyz, "occupancy": _completed(occupancy, rows, 54), "b_factor": _completed(b_factor, rows, 60)}
    is_ter = (record == _TER) | (record == _TER + (ord("\n") << 24))
    marks = {"is_hetero": is_hetero, "is_alternate": is_alternate, "ters_before": is_ter.nonzero()[0].searchsorted(at)}
    table: dict[str, np.ndarray] = {**fields, **numbers, **marks}
    return AtomLines(**(table if is_atom.all() else {name: column[is_atom] for name, column in table.items()}))


def _text(rows: np.ndarray, start: int, end: int) -> Names:
    return (rows[:, start : start + 8].view("<u8")[:, 0] & np.uint64(256 ** (end - start) - 1)).view("S8")


def _decimals(columns: np.ndarray, width: int, places: int) -> Floats:
    """The numbers in fields of this width, (fields, lines); NaN unless one is right-aligned with so many places."""
    fields = np.ascontiguousarray(columns).reshape(len(columns) // width, width, -1)
    point, digits = width - places - 1, fields - np.uint8(_ZERO)
    is_digit, is_minus = digits < 10, fields[:, :point] == _MINUS
    is_tidy = is_digit.copy()
    is_tidy[:, :point] |= is_minus | (fields[:, :point] == _SPACE)
    is_tidy[:, point] = fields[:, point] == _POINT
    digits *= is_digit
    weights = np.array([10 ** (width - 1 - at - (at < point)) for at in range(width)], np.float32)
    whole = np.einsum("c,fcn->fn", weights, digits.astype(np.float32))  # exact, with up to 7 digits
    numbers = whole / (10.0**places - 2 * 10.0**places * is_minus.any(axis=1))
    numbers[~is_tidy.all(axis=1)] = np.nan
    return numbers


def _completed(values: Floats, rows: np.ndarray, start: int) -> Floats:
    """The numbers of a field of six characters, with those that are written in another way."""
    if (odd := np.isnan(values).nonzero()[0]).size:
        written, which = distinct_names(_text(rows, start, start + 6)[odd])
        values[odd] = np.array([_number(text) for text in written.view("S8").tolist()])[which]
    return values


def _number(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _residue_and_chain(rows: np.ndarray, number: Names, start: int) -> tuple[Names, Names]:
    """Column 21 is the fourth letter of residue names, unless the file's chain ids are too wide or too early."""
    columns, border = rows.T, 21
    if (columns[20] != _SPACE).any():
        first = run_starts(name_codes(number), columns[20], columns[21])[:-1]
        starts = run_starts(columns[20, first], columns[21, first])
        chain = spread(np.arange(len(starts) - 1), starts)
        is_wide = (columns[20:22, first] != _SPACE).all(axis=0) | (columns[20] != _SPACE).all()
        names = np.unique(((chain << 32) + name_codes(_text(rows, 17, 20)[first]))[is_wide])
        border -= int(np.bincount(names >> 32).max(initial=0) >= _FEWEST_NAMES)
    return _text(rows, start, border), _text(rows, border, 22)


def _untidy_line(line: bytes, index: int) -> tuple[list[bytes], list[float], bytes] | None:
    """Read a line whose coordinates are not where and as they should be; None if it is only words.

    Returns the name, serial, residue number, residue name, chain id and alternate location; the coordinates; and the
    rest of the line in its proper columns.
    """
    has_tabs, line = b"\t" in line, line.expandtabs()
    fixed = [_number(line[start : start + 8]) for start in _AXES]
    points = [line[start : start + 8].find(b".") for start in _AXES]
    is_fixed, found = np.isfinite(fixed).all(), _COORDINATES.search(line, 12)
    values = [value for value in found.groups() if value] if found else []
    is_in_place = points.count(4) >= 2
    # Fields between blanks can fall there by chance. With a coordinate missing, the occupancy has been found instead.
    is_chance = (has_tabs or not is_fixed) and len({len(value.partition(b".")[2]) for value in values}) == 1
    if found and (not is_in_place or is_chance or _CHAIN_IN_NUMBER.match(line, 22)):
        heads = _HEADS[found.start() + len(values[0]) < _AXES[1] :]  # a wide field pushes nothing left
        if fits := next(filter(None, (pattern.fullmatch(line, 0, found.start()) for pattern in heads)), None):
            head = [fits[field] or b"" for field in ("name", "serial", "number", "residue", "chain", "alt")]
            return head, list(map(float, values)), _in_columns(line[found.end() :])
    if is_fixed and (not found or is_in_place or len(set(points)) == 1):
        head = [line[12:16], line[6:11], line[22:27], line[17:21], line[21:22], line[16:17]]
        return head, fixed, line[_END_OF_COORDINATES:]
    if is_in_place or not (found or np.isnan(fixed).any()):
        raise LineError(index, "a coordinate is not a number", ScoreReason.BAD_COORDINATES)
    if found:
        raise LineError(index, "its columns are shifted, and cannot be told apart", ScoreReason.UNREADABLE_FILE)
    if line[:4].isupper() and re.match(rb"[A-Z]+\s*[\d*]", line):
        raise LineError(index, "it does not have three coordinates", ScoreReason.BAD_COORDINATES)
    return None


def _in_columns(tail: bytes) -> bytes:
    if tail[3:4] == tail[9:10] == b"." and not tail[12:16].strip():
        return tail
    occupancy, b_factor, segment, symbol = (value or b"" for value in _TAIL.match(tail).groups())  # type: ignore[union-attr]
    return b"%6.6b%6.6b      %-4b%2b" % (occupancy, b_factor, segment, symbol)
