"""The atom records of a `gemmi.Structure` or a Biotite array, as the file that it was read from has them.

An object is only ever read, and whatever outlasts the reading is a copy.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias

import gemmi
import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.arrays import Floats, Indices, Names, run_starts, spread
from cameo_ops.structure.files import FilePath, StructureFile, open_structure, parsing_errors, refusal
from cameo_ops.structure.records.mmcif import authors_records, model_records
from cameo_ops.structure.records.pdb import element_of_name, element_of_symbol
from cameo_ops.structure.records.table import NO_INSERTION, Records, Section, Span, distinct_names, within_reason

if TYPE_CHECKING:
    from biotite.structure import AtomArray, AtomArrayStack

ObjectInput: TypeAlias = "gemmi.Structure | AtomArray | AtomArrayStack"
StructureInput: TypeAlias = "FilePath | ObjectInput"

_LONGEST_NAME = 8  # bytes
_NO_LETTER = ("", " ", ".", "?")  # as an insertion code or an alternate location
_MADE_UP_LABEL = re.compile(r"x(?:[pwb]|\d\w*)$|^$")  # what gemmi calls the parts of a chain that has no labels


@dataclass(frozen=True, eq=False)
class StructureObject:
    """An opened object. `atoms.read_atoms` reads its atoms, as it does a file's."""

    name: str  # for messages
    n_models: int
    read: Callable[[int], Records]  # one model's, in the order of the object's atoms
    structure: gemmi.Structure = field(default_factory=gemmi.Structure)  # its entities and assemblies alone
    has_labels: bool = False  # whether chains and residues go by the label ids of mmCIF
    bonds: Indices = field(default_factory=lambda: np.empty((0, 3), np.int64))  # two serials, and the order or 0
    is_single_precision: bool = False

    def sections(self) -> Iterator[Section]:
        """Yield each model."""
        for index in range(self.n_models):
            yield Section(partial(self._in_written_order, index), index == 0, index + 1)

    def _in_written_order(self, model: int) -> Records:
        """A model by its serials, if no two are the same. gemmi gathers the atoms of one chain id or residue number."""
        records = self.read(model)
        if (np.diff(records.serial) > 0).all():
            return records
        order = np.argsort(records.serial)
        return records.take(order) if np.diff(records.serial[order]).all() else records

    def with_coordinates(self, records: Records, xyz: Floats) -> "StructureObject":
        """The object as it would be opened if it had only the model of these records, with these coordinates."""
        moved = replace(records, xyz=_coordinates(xyz, self.is_single_precision))
        return replace(self, n_models=1, read=lambda _: moved)


OpenedStructure = StructureFile | StructureObject


def open_input(given: "StructureInput | OpenedStructure", role: str) -> OpenedStructure:
    """Open a path or an object. Raises InputError, in which an object is named by its `role`, such as "model"."""
    if isinstance(given, StructureFile | StructureObject):
        return given
    return open_structure(given) if isinstance(given, str | PathLike) else open_object(given, role)


def open_object(given: object, role: str) -> StructureObject:
    """Open a `gemmi.Structure`, or Biotite's `AtomArray` or `AtomArrayStack`."""
    name = f"the {role} ({type(given).__name__})"
    if isinstance(given, gemmi.Structure):
        opened, is_empty = _of_gemmi(name, given), not any(model.count_atom_sites() for model in given)
    else:
        from biotite.structure import AtomArray, AtomArrayStack  # slow to import, unless the caller has done so

        if not isinstance(given, AtomArray | AtomArrayStack):
            cause = "it is not a gemmi.Structure, or Biotite's AtomArray or AtomArrayStack"
            raise refusal(name, ScoreReason.UNREADABLE_FILE, cause)
        opened, is_empty = _of_biotite(name, given), not given.coord.size
    if is_empty:
        raise refusal(name, ScoreReason.EMPTY_FILE, "it has no atoms")
    return opened


def _coordinates(xyz: np.ndarray, is_single_precision: bool) -> Floats:
    """A copy in double precision, with the very numbers of a file where single precision has only rounded those."""
    with np.errstate(over="ignore", invalid="ignore"):
        held = np.asarray(xyz, np.float32 if is_single_precision else np.float64)
        exact = held.astype(np.float64, order="C")
        if is_single_precision:
            written = exact.round(3)
            exact = np.where(written.astype(np.float32) == held, written, exact)
    return within_reason(exact)


def _of_gemmi(name: str, structure: gemmi.Structure) -> StructureObject:
    header = gemmi.Structure()
    header.entities, header.assemblies = structure.entities, structure.assemblies
    has_labels = _has_labels(structure)

    def read(model: int) -> Records:
        with parsing_errors(name):
            if has_labels:
                return model_records(structure, model)
            return authors_records(structure, model, *_authors_spans(structure, structure[model]))

    bonds = [(atom, other, 0) for atom, others in structure.conect_map.items() for other in others]
    return StructureObject(name, len(structure), read, header, has_labels, np.array(bonds, np.int64).reshape(-1, 3))


def _has_labels(structure: gemmi.Structure) -> bool:
    """Whether it was read from mmCIF, or was built with label ids of its own."""
    if structure.input_format != gemmi.CoorFormat.Unknown or not len(structure):
        return structure.input_format != gemmi.CoorFormat.Pdb
    return not all(_MADE_UP_LABEL.search(part.subchain_id()) for chain in structure[0] for part in chain.subchains())


def _authors_spans(structure: gemmi.Structure, model: gemmi.Model) -> tuple[Indices, tuple[Span, ...]]:
    """Each atom's span, and the spans, as in the PDB format. gemmi keeps a TER only as the end of a polymer."""
    entities = [entity for entity in structure.entities if entity.full_sequence]
    with_sequence = {label for entity in entities for label in entity.subchains}
    spans, sizes, last = list[Span](), list[int](), None
    declared = {chain.name for chain in model for part in chain.subchains() if part.subchain_id() in with_sequence}
    declared |= {entity.name for entity in entities if not entity.subchains}
    if not declared <= {chain.name for chain in model}:  # they are left over from before the chains were changed
        declared = set()
    for index, chain in enumerate(model):
        for residue in chain:
            if (labels := (index, residue.segment, residue.entity_type == gemmi.EntityType.Polymer)) != last:
                spans.append(Span(chain.name, chain.name, residue.segment, has_sequence=chain.name in declared))
                sizes.append(0)
                last = labels
            sizes[-1] += len(residue)
    return np.arange(len(spans)).repeat(sizes), tuple(spans)


def _of_biotite(name: str, array: "AtomArray | AtomArrayStack") -> StructureObject:
    models = array.coord if array.coord.ndim == 3 else array.coord[None]

    def read(model: int) -> Records:
        try:
            return _array_records(array, _coordinates(models[model], is_single_precision=True))
        except (TypeError, ValueError) as error:
            raise refusal(name, ScoreReason.UNREADABLE_FILE, f"its annotations cannot be read: {error}") from error

    opened = StructureObject(name, len(models), read, is_single_precision=True)
    return opened if array.bonds is None else replace(opened, bonds=_array_bonds(array))


def _array_records(array: "AtomArray | AtomArrayStack", xyz: Floats) -> Records:
    def optional(annotation: str, default: float | str) -> np.ndarray:
        is_there = annotation in array.get_annotation_categories()
        return np.asarray(array.get_annotation(annotation)) if is_there else np.full(len(xyz), default)

    name, symbol = _names(array.atom_name), _names(array.element)
    element = _for_each(symbol, element_of_symbol)
    if not element.all():
        element = np.where(element, element, _for_each(name, element_of_name))
    # `sym_id` tells apart the copies in an assembly that Biotite has built, which keep their chain ids.
    chain_id, copy = array.chain_id, optional("sym_id", "")
    starts = run_starts(chain_id, copy)
    labels = [(str(chain_id[row]).strip(), str(copy[row])) for row in starts[:-1].tolist()]
    code = array.ins_code.astype("U1")
    return Records(
        number=array.res_id.astype(np.int64),
        insertion=np.where(np.isin(code, _NO_LETTER), NO_INSERTION, code.view(np.uint32) % 256).astype(np.int64),
        residue_name=_names(array.res_name),
        name=name,
        xyz=xyz,
        is_alternate=~np.isin(optional("altloc_id", ""), _NO_LETTER),
        is_hetero=array.hetero.astype(bool),
        symbol=symbol,
        element=element,
        serial=np.arange(len(xyz)),
        b_factor=optional("b_factor", np.nan).astype(np.float32),
        is_vacant=optional("occupancy", 1.0) == 0,
        span=spread(np.arange(len(labels)), starts),
        spans=tuple(Span(chain, chain, segment) for chain, segment in labels),
    )


def _names(annotation: np.ndarray) -> Names:
    """Text as bytes, without blanks around it. NumPy's own conversion takes many times as long."""
    text = np.ascontiguousarray(np.strings.strip(annotation.astype(str, copy=False)))
    letters = text.view(np.uint32).reshape(len(text), -1)
    if letters.max() > 127 or letters[:, _LONGEST_NAME:].any():
        odd = text[(letters > 127).any(axis=1) | letters[:, _LONGEST_NAME:].any(axis=1)][0]
        raise ValueError(f"a name has at most {_LONGEST_NAME} ASCII characters, unlike {str(odd)[:40]!r}")
    names = np.zeros((len(text), _LONGEST_NAME), np.uint8)
    names[:, : letters.shape[1]] = letters[:, :_LONGEST_NAME]
    return names.view("S8")[:, 0]


def _for_each(names: Names, function: Callable[[bytes], int]) -> Indices:
    distinct, which = distinct_names(names)
    return np.array([*map(function, distinct.view("S8").tolist())], np.int64)[which]


def _array_bonds(array: "AtomArray | AtomArrayStack") -> Indices:
    from biotite.structure import BondType

    order = np.zeros(max(BondType) + 1, np.int64)
    order[[BondType.SINGLE, BondType.DOUBLE, BondType.TRIPLE]] = 1, 2, 3
    order[[BondType.AROMATIC_SINGLE, BondType.AROMATIC_DOUBLE, BondType.AROMATIC_TRIPLE]] = 1, 2, 3
    bonds = array.bonds.as_array().astype(np.int64)
    return np.column_stack([bonds[:, :2], order[bonds[:, 2]]])
