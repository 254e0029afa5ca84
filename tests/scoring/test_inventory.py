"""A reference's inventory says what its file holds, under the names that the results of any model have."""

import json
import random

import gemmi
import pytest
from rdkit import Chem

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.inventory import inventory
from tests.scoring.ligands.complexes import CHLOROQUINE, add_ligand, bound, ligand_of, pdb, sdf, without_ligands
from tests.scoring.structures import (
    DATA,
    as_mmcif,
    assemble,
    bend,
    entry,
    keep_atoms,
    ring,
    shuffled,
    strands,
    with_assemblies,
    xyz,
)

ASKED = ["rmsd", "dockq_ave", "bisyrmsd"]


def assert_agrees(reference, result):
    assemblies = inventory(reference).assemblies
    (scored,) = (assembly for assembly in assemblies if assembly.id == result.assembly)
    assert scored.is_fullest
    assert [chain.name for chain in scored.chains] == [chain.reference_chain for chain in result.chains]
    for listed, rows in (
        (scored.interfaces, result.interfaces),
        (scored.antibody_interfaces, result.antibody_interfaces),
    ):
        assert [(row.names, row.contacts) for row in listed] == [(row.reference_chains, row.contacts) for row in rows]
    ligands = {(ligand.name, ligand.component, ligand.kind, a.id) for a in assemblies for ligand in a.ligands}
    assert ligands == {
        (row.reference, row.component, row.kind, a) for row in result.ligands for a in row.assemblies or [None]
    }


def only_assembly(path, **options):
    (assembly,) = inventory(prepare_reference(path, sequences=[], **options)).assemblies
    return assembly


@pytest.mark.parametrize("seed", range(8))
def test_any_model_has_the_inventorys_names(write, seed):
    draw = random.Random(seed)
    deposited = ring(draw.randint(2, 5))
    names = [chain.name for chain in deposited[0]]
    for name in draw.sample(names, 2):
        add_ligand(deposited, "ZN", [("Zn", xyz(deposited[0][name])[0] + 2)], chain=f"Z{name}")
    rows = [
        (str(number), draw.choice(["1", "1,2", "2"]), ",".join(f"{name},Z{name}" for name in draw.sample(names, 2)))
        for number in range(1, draw.randint(1, 4))
    ]
    text = with_assemblies(deposited, rows, [(0, 0, 0), (0, 0, 14)]) if rows else as_mmcif(deposited)
    reference = prepare_reference(write(text), sequences=[])
    model = assemble({name: deposited[0][name] for name in draw.sample(names, draw.randint(1, len(names)))})
    result = score(write(shuffled(bend(model, 1.0, seed), seed)), reference, scores=ASKED)
    assert result.ligands
    assert_agrees(reference, result)


def test_chains_have_the_files_ids_and_full_sequences():
    path = DATA / "targets/4zhl.cif.gz"
    declared = gemmi.cif.read(str(path))[0].find_values("_entity_poly.pdbx_seq_one_letter_code_can")
    chains = only_assembly(path).chains
    assert [(c.name, c.label_id, c.author_id, c.type, c.entity, c.antibody) for c in chains] == [
        ("1.A", "A", "U", "protein", 0, None),
        ("1.B", "B", "P", "peptide", 1, None),
    ]
    assert [chain.sequence for chain in chains] == ["".join(gemmi.cif.as_string(text).split()) for text in declared]


def test_an_assemblys_own_file_keeps_the_names_of_its_copies(write):
    first, second = entry("3d5t")[0]
    structure = assemble({"A": first, "A-2": second[10:]})
    for name, chain in (("B", first), ("B-2", second)):
        add_ligand(structure, "ZN", [("Zn", xyz(chain)[400] + 1.5)], chain=name)
    path = write(structure)
    assembly = only_assembly(path)
    assert [(chain.name, chain.label_id, chain.entity) for chain in assembly.chains] == [
        ("A", "A", 0),
        ("A-2", "A-2", 0),
    ]
    assert [interface.names for interface in assembly.interfaces] == [("A", "A-2")]
    assert [(ligand.name, ligand.label_id) for ligand in assembly.ligands] == [("B.1.", "B"), ("B-2.1.", "B-2")]
    reference = prepare_reference(path, sequences=[])
    assert_agrees(reference, score(write(entry("3d5t")), reference, scores=ASKED))


def test_a_ligand_is_the_same_in_the_structure_and_in_a_file_of_its_own(write, tmp_path):
    structure = bound("1cet")
    (tmp_path / "drug.sdf").write_text(sdf(ligand := ligand_of(structure)))
    receptor, files = write(pdb(without_ligands(structure))), [tmp_path / "drug.sdf"]
    (inside,), (apart,) = only_assembly(write(pdb(structure))).ligands, only_assembly(receptor, ligands=files).ligands
    assert (inside.name, inside.label_id, inside.component, inside.kind) == ("A.1001.", "A", "CLQ", "organic")
    assert (apart.name, apart.label_id) == ("drug.sdf", "")
    assert inside.smiles == apart.smiles == Chem.CanonSmiles(CHLOROQUINE)
    residues = enumerate(without_ligands(structure)[0]["A"])
    near = [at for at, residue in residues if any(a.pos.dist(b.pos) <= 4 for a in residue for b in ligand)]
    assert inside.pocket == apart.pocket == {"A": tuple(near)}
    reference = prepare_reference(receptor, ligands=files, sequences=[])
    assert_agrees(reference, score(receptor, reference, scores=ASKED))


def test_a_partly_resolved_ligand_has_the_whole_compounds_smiles(write):
    structure = bound("1cet")
    del ligand_of(structure)[-1]
    assert only_assembly(write(pdb(structure))).ligands[0].smiles == Chem.CanonSmiles(CHLOROQUINE)


@pytest.mark.parametrize(("ribose", "kind"), [(0, "dna"), (2, "dna"), (4, "rna"), (6, "rna")])
def test_a_strand_is_of_the_kind_of_most_of_its_residues(write, ribose, kind):
    names = ["A", "C", "G", "U", "G", "A"][:ribose] + ["DA", "DC", "DG", "DT", "DG", "DA"][ribose:]
    assert [chain.type for chain in only_assembly(write(strands({"A": (0, 0)}, names))).chains] == [kind]


def test_a_trace_has_chains_and_no_interface(write):
    path = write(keep_atoms(entry("3d5t"), ["CA"]))
    reference = prepare_reference(path, sequences=[])
    assert_agrees(reference, score(path, reference, scores=ASKED))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["abag_8tuz", "het2_arf1_assemblies", "pep_6lu7_short", "dna_7rss", "lig_7jto_protac"])
def test_real_predictions_have_the_inventorys_names(test_data, name):
    folder = test_data / "scoring-cases" / name
    files = json.loads((folder / "expected.json").read_text())["files"]
    ligands = sorted(folder.glob("reference_ligand_*"))
    reference = prepare_reference(folder / files["reference"], ligands=ligands, sequences=[])
    assert_agrees(reference, score(folder / files["model"], reference, scores=ASKED))
