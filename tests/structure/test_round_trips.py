"""What becomes of a file that other programs have loaded and saved. The untouched entry gives the expected values."""

from dataclasses import replace

import numpy as np
import pytest

from cameo_ops.scoring import score
from cameo_ops.structure.files import parse_structure
from cameo_ops.structure.models import read_model
from tests.support.disguises.records import Atom, Chain, Draft, Residue, shift
from tests.support.disguises.subjects import cut, strand
from tests.support.disguises.writers import pdb_text

GLYCOL = {"O1": (-0.5, 1.3, 0), "C1": (0, 0, 0), "C2": (1.5, 0, 0), "O2": (2.0, -1.3, 0)}


def read(text):
    contents, polymers, warnings = read_model(parse_structure(text.encode(), "model"), ())
    return polymers, [len(ligand.xyz) for ligand in contents.ligands], warnings


@pytest.fixture
def peptide():
    return cut("4zhl", P=slice(None)).chains[0]


def with_ligand(chain, name, atoms):
    return pdb_text(Draft([chain], [Chain("L", [Residue(name, 1, atoms, is_hetero=True)], is_ligand=True)]))


def test_atoms_under_the_name_of_a_patch_stay_in_their_residue(peptide):
    """PDB2PQR, asked for CHARMM's names."""
    text = pdb_text(Draft([peptide]))
    patched = text.replace(" N   CYS P   1", " N   NTERP   1").replace(" CA  CYS P   1", " CA  NTERP   1")
    patched = patched.replace(" CB  CYS ", "1CB  DISU").replace(" SG  CYS ", "1SG  DISU")
    assert patched.count("NTER") == 2
    polymers, ligands, warnings = read(patched)
    np.testing.assert_array_equal(polymers.xyz, read(text)[0].xyz)
    assert (ligands, warnings) == ([], [])


def test_insertion_codes_out_of_order_are_sorted():
    chain = cut("4zhl", U=slice(18, 30)).chains[0]
    expected = read(pdb_text(Draft([chain])))[0].sequence(0)
    chain.residues.sort(key=lambda residue: (residue.number, residue.insertion != "C"))
    assert read(pdb_text(Draft([chain])))[0].sequence(0) == expected


def test_a_residue_of_hydrogens_holds_no_metal(peptide):
    """RDKit's AddHs, which counts on from H99 with HA0."""
    atoms = [Atom(name, "H", (50, 3 * at, 0)) for at, name in enumerate(["H99", "HF0", "HG0", "HO0"])]
    assert read(with_ligand(peptide, "UNL", atoms))[1] == []


@pytest.mark.parametrize(
    ("step", "sizes"), [(0.3, [4]), (1.5, [8]), (9, [4, 4])], ids=["alternates", "units", "copies"]
)
def test_a_ligand_that_has_each_name_twice(peptide, step, sizes):
    atoms = [Atom(name, name[0], (x + 50, y, z)) for z in (0, step) for name, (x, y, _) in GLYCOL.items()]
    assert read(with_ligand(peptide, "EDO", atoms))[1] == sizes


@pytest.mark.parametrize("waters", [0, 45])
def test_a_reference_with_one_id_and_running_numbers_has_the_chains_of_its_model(write, waters):
    """`pdb_chain` and `pdb_reres` of pdb-tools, which number the water between two chains too."""
    first, second = cut("4zhl", U=slice(20), P=slice(None)).chains
    solvent = [Residue("HOH", 0, [Atom("O", "O", (90, 3 * at, 0))], is_hetero=True) for at in range(waters)]
    for number, residue in enumerate(residues := first.residues + solvent + second.residues, 1):
        residue.number = number
    model = (
        first,
        second.copy(residues=[replace(residue, number=residue.number - waters) for residue in second.residues]),
    )
    result = score(write(pdb_text(Draft(list(model)))), write(pdb_text(Draft([Chain("A", residues)]))), scores=["lddt"])
    assert sorted(result.chain_mapping.values()) == ["P", "U"]
    assert result.scores["lddt"] == 1


def merged(*chains):
    residues = [residue for chain in chains for residue in chain.residues]
    return pdb_text(Draft([Chain("A", [replace(residue, number=at) for at, residue in enumerate(residues, 1)])]))


def test_copies_that_both_files_have_merged_are_found(write):
    path = write(merged(*cut("3d5t", A=slice(30), B=slice(30)).chains))
    assert len(score(path, path, scores=["lddt"]).chain_mapping) == 2


def test_different_chains_that_both_files_have_merged_get_a_warning(write):
    path = write(merged(*cut("4zhl", U=slice(20), P=slice(None)).chains))
    assert "break before residue A.21." in score(path, path, scores=["lddt"]).warnings[0]


def test_strands_whose_ends_read_alike_are_no_copies(write):
    """The sequences of the hybrid 1FIX."""
    first, second = strand("UUCGGGCGCC"), strand("GGCGCCCGAA")
    shift(second, (0, 60, 0))
    path = write(pdb_text(Draft([Chain("A", first), Chain("B", second)])))
    result = score(path, path, scores=["lddt"])
    assert (result.alignment, result.warnings) == ("residue-number", ())


def test_an_entity_may_have_a_long_id(peptide):
    """Open Babel writes 4294967264 for a chain without an id."""
    columns = "label_entity_id label_asym_id label_seq_id label_comp_id label_atom_id Cartn_x Cartn_y Cartn_z"
    rows = [
        f"4294967264 A {residue.number} {residue.name} {atom.name} {' '.join(map(str, atom.xyz))}"
        for residue in peptide.residues
        for atom in residue.atoms
    ]
    text = "\n".join(["data_x", "loop_", *(f"_atom_site.{column}" for column in columns.split()), *rows])
    assert read(text)[0].n_residues == len(peptide.residues)
