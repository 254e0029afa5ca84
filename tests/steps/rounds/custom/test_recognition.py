"""An in-house structure that the archive has under another name."""

import shutil
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa

from cameo_ops.inhouse.twins import find_twins
from cameo_ops.steps.accounts.baselines import register_baselines
from cameo_ops.steps.calls import opening
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.steps.rounds.custom.recognition import recognise_round
from cameo_ops.steps.rounds.library import template_source
from cameo_ops.steps.rounds.references import prepare_references
from cameo_ops.steps.runners.baselines import run_baselines
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from cameo_ops.wwpdb.entries import read_entry, read_structure
from cameo_ops.wwpdb.library import open_library
from tests.cli.test_cluster import inputs
from tests.cli.test_service_commands import invoke
from tests.steps.rounds.test_replay import play
from tests.support.inhouse import A2A, bare, disguised, sample_entry
from tests.support.output_trees import put
from tests.support.rounds import ROUND, changed, configure, json_lines, rows
from tests.support.wwpdb import StandIn, as_archive_entry, demo_file, entry_file

DAYS = {"1lfm": date(2002, 7, 31), "1cih": date(1994, 1, 31), "1cet": date(1999, 3, 19), "4zhl": date(2015, 9, 16)}


@pytest.fixture
def mirror(tmp_path):
    for pdb_id, day in DAYS.items():
        put(tmp_path / "mirror" / entry_file(pdb_id), as_archive_entry(demo_file(pdb_id), pdb_id, day))
    return tmp_path / "mirror"


def twins_of(archive, cache, *texts):
    structures = [read_structure(text.encode(), "own") for text in texts]
    sequences = [[chain.get_polymer().make_one_letter_sequence() for chain in own[0]] for own in structures]
    found = find_twins(sequences, lambda index: texts[index].encode(), open_library(str(archive), cache).whole())
    return [[twin.label.lower() for twin in own] for own in found]


def test_a_copy_is_told_from_another_structure_of_that_sequence(mirror, tmp_path):
    cases = [
        (disguised(demo_file("1lfm")), ["1lfm"]),
        (disguised(demo_file("4zhl")), ["4zhl"]),
        (disguised(demo_file("1lfm"), 0.1, lambda residue: not 40 < residue.seqid.num < 52), ["1lfm"]),
        (disguised(demo_file("1cet"), 0.1), ["1cet"]),
        (disguised(demo_file("1cet"), shifted=["CLQ"]), ["1cet"]),  # a pose docked into the entry's very coordinates
        (disguised(demo_file("1cet"), 0.1, shifted=["CLQ"]), []),  # a soak that was refined from the entry
        (disguised(demo_file("1lfm"), 0.1).replace("VAL a 503", "THR a 503"), []),  # a mutant, likewise
        (disguised(demo_file("1lfm"), 0.4), []),
        (bare(demo_file("1ceq")), []),  # 1cet's protein, in another crystal
        (bare(demo_file("2f91")), []),
    ]
    assert twins_of(mirror, tmp_path, *(text for text, _ in cases)) == [expected for _, expected in cases]


@pytest.mark.slow
def test_ten_soaks_of_one_crystal_form_are_each_only_themselves(test_data, tmp_path):
    """The Cα atoms of some pairs are within 0.1 Å. The ligands are taken out, so the side chains have to tell."""
    (tmp_path / "pdb").mkdir()
    for pdb_id in A2A:
        shutil.copy(sample_entry(test_data, pdb_id), tmp_path / "pdb")
    texts = (disguised(sample_entry(test_data, pdb_id), keep=lambda residue: residue.het_flag == "A") for pdb_id in A2A)
    assert twins_of(tmp_path / "pdb", tmp_path, *texts) == [[f"{pdb_id}.cif.gz"] for pdb_id in A2A]


@pytest.mark.parametrize("table", ["file,copies\nmine,1", "file,date\nmine,2020-01-01"])
def test_it_gets_the_entrys_id_and_date_when_the_round_is_made(services, mirror, tmp_path, table):
    put(tmp_path / "mine.pdb", disguised(demo_file("1lfm")))
    put(tmp_path / "table.csv", table)
    words = ["create", ROUND, tmp_path / "mine.pdb", "--archive", mirror, "--table", tmp_path / "table.csv", "--json"]
    (line,) = json_lines(invoke("round", *map(str, words)))
    assert (line["pdb_id"], line["date"], line["cutoff"]) == ("1LFM", "2002-07-31", "2002-07-31")
    assert line["warnings"][-1].startswith("the archive has it as 1LFM, released on 2002-07-31")
    assert [row.release_date for row in rows(services, tables.reference)] == [DAYS["1lfm"]]


def test_no_copy_of_it_is_a_template_whatever_the_cutoff(services, tmp_path):
    for name, pdb_id in {"a": "1lfm", "b": "1lfm", "other": "1cet"}.items():
        put(tmp_path / f"shelf/{name}.pdb", bare(demo_file(pdb_id)))
    put(tmp_path / "mine.pdb", disguised(demo_file("1lfm")))
    create_custom_round(services, ROUND, [tmp_path / "mine.pdb"], archive=str(tmp_path / "shelf"), policy="complexes")
    assert [row.template_class for row in rows(services, tables.target)] == ["none"]
    view = template_source(services, ROUND).view()
    assert (len(view), bool(view.named("other.pdb"))) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize("use", ["inputs", "baselines"])
def test_a_round_that_was_made_without_its_library_finds_it_before_templates_are_used(services, tmp_path, use):
    put(tmp_path / "mine.pdb", disguised(demo_file("1lfm")))
    with StandIn() as wwpdb:
        for pdb_id in ("1cih", "1lfm"):
            wwpdb.release([demo_file(pdb_id)], DAYS[pdb_id])
        configure(services.settings.home, wwpdb=wwpdb.settings)
        services = changed(services, wwpdb=wwpdb.settings)
        create_custom_round(services, ROUND, [tmp_path / "mine.pdb"], cutoff="earliest")
        assert (rows(services, tables.round_)[0].template_cutoff, wwpdb.requests) == (now().date(), [])
        if use == "inputs":
            assert inputs(tmp_path / "in", ROUND)["mine"]["max_template_date"] == "2002-07-30"
        else:
            register_baselines(services)
            opening.open_call(services, ROUND)
            run_baselines(services, ROUND, [row.id for row in rows(services, tables.request, state="pending")])
            models = b"".join(services.files.get(row.file) for row in rows(services, tables.message)).upper()
            assert (b"1CIH" in models, b"1LFM" in models) == (True, False)
        assert not create_custom_round(services, ROUND, [tmp_path / "mine.pdb"], cutoff="earliest")
    assert [row.release_date for row in rows(services, tables.reference)] == [DAYS["1lfm"]]


@pytest.mark.slow
def test_baselines_that_had_the_answer_as_a_template_build_their_models_again(services, mirror, tmp_path):
    put(tmp_path / "mine.pdb", disguised(demo_file("1lfm")))
    create_custom_round(services, ROUND, [tmp_path / "mine.pdb"], archive=str(mirror))
    prepare_references(services, ROUND)
    with services.engine.begin() as db:  # as in a round that has not been searched
        db.execute(sa.update(tables.entry).values(pdb_id=None, same_as=[]))
    assert play(services, ROUND)["mine", "naive-template"].scores["rmsd"] < 0.1
    with services.engine.begin() as db:
        db.execute(sa.update(tables.round_).values(compared_with=None))
    assert recognise_round(services, ROUND)
    assert play(services, ROUND)["mine", "naive-template"].scores["rmsd"] > 0.3
    assert (recognise_round(services, ROUND, again=True), opening.open_call(services, ROUND)) == ([], None)


@pytest.mark.slow
def test_a_chain_that_is_cut_out_keeps_the_date(services, mirror, tmp_path):
    put(tmp_path / "mine.pdb", disguised(demo_file("4zhl")))
    create_custom_round(services, ROUND, [tmp_path / "mine.pdb"], archive=str(mirror), policy="single-chain")
    prepare_references(services, ROUND)
    (target,) = rows(services, tables.target)
    assert rows(services, tables.reference, file=target.reference)[0].release_date == DAYS["4zhl"]


@pytest.mark.slow
def test_every_awkward_entry_of_the_sample_is_itself_and_no_mutant_is_another(test_data, tmp_path):
    """Tiny peptides, unknown residues, a longest sequence that is little resolved, and two mutants of lysozyme."""
    names = ["3uln", "6fce", "6lu7", "1a2c", "1dul", "6w41", "1cj6", "1ckd"]
    (tmp_path / "pdb").mkdir()
    paths = [Path(shutil.copy(sample_entry(test_data, name), tmp_path / "pdb")) for name in names]
    polymers = [[own.sequence for own in read_entry(path.read_bytes(), "own").entry.polymers] for path in paths]
    templates = open_library(str(tmp_path / "pdb"), tmp_path).whole()
    found = find_twins(polymers, lambda index: paths[index].read_bytes(), templates)
    assert [[twin.name for twin in own] for own in found] == [[path.name] for path in paths]
