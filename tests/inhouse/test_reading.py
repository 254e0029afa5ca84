"""Reading one in-house structure, with and without rows of a table."""

from datetime import date

import gemmi
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from cameo_ops.domain.entries import PolymerType
from cameo_ops.domain.errors import InputError
from cameo_ops.inhouse.reading import read_inhouse
from cameo_ops.inhouse.table import read_rows
from cameo_ops.scoring import score
from cameo_ops.wwpdb.entries import read_entry
from tests.support.inhouse import CHLOROQUINE, bare, ligand_sdf, sample_entry
from tests.support.wwpdb import demo_file

WITH_LIG = bare(demo_file("1cet"), {"CLQ": "LIG"})
APO = bare(demo_file("1cet"), without=["CLQ"])
DIMER = bare(demo_file("2pwz"))


@pytest.fixture
def read(tmp_path):
    def read(text, *lines):
        (tmp_path / "t.csv").write_text("\n".join(lines))
        return read_inhouse(text.encode(), "x", read_rows(tmp_path / "t.csv", []) if lines else [])

    return read


def flat(smiles):
    return Chem.MolToSmiles(Chem.MolFromSmiles(smiles), isomericSmiles=False)


def ligands(reading):
    return [(ligand.component_id, flat(ligand.smiles)) for ligand in reading.deposit.entry.ligands]


def with_molecule(smiles, name="LIG", hydrogens=False, conect=False):
    """The apo protein and, far from it, this molecule with a force field's geometry."""
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(molecule, randomSeed=1)
    AllChem.MMFFOptimizeMolecule(molecule)
    lines = Chem.MolToPDBBlock(molecule if hydrogens else Chem.RemoveHs(molecule)).splitlines(True)
    atoms = "".join(line.replace("UNL     1", f"{name} L   1") for line in lines if line.startswith("HETATM"))
    renumbered = "".join(f"{line[:6]}{1000 + n:5}{line[11:]}" for n, line in enumerate(APO.splitlines(True)))
    return renumbered + atoms + "".join(line for line in lines if conect and line.startswith("CONECT"))


def test_a_chain_needs_no_name(read):
    unnamed = "".join(f"{line[:21]} {line[22:]}" for line in WITH_LIG.splitlines(True))
    assert read(unnamed).deposit.entry == read(WITH_LIG).deposit.entry


@pytest.mark.parametrize(
    "text",
    [WITH_LIG, WITH_LIG + "TER\n", WITH_LIG.replace("HETATM", "ATOM  "), WITH_LIG.replace("LIG", "UNL")],
    ids=["bare", "TER after the ligand", "ATOM records", "UNL"],
)
def test_a_ligand_is_told_from_the_chain_and_known_by_its_atoms(read, text):
    reading = read(text)
    assert reading.deposit.entry.polymers == read_entry(APO.encode(), "x").entry.polymers
    assert [smiles for _, smiles in ligands(reading)] == [flat(CHLOROQUINE)]
    assert reading.assemblies == ()
    gap, guess = reading.warnings
    assert "chain A has a gap after residue 101" in gap
    assert "guessed" in guess


@pytest.mark.slow
@pytest.mark.parametrize("hydrogens", [False, True])
@pytest.mark.parametrize(
    "smiles",
    [
        "Cn1c(=O)c2c(ncn2C)n(C)c1=O",  # caffeine
        "Cc1ccc(-c2cc(C(F)(F)F)nn2-c2ccc(S(N)(=O)=O)cc2)cc1",  # celecoxib
        "C#Cc1cccc(Nc2ncnc3cc(OCCOC)c(OCCOC)cc23)c1",  # erlotinib
        "Cc1cn([C@H]2C[C@H](N=[N+]=[N-])[C@@H](CO)O2)c(=O)[nH]c1=O",  # zidovudine
        "CCN(CC)C(=O)/C(C#N)=C/c1cc(O)c(O)c([N+](=O)[O-])c1",  # entacapone
        "C[C@H](Cn1cnc2c(N)ncnc21)OCP(=O)(O)O",  # tenofovir
        "CC1(C)S[C@@H]2[C@H](NC(=O)Cc3ccccc3)C(=O)N2[C@H]1C(=O)O",  # penicillin G
    ],
)
def test_drugs_come_back_from_their_coordinates_with_their_stereochemistry(read, smiles, hydrogens):
    (ligand,) = read(with_molecule(smiles, hydrogens=hydrogens)).deposit.entry.ligands
    assert ligand.inchi == Chem.MolToInchi(Chem.MolFromSmiles(smiles))


def test_repeated_conect_records_are_bond_orders(read):
    reading = read(with_molecule("NC(=O)C1=CN(C)C=CC1", conect=True))
    assert ligands(reading) == [("LIG", flat("NC(=O)C1=CN(C)C=CC1"))]
    assert not [warning for warning in reading.warnings if "guessed" in warning]


@pytest.mark.parametrize(("name", "counted_as"), [("ATP", "ATP"), ("PEG", "LIG_PEG")])
def test_a_dictionary_name_counts_only_with_the_dictionary_atoms(read, tmp_path, name, counted_as):
    reading = read(WITH_LIG.replace("LIG", name))
    assert ligands(reading) == [(name, flat(CHLOROQUINE))]
    assert not any("relevant_ligands" in warning for warning in reading.warnings)
    (path := tmp_path / "named.pdb").write_text(WITH_LIG.replace("LIG", name))
    result = score(path, path, scores=["ligand_success"])
    assert ([ligand.component for ligand in result.ligands], result.scores) == ([counted_as], {"ligand_success": 1})


def test_the_atoms_of_an_additive_with_other_bonds_are_named(read):
    reading = read(with_molecule("CC(O)CO", conect=True).replace("LIG", "PEG"))
    assert any("relevant_ligands" in warning for warning in reading.warnings)


def test_copies_of_a_ligand_are_one_compound_though_one_lacks_an_atom(read):
    lines = bare(demo_file("3gvh"), {"NAD": "LIG"}).splitlines(True)
    lines.remove(next(line for line in lines if " N6A LIG" in line))
    (ligand,) = read("".join(lines)).deposit.entry.ligands
    assert Chem.MolFromSmiles(ligand.smiles).GetNumHeavyAtoms() == 44


@pytest.mark.parametrize(
    "given", [CHLOROQUINE, f"{CHLOROQUINE}.OP(=O)(O)O", Chem.MolToInchi(Chem.MolFromSmiles(CHLOROQUINE))]
)
def test_a_row_says_what_the_ligand_is(read, given):
    reading = read(WITH_LIG, "file,smiles,copies,date", f'x,"{given}",2,1 May 2020')
    assert ligands(reading) == [("LIG", flat(CHLOROQUINE))]
    assert (reading.polymer_copies, reading.ligand_copies) == ((None,), (2,))
    assert reading.earliest == date(2020, 5, 1)
    assert not [warning for warning in reading.warnings if "guessed" in warning]


def test_a_row_completes_a_ligand_that_is_partly_resolved(read):
    reading = read(WITH_LIG, "file,smiles", f"x,O{CHLOROQUINE}")
    assert ligands(reading) == [("LIG", flat(f"O{CHLOROQUINE}"))]
    assert "LIG has only 22 of the 23 heavy atoms that the table gives it" in reading.warnings


def test_an_sdf_file_is_a_pose_only_where_the_structure_lacks_the_ligand(read, tmp_path):
    (tmp_path / "pose.sdf").write_text(ligand_sdf(WITH_LIG))
    (tmp_path / "drawing.sdf").write_text(Chem.MolToMolBlock(Chem.MolFromSmiles(CHLOROQUINE)))
    posed, drawn = read(APO, "file,sdf", "x,pose.sdf"), read(WITH_LIG, "file,sdf", "x,drawing.sdf")
    assert ligands(posed) == ligands(drawn) == [("LIG", flat(CHLOROQUINE))]
    assert posed.sdf.startswith(b"LIG\n")
    assert drawn.sdf is None
    with pytest.raises(InputError, match="no pose in the structure's frame"):
        read(APO, "file,sdf", "x,drawing.sdf")


def test_a_pose_may_be_a_salt_or_have_no_bond_orders(read, tmp_path):
    pose, chloride = Chem.MolFromMolBlock(ligand_sdf(WITH_LIG)), Chem.MolFromSmiles("[Cl-]")
    chloride.AddConformer(Chem.Conformer(1))
    (tmp_path / "salt").write_text(Chem.MolToMolBlock(Chem.CombineMols(pose, chloride)))
    (tmp_path / "bare").write_text(Chem.MolToPDBBlock(pose, flavor=2))
    salt, bare = (read(APO, "file,sdf", f"x,{name}") for name in ("salt", "bare"))
    assert ligands(salt) == [("LIG", flat(CHLOROQUINE))]
    assert [smiles for _, smiles in ligands(bare)] == [flat(CHLOROQUINE)]
    assert salt.sdf.count(b"$$$$") == bare.sdf.count(b"$$$$") == 1
    assert any("are guessed" in warning for warning in bare.warnings)


def test_a_row_gives_the_whole_sequence_and_its_copies(read):
    whole = "MHHHHHH" + read(DIMER).deposit.entry.polymers[0].sequence
    reading = read(DIMER, "file,sequence,copies", f"x,{whole.lower()},2")
    assert [polymer.sequence for polymer in reading.deposit.entry.polymers] == [whole]
    assert (reading.polymer_copies, reading.warnings) == ((2,), ())
    assert "sequence 1 is given 4 copies, but the coordinates have 2" in read(DIMER, "file,copies", "x,4").warnings


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (("file,smiles", "x,c1ccccc1O"), r"line 2: .* fits no ligand .* LIG \(22\)"),
        (("file,sequence", "x," + "MKTAYIAKQRQISFVKSHFSRQ" * 3), "line 2: the sequence is that of no chain"),
        (("file,ligand", "x,ATP"), "no ligand named ATP"),
        (("file,date", "x,2020-01-01", "x,2020-01-02"), "line 3: an earlier row gives this structure the date"),
        (("file,copies", "x,1", "x,2"), "line 3: an earlier row gives this sequence 1 copies"),
    ],
)
def test_a_row_that_does_not_fit_is_named(read, lines, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read(WITH_LIG, *lines)
    assert raised.value.reason == "table_mismatch"


def test_bare_dna_and_protein_are_typed_and_spelled_as_wwpdb_does(read, test_data):
    path = sample_entry(test_data, "1dgc")
    block = gemmi.cif.read(str(path))[0]
    dna, protein = (
        "".join(gemmi.cif.as_string(v).split()) for v in block.find_values("_entity_poly.pdbx_seq_one_letter_code")
    )
    from_atoms = {polymer.type: polymer for polymer in read(bare(path)).deposit.entry.polymers}
    assert from_atoms[PolymerType.DNA].bracketed == dna
    assert from_atoms[PolymerType.PROTEIN].sequence in protein
    stated = read(bare(path), "file,sequence", f"x,{protein}", f"x,{from_atoms[PolymerType.DNA].sequence}")
    assert [polymer.bracketed or polymer.sequence for polymer in stated.deposit.entry.polymers] == [protein, dna]
    partly = read(bare(path), "file,sequence", f"x,{protein}")
    assert partly.deposit.entry.polymers == stated.deposit.entry.polymers
