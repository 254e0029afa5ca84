"""The atom records of an mmCIF file, model by model and block by block."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Floats, Indices, Mask, run_starts, spread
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
        if (np.diff(records.serial) > 0).all():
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
    spans, sizes, positions, labels = [], [], [], set[str]()
    for chain in structure[model]:
        for part in chain.subchains():
            label, entity_type = part.subchain_id(), part[0].entity_type
            has_sequence = label in sequences and part[0].label_seq is not None
            author_id = author_ids[chain.name] if author_ids else chain.name
            spans.append(Span(label, author_id, entity_type=entity_type, has_sequence=has_sequence))
            labels |= {label, chain.name, part[0].entity_id}
            sizes.append(list(map(len, part)))
            positions.append([None] * len(part) if entity_type in WITHOUT_SEQUENCE else [r.label_seq for r in part])
    flat = _flattened(structure, model, labels)
    span = np.repeat(np.arange(len(spans)), list(map(sum, sizes)))
    position = np.repeat(np.array([n for part in positions for n in part], float), [n for part in sizes for n in part])
    number, insertion = _numbers(flat, position, np.array([each.has_sequence for each in spans])[span])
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
    element = _ATOMIC_NUMBERS[flat.elements]
    for row in np.flatnonzero(element == 0).tolist():
        element[row] = element_of_name(flat.atom_names[row])
    return Records(
        number=number,
        insertion=insertion,
        residue_name=flat.residue_names,
        name=flat.atom_names,
        xyz=within_reason(flat.pos),
        is_alternate=flat.altlocs != 0,
        is_hetero=flat.het_flags == ord("H"),
        symbol=_SYMBOLS[flat.elements],
        element=element,
        serial=flat.serials.astype(np.int64),
        b_factor=flat.b_iso,
        is_vacant=flat.occ == 0,
        span=span,
        spans=spans,
    )


def _authors_numbers(flat: Any) -> tuple[Indices, Indices]:
    number = np.where(flat.resnums == np.iinfo(np.int32).min, 0, flat.resnums)
    return number.astype(np.int64), flat.icodes.astype(np.uint8).astype(np.int64)


def _numbers(flat: Any, position: Floats, has_sequence: Mask) -> tuple[Indices, Indices]:
    """Residue numbers are `label_seq_id`, unless a file without sequences leaves it out for part of a chain."""
    author_number, insertion = _authors_numbers(flat)
    has_position = ~np.isnan(position)
    if not has_sequence[has_position].all():
        loose = ~has_position & (flat.entity_type != gemmi.EntityType.NonPolymer.value)
        is_loose = is_trace(flat.residue_names[loose], flat.atom_names[loose])
        has_position &= has_sequence | ~(is_loose.any() | (position == author_number))
    insertion[has_position] = NO_INSERTION
    return np.where(has_position, position, author_number).astype(np.int64), insertion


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
