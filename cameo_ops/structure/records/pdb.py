"""The atom records of a file in the PDB format, section by section."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Indices, run_starts, spread
from cameo_ops.structure.files import StructureFile, refusal
from cameo_ops.structure.formats import END_LINE
from cameo_ops.structure.records.pdb_lines import AtomLines, LineError, atom_lines
from cameo_ops.structure.records.table import (
    NO_INSERTION,
    Records,
    Section,
    Span,
    distinct_names,
    name_codes,
    text_of,
    within_reason,
)

_BORDER = re.compile(rb"\n(?:(END)|MODEL(?:[ \t]+\d.*)?|ENDMDL)[ \t]*(?=\n|\Z|ATOM |HETATM)")
_MODEL_NUMBER = re.compile(rb"MODEL[ \t]+(\d{1,9})\b")
_HAS_ATOM = re.compile(rb"\n\W{0,9}(?:ATOM[\s\d]|HETATM)", re.IGNORECASE)
_CONECT = re.compile(rb"\nCONECT(.{5})(.{0,20})")
_NUMBER = re.compile(rb"\s*(-?\d*)\s*(\D?)\s*")
_HYBRID_36 = re.compile(rb"[A-Z][A-Z\d]{3}.")
_SYMBOL = re.compile(rb" {0,2}([A-Za-z]{1,2}(?:\d(?![-+\d]))?)(?![A-Za-z])")
_SERIAL_BITS = 40  # five characters; the number of the file is above them


def pdb_sections(file: StructureFile) -> Iterator[Section]:
    """Yield each stretch with atoms that MODEL, ENDMDL and END records set apart."""
    text, start, files_before = file.text, 0, 0
    file_start: int | None = 0  # until that file's first section
    for end, is_end in _borders(text):
        if _HAS_ATOM.search(b"\n" + (part := text[start:end])):
            number, read = _MODEL_NUMBER.match(part), partial(_read, file, part, start, files_before)
            starts_file, first = (False, start) if file_start is None else (True, file_start)
            yield Section(read, starts_file, int(number[1]) if number else None, first)
            file_start = None
        start, files_before, file_start = end, files_before + is_end, end if is_end else file_start


def _borders(text: bytes) -> Iterator[tuple[int, bool]]:
    """Yield the start of each MODEL or ENDMDL line and of what follows each END, and whether it is an END.

    An atom follows on the same line where the first of two joined files had no last line break.
    """
    for border in _BORDER.finditer(text):
        at = border.end() if border[1] else border.start()
        yield at + text.startswith(b"\n", at), bool(border[1])
    yield len(text), False


def connections(file: StructureFile) -> dict[int, list[int]]:
    """The partners that CONECT records give to each `serial`. Files that were joined each count from 1."""
    partners: dict[int, list[int]] = defaultdict(list)
    for files_before, part in enumerate(END_LINE.split(file.text) if b"\nCONECT" in file.text else ()):
        for atom, others in _CONECT.findall(part):
            fields = [atom, *(others[at : at + 5] for at in range(0, len(others.rstrip()), 5))]
            first, *rest = (serial_of(field, files_before) for field in fields)
            partners[first] += rest
    return partners


def serial_of(field: bytes, files_before: int = 0) -> int:
    """An atom's `serial`, from its five characters. They stay text, since past 99,999 programs write all kinds."""
    return int.from_bytes(field, "little") + (files_before << _SERIAL_BITS)


def _read(file: StructureFile, text: bytes, offset: int, files_before: int) -> Records:
    try:
        lines = atom_lines(text)
    except LineError as error:
        line = file.text.count(b"\n", 0, offset) + error.index + 1
        raise refusal(file.name, error.reason, f"line {line}: {error.fault}") from None
    residue_starts = run_starts(name_codes(lines.number), name_codes(lines.residue_name))
    numbers = spread(
        np.array([*map(_residue_number, lines.number[residue_starts[:-1]].tolist())], np.int64), residue_starts
    )
    written, which = distinct_names(lines.symbol)
    symbols = [_symbol(field) for field in written.view("S8").tolist()]
    symbol, element = np.array(symbols, "S8")[which], np.array([*map(element_of_symbol, symbols)], np.int64)[which]
    if not element.all():
        written, which = distinct_names(lines.name)
        element = np.where(element, element, np.array([*map(element_of_name, written.view("S8").tolist())])[which])
    span, spans = _spans(file, lines)
    return Records(
        number=numbers >> 8,
        insertion=numbers & 255,
        residue_name=spread(np.strings.strip(lines.residue_name[residue_starts[:-1]]), residue_starts),
        name=np.strings.strip(lines.name),
        xyz=within_reason(lines.xyz),
        is_alternate=lines.is_alternate,
        is_hetero=lines.is_hetero,
        symbol=symbol,
        element=element,
        serial=(name_codes(lines.serial) & (2**_SERIAL_BITS - 1)) + (files_before << _SERIAL_BITS),
        b_factor=within_reason(lines.b_factor).astype(np.float32),
        is_vacant=lines.occupancy == 0,
        span=span,
        spans=spans,
    )


@lru_cache(maxsize=2**14)
def _residue_number(field: bytes) -> int:
    """Number and insertion code in one. Past 9999, programs take the code's column, or use hybrid-36 or hex."""
    if _HYBRID_36.fullmatch(field):
        return 256 * (int(field[:4], 36) - int("A000", 36) + 10_000) + field[4]
    if found := _NUMBER.fullmatch(field):
        return 256 * int(found[1].rstrip(b"-") or 0) + ord(found[2] or b" ")
    # Such as stars. Residues are then told apart by their atoms.
    return 256 * (int(field[:4], 16) if re.fullmatch(rb"[\da-f]{4}.", field) else 0) + NO_INSERTION


@lru_cache(maxsize=1024)
def _symbol(field: bytes) -> bytes:
    """The letters of the element column. Old files have line numbers there."""
    found = _SYMBOL.match(field)
    return found[1] if found else b""


@lru_cache(maxsize=1024)
def element_of_symbol(symbol: bytes) -> int:
    """The atomic number, or 0 for what is no symbol."""
    return int(gemmi.Element(text_of(symbol)).atomic_number)


@lru_cache(maxsize=4096)
def element_of_name(name: bytes) -> int:
    """The element by the format's rule, that a symbol of two letters starts a column earlier than one of one."""
    letters = re.sub(rb"[^A-Za-z]", b"", name)
    is_two_letters = name[:2].isalpha() and name.endswith(b" ") and name[:1] not in b"Hh"
    return (is_two_letters and element_of_symbol(name[:2])) or element_of_symbol(letters[:1])


def _spans(file: StructureFile, lines: AtomLines) -> tuple[Indices, tuple[Span, ...]]:
    segment = lines.segment
    borders = run_starts(name_codes(segment))[1:-1]
    if borders.size and 2 * np.count_nonzero(lines.number[borders] == lines.number[borders - 1]) > len(borders):
        segment = np.zeros_like(segment)  # it changes within residues, so it is a charge or a line number
    starts = run_starts(name_codes(lines.chain_id), name_codes(segment), lines.ters_before)
    chain_ids, segments = (
        [text_of(name).strip() for name in names[starts[:-1]].tolist()] for names in (lines.chain_id, segment)
    )
    declared = {text_of(chain_id).strip() for chain_id in file.seqres_chain_ids}
    if not declared <= {*chain_ids}:  # the header is left over from before the chains were changed
        declared = set()
    spans = (
        Span(chain_id, chain_id, "" if "." in name else name, has_sequence=chain_id in declared)
        for chain_id, name in zip(chain_ids, segments, strict=True)
    )
    return spread(np.arange(len(chain_ids)), starts), tuple(spans)
