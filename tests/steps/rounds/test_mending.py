"""Replays that were made from an incomplete archive."""

import gzip
import json
from datetime import date, timedelta

import pytest

from cameo_ops.steps.calls import opening
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.corrections.withdrawal import reinstate_target
from cameo_ops.steps.rounds.replay import prepare_week, store_replay
from cameo_ops.steps.rounds.shortfalls import shortfalls
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.store import tables
from tests.steps.rounds.test_replay import play
from tests.support.rounds import CYTOCHROME, DIMER, TRYPSIN, answer, cameo, changed, register, rows, snapshot, structure
from tests.support.wwpdb import HOLDINGS, StandIn, demo_file, entry_file, write_mirror

SATURDAY = date(2020, 2, 1)
NAME = str(SATURDAY)
BEFORE, WEDNESDAY = SATURDAY - timedelta(days=3), SATURDAY + timedelta(days=4)
ENTRIES = {
    "1zz1": (demo_file("3hsy"), BEFORE),  # like nothing of the week
    "1zz2": (demo_file("2pcb"), BEFORE),  # a template of the cytochrome
    "1zz3": (demo_file(TRYPSIN), BEFORE),  # with it, 2zz2 is nothing new
    "2zz1": (demo_file(CYTOCHROME), WEDNESDAY),
    "2zz2": (demo_file(TRYPSIN), WEDNESDAY),
    "2zz3": (demo_file(DIMER), WEDNESDAY),
}


@pytest.fixture
def mirror(tmp_path):
    """Adds entries to the mirror, and gives its path."""
    return lambda *pdb_ids: str(write_mirror(tmp_path / "mirror", {pdb_id: ENTRIES[pdb_id] for pdb_id in pdb_ids}))


def targets(services, name=NAME):
    return {row.entry[-4:]: row.number for row in rows(services, tables.target, round=name) if not row.is_withdrawn}


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["complexes", "single-chain"])
def test_a_rerun_gives_the_targets_of_the_whole_mirror_and_renames_none(services, mirror, policy):
    prepare_week(services, SATURDAY, mirror("1zz1", "2zz2", "2zz3"), policy)
    half = targets(services)
    assert half.keys() == {"2zz2", "2zz3"}
    prepare_week(services, SATURDAY, mirror(*ENTRIES), policy)
    whole = targets(services)
    assert (whole.keys(), whole["2zz3"]) == ({"2zz1", "2zz3"}, half["2zz3"])
    assert whole["2zz1"] > max(half.values())
    assert [bool(row.reference) for row in rows(services, tables.target)] == [True, True]
    assert "1ZZ3" in rows(services, tables.entry, name="pdb_00002zz2")[0].detail

    before = snapshot(services)
    prepare_week(services, SATURDAY)
    assert (snapshot(services), shortfalls(services, [NAME])) == (before, {})


@pytest.mark.slow
def test_baselines_see_the_templates_that_came_later_and_participants_keep_their_models(services, mirror):
    register(services, "lab")
    prepare_week(services, SATURDAY, mirror("1zz1", "2zz1", "2zz2"))
    opening.open_call(services, NAME, ["lab"])
    answer(services, "lab", structure(CYTOCHROME), target=1)
    answer(services, "lab", structure(TRYPSIN), target=2)
    checks.check_call(services, *rows(services, tables.call))
    assert play(services, NAME)["2ZZ1", "naive-template"].detail == "no template was found"

    results = play(services, prepare_week(services, SATURDAY, mirror("1zz2", "1zz3")))
    assert results["2ZZ1", "naive-template"].scores["lddt"] > 0.6
    assert results["2ZZ1", "lab"].scores["lddt_no_stereo"] == pytest.approx(1)
    assert [row.is_withdrawn for row in rows(services, tables.target)] == [False, True]
    assert len(rows(services, tables.request, server=1)) == 2, "the participant is not asked again"


@pytest.mark.slow
def test_a_week_that_loses_its_only_target_leaves_the_rankings(services, mirror):
    play(services, prepare_week(services, SATURDAY, mirror("1zz1", "2zz2")))
    aggregate(services)
    assert rows(services, tables.grid)
    prepare_week(services, SATURDAY, mirror("1zz3"))
    aggregate(services)
    assert (targets(services), rows(services, tables.grid)) == ({}, [])


@pytest.mark.slow
def test_a_damaged_or_missing_file_is_named_until_it_is_mended(services, mirror, tmp_path):
    location = mirror("1zz1", "2zz1", "2zz2")
    file = tmp_path / "mirror" / entry_file("2zz2")
    file.write_bytes(file.read_bytes()[:500])
    prepare_week(services, SATURDAY, location)
    assert "no whole file of 2ZZ2" in shortfalls(services, [NAME])[NAME]
    prepare_week(services, SATURDAY, mirror("2zz2"))
    assert (targets(services).keys(), shortfalls(services, [NAME])) == ({"2zz1", "2zz2"}, {})

    (holdings := tmp_path / "mirror" / HOLDINGS[1:]).parent.mkdir()
    holdings.write_bytes(gzip.compress(json.dumps(dict.fromkeys(["1zz1", "2zz1", "2zz2", "2zz3"], "")).encode()))
    assert "lacks 1 of the entries" in shortfalls(services, [NAME])[NAME]


@pytest.mark.slow
def test_an_entry_that_a_server_gave_damaged_is_taken_in_by_a_rerun(services):
    with StandIn() as wwpdb:
        for pdb_id in ("1zz1", "2zz1", "2zz2"):
            wwpdb.release({pdb_id: ENTRIES[pdb_id][0]}, ENTRIES[pdb_id][1])
        services, path = changed(services, wwpdb=wwpdb.settings), f"/{entry_file('2zz1')}"
        whole, wwpdb.files[path] = wwpdb.files[path], gzip.compress(b"<html>")
        for _ in range(2):
            prepare_week(services, SATURDAY)
        assert "no whole file of 2ZZ1" in shortfalls(services, [NAME])[NAME]
        assert len(rows(services, tables.round_)[0].warnings) == 1
        wwpdb.files[path] = whole
        prepare_week(services, SATURDAY)
        assert (targets(services), shortfalls(services, [NAME])) == ({"2zz2": 1, "2zz1": 2}, {})
    assert rows(services, tables.round_)[0].warnings == []


@pytest.mark.slow
def test_a_reference_that_the_mirror_lacked_for_a_while_is_not_given_up(services, mirror, tmp_path):
    store_replay(services, NAME, mirror("1zz1", "2zz1"))
    select_targets(services, NAME)
    (tmp_path / "mirror" / entry_file("2zz1")).unlink()
    references.prepare_references(services, NAME)
    assert "no reference for 2ZZ1" in shortfalls(services, [NAME])[NAME]
    prepare_week(services, SATURDAY, mirror("2zz1"))
    assert (bool(rows(services, tables.target)[0].reference), shortfalls(services, [NAME])) == (True, {})


@pytest.mark.slow
def test_a_former_target_that_the_operator_has_reinstated_stays(services, mirror):
    register(services, "lab")
    prepare_week(services, SATURDAY, mirror("1zz1", "2zz2"))
    opening.open_call(services, NAME, ["lab"])
    prepare_week(services, SATURDAY, mirror("1zz3"))
    assert targets(services) == {}
    reinstate_target(services, f"{NAME}_00000001")
    prepare_week(services, SATURDAY, mirror("2zz1"))
    assert targets(services) == {"2zz2": 1, "2zz1": 2}


@pytest.mark.slow
def test_the_exit_status_of_round_inputs_tells_until_the_mirror_is_whole(services, mirror, tmp_path):
    location = mirror("1zz1", "2zz1", "2zz2")
    (tmp_path / "mirror" / entry_file("2zz2")).write_bytes(b"")
    command = "round", "inputs", NAME, "--archive", location, "--out", tmp_path / "inputs"
    assert "no whole file of 2ZZ2" in cameo(*command, status=1).stderr
    mirror("2zz2")
    assert "the inputs of 2 targets" in cameo(*command).stdout


@pytest.mark.slow
def test_a_template_that_comes_damaged_is_waited_for_and_not_passed_over(services):
    with StandIn() as wwpdb:
        for pdb_id in ("1zz2", "2zz1"):
            wwpdb.release({pdb_id: ENTRIES[pdb_id][0]}, ENTRIES[pdb_id][1])
        services, path = changed(services, wwpdb=wwpdb.settings), f"/{entry_file('1zz2')}"
        whole, wwpdb.files[path] = wwpdb.files[path], wwpdb.files[path][:500]
        assert play(services, prepare_week(services, SATURDAY))["2ZZ1", "naive-template"].reason == "not_sent"
        assert "a template's file is damaged" in shortfalls(services, [NAME])[NAME]
        wwpdb.files[path] = whole
        assert play(services, prepare_week(services, SATURDAY))["2ZZ1", "naive-template"].scores["lddt"] > 0.6
        assert shortfalls(services, [NAME]) == {}
