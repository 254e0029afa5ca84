"""Write atoms as lines of the PDB format or of mmCIF, for the copies of a model that others get."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cameo_ops.structure.parsing import mmcif_value

PDB_WIDTH = 78  # of an atom's line whose fields all fit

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


class Atom(NamedTuple):
    """One line."""

    residue: Residue
    name: str
    element: str
    xyz: list[float]
    b_factor: float
    location: str = " "  # the letter of an alternate one


class Labels(NamedTuple):
    """What mmCIF says of a chain."""

    entity: str
    has_positions: bool  # whether its residue numbers serve as `label_seq_id`


def pdb_line(serial: int, atom: Atom) -> str:
    (chain, residue, number, insertion, is_hetero), name, element, (x, y, z), b_factor, location = atom
    padded = f" {name}" if len(name) < 4 and len(element) < 2 else name
    return (
        f"{'HETATM' if is_hetero else 'ATOM  '}{serial:5} {padded:<4}{location}{residue:>3} {chain}{number:4}"
        f"{insertion}   {x:8.3f}{y:8.3f}{z:8.3f}  1.00{b_factor:6.2f}          {element:>2}"
    )


def pdb_chains(atoms: list[Atom]) -> Iterator[str]:
    """Yield the lines of polymers, with serial numbers from 1 and a TER after each chain."""
    for serial, atom in enumerate(atoms, 1):
        yield pdb_line(serial, atom)
        if serial == len(atoms) or atoms[serial].residue.chain != atom.residue.chain:
            yield "TER"


def mmcif_loop(category: str, tags: str, rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield the lines of a table, or none if it is empty. None is written as no value."""
    if lines := [" ".join("?" if value is None else mmcif_value(str(value)) for value in row) for row in rows]:
        yield from ("loop_", *(f"_{category}.{tag}" for tag in tags.split()), *lines, "#")


def atom_site(atoms: Iterable[Atom], labels: dict[str, Labels]) -> Iterator[str]:
    """Yield the lines of mmCIF's table of atoms. Coordinates keep all their digits."""
    yield from ("loop_", *(f"_atom_site.{tag}" for tag in _ATOM_SITE.split()))
    for serial, atom in enumerate(atoms, 1):
        (chain, residue, number, insertion, is_hetero), name, element, xyz, b_factor, location = atom
        entity, has_positions = labels[chain]
        chain, residue, name = map(mmcif_value, (chain, residue, name))
        code = "?" if insertion == " " else mmcif_value(insertion)
        yield (
            f"{'HETATM' if is_hetero else 'ATOM'} {serial} {element or 'X'} {name} {location.strip() or '.'} {residue} "
            f"{chain} {entity} {number if has_positions else '.'} {code} "
            f"{' '.join(map(_exact, xyz))} 1 {b_factor:.2f} {number} {residue} {chain} {name} 1"
        )
    yield "#"


def as_file(lines: Iterable[str]) -> bytes:
    return "\n".join([*lines, ""]).encode("ascii", "replace")


def _exact(coordinate: float) -> str:
    return text if float(text := f"{coordinate:.3f}") == coordinate else repr(coordinate)
