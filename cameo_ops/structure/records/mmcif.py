"""The atom records of an mmCIF file, model by model and block by block."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import attrgetter
from typing import Any

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Floats, Indices, Mask, run_starts, spread, steps_of
from cameo_ops.structure.files import StructureFile, parsing_errors
from cameo_ops.structure.records.outlines import is_trace
from cameo_ops.structure.records.pdb import element_of_name
from cameo_ops.structure.records.table import NO_INSERTION, Records, Section, Span, within_reason

_LONGEST_NAME = 7  # of gemmi's flat arrays
WITHOUT_SEQUENCE = (gemmi.EntityType.Branched, gemmi.EntityType.Water, gemmi.EntityType.NonPolymer)
_ELEMENTS = [gemmi.Element(number) for number in range(119)] + [gemmi.Element("D")]  # by gemmi's code
_ATOMIC_NUMBERS = np.array([element.atomic_number for element in _ELEMENTS])
_SYMBOLS = np.array([element.name.upper() * bool(element.atomic_number) for element in _ELEMENTS], "S8")
_CHAIN_TAGS = "_atom_site.label_asym_id", "_atom_site.auth_asym_id"
_POSITION = attrgetter("label_seq")
_NO_NUMBER = np.iinfo(np.int32).min

_Numbered = tuple[gemmi.Structure, dict[str, str]]


def mmcif_sections(file: StructureFile) -> Iterator[Section]:
    """Yield each model of each data block."""
    for block in file.blocks:
        with parsing_errors(file.name):
            structure = file.structure if block is file.block else gemmi.make_structure_from_block(block)
        numbered = cache(partial(_with_rows_numbered, block))
        for index, model in enumerate(structure):
            yield Section(partial(_read, file.name, structure, index, numbered), index == 0, model.num, block=block)


def _read(name: str, structure: gemmi.Structure, model: int, numbered: Callable[[], _Numbered]) -> Records:
    with parsing_errors(name):
        records = model_records(structure, model)
        if (steps_of(records.serial) > 0).all():
            return records
        # gemmi has moved atoms into an earlier residue of the same number, or their ids cannot show that it has not.
        ordered, author_ids = numbered()
        records = model_records(ordered, model, author_ids)
        return records.take(np.argsort(records.serial))


def _with_rows_numbered(block: gemmi.cif.Block) -> _Numbered:
    """A copy in which ids are row numbers, and each run of chain ids has an author's id of its own; and the old ids."""
    copy = gemmi.cif.Document().add_copied_block(block)
    table = copy.get_mmcif_category("_atom_site.", raw=True)
    if "cartn_x" not in map(str.lower, table):
        raise ValueError("its table of atoms is mixed up with another")
    labels, authors = (list(block.find_values(tag) or block.find_values(_CHAIN_TAGS[0])) for tag in _CHAIN_TAGS)
    starts = run_starts(np.array(labels, object), np.array(authors, object))
    table = {tag: values for tag, values in table.items() if tag.lower() not in ("id", "auth_asym_id")}
    table["id"] = [str(row) for row in range(len(labels))]
    table["auth_asym_id"] = spread([str(run) for run in range(len(starts) - 1)], starts).tolist()
    copy.set_mmcif_category("_atom_site.", table, raw=True)
    author_ids = {str(run): gemmi.cif.as_string(authors[row]) for run, row in enumerate(starts[:-1].tolist())}
    return gemmi.make_structure_from_block(copy), author_ids


def model_records(structure: gemmi.Structure, model: int, author_ids: dict[str, str] | None = None) -> Records:
    """One model's atoms in gemmi's order, under the label ids."""
    sequences = {name for entity in structure.entities if entity.full_sequence for name in entity.subchains}
    spans, span_sizes, sizes, positions, labels = [], [], list[int](), list[int | None](), set[str]()
    for chain in structure[model]:
        for part in chain.subchains():
            residues = list(part)
            label, entity_type = part.subchain_id(), residues[0].entity_type
            has_sequence = label in sequences and residues[0].label_seq is not None
            author_id = author_ids[chain.name] if author_ids else chain.name
            spans.append(Span(label, author_id, entity_type=entity_type, has_sequence=has_sequence))
            labels |= {label, chain.name, residues[0].entity_id}
            sizes += map(len, residues)
            span_sizes.append(sum(sizes[-len(residues) :]))
            positions += [None] * len(residues) if entity_type in WITHOUT_SEQUENCE else map(_POSITION, residues)
    flat, span = _flattened(structure, model, labels), np.arange(len(spans)).repeat(span_sizes)
    number, insertion = _authors_numbers(flat)
    if positions.count(None) < len(positions):
        position = np.array(positions, float).repeat(sizes)
        has_position = _is_numbered_by(position, flat, number, np.array([each.has_sequence for each in spans])[span])
        np.copyto(number, position, casting="unsafe", where=has_position)
        insertion[has_position] = NO_INSERTION
    return _records(flat, number, insertion, span, tuple(spans))


def authors_records(structure: gemmi.Structure, model: int, span: Indices, spans: tuple[Span, ...]) -> Records:
    """One model's atoms in gemmi's order, under the author's numbers and in these spans."""
    labels = {
        label
        for chain in structure[model]
        for part in chain.subchains()
        for label in (chain.name, part.subchain_id(), part[0].entity_id)
    }
    flat = _flattened(structure, model, labels)
    return _records(flat, *_authors_numbers(flat), span, spans)


def _records(flat: Any, number: Indices, insertion: Indices, span: Indices, spans: tuple[Span, ...]) -> Records:
    # The columns are views into wide rows, which are slow to go through more than once.
    codes, name = flat.elements.astype(np.intp), flat.atom_names.copy()
    element = _ATOMIC_NUMBERS[codes]
    for row in (element == 0).nonzero()[0].tolist():
        element[row] = element_of_name(name[row])
    return Records(
        number=number,
        insertion=insertion,
        residue_name=flat.residue_names.copy(),
        name=name,
        xyz=within_reason(flat.pos.copy()),
        is_alternate=flat.altlocs != 0,
        is_hetero=flat.het_flags == ord("H"),
        symbol=_SYMBOLS[codes],
        element=element,
        serial=flat.serials.astype(np.int64),
        b_factor=flat.b_iso.copy(),
        is_vacant=flat.occ == 0,
        span=span,
        spans=spans,
    )


def _authors_numbers(flat: Any) -> tuple[Indices, Indices]:
    number = flat.resnums.astype(np.int64)
    number[number == _NO_NUMBER] = 0
    return number, flat.icodes.view(np.uint8).astype(np.int64)


def _is_numbered_by(position: Floats, flat: Any, author_number: Indices, has_sequence: Mask) -> Mask:
    """Residue numbers are `label_seq_id`, unless a file without sequences leaves it out for part of a chain."""
    has_position = ~np.isnan(position)
    if (has_position & ~has_sequence).any():
        loose = ~has_position & (flat.entity_type != gemmi.EntityType.NonPolymer.value)
        is_loose = loose.any() and is_trace(flat.residue_names[loose], flat.atom_names[loose]).any()
        has_position &= has_sequence | ~(is_loose | (position == author_number))
    return has_position


def _flattened(structure: gemmi.Structure, model: int, labels: set[str]) -> Any:
    """One model as a FlatStructure, whose stubs do not say that its columns are arrays."""
    has_long_names = any(len(name) > _LONGEST_NAME for name in labels)
    if len(structure) > 1 or has_long_names:
        chosen, structure = structure[model], gemmi.Structure()
        structure.add_model(chosen)
    for chain in structure[0] if has_long_names else ():
        chain.name = ""
        for residue in chain:
            residue.subchain = residue.entity_id = ""
    flat = gemmi.FlatStructure(structure)
    flat.strings_as_numbers = False
    return flat
