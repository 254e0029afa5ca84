"""Open a PDB or mmCIF file, gzipped or not. The content decides, never the name."""

import codecs
import gzip
import re
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import gemmi

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.fileio.compression import read_unpacked
from cameo_ops.structure.limits import MAX_FILE_BYTES
from cameo_ops.structure.parsing import TooManyPartsError, check_pdb_lines, parse_mmcif

FilePath = str | PathLike[str]

_MMCIF_START = re.compile(rb"(?:\s++|#[^\n]*+)*+data_", re.IGNORECASE)
_ATOM_RECORDS = (b"ATOM  ", b"HETATM")
_END = re.compile(rb"\nEND\s")
_ATOM_OR_MODEL = re.compile(rb"\n(ATOM  |HETATM|MODEL )")
_END_OF_COORDINATES = 54
_END_OF_ELEMENT = 78  # old files have line numbers where the charge belongs


@dataclass(frozen=True)
class StructureFile:
    """A parsed file, cut down to its first model."""

    name: str  # for messages
    text: bytes
    structure: gemmi.Structure
    block: gemmi.cif.Block | None  # None for the PDB format

    @property
    def has_atoms_after_end(self) -> bool:
        """Whether atoms follow an END, as when the files of single chains were joined. A further MODEL is no such."""
        end = _END.search(self.text) if self.block is None else None
        after = end and _ATOM_OR_MODEL.search(self.text, end.end() - 1)
        return bool(after and after[1] != b"MODEL ")


def refusal(name: str, reason: ScoreReason, detail: str = "") -> InputError:
    """The error for a file that cannot be used."""
    cause = detail or reason.explanation[0].lower() + reason.explanation[1:-1]
    return InputError(f"{name}: {cause} ({reason})", reason)


def open_structure(path: FilePath) -> StructureFile:
    """Read and parse a file. Raises InputError, whose `reason` names the cause."""
    name = str(path)
    text = read_bytes(name).removeprefix(codecs.BOM_UTF8)
    if not text or text.isspace():
        raise refusal(name, ScoreReason.EMPTY_FILE)
    try:
        structure, block = _parse_mmcif(text) if _MMCIF_START.match(text) else (_parse_pdb(name, text), None)
    except TooManyPartsError as error:
        raise refusal(name, ScoreReason.TOO_LARGE, str(error)) from error
    except (RuntimeError, ValueError, IndexError) as error:
        cause = " ".join(str(error).split())[:160]
        if "Wrong number of values" in cause and not text.rstrip().endswith(b"#"):
            raise refusal(name, ScoreReason.TRUNCATED_FILE) from error
        raise refusal(name, ScoreReason.UNREADABLE_FILE, f"not a valid PDB or mmCIF file: {cause}") from error
    if len(structure) == 0 or structure[0].count_atom_sites() == 0:
        raise refusal(name, ScoreReason.UNREADABLE_FILE, "no atoms in PDB or mmCIF format were found, plain or gzipped")
    del structure[1:]
    return StructureFile(name, text, structure, block)


def read_bytes(name: str) -> bytes:
    """The content of a file, unpacked if it is gzipped, within the limit of size."""
    try:
        with Path(name).open("rb") as file:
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


def _parse_mmcif(text: bytes) -> tuple[gemmi.Structure, gemmi.cif.Block]:
    document = parse_mmcif(text, check_level=0)
    block = next((block for block in document if block.find_values("_atom_site.Cartn_x")), document[0])
    return gemmi.make_structure_from_block(block), block


def _parse_pdb(name: str, text: bytes) -> gemmi.Structure:
    check_pdb_lines(text)
    if _breaks_off_in_a_row(text):
        raise refusal(name, ScoreReason.TRUNCATED_FILE)
    # CASP's models end without ENDMDL, which gemmi asks for.
    first_atom = min((at for record in _ATOM_RECORDS if (at := text.find(b"\n" + record)) >= 0), default=0)
    second_model = text.find(b"\nMODEL ", first_atom + 1)
    first_model = text if second_model < 0 else text[: second_model + 1]
    return gemmi.read_pdb_string(first_model, max_line_length=_END_OF_ELEMENT, split_chain_on_ter=True)


def _breaks_off_in_a_row(text: bytes) -> bool:
    """Whether the text ends in an atom's row that is shorter than the one before."""
    before, last = [b"", *text[-400:].removesuffix(b"\n").split(b"\n")][-2:]
    if not last or not any(record.startswith(last[:4]) for record in _ATOM_RECORDS):
        return False
    is_finished = text.endswith(b"\n") or not before.startswith(_ATOM_RECORDS)
    return len(last) < (_END_OF_COORDINATES if is_finished else min(len(before.rstrip()), _END_OF_ELEMENT))
