"""Write atoms as lines of the PDB format or of mmCIF, for the copies of a model that others get."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, zip_longest
from typing import NamedTuple, Self

import numpy as np

from cameo_ops.participants.replies.columns import decimals, integers, joined_rows, texts
from cameo_ops.structure.arrays import Floats, Indices, Names, starts_of
from cameo_ops.structure.parsing import mmcif_value

_PDB_WIDTH = 78  # of an atom's line whose fields all fit
_LONG_CHAIN_ID = 32  # characters

_ATOM_SITE = (
    "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id label_seq_id "
    "pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_comp_id auth_asym_id "
    "auth_atom_id pdbx_PDB_model_num"
)


class Residue(NamedTuple):
    """What the atoms of a residue share."""

    chain: str
    name: str
    number: int
    insertion: str = " "
    is_hetero: bool = False


class AtomName(NamedTuple):
    """What an atom is called within its residue."""

    name: str
    element: str
    location: str = " "  # the letter of an alternate one


@dataclass(frozen=True, eq=False)
class AtomRows:
    """Atoms in the order of their lines. Those with the same lines are equal."""

    residues: list[Residue]
    sizes: Indices  # of each residue, in atoms
    names: list[AtomName]
    name: Indices  # which of them each atom has
    xyz: Floats
    b_factor: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = starts_of([len(part.names) for part in parts])
        return cls(
            [residue for part in parts for residue in part.residues],
            np.concatenate([part.sizes for part in parts]),
            [name for part in parts for name in part.names],
            np.concatenate([part.name + first for part, first in zip(parts, firsts, strict=False)]),
            np.concatenate([part.xyz for part in parts]),
            np.concatenate([part.b_factor for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.xyz)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, AtomRows)
            and self.residues == other.residues
            and all(
                map(np.array_equal, (self.sizes, self.xyz, self.b_factor), (other.sizes, other.xyz, other.b_factor))
            )
            and [self.names[at] for at in self.name.tolist()] == [other.names[at] for at in other.name.tolist()]
        )

    def runs(self, key: Callable[[Residue], object]) -> Iterator[Self]:
        """Yield each stretch of residues that have the same key."""
        starts, end = starts_of(self.sizes), 0
        for _, run in groupby(self.residues, key):
            residues = list(run)
            start, end = end, end + len(residues)
            rows = slice(starts[start], starts[end])
            yield type(self)(
                residues, self.sizes[start:end], self.names, self.name[rows], self.xyz[rows], self.b_factor[rows]
            )

    def by_residue(self, fields: Iterable[str]) -> Names:
        """A column from one text for each residue."""
        return texts(fields).repeat(self.sizes)

    def by_name(self, fields: Iterable[str]) -> Names:
        """A column from one text for each of the `names`."""
        return texts(fields)[self.name]


class Labels(NamedTuple):
    """What mmCIF says of a chain."""

    entity: str
    has_positions: bool  # whether its residue numbers serve as `label_seq_id`


def pdb_atoms(atoms: AtomRows, first_serial: int = 1, *, ends_chains: bool = True) -> bytes:
    """The atoms' lines, with a TER after each chain if it `ends_chains`."""
    residues, ends = atoms.residues, np.full(len(atoms), b"\n", "S5")
    if ends_chains:
        is_last = [
            after is None or after.chain != residue.chain for residue, after in zip_longest(residues, residues[1:])
        ]
        ends[atoms.sizes.cumsum()[is_last] - 1] = b"\nTER\n"
    columns: list[Names | bytes] = [
        np.where([residue.is_hetero for residue in residues], b"HETATM", b"ATOM  ").repeat(atoms.sizes),
        integers(np.arange(len(atoms)) + first_serial, 5),
        atoms.by_name(
            f" {' ' * (len(name) < 4 and len(element) < 2) + name:<4}{location}"
            for name, element, location in atoms.names
        ),
        atoms.by_residue(f"{name:>3} {chain}{number:4}{code}   " for chain, name, number, code, _ in residues),
        *(column for axis in atoms.xyz.T for column in decimals(axis, 3, 8)),
        b"  1.00",
        *decimals(atoms.b_factor, 2, 6),
        atoms.by_name(f"          {name.element:>2}" for name in atoms.names),
        ends,
    ]
    return joined_rows(len(atoms), columns)


def fits_pdb_format(text: bytes) -> bool:
    """Whether no field has made its line too long."""
    return max(map(len, text.split(b"\n"))) <= _PDB_WIDTH


def mmcif_loop(category: str, tags: str, rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield the lines of a table, or none if it is empty. None is written as no value."""
    if lines := [" ".join("?" if value is None else mmcif_value(str(value)) for value in row) for row in rows]:
        yield from ("loop_", *(f"_{category}.{tag}" for tag in tags.split()), *lines, "#")


def atom_site(atoms: AtomRows, labels: dict[str, Labels]) -> bytes:
    """mmCIF's table of atoms. Coordinates keep all their digits."""
    parts, first = [as_file(["loop_", *(f"_atom_site.{tag}" for tag in _ATOM_SITE.split())])], 1
    # A column is as wide as its longest value, so a chain with a very long id must not share one.
    for run in atoms.runs(lambda residue: len(residue.chain) // _LONG_CHAIN_ID):
        parts.append(_mmcif_atoms(run, first, labels))
        first += len(run)
    return b"".join([*parts, b"#\n"])


def _mmcif_atoms(atoms: AtomRows, first_serial: int, labels: dict[str, Labels]) -> bytes:
    value, own_labels, authors_labels = cache(mmcif_value), [], []
    for chain, name, number, insertion, _ in atoms.residues:
        (entity, has_positions), code = labels[chain], "?" if insertion == " " else value(insertion)
        own_labels.append(f"{value(name)} {value(chain)} {entity} {number if has_positions else '.'} {code}")
        authors_labels.append(f" {number} {value(name)} {value(chain)} ")
    columns: list[Names | bytes] = [
        np.where([residue.is_hetero for residue in atoms.residues], b"HETATM ", b"ATOM ").repeat(atoms.sizes),
        integers(np.arange(len(atoms)) + first_serial),
        atoms.by_name(
            f" {element or 'X'} {value(name)} {place.strip() or '.'} " for name, element, place in atoms.names
        ),
        atoms.by_residue(own_labels),
        *(column for axis in atoms.xyz.T for column in (b" ", *decimals(axis, 3, keeps_digits=True))),
        b" 1 ",
        *decimals(atoms.b_factor, 2),
        atoms.by_residue(authors_labels),
        atoms.by_name(f"{value(name.name)} 1\n" for name in atoms.names),
    ]
    return joined_rows(len(atoms), columns)


def as_file(lines: Iterable[str]) -> bytes:
    return "\n".join([*lines, ""]).encode("ascii", "replace")
