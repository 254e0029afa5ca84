"""The file that a quality server gets. It is written anew from the cleaned polymers, so nothing names its maker."""

import itertools
import string
from collections.abc import Iterator
from typing import NamedTuple

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.polymers import Polymers

_CHAIN_IDS = string.ascii_uppercase + string.ascii_lowercase + string.digits
_ATOM_SITE = (
    "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id pdbx_PDB_ins_code "
    "Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_asym_id pdbx_PDB_model_num"
)


class _Atom(NamedTuple):
    chain: str
    residue_name: str
    residue_number: int
    insertion_code: str
    name: str
    element: str
    xyz: list[float]
    b_factor: float


def write_model(polymers: Polymers, estimates: Floats | None = None) -> tuple[str, bytes]:
    """Write the polymers, and return the file's name and content: PDB format if it fits, else mmCIF.

    Chains are named anew, and residues keep their order and numbers. B-factors are 0, or each residue's estimate.
    """
    values = np.zeros(polymers.n_residues) if estimates is None else np.nan_to_num(estimates, nan=-1)
    atoms = _atoms(polymers, values)
    if _fits_pdb(polymers):
        return "model.pdb", "".join(_pdb_lines(atoms)).encode()
    has_labels = bool((polymers.residue_insertion == ord(" ")).all() and polymers.residue_number.min() > 0)
    return "model.cif", "".join(_mmcif_lines(atoms, has_labels)).encode()


def _fits_pdb(polymers: Polymers) -> bool:
    return bool(
        polymers.n_chains <= len(_CHAIN_IDS)
        and len(polymers.xyz) <= 99_999
        and all(
            len(component.id) <= 3 and max(map(len, component.atom_names)) <= 4 for component in polymers.components
        )
        and -999 <= polymers.residue_number.min() <= polymers.residue_number.max() <= 9999
        and -999.999 <= polymers.xyz.min() <= polymers.xyz.max() <= 9999.999
    )


def _atoms(polymers: Polymers, values: Floats) -> Iterator[_Atom]:
    names = [*_CHAIN_IDS, *map("".join, itertools.product(_CHAIN_IDS, repeat=2))]
    for residue in range(polymers.n_residues):
        component = polymers.components[polymers.residue_component[residue]]
        number, code = int(polymers.residue_number[residue]), chr(polymers.residue_insertion[residue])
        label = names[polymers.residue_chain[residue]], component.id, number, code
        atoms = slice(*polymers.residue_start[residue : residue + 2])
        xyz_by_slot = dict(zip(polymers.atom_slot[atoms], polymers.xyz[atoms].tolist(), strict=True))
        for slot, xyz in sorted(xyz_by_slot.items()):  # the dictionary's order: a program's own would give it away
            yield _Atom(*label, component.atom_names[slot], component.elements[slot].upper(), xyz, values[residue])


def _pdb_lines(atoms: Iterator[_Atom]) -> Iterator[str]:
    serials = itertools.count(1)
    for _, of_chain in itertools.groupby(atoms, key=lambda atom: atom.chain):
        for chain, residue, number, code, name, element, (x, y, z), value in of_chain:
            padded = f" {name}" if len(name) < 4 and len(element) == 1 else name
            yield (
                f"ATOM  {next(serials):5} {padded:<4} {residue:>3} {chain}{number:4}{code}   "
                f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{value:6.2f}          {element:>2}\n"
            )
        yield "TER\n"
    yield "END\n"


def _mmcif_lines(atoms: Iterator[_Atom], has_labels: bool) -> Iterator[str]:
    yield "data_model\nloop_\n"
    yield from (f"_atom_site.{column}\n" for column in _ATOM_SITE.split())
    for serial, (chain, residue, number, code, name, element, (x, y, z), value) in enumerate(atoms, start=1):
        insertion = "?" if code == " " else gemmi.cif.quote(code)
        yield (
            f"ATOM {serial} {element} {gemmi.cif.quote(name)} . {residue} {chain} {number if has_labels else '.'} "
            f"{insertion} {x:.3f} {y:.3f} {z:.3f} 1 {value:.2f} {number} {chain} 1\n"
        )
    yield "#\n"
