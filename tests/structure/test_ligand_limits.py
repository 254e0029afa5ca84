"""Bonds and counts that would cost far more than the bytes that state them."""

import gemmi

from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.files import open_structure
from cameo_ops.structure.ligands.contents import read_contents
from cameo_ops.structure.ligands.files import read_ligand_files

CARBON = "HETATM    1  C1  EOH B   1      10.000  10.000  10.000  1.00 50.00           C\n"
OXYGEN = "HETATM    2  O   EOH B   1      11.400  10.000  10.000  1.00 50.00           O\n"


def ligand_in(path, text):
    path.write_text(text)
    file = open_structure(path)
    (ligand,) = read_contents(file, read_atoms(file), (), []).ligands
    return ligand


def test_atoms_of_one_serial_number_do_not_multiply_its_bonds(tmp_path):
    ligand = ligand_in(tmp_path / "m", CARBON * 300 + OXYGEN + "CONECT    1    2\n" * 300)
    assert 0 < len(ligand.bonds) < 300


def test_a_repeated_bond_of_a_component_counts_once(tmp_path):
    text = gemmi.read_pdb_string(CARBON + OXYGEN).make_mmcif_document().as_string()
    bonds = "loop_ _chem_comp_bond.comp_id _chem_comp_bond.atom_id_1 _chem_comp_bond.atom_id_2\n" + "EOH C1 O\n" * 300
    assert ligand_in(tmp_path / "m", text + bonds).bonds.tolist() == [[0, 1]]


def test_a_molfile_of_very_many_atoms_is_not_parsed(tmp_path):
    def molfile(n):
        atoms = [f"{number} H 0 0 0 0" for number in range(2, n + 1)]
        lines = ["BEGIN CTAB", f"COUNTS {n} 0 0 0 0", "BEGIN ATOM", "1 C 0 0 0 0", *atoms, "END ATOM", "END CTAB"]
        return "\n\n\n  0  0  0  0  0  0  0  0  0  0999 V3000\n" + "".join(f"M  V30 {line}\n" for line in lines)

    (tmp_path / "l.sdf").write_text(f"{molfile(5)}M  END\n$$$$\n{molfile(4001)}M  END\n$$$$\n")
    assert [not molecule.unreadable for molecule in read_ligand_files(tmp_path / "l.sdf", [])] == [True, False]
