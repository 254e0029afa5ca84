"""`cameo round inputs` and `cameo submit`."""

import csv
import gzip
import json
import os
import subprocess
from datetime import date

import pytest
import sqlalchemy as sa

from cameo_ops.domain.entries import Ligand, Polymer, PolymerType
from cameo_ops.domain.errors import InputError
from cameo_ops.participants.profile import OptIn
from cameo_ops.participants.programs.cluster import array_script
from cameo_ops.participants.query import make_query
from cameo_ops.steps.calls import closing
from cameo_ops.steps.calls.cluster_inputs import Job, write_inputs
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.store import tables
from tests.cli.test_service_commands import invoke
from tests.support.cofolding import WRITERS
from tests.support.output_trees import put
from tests.support.peers import WebServer
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    ROUND,
    TRYPSIN,
    WITH_PEPTIDE,
    backbone,
    json_lines,
    open_round,
    register,
    request_of,
    rows,
    snapshot,
    structure,
)
from tests.support.wwpdb import demo_file, entry_file


def inputs(folder, *arguments):
    invoke("round", "inputs", *map(str, arguments), "--out", str(folder))
    with (folder / "manifest.tsv").open() as stream:
        return {row["entry"].lower(): row for row in csv.DictReader(stream, delimiter="\t")}


def submit(folder, *options, name="mine"):
    return {line["entry"].lower(): line for line in json_lines(invoke("submit", name, str(folder), "--json", *options))}


def copies(folder, row):
    job = json.loads((folder / "alphafold3" / f"{row['job']}.json").read_text())
    return [(kind, len(entity["id"])) for found in job["sequences"] for kind, entity in found.items()]


def make_round(services, *names):
    create_custom_round(services, ROUND, [demo_file(name) for name in names], cutoff=date(2026, 5, 16))


@pytest.mark.slow
def test_inputs_hold_one_copy_unless_the_true_counts_are_asked_for(services, tmp_path):
    make_round(services, DIMER, WITH_PEPTIDE)
    plain = inputs(tmp_path / "plain", ROUND)
    told = inputs(tmp_path / "told", ROUND, "--stoichiometry", "reference")
    assert copies(tmp_path / "plain", plain[DIMER]) == [("protein", 1)]
    assert copies(tmp_path / "told", told[DIMER]) == [("protein", 2)]
    assert copies(tmp_path / "told", told[WITH_PEPTIDE]) == [("protein", 1), ("protein", 1)]
    assert (plain[DIMER]["max_template_date"], told[DIMER]["chains"]) == ("2026-05-15", "2")

    WRITERS["Chai"](tmp_path / "output", told[DIMER]["job"], [(structure(DIMER), 0.5)])
    assert submit(tmp_path / "output")[DIMER]["stoichiometry_given"]
    assert [line["stoichiometry_given"] for line in json_lines(invoke("results", ROUND, "--json"))] == [True]


@pytest.mark.slow
def test_inputs_follow_a_servers_limits_and_spare_other_files(services, tmp_path):
    make_round(services, CYTOCHROME, TRYPSIN)
    register(services, "small", max_length=150, takes=("protein", "ligand"))
    assert list(inputs(tmp_path / "in", ROUND, "--server", "small")) == [CYTOCHROME]
    inputs(tmp_path / "in", ROUND)
    assert "--array=1-2%" in (tmp_path / "in/slurm.sh").read_text()
    (tmp_path / "in/slurm.sh").write_text("adapted")
    inputs(tmp_path / "in", ROUND)
    assert (tmp_path / "in/slurm.sh").read_text() == "adapted"
    for folder, arguments, words in (
        (tmp_path, [ROUND], "name a new folder"),
        (tmp_path / "new", ["nothing"], "no round named 'nothing'"),
        (tmp_path / "new", ["2026-05-23", "2026-05-16"], "reversed"),
        (tmp_path / "new", ["2026-13-01"], "not a date"),
    ):
        with pytest.raises(InputError, match=words):
            inputs(folder, *arguments)


def test_inputs_say_what_was_changed_for_the_programs(tmp_path):
    def job(name, spelled, *ligands):
        query = make_query(name, [Polymer("MSV", PolymerType.PEPTIDE, spelled)], ligands, tuple(OptIn))
        return Job(ROUND, name, name, date(2026, 5, 15), is_private=False, query=query)

    jobs = [job("new", "M(A1ZZZ)V", Ligand("UNL")), job("old", "M(SEP)V")]
    assert write_inputs(tmp_path, jobs, stoichiometry_given=False) == 1
    programs = "alphafold3,boltz,chai,protenix,openfold3"
    assert [line.partition(", since")[0] for line in (tmp_path / "changes.tsv").read_text().splitlines()] == [
        "job\tformats\tchange",
        f"new\t{programs}\tthe residue A1ZZZ is sent as its parent S",
        f"new\t{programs}\tthe ligand UNL is left out",
    ]
    for name in programs.split(","):
        new, old = (path.read_text() for path in sorted((tmp_path / name).iterdir()))
        assert ("A1ZZZ" in new, "UNL" in new, "SEP" in old) == (False, False, True)


def test_the_slurm_example_does_every_job_once(tmp_path):
    """More jobs than an array has tasks. A stand-in for Chai passes over one of them the first time."""
    jobs = [f"job{n}" for n in range(1, 1004)]
    put(tmp_path / "manifest.tsv", "job\tdate\n" + "".join(f"{job}\t2026-05-15\tmore\n" for job in jobs))
    put(tmp_path / "slurm.sh", array_script(len(jobs)))
    for job in jobs[:2] + jobs[-3:]:
        put(tmp_path / f"chai/{job}.fasta", "")
    model = 'if [ "$2" != chai/job1.fasta ] || [ -e mended ]; then touch "$3/pred.model_idx_0.cif"; fi'
    put(tmp_path / "bin/chai-lab", f'#!/bin/sh\necho "$2" >> ran\n{model}\n')
    (tmp_path / "bin/chai-lab").chmod(0o755)

    def task(number):
        variables = {"SLURM_ARRAY_TASK_ID": str(number), "PATH": f"{tmp_path}/bin:{os.defpath}"}
        return subprocess.call(["bash", "slurm.sh", "chai", "none"], cwd=tmp_path, env=variables)

    assert "--array=1-502%" in array_script(len(jobs))
    assert [task(1), task(2), task(501), task(502)] == [1, 0, 0, 0]
    (tmp_path / "mended").touch()
    assert task(1) == 0
    assert (tmp_path / "ran").read_text().split() == [f"chai/job{n}.fasta" for n in (1, 2, 1001, 1002, 1003, 1)]


@pytest.mark.parametrize(
    ("arguments", "ending"),
    [
        ("boltz", None),
        ("boltz none", "--diffusion_samples 5"),
        ("boltz http://msa.test", "--use_msa_server --msa_server_url http://msa.test"),
        ("chai http://msa.test", "--use-msa-server --msa-server-url http://msa.test"),
        ("colabfold none", "--msa-mode single_sequence"),
        ("colabfold http://msa.test", "--host-url http://msa.test"),
        ("protenix none", "--use_msa false"),
        ("protenix http://msa.test", "--msa_server_mode colabfold http://msa.test"),
        ("openfold3 none", "--use-templates false --use-msa-server false"),
        ("openfold3 http://msa.test", "msa_computation_settings:\n  server_url: http://msa.test"),
        ("alphafold3", "--max_template_date=2026-05-15"),
    ],
)
def test_the_slurm_example_sends_sequences_only_where_it_is_told(tmp_path, arguments, ending):
    put(tmp_path / "manifest.tsv", "job\tdate\njob1\t2026-05-15\n")
    put(tmp_path / "slurm.sh", array_script(1))
    for name in ("boltz", "chai-lab", "colabfold_batch", "run_alphafold.py", "protenix", "run_openfold"):
        settings = 'for last; do :; done\ncase $last in *.yml) cat "$last" ;; esac'
        put(tmp_path / "bin" / name, f'#!/bin/sh\necho "$@" $MMSEQS_SERVICE_HOST_URL\n{settings}\n')
        (tmp_path / "bin" / name).chmod(0o755)
    variables = {"SLURM_ARRAY_TASK_ID": "1", "PATH": f"{tmp_path}/bin:{os.defpath}"}
    command = ["bash", "slurm.sh", *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
    assert done.stdout.endswith(f"{ending}\n") if ending else (done.stdout, "MSA server" in done.stderr) == ("", True)


@pytest.mark.slow
def test_output_is_submitted_in_parts_and_repeatedly(services, tmp_path):
    make_round(services, CYTOCHROME, TRYPSIN)
    small, large, output = "trial_00000001", "trial_00000002", tmp_path / "output"
    WRITERS["AlphaFold 3"](output, small, [(backbone(structure(CYTOCHROME)), 0.9), (structure(CYTOCHROME), 0.8)])
    first = submit(output)
    assert (first[CYTOCHROME]["models"], first[CYTOCHROME]["blind"]) == (2, False)
    assert first[CYTOCHROME]["scores"]["lddt"] < 0.7, "the program's favourite is model 1, even if it is worse"
    assert (first[TRYPSIN]["reason"], first[TRYPSIN]["asked"]) == ("not_submitted", True)

    before = snapshot(services)
    shown = invoke("submit", "MINE", str(output)).stdout
    assert snapshot(services) == before
    assert (f"{large} " in shown.partition("Missing")[2], "0 targets had new models" in shown) == (True, True)

    WRITERS["AlphaFold 3"](tmp_path / "more", large, [(structure(TRYPSIN), 0.9)])
    WRITERS["AlphaFold 3"](tmp_path / "more", small, [(structure(CYTOCHROME), 0.9)])
    assert [line["new"] for line in submit(tmp_path / "more").values()] == [True, True]
    results = json_lines(invoke("results", ROUND, "--json", "--missing"))
    assert [(line["target"], round(line["scores"]["lddt"], 3)) for line in results] == [(small, 1), (large, 1)]
    assert all(row.seal for row in rows(services, tables.call))


@pytest.mark.slow
def test_one_bad_target_costs_only_itself_and_nothing_is_sent(services, tmp_path):
    make_round(services, CYTOCHROME, TRYPSIN)
    put(tmp_path / "out/1LFM_final.pdb", structure(TRYPSIN))
    for program in ("Chai", "Boltz"):
        WRITERS[program](tmp_path / "out", TRYPSIN, [(structure(TRYPSIN), 0.1)])
    with pytest.raises(InputError, match="With --round"):
        submit(tmp_path / "out")
    assert rows(services, tables.server) == []
    with WebServer() as web:
        register(services, "mine", web.url)
        lines = submit(tmp_path / "out", "--round", ROUND)
    assert (lines[CYTOCHROME]["reason"], lines[TRYPSIN]["reason"]) == ("wrong_target", "not_submitted")
    assert ("output of Boltz and Chai" in lines[TRYPSIN]["detail"], web.requests) == (True, [])


def test_packed_output_is_named(services, tmp_path):
    put(tmp_path / "out/job/seed-1_sample-0/job_seed-1_sample-0_model.cif.zst", b"")
    with pytest.raises(InputError, match=r"model\.cif\.zst are not read; unpack"):
        submit(tmp_path / "out")


@pytest.mark.slow
def test_a_target_that_the_server_does_not_take_is_refused_once(services, tmp_path):
    make_round(services, CYTOCHROME)
    register(services, "mine", max_length=50)
    put(tmp_path / "out/trial_00000001.pdb", structure(CYTOCHROME))
    first, before = submit(tmp_path / "out"), snapshot(services)
    assert first[CYTOCHROME]["detail"].startswith("too_long")
    assert (submit(tmp_path / "out"), snapshot(services)) == (first, before)


@pytest.mark.slow
@pytest.mark.parametrize("invited", ["mine", "another"])
def test_a_live_round_takes_models_as_blind_and_tells_no_stoichiometry(services, tmp_path, invited):
    open_round(services, [CYTOCHROME, TRYPSIN], [invited])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.round_).values(kind="live"))
        db.execute(sa.update(tables.call).values(is_blind=True))
    with pytest.raises(InputError, match="is live"):
        inputs(tmp_path / "in", ROUND, "--stoichiometry", "reference")
    seven = [(structure(CYTOCHROME), n / 10) for n in range(7)]
    WRITERS["Boltz"](tmp_path / "out", inputs(tmp_path / "in", ROUND)[CYTOCHROME]["job"], seven)
    line = submit(tmp_path / "out")[CYTOCHROME]
    assert (line["blind"], line["models"], line["scores"]) == (True, 5, {})
    assert [row.closed_at for row in rows(services, tables.call)] == [None]
    closing.close_call(services, ROUND)
    missed = request_of(services, "mine", target=2)
    assert (missed.state, missed.reason) == (
        ("skipped", "not_sent") if invited == "mine" else ("failed", "not_submitted")
    )


@pytest.mark.slow
def test_the_two_sample_weeks(services, test_data, tmp_path):
    """The released structures stand in for predictions, of the smallest target for each program."""
    archive, folder = test_data / "pdb-sample/archive", tmp_path / "inputs"
    told = inputs(folder, "2026-05-20", "2026-05-27", "--archive", archive, "--stoichiometry", "reference")
    assert {row["round"] for row in told.values()} == {"2026-05-16", "2026-05-23"}
    assert copies(folder, told["21rs"])[0] == ("protein", 6)  # a hexamer, by the entry's oligomeric_count
    assert '"smiles"' in (folder / "alphafold3" / f"{told['13jk']['job']}.json").read_text()
    smallest = sorted(told, key=lambda entry: (int(told[entry]["chains"]), int(told[entry]["residues"])))
    chosen = [
        [entry for entry in smallest if told[entry]["round"] == week][:2] for week in ("2026-05-16", "2026-05-23")
    ]
    answered = dict(
        zip(
            [*chosen[0], *chosen[1]],
            [WRITERS[name] for name in ("AlphaFold 3", "Boltz", "Chai", "ColabFold")],
            strict=True,
        )
    )
    for entry, write in answered.items():
        write(folder / "output", told[entry]["job"], [(gzip.decompress((archive / entry_file(entry)).read_bytes()), 1)])
    lines = submit(folder / "output")
    assert [lines[entry]["scores"]["chain_lddt"] for entry in answered] == pytest.approx([1] * 4, abs=0.01)
    assert {entry for entry in told if lines[entry]["reason"] == "not_submitted"} == told.keys() - answered.keys()
