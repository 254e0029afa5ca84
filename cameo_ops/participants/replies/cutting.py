"""Cut a text into one for each model. `structure/records/sections.py` says which of its parts belong together."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, groupby, islice, zip_longest

import gemmi
import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.structure.files import StructureFile, parse_structure
from cameo_ops.structure.formats import CONECT_LINE, END_LINE, MMCIF_START
from cameo_ops.structure.records.sections import all_models, sections_of
from cameo_ops.structure.records.table import Section

MAX_BLOCKS = 50  # models of one file that are looked at
DATA_BLOCK = re.compile(rb"^data_", re.MULTILINE | re.IGNORECASE)

_MODEL = re.compile(rb"^MODEL(?:[ \t]+(\d{1,9})\b[^\n]*|[ \r]*)$", re.MULTILINE)
_CONTENT = re.compile(rb"^(?:ATOM[ \d]|HETATM|LIGAND[ \t])", re.MULTILINE)
_MODEL_TAG = "_atom_site.pdbx_pdb_model_num"
_MOST_DIGITS = 9  # of a model's number
_CLOSING = b"\nEND\n"
# The tags of the atoms, and their rows up to the next underscore, which every tag and keyword has.
_ATOM_TABLE = re.compile(rb"\nloop_\s++((?:_atom_site\.\S++\s++){1,100}+)([^_]*+)")


def cut_into_models(text: bytes) -> Iterator[tuple[int | None, bytes | None]]:
    """Yield each model's stated rank and its text. That is None where the whole is one model, or cannot be cut."""
    if _is_one_mmcif_model(text):
        yield None, None
        return
    try:
        file = _opened(text)
        models = [list(islice(sections_of(file), 2))]
        if len(models[0]) > 1:  # else it need not be read
            models = list(islice(all_models(file), MAX_BLOCKS + 1))
    except InputError:
        yield from _whole_blocks(text)
        return
    # Where a model is spread over MODELs, their numbers count its parts.
    has_ranks = all(len({section.number for section in model}) == 1 for model in models)
    if len(models) < 2:
        yield models[0][0].number if models and has_ranks and not file.blocks else None, None
        return
    texts = _mmcif_texts(models) if file.blocks else _pdb_texts(file.text, models)
    for model, model_text in islice(zip(models, texts, strict=True), MAX_BLOCKS):
        yield model[0].number if has_ranks else None, model_text


def casp_models(text: bytes) -> Iterator[tuple[int | None, bytes]]:
    """Yield each MODEL's number and text, with its submission's header. It is a rank even if it has no atoms."""
    for submission in re.split(rb"(?m)^(?=PFRMAT)", text, maxsplit=MAX_BLOCKS):
        starts = list(islice(_MODEL.finditer(submission), MAX_BLOCKS + 1))
        head = submission[: starts[0].start()] if starts else submission
        if _CONTENT.search(head):
            yield None, head
            head = b""
        for start, after in zip_longest(starts, starts[1:]):
            yield int(start[1]) if start[1] else None, head + submission[start.start() : after and after.start()]


def _is_one_mmcif_model(text: bytes) -> bool:
    """Whether that shows without parsing: it has one table of atoms, with the same model's number in every line."""
    if not (MMCIF_START.match(text) and (table := _ATOM_TABLE.search(text))):
        return False
    if b"_atom_site." in (text[: table.start()] + text[table.end() :]).lower():
        return False
    tags = table[1].lower().split()[::-1]
    if _MODEL_TAG.encode() not in tags:
        return True
    rows, _, unfinished = table[2].rpartition(b"\n")
    rows, from_end = rows.rstrip(b"# \r\n") + b"\n", tags.index(_MODEL_TAG.encode())
    first = rows[: rows.index(b"\n")].split(maxsplit=len(tags))[::-1]
    if unfinished not in (b"", b"#", b"loop") or len(first) != len(tags) or not first[from_end].isdigit():
        return False
    number, lines = first[from_end][:_MOST_DIGITS], rows.count(b"\n")
    if from_end == 0 and rows.count(b" %b\n" % number) == lines:  # as most programs write it
        return True
    return len(re.findall(rb" %b(?: ++\S++){%d}[ \r]*+\n" % (number, from_end), rows)) == lines


def _opened(text: bytes) -> StructureFile:
    """Open it even if it breaks off in an atom's line, which costs only its last model."""
    has_block = b"data_" in text.lower() and DATA_BLOCK.search(text)  # the pattern alone is slow to find nothing
    file = parse_structure(text if has_block else text + _CLOSING, "")
    return replace(file, text=file.text.removesuffix(_CLOSING))


def _whole_blocks(text: bytes) -> Iterator[tuple[None, bytes | None]]:
    """Yield the data blocks of mmCIF that cannot be read as a whole, so that a damaged one costs no other."""
    starts = [match.start() for match in islice(DATA_BLOCK.finditer(text), MAX_BLOCKS)]
    blocks = [text[start:end] for start, end in zip_longest(starts, starts[1:])]
    blocks = [block for block in blocks if b"_atom_site." in block.lower()]
    yield from ((None, block) for block in blocks) if len(blocks) > 1 else [(None, None)]


def _pdb_texts(text: bytes, models: list[list[Section]]) -> Iterator[bytes]:
    """Yield each model with what the MODELs of a file share: the header, and the CONECT records after the last."""

    @cache
    def shared(file_start: int) -> tuple[bytes, bytes]:
        end = END_LINE.search(text, file_start)
        whole = text[file_start : end and end.end()]
        header, last = StructureFile("", whole, ()).header, whole.rfind(b"\nENDMDL")
        return header + b"\n" * bool(header), b"".join(CONECT_LINE.findall(whole, last)) if last > 0 else b""

    file_start = 0
    for model, following in zip_longest(models, models[1:]):
        header = b"" if model[0].starts_file else shared(file_start)[0]
        file_start = max([file_start, *(section.start for section in model if section.starts_file)])
        bonds = shared(file_start)[1] if following and not following[0].starts_file else b""
        yield header + text[model[0].start : following[0].start if following else None] + bonds


def _mmcif_texts(models: list[list[Section]]) -> Iterator[bytes]:
    """Yield each model as its data blocks, without their other models' atoms."""
    wanted = {section.number or 0 for model in models for section in model}  # a trajectory has thousands more

    @cache
    def columns_by_model(block: gemmi.cif.Block) -> dict[int, list[list[str]]]:
        """Empty if the block has only one."""
        column, columns = block.find_values(_MODEL_TAG), defaultdict(list)
        numbers = np.array([gemmi.cif.as_int(value, 0) for value in column])
        if len(distinct := set(numbers.tolist())) > 1:
            rows = {number: np.flatnonzero(numbers == number) for number in wanted & distinct}
            end = max((found[-1] + 1 for found in rows.values()), default=0)
            table = block.item_as_table(block.find_loop_item(_MODEL_TAG))
            for at in range(table.width()):
                values = np.fromiter(table.column(at), object, end)
                for number, found in rows.items():
                    columns[number].append(values[found].tolist())
        return columns

    def block_text(block: gemmi.cif.Block, sections: Iterator[Section]) -> bytes:
        if columns := columns_by_model(block):
            kept = zip(*filter(None, (columns[section.number or 0] for section in sections)), strict=True)
            block.find_values(_MODEL_TAG).get_loop().set_all_values([list(chain(*parts)) for parts in kept])
        return block.as_string().encode()

    for model in models:
        parts = groupby(model, key=lambda section: section.block)
        yield b"".join(block_text(block, sections) for block, sections in parts if block)
