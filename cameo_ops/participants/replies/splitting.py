"""From one file to the models and ligands in it. A file with one model is kept byte for byte."""

import codecs
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cameo_ops.participants.replies.cutting import DATA_BLOCK, MAX_BLOCKS, casp_models, cut_into_models
from cameo_ops.participants.replies.unpacking import ReplyFile
from cameo_ops.structure.formats import MOLFILE, STRUCTURE_SUFFIX
from cameo_ops.structure.ligands.files import is_ligand_file

_ATOM = re.compile(rb"^(ATOM  |HETATM|ATOM \d)", re.MULTILINE)
_ATOM_SITE = re.compile(rb"^[ \t]*_atom_site\.", re.MULTILINE | re.IGNORECASE)
_MOL2 = b"@<TRIPOS>MOLECULE"
_CASP = re.compile(rb"^PFRMAT[ \t]+(TS|LG)", re.MULTILINE)
_LG = re.compile(rb"^PFRMAT[ \t]+LG", re.MULTILINE)
_LG_LIGAND = re.compile(rb"^LIGAND[ \t]", re.MULTILINE)
_RECORD = re.compile(
    rb"^(?:(?:PFRMAT|HEADER|TITLE |REMARK|SEQRES|CRYST1|PARENT|ATOM  |HETATM|CONECT|MODEL[ \t]+\d|M  END)[^\n]*"
    rb"|(?:TER|END|ENDMDL)(?: +\d[^\n]*|[ \r]*)$)\n?",
    re.MULTILINE,
)
_CASP_NAME = re.compile(r"\.(ts|lg)$", re.IGNORECASE)
_LIGAND_NAME = re.compile(r"\.(sdf|sd|mol|mol2)$", re.IGNORECASE)
_OTHER_NAME = re.compile(r"\.(log|err|json|[ct]sv|a3m|fasta|np[yz]|pkl|png|jpe?g|svg|pdf|html?)$", re.IGNORECASE)


@dataclass(frozen=True)
class Piece:
    """What a file is split into: one model, or ligands for one."""

    file: ReplyFile  # cut down to this piece
    number: int | None = None  # from MODEL n
    is_ligand: bool = False
    has_lg_ligands: bool = False


def split(file: ReplyFile) -> Iterator[Piece]:
    """The models and ligands in a file, one at a time: each repeats the header, and the caller may have to stop.

    A file that is only named like a model counts as one. It will be refused, and keeps its rank.
    """
    text = file.data.removeprefix(codecs.BOM_UTF8)
    is_named_as_model = STRUCTURE_SUFFIX.search(file.name) or _CASP_NAME.search(file.name)
    is_mmcif = _find(_ATOM_SITE, text.lower(), b"_atom_site.")
    if is_mmcif or _find(_ATOM, text, b"ATOM", b"HETATM") or _find(_CASP, text, b"PFRMAT"):
        ligands = b""
        if file.is_body:
            text, ligands = _cut_off_ligands(text)
            text = _only_mmcif(text) if is_mmcif else _only_records(text)
            file = replace(file, data=text)
        if not is_mmcif and (_find(_CASP, text, b"PFRMAT") or _find(_LG_LIGAND, text, b"LIGAND")):
            yield from _casp(file, text)
        elif is_ligand_file(text):
            yield Piece(file, is_ligand=True)
        else:
            yield from _models(file, text)
        if ligands:
            yield Piece(replace(file, data=ligands), is_ligand=True)
    elif is_ligand_file(text) or _LIGAND_NAME.search(file.name):
        yield Piece(file, is_ligand=True)
    elif is_named_as_model or (file.fault and not _OTHER_NAME.search(file.name)):
        yield from _models(file, text)


def _find(pattern: re.Pattern[bytes], text: bytes, *words: bytes) -> re.Match[bytes] | None:
    """Search from the first line with one of the `words` that a match needs. A plain search can take seconds."""
    places = [at for word in words if (at := text.find(word)) >= 0]
    return pattern.search(text, text.rfind(b"\n", 0, min(places)) + 1) if places else None


def _models(file: ReplyFile, text: bytes) -> Iterator[Piece]:
    for number, model in cut_into_models(text):
        if model is None:  # AlphaFold and others write MODEL 1 into every file, whatever its rank
            yield Piece(file, None if number in (0, 1) else number)
        else:
            yield Piece(replace(file, data=model), number)


def _casp(file: ReplyFile, text: bytes) -> Iterator[Piece]:
    """Split CASP's TS or LG. A MODEL may hold a receptor, ligands, or both."""
    blocks = casp_models(text)
    first_two = list(itertools.islice(blocks, 2))
    for number, block in itertools.islice(itertools.chain(first_two, blocks), MAX_BLOCKS):
        ligand = _find(_LG_LIGAND, block, b"LIGAND")
        is_only_ligands = bool(ligand) and not _ATOM.search(block)
        number = None if len(first_two) == 1 and number in (0, 1) and not _CASP.search(block) else number
        piece = file if len(first_two) == 1 else replace(file, data=block)
        yield Piece(piece, number, is_ligand=is_only_ligands, has_lg_ligands=bool(ligand))
        if ligand and not is_only_ligands and not _LG.search(block):  # scoring looks for them only under this header
            yield Piece(replace(file, data=b"PFRMAT LG\n" + block[ligand.start() :]), number, is_ligand=True)
    if not first_two:
        yield Piece(file)


def _cut_off_ligands(body: bytes) -> tuple[bytes, bytes]:
    """The text of a model, and an SDF or a MOL2 file that was pasted after it."""
    if (start := body.find(_MOL2)) >= 0 and not _ATOM.search(body, start):
        return body[:start], body[start:]
    counts, end = MOLFILE.search(body), body.rfind(b"\nM  END")
    if not counts or end < counts.start() or _LG_LIGAND.search(body) or _ATOM.search(body, counts.start()):
        return body, b""
    model = body[: counts.start()]
    for _ in range(3):  # the molfile's header, of which mailers drop the empty lines
        before, _, line = model[:-1].rpartition(b"\n")
        if _RECORD.match(line) or line.startswith((b"#", b"_")):
            break
        model = before + b"\n"
    return model, b"\n\n\n" + body[counts.start() : end] + b"\nM  END\n"


def _only_records(body: bytes) -> bytes:
    """PDB or CASP text without greeting and signature, whose words could pass for records."""
    records = [match.span() for match in _RECORD.finditer(body)] or [(0, len(body))]
    return body[records[0][0] : records[-1][1]]


def _only_mmcif(body: bytes) -> bytes:
    """From the first data block to the first empty line, or mark of a signature, after the last tag, atom or `#`."""
    block = DATA_BLOCK.search(body)
    text = body[block.start() if block else 0 :]
    last = max(text.rfind(b"\n" + start) for start in (b"_", b"ATOM ", b"HETATM ", b"#"))
    end = re.compile(rb"\n(?=(-- ?)?\r?\n)").search(text, last + 1)
    if text.startswith(b"\n#", last):
        end = re.compile(rb"\n").search(text, last + 1)
    return text[: end.end()] if end else text
