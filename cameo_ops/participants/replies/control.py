"""A sound model of a target, made from its sequences alone, with which to test the check itself."""

from collections.abc import Iterator, Sequence
from itertools import count

from cameo_ops.domain.entries import Polymer, PolymerType

_NAMES = "ALA CYS ASP GLU PHE GLY HIS ILE LYS LEU MET ASN PRO GLN ARG SER THR VAL TRP TYR"
_AMINO_ACIDS = dict(zip("ACDEFGHIKLMNPQRSTVWY", _NAMES.split(), strict=True))
_COLUMNS = (
    "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id "
    "Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_asym_id"
)
_ROW = 100  # residues in a straight line


def control_model(polymers: Sequence[Polymer]) -> bytes:
    """Return an mmCIF file in which each sequence is a backbone laid out in rows."""
    head = ["data_control", "loop_", *(f"_atom_site.{column}" for column in _COLUMNS.split())]
    return "\n".join([*head, *_atoms(polymers), "#\n"]).encode()


def _atoms(polymers: Sequence[Polymer]) -> Iterator[str]:
    serials = count(1)
    for chain, polymer in enumerate(polymers):
        is_nucleic = polymer.type in (PolymerType.DNA, PolymerType.RNA)
        for number, letter in enumerate(polymer.sequence, 1):
            residue = _AMINO_ACIDS.get(letter, "UNK")
            if is_nucleic:
                residue = "D" * (polymer.type == PolymerType.DNA) + (letter if letter in "ACGTU" else "N")
            for place, name in enumerate(("P", "C5'", "C3'", "O3'") if is_nucleic else ("N", "CA", "C", "O")):
                xyz = f"{5.6 * (number % _ROW) + 1.4 * place:.1f} {6 * (number // _ROW)} {6 * chain}"
                atom = f'ATOM {next(serials)} {name[0]} "{name}" . {residue}'
                yield f"{atom} C{chain} {number} {xyz} 1 0 {number} C{chain}"
