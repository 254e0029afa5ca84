"""From one file to the models and ligands in it. A file with one model is kept byte for byte."""

import codecs
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import gemmi

from cameo_ops.participants.replies.unpacking import ReplyFile
from cameo_ops.structure.parsing import parse_mmcif

MAX_BLOCKS = 50  # models of one file that are looked at

_ATOM = re.compile(rb"^(ATOM  |HETATM|ATOM \d)", re.MULTILINE)
_ATOM_SITE = re.compile(rb"^[ \t]*_atom_site\.", re.MULTILINE | re.IGNORECASE)
_DATA_BLOCK = re.compile(rb"^data_", re.MULTILINE | re.IGNORECASE)
_MOLFILE = re.compile(rb"^(M  END|[ \d]{6,40}[Vv][23]000)", re.MULTILINE)
_MODEL = re.compile(rb"^MODEL(?:[ \t]+(\d{1,9})\b[^\n]*|[ \r]*)$", re.MULTILINE)
_END = re.compile(rb"\nEND[ \r]*\n")
_CASP = re.compile(rb"^PFRMAT[ \t]+(TS|LG)", re.MULTILINE)
_LG = re.compile(rb"^PFRMAT[ \t]+LG", re.MULTILINE)
_LG_LIGAND = re.compile(rb"^LIGAND[ \t]", re.MULTILINE)
_RECORD = re.compile(
    rb"^(?:(?:PFRMAT|HEADER|TITLE |REMARK|CRYST1|PARENT|ATOM  |HETATM|CONECT|MODEL[ \t]+\d|M  END)[^\n]*"
    rb"|(?:TER|END|ENDMDL)(?: +\d[^\n]*|[ \r]*)$)\n?",
    re.MULTILINE,
)
_MODEL_NAME = re.compile(r"\.(pdb|ent|cif|mmcif|ts|lg)$", re.IGNORECASE)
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
    is_mmcif = _find(_ATOM_SITE, text.lower(), b"_atom_site.")
    if is_mmcif or _find(_ATOM, text, b"ATOM", b"HETATM") or _find(_CASP, text, b"PFRMAT"):
        text, molfiles = _cut_off_molfiles(text) if file.is_body else (text, b"")
        yield from _mmcif(file, text) if is_mmcif else _pdb(file, text)
        if molfiles:
            yield Piece(replace(file, data=molfiles), is_ligand=True)
    elif _find(_MOLFILE, text, b"M  END", b"000") or _LIGAND_NAME.search(file.name):
        yield Piece(file, is_ligand=True)
    elif (file.fault and not _OTHER_NAME.search(file.name)) or _MODEL_NAME.search(file.name):
        yield Piece(file)


def _find(pattern: re.Pattern[bytes], text: bytes, *words: bytes) -> re.Match[bytes] | None:
    """Search from the first line with one of the `words` that a match needs. A plain search can take seconds."""
    places = [at for word in words if (at := text.find(word)) >= 0]
    return pattern.search(text, text.rfind(b"\n", 0, min(places)) + 1) if places else None


def _cut_off_molfiles(body: bytes) -> tuple[bytes, bytes]:
    """The text of a model, and an SDF that was pasted after it."""
    counts, end = _MOLFILE.search(body), body.rfind(b"\nM  END")
    if not counts or end < counts.start() or _LG_LIGAND.search(body) or _ATOM.search(body, counts.start()):
        return body, b""
    model = body[: counts.start()]
    for _ in range(3):  # the molfile's header, of which mailers drop the empty lines
        before, _, line = model[:-1].rpartition(b"\n")
        if _RECORD.match(line) or line.startswith((b"#", b"_")):
            break
        model = before + b"\n"
    return model, b"\n\n\n" + body[counts.start() : end] + b"\nM  END\n"


def _pdb(file: ReplyFile, text: bytes) -> Iterator[Piece]:
    """Split PDB or CASP text. Their models end differently, so each runs until the next MODEL or PFRMAT."""
    if file.is_body:  # without greeting and signature, whose words could pass for records
        records = [match.span() for match in _RECORD.finditer(text)] or [(0, len(text))]
        text = text[records[0][0] : records[-1][1]]
        file = replace(file, data=text)
    submissions = re.split(rb"(?m)^(?=PFRMAT)", text, maxsplit=MAX_BLOCKS) if b"PFRMAT" in text else [text]
    blocks = (block for submission in submissions for block in _blocks(submission))
    first_two = list(itertools.islice(blocks, 2))
    for number, block in itertools.islice(itertools.chain(first_two, blocks), MAX_BLOCKS):
        ligand = _find(_LG_LIGAND, block, b"LIGAND")
        is_only_ligands = bool(ligand) and not _ATOM.search(block)
        # AlphaFold and others write MODEL 1 into every file, whatever its rank.
        is_boilerplate = len(first_two) == 1 and number in (0, 1) and not _CASP.search(block)
        yield Piece(
            file if len(first_two) == 1 else replace(file, data=block),
            None if is_boilerplate else number,
            is_ligand=is_only_ligands,
            has_lg_ligands=bool(ligand),
        )
        if ligand and not is_only_ligands and not _LG.search(block):  # scoring looks for them only under this header
            yield Piece(replace(file, data=b"PFRMAT LG\n" + block[ligand.start() :]), number, is_ligand=True)
    if not first_two:
        yield Piece(file)


def _blocks(text: bytes) -> Iterator[tuple[int | None, bytes]]:
    """Each model's number and text, with the header and with the CONECT records that follow the last model."""
    starts = list(itertools.islice(_MODEL.finditer(text), MAX_BLOCKS + 1))
    head = text[: starts[0].start()] if starts else text
    if _find(_ATOM, head, b"ATOM", b"HETATM") or _find(_LG_LIGAND, head, b"LIGAND"):
        files = [part + b"\nEND\n" for part in _END.split(head, maxsplit=MAX_BLOCKS) if _ATOM.search(part)]
        yield from ((None, part) for part in (files if len(files) > 1 else [head]))
        head = b""
    tail = text.rpartition(b"\nENDMDL")[2] if b"\nENDMDL" in text else b""
    bonds = b"".join(re.findall(rb"(?m)^CONECT[^\n]*\n", tail))
    for start, after in itertools.zip_longest(starts, starts[1:]):
        block = text[start.start() : after.start()] + bonds if after else text[start.start() :]
        yield int(start[1]) if start[1] else None, head + block


def _mmcif(file: ReplyFile, text: bytes) -> Iterator[Piece]:
    if file.is_body:
        start = _DATA_BLOCK.search(text)
        text = _without_signature(text[start.start() if start else 0 :])
        file = replace(file, data=text)
    starts = [match.start() for match in itertools.islice(_DATA_BLOCK.finditer(text), MAX_BLOCKS)]
    blocks = [text[start:end] for start, end in itertools.zip_longest(starts, starts[1:])]
    blocks = [block for block in blocks if _ATOM_SITE.search(block)]
    for block in blocks if len(blocks) > 1 else [file.data]:
        for number, model in _mmcif_models(block):
            yield Piece(replace(file, data=model), number)


def _without_signature(text: bytes) -> bytes:
    """Cut at the first empty line, or mark of a signature, after the last tag, atom or `#`."""
    last = max(text.rfind(b"\n" + start) for start in (b"_", b"ATOM ", b"HETATM ", b"#"))
    end = re.compile(rb"\n(?=(-- ?)?\r?\n)").search(text, last + 1)
    if text.startswith(b"\n#", last):
        end = re.compile(rb"\n").search(text, last + 1)
    return text[: end.end()] if end else text


def _mmcif_models(text: bytes) -> Iterator[tuple[int | None, bytes]]:
    """Each model's number and text. Text with one model stays whole, as does text that cannot be parsed."""
    try:
        document = parse_mmcif(text.removeprefix(codecs.BOM_UTF8), check_level=0)
        block = next(block for block in document if _model_numbers(block))
        numbers = list(_model_numbers(block))
        columns = block.get_mmcif_category("_atom_site.", raw=True) if len(set(numbers)) > 1 else {}
    except (RuntimeError, ValueError, StopIteration):
        columns = {}
    if not columns or any(len(values) != len(numbers) for values in columns.values()):
        yield None, text
        return
    rows: dict[str, list[int]] = {}
    for row, number in enumerate(numbers):
        rows.setdefault(number, []).append(row)
    for number in list(rows)[:MAX_BLOCKS]:
        model_columns = {tag: [values[row] for row in rows[number]] for tag, values in columns.items()}
        block.set_mmcif_category("_atom_site.", model_columns, raw=True)
        yield int(number) if re.fullmatch(r"[0-9]{1,9}", number) else None, block.as_string().encode()


def _model_numbers(block: gemmi.cif.Block) -> gemmi.cif.Column:
    return block.find_values("_atom_site.pdbx_PDB_model_num")
