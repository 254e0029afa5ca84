"""Atom records as a file has them, in its order and with every label that may tell chains apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import NamedTuple, Self

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Floats, Indices, Mask, Names, Singles, run_starts

NO_INSERTION = ord(" ")
_ABSURD = 1e30


class Span(NamedTuple):
    """The labels of a run of records. A new run starts wherever one of them changes, and after a TER."""

    chain_id: str  # `label_asym_id` in mmCIF; may be empty
    author_id: str  # `auth_asym_id` in mmCIF, and otherwise the chain id again
    segment: str = ""
    entity_type: gemmi.EntityType = gemmi.EntityType.Unknown
    has_sequence: bool = False  # whether the file declares the chain's sequence, as the PDB's own files do
    section: int = 0  # which of the model's sections it is in


@dataclass(frozen=True, eq=False)
class AtomTable:
    """Columns with one row for each atom."""

    number: Indices  # of the residue
    insertion: Indices  # the character's code
    residue_name: Names
    name: Names
    xyz: Floats
    is_alternate: Mask
    is_hetero: Mask
    symbol: Names  # the element column as written, which may be empty or hold an AutoDock type
    element: Indices  # the atomic number that the symbol or else the name suggests, or 0
    serial: Indices  # what CONECT records call the atom
    b_factor: Singles  # NaN where the PDB format has none

    def columns(self) -> dict[str, np.ndarray]:
        """The fields that have a row for each atom, those of subclasses included."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, **{name: column[rows] for name, column in self.columns().items()})


@dataclass(frozen=True, eq=False)
class Records(AtomTable):
    """The atoms of a file, or of a section of it, before anything is made of their labels."""

    is_vacant: Mask  # with an occupancy of 0
    span: Indices
    spans: tuple[Span, ...]


class Layouts(NamedTuple):
    """Each residue's own and its atoms' names as one key, so that residues alike are looked into once."""

    starts: Indices  # the first row of each residue, then the number of rows
    distinct: list[bytes]  # see `names_in`
    which: Indices  # of those, for each residue

    @classmethod
    def of(cls, table: AtomTable, starts: Indices) -> "Layouts":
        names = np.empty((len(table.name), 2), "S8")
        names[:, 0], names[:, 1] = table.residue_name, table.name
        text, known = names.tobytes(), dict[bytes, int]()
        which = [known.setdefault(text[start:end], len(known)) for start, end in pairwise((starts * 16).tolist())]
        return cls(starts, list(known), np.array(which, np.int64))


@dataclass(frozen=True)
class Section:
    """A MODEL, a data block, or what stands between two END records. Most are never read."""

    read: Callable[[], Records]
    starts_file: bool  # whether an END or the start of a data block comes before it, as when files were joined
    number: int | None  # of its MODEL, or of its model in mmCIF
    start: int = 0  # in text of the PDB format; with its file's header if it starts one
    block: gemmi.cif.Block | None = None  # of mmCIF


def joined(sections: Sequence[Records]) -> Records:
    """The records of several sections as one table."""
    if len(sections) == 1:
        return sections[0]
    spans: list[Span] = []
    tables: list[dict[str, np.ndarray]] = []
    for index, records in enumerate(sections):
        tables.append(records.columns() | {"span": records.span + len(spans)})
        spans += [span._replace(section=index) for span in records.spans]
    return Records(
        **{name: np.concatenate([table[name] for table in tables]) for name in tables[0]}, spans=tuple(spans)
    )


def numbering(number: Indices, insertion: Indices | int) -> Indices:
    """Residue numbers and insertion codes in one, which rises as they do. `>> 8` gives the number back."""
    return (number << 8) + insertion


def within_reason(values: Floats) -> Floats:
    """The numbers, with NaN for those so large that arithmetic on them would overflow."""
    is_absurd = np.abs(values) >= _ABSURD
    return np.where(is_absurd, np.nan, values) if is_absurd.any() else values


def name_codes(names: Names) -> Indices:
    """Names as integers, which compare faster than text."""
    return np.ascontiguousarray(names, "S8").view("<i8")


def distinct_names(names: Names) -> tuple[Indices, Indices]:
    """The names that occur, as integers, and the position of each given name among them."""
    codes = name_codes(names)
    ordered = np.sort(codes)  # several times as fast as `np.unique`
    distinct = ordered[run_starts(ordered)[:-1]]
    return distinct, np.searchsorted(distinct, codes)


def names_in(layout: bytes) -> tuple[str, list[bytes]]:
    """A layout's residue name, and its atoms' names. Those of an alternate residue of another name are empty."""
    names = np.frombuffer(layout, "S8").tolist()
    pairs = zip(names[::2], names[1::2], strict=True)
    return text_of(names[0]).upper(), [atom if residue == names[0] else b"" for residue, atom in pairs]


def text_of(name: bytes) -> str:
    return name.decode("ascii", "replace")
