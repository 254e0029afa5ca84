"""Replacing a target's reference."""

import gzip

import gemmi
import pytest
from rdkit import Chem

from cameo_ops.domain.errors import InputError
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.corrections.replacement import replace_reference
from cameo_ops.steps.rounds.corrections.revisions import follow_revisions
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import scoring_jobs
from cameo_ops.store import tables
from tests.support.corrections import (
    FIRST,
    NAME,
    PROTEASE,
    SECOND,
    WEEK,
    chain_a,
    perfect_servers,
    written,
)
from tests.support.estimates import shifted
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    WITH_PEPTIDE,
    answer,
    atoms_only,
    cameo,
    close_and_score,
    open_round,
    rows,
    snapshot,
    structure,
)
from tests.support.wwpdb import demo_file, write_mirror

TARGET = f"{ROUND}_00000001"


def protease_with_peptide():
    return gemmi.read_structure(str(demo_file(WITH_PEPTIDE))).make_pdb_string().encode()


@pytest.mark.slow
def test_a_replaced_reference_is_scored_against_and_stays(week, wwpdb, tmp_path):
    (call,) = rows(week, tables.call)
    (before, _), judged = rows(week, tables.target), rows(week, tables.judgement)
    corrected = written(tmp_path / "corrected.pdb.gz", gzip.compress(chain_a(CYTOCHROME, 3)))
    assert perfect_servers(week, FIRST) == {"Exact"}

    assert "3 models were scored" in cameo("round", "replace-reference", FIRST, corrected).stdout
    assert (perfect_servers(week, FIRST), perfect_servers(week, SECOND)) == ({"Hinged"}, {"Exact"})
    current = {row.id for row in rows(week, tables.evaluation, is_current=True)}
    assert {row.evaluation for row in rows(week, tables.judgement)} == current != {row.evaluation for row in judged}
    assert len({row.release_date for row in rows(week, tables.reference, target=1)}) == 1
    (correction,) = rows(week, tables.correction)
    assert (correction.before, week.files.get(correction.after)) == (before.reference, chain_a(CYTOCHROME, 3))

    assert "already" in cameo("round", "replace-reference", FIRST, corrected).stdout
    close_and_score(week, NAME)
    follow_revisions(week)
    assert (perfect_servers(week, FIRST), rows(week, tables.correction)) == ({"Hinged"}, [correction])
    assert (rows(week, tables.call), rows(week, tables.outbox)) == ([call], [])


@pytest.mark.slow
def test_a_file_that_is_not_of_the_target_is_refused(services, tmp_path):
    open_round(services, [WITH_PEPTIDE], ["one"])
    references.prepare_references(services, ROUND)
    both, before = protease_with_peptide(), snapshot(services)
    stranger = b"".join(line[:21] + b"Z" + line[22:] for line in chain_a(CYTOCHROME).splitlines(True))
    for data, cause in [
        (structure("1f0t"), "chain A has none of the target's sequences"),  # a related protease
        (atoms_only(both, lambda line: line[21:22] == b"U"), "no chain of the target's sequence 2"),
        (atoms_only(both, bool) + stranger, "chain Z has none"),
        (b"", "empty"),
        (b"Dear operator,", "wrong.pdb: no atoms"),
    ]:
        with pytest.raises(InputError, match=cause):
            replace_reference(services, TARGET, written(tmp_path / "wrong.pdb", data))
    for path in (tmp_path, tmp_path / "absent.pdb"):
        with pytest.raises(InputError, match=path.name):
            replace_reference(services, TARGET, path)
    assert snapshot(services) == before


@pytest.mark.slow
def test_no_reference_is_given_that_would_spoil_blindness(selected, wwpdb, tmp_path):
    corrected = written(tmp_path / "corrected.pdb", chain_a(CYTOCHROME))
    for _ in ("before the call", "while it is open"):
        with pytest.raises(InputError, match="still blind"):
            replace_reference(selected, FIRST, corrected)
        opening.open_call(selected, NAME)
    wwpdb.release({"9zz1": corrected}, WEEK)
    close_and_score(selected, NAME)
    with pytest.raises(InputError, match="before the deadline"):
        replace_reference(selected, FIRST, corrected)
    assert replace_reference(selected, SECOND, written(tmp_path / "postponed.pdb", chain_a(PROTEASE)))
    assert [(bool(row.reference), row.reason) for row in rows(selected, tables.target)] == [
        (False, "released_early"),
        (True, None),
    ]


@pytest.mark.slow
def test_state_and_ligands_follow_and_no_old_score_counts_meanwhile(services, tmp_path):
    open_round(services, ["1i0z"], ["one"])
    answer(services, "one", chain_a("1i0z"))
    close_and_score(services)
    assert (rows(services, tables.target)[0].fewest_chains > 1, len(rows(services, tables.ligand)) > 0) == (True, True)

    replace_reference(services, TARGET, written(tmp_path / "monomer.pdb", chain_a("1i0z")))
    assert rows(services, tables.evaluation, is_current=True) == []
    close_and_score(services)
    (scored,) = rows(services, tables.evaluation, is_current=True)
    assert (rows(services, tables.target)[0].fewest_chains, scored.oligo_lddt > 0.99) == (1, True)
    assert rows(services, tables.ligand, evaluation=scored.id) == []


@pytest.mark.slow
def test_a_score_that_was_under_way_is_not_stored(services, tmp_path, monkeypatch):
    open_round(services, [CYTOCHROME], ["one"])
    answer(services, "one", chain_a(CYTOCHROME))
    closing.close_call(services, ROUND)
    references.prepare_references(services, ROUND)
    call = Worker.call

    def replace_meanwhile(worker, function, *arguments, **options):
        if function == scoring_jobs.score_model:
            replace_reference(services, TARGET, written(tmp_path / "corrected.pdb", chain_a(CYTOCHROME, 3)))
        return call(worker, function, *arguments, **options)

    monkeypatch.setattr(Worker, "call", replace_meanwhile)
    scoring.score_batch(services, ROUND, *scoring.plan_batches(services, ROUND))
    assert rows(services, tables.evaluation) == []


@pytest.mark.slow
def test_a_single_chain_is_cut_from_its_new_entry(services, tmp_path):
    templates = str(write_mirror(tmp_path / "mirror", {"1zz1": (demo_file("2pcb"), WEEK)}))
    create_custom_round(services, ROUND, [demo_file(WITH_PEPTIDE)], policy="single-chain", archive=templates)
    references.prepare_references(services, ROUND)
    moved = shifted(protease_with_peptide(), lambda _: 1)
    assert replace_reference(services, TARGET, written(tmp_path / "moved.pdb", moved))
    assert rows(services, tables.target)[0].fewest_chains == 1


@pytest.mark.slow
def test_sdf_ligands_stay_only_in_their_own_frame(services, tmp_path):
    def pose(shift):
        molecule = Chem.MolFromPDBBlock(
            "".join(line for line in text.splitlines(True) if line[:6] + line[17:20] == "HETATMCLQ")
        )
        for index, place in enumerate(molecule.GetConformer().GetPositions()):
            molecule.GetConformer().SetAtomPosition(index, (place[0] + shift, *place[1:]))
        return written(tmp_path / f"pose{shift}.sdf", Chem.MolToMolBlock(molecule).encode() + b"$$$$\n")

    def ligand_files():
        (stored,) = rows(services, tables.reference, file=rows(services, tables.target)[0].reference)
        return stored.ligand_files

    text, protein = structure("1cet").decode(), chain_a("1cet")
    table = written(tmp_path / "table.csv", f"file,sdf\nreceptor.pdb,{pose(0).name}\n".encode())
    create_custom_round(services, ROUND, [written(tmp_path / "receptor.pdb", protein)], table=table)
    references.prepare_references(services, ROUND)
    posed = ligand_files()

    replace_reference(services, TARGET, written(tmp_path / "refined.pdb", chain_a("1cet", 0.2)))
    assert ligand_files() == posed != []
    moved = written(tmp_path / "moved.pdb", shifted(protein, lambda _: 200))
    with pytest.raises(InputError, match="give new ones with --ligand"):
        replace_reference(services, TARGET, moved)
    with pytest.raises(InputError, match="does not touch"):
        replace_reference(services, TARGET, moved, [pose(0)])
    for shift in (200, 201):
        assert replace_reference(services, TARGET, moved, [pose(shift)])
        assert list(map(services.files.get, ligand_files())) == [pose(shift).read_bytes()]
