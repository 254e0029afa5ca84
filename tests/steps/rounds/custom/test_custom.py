"""Custom rounds, from their files to their scores."""

import socket
from datetime import date

import gemmi
import pytest
from rdkit import Chem

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ligands import Relevance
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.settings import load_settings
from cameo_ops.steps.calls import opening
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.steps.rounds.custom.draft import Options, draft_round
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from cameo_ops.structure.files import open_structure
from cameo_ops.wwpdb.descriptors import describe_ligand
from cameo_ops.wwpdb.download import DownloadError
from tests.support.inhouse import A2A, CHLOROQUINE, bare, disguised, ligand_sdf, sample_entry
from tests.support.rounds import ROUND, answer, close_and_score, register, rows, snapshot
from tests.support.wwpdb import StandIn, as_archive_entry, demo_file, demo_sequences, entry_file

CYTOCHROME = bare(demo_file("1lfm"))
WITH_PEPTIDE = bare(demo_file("4zhl"))
WITH_LIG = bare(demo_file("1cet"), {"CLQ": "LIG"})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set").mkdir()
    return tmp_path / "set"


@pytest.fixture
def mirror(tmp_path):
    for pdb_id, day in {"1lfm": date(2002, 7, 31), "1cih": date(1994, 1, 31), "1ceq": date(1999, 3, 19)}.items():
        path = tmp_path / "mirror" / entry_file(pdb_id)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_archive_entry(demo_file(pdb_id), pdb_id, day))
    return str(tmp_path / "mirror")


@pytest.fixture
def draft(home):
    return lambda *paths, name="x", **options: draft_round(load_settings(), name, paths, Options(**options))


def scored(services, models):
    register(services, "docker", takes=["protein", "ligand"])
    opening.open_call(services, ROUND, ["docker"])
    for number, model in enumerate(models, 1):
        answer(services, "docker", model.encode(), target=number)
    close_and_score(services)
    with services.engine.connect() as db:
        return [found for found in round_results(db, ROUND, Relevance()) if found.server == "docker"]


def test_every_file_is_a_target_and_a_bad_one_costs_only_itself(services, folder):
    for name, text in {"a": CYTOCHROME, "b": "", "c": CYTOCHROME, "d": "<html>", "e": CYTOCHROME[:-40]}.items():
        (folder / f"{name}.pdb").write_text(text)
    (folder / "f.pdb").symlink_to("gone")
    assert create_custom_round(services, ROUND, [folder])
    reasons = {row.name: row.reason for row in rows(services, tables.entry)}
    assert reasons == {
        "a": None,
        "b": "empty_file",
        "c": None,
        "d": "unreadable_file",
        "e": "truncated_file",
        "f": "missing_file",
    }
    assert [(row.number, row.entry, row.copies) for row in rows(services, tables.target)] == [
        (1, "a", None),
        (3, "c", None),
    ]
    with pytest.raises(InputError, match=r"no structure gives a target.*b\.pdb"):
        create_custom_round(services, "none", [folder / "b.pdb"])
    assert len(rows(services, tables.round_)) == 1


def test_a_round_is_created_once_and_never_changed(clock, services, folder, mirror):
    (folder / "a.pdb").write_text(disguised(demo_file("1lfm"), noise=0.3))  # another structure than the mirror's
    (table := folder / "t.csv").write_text("file,copies\na,1\n")
    options = {"cutoff": "earliest", "archive": mirror, "table": table, "offline": True}
    assert create_custom_round(services, ROUND, [folder], **options)
    (stored,), (target,), before = rows(services, tables.round_), rows(services, tables.target), snapshot(services)
    assert (stored.template_cutoff, stored.archive, stored.is_offline) == (now().date(), mirror, True)
    assert target.copies == {"polymers": [1], "ligands": []}

    clock.advance(days=3)
    table.write_text("File;Copies\r\nA.pdb;1\r\n")
    assert not create_custom_round(services, ROUND, [folder / "a.pdb"], **options)
    for name, value in {"cutoff": date(2001, 1, 1), "archive": "", "table": None, "offline": False}.items():
        with pytest.raises(InputError, match=f"exists with another --{name}"):
            create_custom_round(services, ROUND, [folder], **options | {name: value})
    with pytest.raises(InputError, match="letter case"):
        create_custom_round(services, ROUND.upper(), [folder], **options)
    (folder / "a.pdb").write_text(WITH_LIG)
    with pytest.raises(InputError, match="other structures: a differs"):
        create_custom_round(services, ROUND, [folder], **options)
    assert snapshot(services) == before


@pytest.mark.parametrize(
    "name", ["2026-05-16", "2026-05-16.single-chain", "../x", "a b", "a\n", "-a", "a..b", "é", "a" * 41, ""]
)
def test_a_name_is_safe_and_no_week(draft, name):
    with pytest.raises(InputError, match="cannot name"):
        draft(demo_file("1lfm"), name=name)


def test_the_default_cutoff_keeps_the_answer_out(draft, folder, mirror):
    by_id = draft("1lfm", "1ceq", "9zzz", archive=mirror, cutoff="earliest")
    assert (by_id.cutoff, by_id.warnings) == (date(1999, 3, 19), ())
    assert [member.verdict.reason for member in by_id.members] == [None, None, "not_in_archive"]
    assert "may give the answer away" in draft("1lfm", archive=mirror, cutoff=date(2010, 1, 1)).warnings[0]

    (folder / "1lfm_clean.pdb").write_text(CYTOCHROME)
    (folder / "1ceq.pdb").write_text(WITH_PEPTIDE)  # only its name is that entry's
    stripped = draft(folder, archive=mirror, cutoff="earliest")
    assert stripped.cutoff == date(2002, 7, 31)
    assert [member.verdict.entry.pdb_id for member in stripped.members] == [None, "pdb_00001lfm"]
    assert "for want of a date: 1ceq." in stripped.warnings[0]

    (folder / "own.pdb").write_text(CYTOCHROME)
    with pytest.raises(InputError, match="its own template"):
        draft(folder / "own.pdb", archive=str(folder))


def test_a_date_in_the_future_gets_a_warning(draft, folder):
    (folder / "a.pdb").write_text(CYTOCHROME)
    (folder / "t.csv").write_text("file,date\na,2999-01-01")
    dated = draft(folder, table=folder / "t.csv", cutoff="earliest")
    assert dated.warnings == ("dated in the future, and so taken as unpublished: a",)


def test_offline_opens_no_connection_and_an_outage_freezes_no_gap(draft, monkeypatch):
    with StandIn() as wwpdb:
        wwpdb.release([demo_file("1lfm"), demo_file("1cih")])
        assert draft("1lfm", archive=wwpdb.archive_url).members[0].verdict.selected
        wwpdb.failures[f"/{entry_file('1cih')}"] = [403]
        with pytest.raises(DownloadError):
            draft("1lfm", "1cih", archive=wwpdb.archive_url)

        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
        assert draft("1lfm", archive=wwpdb.archive_url, offline=True).members[0].verdict.selected
        assert (
            draft(demo_file("1cih"), archive=wwpdb.archive_url).members[0].verdict.selected
        )  # its id is not looked up
        with pytest.raises(InputError, match="--offline: 1CIH would have to come from"):
            draft("1cih", archive=wwpdb.archive_url, offline=True)
        with pytest.raises(InputError, match="not built yet"):
            draft("1lfm", archive=wwpdb.archive_url, offline=True, policy="complexes")


def test_a_policy_tells_ligands_of_one_name_apart(draft, folder, mirror):
    shorter = "".join(
        line for line in WITH_LIG.splitlines(True) if not (line.startswith("HETATM") and " CL " in line[11:17])
    )
    for name, text in {
        "a": WITH_LIG,
        "b": WITH_LIG,
        "c": shorter,
        "d": disguised(demo_file("1ceq"), noise=0.3),
    }.items():
        (folder / f"{name}.pdb").write_text(text)
    verdicts = [member.verdict for member in draft(folder, archive=mirror, policy="complexes").members]
    assert [(v.reason, v.categories) for v in verdicts] == [
        (None, ("ligand",)),
        ("redundant", ()),
        (None, ("ligand",)),
        ("close_template", ()),
    ]
    assert verdicts[0].entry.ligands[0].component_id == "LIG"


@pytest.mark.slow
def test_single_chains_are_cut_out_of_a_bare_file(services, folder, mirror):
    (folder / "complex.pdb").write_text(bare(demo_file("4zhl")))
    create_custom_round(services, ROUND, [folder], archive=mirror, policy="single-chain")
    references.prepare_references(services, ROUND)
    (target,) = rows(services, tables.target)
    structure = gemmi.read_structure_string(services.files.get(target.reference))
    assert [len(chain.get_polymer()) for chain in structure[0] if chain.get_polymer()] == [247]


@pytest.mark.slow
def test_a_pose_from_an_sdf_file_is_scored_beside_the_structures_own_ligands(services, folder):
    zinc = "HETATM 9000 ZN    ZN A 900      48.727  38.163  24.500  1.00 20.00          ZN  \n"
    (folder / "a.pdb").write_text(bare(demo_file("1cet"), without=["CLQ"]) + zinc)
    (folder / "a.sdf").write_text(ligand_sdf(WITH_LIG))
    (folder / "t.csv").write_text(f"file,sdf,smiles\na,a.sdf,{CHLOROQUINE}")
    create_custom_round(services, ROUND, [folder], table=folder / "t.csv")
    (found,) = scored(services, [WITH_LIG + zinc])
    assert {ligand.component: round(ligand.scores["bisyrmsd"], 2) for ligand in found.ligands} == {"LIG": 0, "ZN": 0}


@pytest.mark.slow
def test_a_force_fields_residue_names_are_the_standard_ones(services, folder):
    (folder / "a.pdb").write_text(CYTOCHROME.replace("HIS", "HIP").replace("CYS", "CYX"))
    create_custom_round(services, ROUND, [folder])
    (entry,) = rows(services, tables.entry)
    assert [polymer["sequence"] for polymer in entry.polymers] == demo_sequences("1lfm")
    (found,) = scored(services, [CYTOCHROME])
    assert found.scores["lddt_no_stereo"] == 1


@pytest.mark.slow
def test_ten_ligands_named_lig_are_ten_molecules(services, folder, test_data):
    paths = {pdb_id: sample_entry(test_data, pdb_id) for pdb_id in A2A}
    for number, pdb_id in enumerate(A2A):
        (folder / f"soak{number}.pdb").write_text(bare(paths[pdb_id], {A2A[pdb_id]: "LIG"}))
    create_custom_round(services, ROUND, [folder])

    asked = [own for row in rows(services, tables.entry) for own in row.ligands if own["component_id"] == "LIG"]
    deposited = [describe_ligand(A2A[i], open_structure(paths[i])) for i in A2A]
    keys = [Chem.InchiToInchiKey(ligand["inchi"])[:14] for ligand in asked]
    assert keys == [Chem.InchiToInchiKey(ligand.inchi)[:14] for ligand in deposited]
    assert len(set(keys)) == 10

    right, other = (folder / "soak0.pdb").read_text(), (folder / "soak2.pdb").read_text()
    first, second = (
        [ligand for ligand in found.ligands if ligand.component == "LIG"]
        for found in scored(services, [right, other])[:2]
    )
    assert {(ligand.relevant, round(ligand.scores["bisyrmsd"], 2), ligand.scores["lddt_pli"]) for ligand in first} == {
        (True, 0, 1)
    }
    assert {(ligand.relevant, ligand.unscored["bisyrmsd"]) for ligand in second} == {(True, "identity")}
