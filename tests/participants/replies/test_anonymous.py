"""The copy of a model that others may see reads as its original does, and does not tell who made it."""

import io
import json
import tracemalloc

import gemmi
import numpy as np
import pytest
from biotite.structure.io import pdb, pdbx

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies.anonymous import anonymous_model
from cameo_ops.structure.files import open_structure, parse_structure
from cameo_ops.structure.models import read_model
from tests.support.disguises.combinations import DISGUISES, draw
from tests.support.disguises.subjects import bundled_subjects
from tests.support.disguises.writers import save
from tests.support.estimates import edit_atoms, shifted
from tests.support.rounds import CYTOCHROME, atoms_only, structure
from tests.support.wwpdb import as_archive_entry, demo_file

CHAIN = atoms_only(structure(CYTOCHROME), lambda line: line[21:22] == b"A")
ETHANOL = b"".join(
    b"HETATM%5d  %-3s LIG L   1    %8.3f%8.3f%8.3f  1.00 40.00           %b\n" % (9001 + n, name, *xyz, name[:1])
    for n, (name, xyz) in enumerate({b"C1": (1, 1, 1), b"C2": (2.5, 1, 1), b"O3": (3, 2.3, 1)}.items())
)
BONDS = b"CONECT 9001 9002\nCONECT 9002 9003\n"


def copy_of(file):
    file = parse_structure(file, "model") if isinstance(file, bytes) else file
    return anonymous_model(file, read_model(file, ())[0])


def as_scored(file):
    """What the scorer goes by, which includes what it needs to cut and join chains."""
    contents, polymers, _ = read_model(file, ())
    atoms, rows = contents.atoms, polymers.residue_row
    return {
        "keys": polymers.residue_keys(),
        "residues": atoms.residue_name[rows].tolist(),
        "atoms": polymers.atom_name.tolist(),
        "xyz": polymers.xyz.tolist(),
        "doubtful": atoms.follows_doubtful_break[rows].tolist(),
        "declared": [atoms.chains[chain].has_sequence for chain in atoms.chain[rows]],
        "ligands": [
            (ligand.component, ligand.elements.tolist(), ligand.xyz.tolist(), {*map(frozenset, ligand.bonds.tolist())})
            for ligand in contents.ligands
        ],
    }


def assert_reads_alike(file):
    copy = copy_of(file)
    expected, found = as_scored(file), as_scored(parse_structure(copy, "copy"))
    assert [part for part in expected if found[part] != expected[part]] == [], file.name
    return copy


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(DISGUISES)))
def test_a_disguised_model_reads_alike(seed, tmp_path):
    combination = draw(seed, bundled_subjects())
    try:
        file = open_structure(save(combination.draft(), tmp_path, "model")[0])
        read_model(file, ())
    except InputError:
        assert combination.may_be_refused
    else:
        assert_reads_alike(file)


@pytest.mark.slow
def test_users_files_read_alike(test_data):
    for record in sorted(test_data.glob("user-files/*/case.json")):
        case = json.loads(record.read_text())
        try:
            for name in case["args"][:2]:
                assert_reads_alike(open_structure(record.parent / name))
        except InputError:
            assert case["may_refuse"], record


def test_nothing_that_can_be_a_signature_is_left():
    amber = CHAIN.replace(b" HIS ", b" HIE ")
    hydrogen = amber[:12] + b" HN " + amber[16:77] + b"H\n"
    signed = edit_atoms(hydrogen + amber, lambda line: f"{line[:54]}  0.37{line[60:72]}FOLD{line[76:]}")
    models = b"MODEL 1\n%bENDMDL\nMODEL 2\n%bENDMDL\n" % (signed, shifted(CHAIN, np.sin))
    assert copy_of(b"REMARK by FoldCo\n" + models + b"END\npose -123.4 fa_atr\n") == copy_of(CHAIN)


def test_mmcif_loses_the_names_of_its_blocks_and_entities():
    read = gemmi.read_pdb_string(CHAIN + ETHANOL)
    read.setup_entities()
    read.name = "FoldCo"
    text = read.make_mmcif_document().as_string().encode().replace(b"LIG!", b"FoldCo")
    assert text.count(b"FoldCo") > 2
    assert b"FoldCo" not in assert_reads_alike(parse_structure(text, "model"))


@pytest.mark.parametrize(
    ("chain", "is_pdb"),
    [
        (CHAIN, True),
        (edit_atoms(CHAIN, lambda line: f"{line[:20]}AA{line[22:]}"), False),
        (edit_atoms(CHAIN, lambda line: f"{line[:22]}{int(line[22:26]) + 20_000}{line[27:]}"), False),
        (edit_atoms(CHAIN, lambda line: f"{line[:30]} {line[30:38]}1 {line[38:46]}2 {line[46:54]}3\n"), False),
    ],
    ids=["plain", "long chain id", "long numbers", "four decimals"],
)
def test_what_the_pdb_format_cannot_hold_becomes_mmcif(chain, is_pdb):
    file = parse_structure(chain + ETHANOL + BONDS, "model")
    assert as_scored(file)["ligands"][0][3] == {frozenset((0, 1)), frozenset((1, 2))}
    assert assert_reads_alike(file).startswith(b"ATOM" if is_pdb else b"data_model")


def test_ligands_of_one_number_stay_apart():
    file = parse_structure(CHAIN + ETHANOL + b"END\n" + ETHANOL.replace(b"   1.000  1.00", b"   9.000  1.00"), "model")
    assert len(as_scored(file)["ligands"]) == 2
    assert_reads_alike(file)


@pytest.mark.slow
def test_other_programs_read_either_format_with_its_b_factors():
    text = structure(CYTOCHROME)
    original = pdb.PDBFile.read(io.StringIO(text.decode())).get_structure(1, extra_fields=["b_factor"])
    original = original[original.res_name != "HOH"]
    as_pdb, as_mmcif = copy_of(text), copy_of(as_archive_entry(demo_file(CYTOCHROME), "9zz1"))
    for atoms in (
        pdb.PDBFile.read(io.StringIO(as_pdb.decode())).get_structure(1, extra_fields=["b_factor"]),
        pdbx.get_structure(pdbx.CIFFile.deserialize(as_mmcif.decode()), 1, extra_fields=["b_factor"]),
    ):
        for column in ("res_name", "atom_name", "element", "b_factor", "coord"):
            np.testing.assert_array_equal(getattr(atoms, column), getattr(original, column), column)


def test_a_ligand_whose_insertion_code_is_the_mark_of_a_repeat():
    assert_reads_alike(parse_structure(CHAIN + ETHANOL.replace(b"L   1 ", b"L   1#"), "model"))


def test_the_title_after_a_smiles_is_left_out():
    block = gemmi.read_pdb_string(CHAIN + ETHANOL).make_mmcif_block()
    block.set_mmcif_category("_chem_comp.", {"id": ["LIG"], "pdbx_smiles": ["CCO by Smith"]})
    copy = gemmi.cif.read_string(copy_of(block.as_string().encode()))[0]
    assert list(copy.find_values("_chem_comp.pdbx_smiles")) == ["CCO"]


def test_an_alternate_residue_of_another_name_is_left_out():
    own = atoms_only(CHAIN, lambda line: int(line[22:26]) == 10)
    alternate = b"".join(line[:16] + b"BNLE" + line[20:] for line in own.splitlines(True)[:5])
    assert b"NLE" not in assert_reads_alike(parse_structure(CHAIN.replace(own, own + alternate), "model"))


def test_a_very_long_chain_id_costs_only_the_memory_of_its_own_atoms():
    block = gemmi.read_pdb_string(CHAIN + ETHANOL).make_mmcif_block()
    for tag in ("label_asym_id", "auth_asym_id"):
        column = block.find_values(f"_atom_site.{tag}")
        for row in range(len(column)):
            column[row] = "A" if row < len(column) - 3 else "L" * 50_000
    file = parse_structure(block.as_string().encode(), "model")
    assert_reads_alike(file)
    contents = read_model(file, ())[0]
    tracemalloc.start()
    copy, peak = anonymous_model(file, contents), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 300_000 < len(copy) < peak < 10 * len(copy)
