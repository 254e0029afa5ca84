"""Open a PDB, mmCIF or BinaryCIF file, gzipped or not. The content decides, never the name."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import gemmi

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.fileio.compression import read_unpacked
from cameo_ops.structure.binary_cif import as_mmcif, is_binary_cif
from cameo_ops.structure.formats import MMCIF_START
from cameo_ops.structure.limits import MAX_FILE_BYTES
from cameo_ops.structure.parsing import TooManyPartsError, as_utf8, check_pdb_lines, parse_loose_mmcif

FilePath = str | PathLike[str]

_ATOM_RECORDS = (b"ATOM  ", b"HETATM")
_FIRST_ATOM = re.compile(rb"\n(?:ATOM |HETATM|MODEL )")
# By their first bytes, so that a refusal can name the cause.
_OTHER_FORMS = {
    b"PK\x03\x04": "packed with zip, so unpack it first",
    b"BZh": "packed with bzip2, so unpack it first",
    b"\xfd7zXZ": "packed with xz, so unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with zstd, so unpack it first",
    b"\x1f\x8b": "packed with gzip twice, so unpack it first",
    codecs.BOM_UTF16_LE: "UTF-16 text, as PowerShell writes it, so save it as UTF-8",
}
_UNNAMED_MMCIF = re.compile(rb"(?:\s++|#[^\n]*+)*+(?:loop_\s|_\w+\.)")
_COORDINATE = "_atom_site.Cartn_x"
# gemmi reads no atoms from a table without these columns, which many programs leave out.
_NEEDED_COLUMNS = ("id", "type_symbol", "label_alt_id", "label_asym_id", "label_seq_id")
_POINT_OF_X, _END_OF_COORDINATES = 34, 54
_END_OF_ELEMENT = 78  # old files have line numbers where the charge belongs


@dataclass(frozen=True)
class StructureFile:
    """An opened file. `atoms.read_atoms` reads its atoms."""

    name: str  # for messages
    text: bytes
    blocks: tuple[gemmi.cif.Block, ...]  # those with atoms; none for the PDB format

    @property
    def block(self) -> gemmi.cif.Block | None:
        """The first data block, or None for the PDB format."""
        return self.blocks[0] if self.blocks else None

    @property
    def has_labels(self) -> bool:
        """Whether chains and residues go by the label ids of mmCIF."""
        return bool(self.blocks)

    @cached_property
    def header(self) -> bytes:
        """What stands before the atoms in the PDB format."""
        first_atom = _FIRST_ATOM.search(b"\n" + self.text)
        return self.text[: first_atom.start() if first_atom else 0]

    @cached_property
    def seqres_chain_ids(self) -> set[bytes]:
        """The chains whose sequences the header gives. Each MODEL asks, and a header can be long."""
        return set(re.findall(rb"\nSEQRES.{4}(..)", b"\n" + self.header))

    @cached_property
    def structure(self) -> gemmi.Structure:
        """What gemmi makes of the first data block or, in the PDB format, of the header alone."""
        with parsing_errors(self.name):
            if self.block is None:
                return gemmi.read_pdb_string(as_utf8(self.header) + b"\n")
            return gemmi.make_structure_from_block(self.block)


def refusal(name: str, reason: ScoreReason, detail: str = "") -> InputError:
    """The error for a file that cannot be used."""
    cause = detail or reason.explanation[0].lower() + reason.explanation[1:-1]
    return InputError(f"{name}: {cause} ({reason})", reason)


@contextmanager
def parsing_errors(name: str) -> Iterator[None]:
    """Turn the errors of gemmi's parsers into refusals."""
    try:
        yield
    except InputError:
        raise
    except TooManyPartsError as error:
        raise refusal(name, ScoreReason.TOO_LARGE, str(error)) from error
    except (RuntimeError, ValueError, IndexError) as error:
        cause = " ".join(str(error).split())[:160]
        raise refusal(name, ScoreReason.UNREADABLE_FILE, f"not a valid PDB or mmCIF file: {cause}") from error


def open_structure(path: FilePath) -> StructureFile:
    """Read and open a file. Raises InputError, whose `reason` names the cause."""
    return parse_structure(read_bytes(str(path)), str(path))


def open_bytes(content: bytes, name: str) -> StructureFile:
    """Open what a file holds, gzipped or not, as `open_structure` would. `name` stands in results and errors."""
    return parse_structure(_unpacked(name, lambda: io.BufferedReader(io.BytesIO(content))), name)


def parse_structure(content: bytes, name: str) -> StructureFile:
    """Open a file's unpacked content, as `open_structure` does. `name` stands in errors."""
    text = content.removeprefix(codecs.BOM_UTF8)
    if not text or text.isspace():
        raise refusal(name, ScoreReason.EMPTY_FILE)
    if form := next((form for magic, form in _OTHER_FORMS.items() if text.startswith(magic)), None):
        raise refusal(name, ScoreReason.UNREADABLE_FILE, f"it is {form}")
    with parsing_errors(name):
        if is_binary_cif(text):
            text = as_mmcif(text)
        if _UNNAMED_MMCIF.match(text):
            text = b"data_model\n" + text
        if MMCIF_START.match(text):
            return StructureFile(name, text, _blocks_with_atoms(name, text))
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        check_pdb_lines(text)
    if _breaks_off_in_a_row(text):
        raise refusal(name, ScoreReason.TRUNCATED_FILE)
    return StructureFile(name, text, ())


def no_atoms(name: str) -> InputError:
    """The error for a file in which nothing reads as an atom."""
    return refusal(name, ScoreReason.UNREADABLE_FILE, "no atoms in PDB or mmCIF format were found, plain or gzipped")


def read_bytes(name: str) -> bytes:
    """The content of a file, unpacked if it is gzipped, within the limit of size."""
    return _unpacked(name, lambda: Path(name).open("rb"))


def _unpacked(name: str, opened: Callable[[], io.BufferedReader]) -> bytes:
    try:
        with opened() as file:
            text = read_unpacked(file, MAX_FILE_BYTES)
    except EOFError as error:
        raise refusal(name, ScoreReason.TRUNCATED_FILE) from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise refusal(name, ScoreReason.UNREADABLE_FILE, f"damaged gzip data: {error}") from error
    except (OSError, ValueError) as error:
        raise refusal(name, ScoreReason.MISSING_FILE, getattr(error, "strerror", None) or str(error)) from error
    if len(text) > MAX_FILE_BYTES:
        raise refusal(name, ScoreReason.TOO_LARGE, f"over {MAX_FILE_BYTES // 10**6} MB when unpacked")
    return text


def _blocks_with_atoms(name: str, text: bytes) -> tuple[gemmi.cif.Block, ...]:
    try:
        document = parse_loose_mmcif(text)
    except (RuntimeError, ValueError) as error:
        if "Wrong number of values" in str(error) and not text.rstrip().endswith(b"#"):
            raise refusal(name, ScoreReason.TRUNCATED_FILE) from error
        if found := re.match(r"data:(\d+):[\d()]+: (.*)", str(error)):
            cause = f"line {found[1]} is not valid mmCIF ({found[2][:120]}); quotes or a value may be missing"
            raise refusal(name, ScoreReason.UNREADABLE_FILE, cause) from error
        raise
    blocks = tuple(block for block in document if block.find_values(_COORDINATE))
    if not blocks:
        raise no_atoms(name)
    if text.count(_COORDINATE.encode()) > len(blocks) and any(map(_has_further_atom_table, blocks)):
        raise ValueError("a data block has several tables of atoms; start each with a data_ line of its own")
    for block in blocks:
        if absent := [tag for column in _NEEDED_COLUMNS if not block.find_values(tag := f"_atom_site.{column}")]:
            add_atom_columns(block, absent, ".")
    return blocks


def _has_further_atom_table(block: gemmi.cif.Block) -> bool:
    """Whether the block has one that gemmi would pass over without a word."""
    return sum(_COORDINATE in item.loop.tags for item in block if item.loop) > 1


def add_atom_columns(block: gemmi.cif.Block, tags: list[str], value: str) -> None:
    """Add columns of one value to the table of atoms. gemmi's `ensure_loop` crashes the process on a damaged table."""
    if loop := block.find_values(_COORDINATE).get_loop():
        loop.add_columns(tags, value)
    else:  # a single atom
        for tag in tags:
            block.set_pair(tag, value)


def _breaks_off_in_a_row(text: bytes) -> bool:
    """Whether the text ends in an atom's row that is shorter than the one before."""
    before, last = [b"", *text[-400:].removesuffix(b"\n").split(b"\n")][-2:]
    if not last or not any(record.startswith(last[:4]) for record in _ATOM_RECORDS):
        return False
    if last[_POINT_OF_X : _POINT_OF_X + 1] != b"." and last.count(b".") >= 3:  # its fields are only set apart by blanks
        return False
    is_finished = text.endswith(b"\n") or not before.startswith(_ATOM_RECORDS)
    return len(last) < (_END_OF_COORDINATES if is_finished else min(len(before.rstrip()), _END_OF_ELEMENT))
