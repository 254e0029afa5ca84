"""References as the published benchmark sets lay them out."""

import csv
import gzip
import tarfile
from datetime import date

import pytest
from pytest import approx
from rdkit import Chem

from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.settings import Settings
from cameo_ops.steps.rounds.custom.draft import Options, draft_round
from tests.support.benchmark_sets import assembly_file, dimer_entry, docking_complex, plinder_system
from tests.support.inhouse import CHLOROQUINE, bare
from tests.support.wwpdb import as_archive_entry, demo_file


@pytest.fixture
def draft(tmp_path):
    def draft(*paths, **options):
        return draft_round(Settings(home=tmp_path / "home"), "set", paths, Options(offline=True, **options))

    return draft


def names(drafted):
    return [member.given.name for member in drafted.members]


def ligands(member):
    return [
        (ligand.component_id, Chem.CanonSmiles(ligand.smiles, useChiral=False))
        for ligand in member.verdict.entry.ligands
    ]


def stored_reference(drafted, member, folder):
    """Prepare what the round would store for a member."""
    (folder / "stored").write_bytes(drafted.content(member.given))
    (folder / "stored.sdf").write_bytes(member.structure.sdf or b"")
    return prepare_reference(folder / "stored", ligands=[folder / "stored.sdf"] if member.structure.sdf else [])


@pytest.mark.parametrize("named", ["..", ".", "system.cif", "system.cif receptor.cif receptor.pdb"])
def test_a_plinder_system_is_one_target(tmp_path, draft, monkeypatch, named):
    monkeypatch.chdir(plinder_system(tmp_path / "systems"))
    drafted = draft(*named.split())
    (member,) = drafted.members
    assert (member.given.name, member.verdict.entry.pdb_id) == ("1cet__1__1.A__1.B", "pdb_00001cet")
    assert ligands(member) == [("A1ZZZ", Chem.CanonSmiles(CHLOROQUINE))]
    assert member.structure.sdf is None
    assert not [warning for warning in drafted.all_warnings if "guessed" in warning or "passed over" in warning]


def test_a_system_survives_a_broken_ligand_file(tmp_path, draft):
    folder = plinder_system(tmp_path, component="CLQ")
    (folder / "ligand_files/1.B.sdf").write_text("nothing")
    assert ligands(draft(folder).members[0]) == [("CLQ", Chem.CanonSmiles(CHLOROQUINE))]


def test_a_receptor_or_a_system_on_its_own_keeps_its_name(tmp_path, draft):
    assert names(draft(plinder_system(tmp_path) / "receptor.pdb")) == ["receptor"]
    (tmp_path / "system.pdb").write_text(bare(demo_file("1cet")))
    assert names(draft(tmp_path / "system.pdb")) == ["system"]


@pytest.mark.slow
def test_a_protein_with_its_ligand_file_is_one_target(tmp_path, draft):
    docking_complex(tmp_path / "set/1CET_CLQ", "1CET_CLQ")
    flat = docking_complex(tmp_path / "set/flat", "b")
    (flat / "c_protein.pdb").write_text(bare(demo_file("1cet")))
    drafted = draft(tmp_path / "set")
    assert names(drafted) == ["1CET_CLQ", "b", "c_protein"]
    assert ligands(drafted.members[0]) == [("LIG", Chem.CanonSmiles(CHLOROQUINE))]
    result = score(demo_file("1cet"), stored_reference(drafted, drafted.members[0], tmp_path), scores=["bisyrmsd"])
    assert [ligand.scores["bisyrmsd"] for ligand in result.ligands] == [approx(0, abs=0.01)]


def test_a_ligand_that_the_protein_file_holds_is_not_added_again(tmp_path, draft):
    folder = docking_complex(tmp_path / "a", "a")
    (folder / "a_protein.pdb").write_text(bare(demo_file("1cet"), {"CLQ": "UNL"}))
    (member,) = draft(folder).members
    assert (ligands(member), member.structure.sdf) == ([("UNL", Chem.CanonSmiles(CHLOROQUINE))], None)


def test_a_table_goes_before_the_ligand_file(tmp_path, draft):
    charged = CHLOROQUINE.replace("CCN(", "CC[NH+](")
    (tmp_path / "t.csv").write_text(f"file,smiles\na,{charged}")
    (member,) = draft(docking_complex(tmp_path / "a", "a"), table=tmp_path / "t.csv").members
    assert ligands(member) == [("LIG", Chem.CanonSmiles(charged))]


def test_a_broken_pose_costs_only_its_complex(tmp_path, draft):
    docking_complex(tmp_path / "set", "a")
    (docking_complex(tmp_path / "set", "b") / "b_ligand.sdf").write_text("nothing")
    sound, broken = draft(tmp_path / "set").members
    assert sound.verdict.targets
    assert not broken.verdict.targets
    assert "b_ligand.sdf" in broken.verdict.detail


@pytest.mark.slow
def test_an_assembly_file_is_read_as_it_stands_and_is_its_entry(tmp_path, draft):
    path = tmp_path / "1cet-assembly1.cif"
    path.write_text(assembly_file(dimer_entry()))
    (assembly,) = prepare_reference(path).assemblies
    assert assembly.id is None
    assert [name.partition("-")[2] for name in assembly.polymers.chain_names] == ["", "2"]
    (member,) = draft(path).members
    assert (member.verdict.entry.pdb_id, member.structure.deposit.release_date) == ("pdb_00001cet", None)

    (tmp_path / "archive").mkdir()
    (tmp_path / "archive/1cet.cif").write_bytes(as_archive_entry(demo_file("1cet"), "1cet", date(1999, 3, 19)))
    drafted = draft(path, archive=str(tmp_path / "archive"), cutoff="earliest")
    assert drafted.members[0].structure.deposit.release_date == date(1999, 3, 19)
    assert not drafted.all_warnings
    with pytest.raises(InputError, match="its own template"):
        draft(path, archive=str(tmp_path))


@pytest.mark.slow
def test_one_structure_in_two_formats_is_one_target(tmp_path, draft):
    folder = tmp_path / "set"
    folder.mkdir()
    for name, entry in (("a", "1cet"), ("b", "1lfm")):
        (folder / f"{name}.pdb").write_bytes(gzip.decompress(demo_file(entry).read_bytes()))
        (folder / f"{name}.cif").write_bytes(as_archive_entry(demo_file("1cet"), "1cet"))
    (tmp_path / "t.csv").write_text("file,date\na.pdb,2001-02-03")
    drafted = draft(folder, table=tmp_path / "t.csv")
    assert names(drafted) == ["a", "b.cif", "b.pdb"]
    assert (drafted.members[0].given.path.name, drafted.members[0].rows[0].day) == ("a.cif", date(2001, 2, 3))
    assert any(warning.endswith("the same atoms: a.pdb") for warning in drafted.warnings)


@pytest.mark.slow
def test_the_published_values_hold_against_a_stored_system(tmp_path, draft, test_data):
    with tarfile.open(test_data / "cofolding/outputs.tar.xz") as archive:
        wanted = (file for file in archive if "ground_truth" in file.name or "seed_338283266" in file.name)
        archive.extractall(tmp_path, wanted, filter="data")
    drafted = draft(next(tmp_path.rglob("ground_truth")))
    assert names(drafted) == ["8c3u__1__1.A__1.C"]
    reference = stored_reference(drafted, drafted.members[0], tmp_path)
    with (test_data / "cofolding/openstructure.tsv").open() as table:
        (row,) = (row for row in csv.DictReader(table, delimiter="\t") if row["sample"] == "seed_338283266_1")
    (ligand,) = score(next(tmp_path.rglob("*sample_1.cif")), reference, scores=["bisyrmsd", "lddt_pli"]).ligands
    assert ligand.scores == approx({name: float(row[name]) for name in ("bisyrmsd", "lddt_pli")}, abs=1e-3)
