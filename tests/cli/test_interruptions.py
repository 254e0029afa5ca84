"""Commands that are killed, or run into a full disk, and are run again."""

import os
import signal
import subprocess
import sys
import tempfile

import pytest
import sqlalchemy as sa
from rdkit import Chem

from cameo_ops.cli.common.full_disk import full_disk_message
from cameo_ops.courier.loops import working
from cameo_ops.local.ports import free_port
from cameo_ops.steps.calls import closing
from cameo_ops.steps.calls.held_calls import close_abandoned_calls
from cameo_ops.steps.rounds.custom.creation import publish_round
from cameo_ops.steps.runners.programs import run_program
from cameo_ops.store import queries, tables
from tests.cli.test_cluster import make_round, submit
from tests.support.drill_peers import can_mount, filled, scratch_volume
from tests.support.output_trees import put
from tests.support.peers import WebServer, eventually
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    TRYPSIN,
    backbone,
    cameo,
    configure,
    json_lines,
    open_round,
    register,
    request_of,
    rows,
    structure,
)
from tests.support.wwpdb import demo_file

# The real command, which is killed as it enters a function for the given time.
KILLED = """
import importlib, os, signal, sys
from cameo_ops.cli.main import main
module, name, times = sys.argv.pop(1).split()
module, calls = importlib.import_module("cameo_ops.steps." + module), []
function = getattr(module, name)
def deadly(*arguments, **options):
    calls.append(name)
    if len(calls) == int(times):
        os.kill(os.getpid(), signal.SIGKILL)
    return function(*arguments, **options)
setattr(module, name, deadly)
main()
"""


@pytest.fixture
def output(tmp_path):
    put(tmp_path / "out/trial_00000001.pdb", structure(CYTOCHROME))
    put(tmp_path / "out/trial_00000002.pdb", structure(TRYPSIN))
    return tmp_path / "out"


@pytest.fixture
def volume(tmp_path):
    if not can_mount():
        pytest.skip("no tmpfs can be mounted here")
    with scratch_volume(tmp_path / "volume") as volume:
        yield volume


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["replies.receiving.intake receive_files 2", "replies.seals seal 1"])
def test_a_rerun_closes_the_call_of_a_killed_submit(services, output, moment):
    make_round(services, CYTOCHROME, TRYPSIN)
    assert subprocess.call([sys.executable, "-c", KILLED, moment, "submit", "mine", output]) == -signal.SIGKILL
    assert [row.seal for row in rows(services, tables.call)] == [None]
    lines = submit(output)
    assert all(row.seal for row in rows(services, tables.call))
    assert [round(line["scores"]["lddt_no_stereo"], 3) for line in lines.values()] == [1, 1]
    assert len(rows(services, tables.message)) == 2, "what had arrived is kept"


@pytest.mark.slow
def test_the_courier_closes_the_call_of_a_killed_test_and_it_is_no_miss(services, home):
    make_round(services, CYTOCHROME)
    with WebServer() as web:
        register(services, "slow", web.url)
        configure(home, intake={"port": free_port()})
        with subprocess.Popen(
            [sys.executable, "-m", "cameo_ops.cli", "server", "test", "slow", "--round", ROUND]
        ) as test:
            try:
                eventually(lambda: rows(services, tables.request, state="sent"), 300)
                close_abandoned_calls(services)
                assert not closing.closing_wait(services, ROUND).is_over, "its command lives"
            finally:
                test.kill()
    with working(services):
        eventually(lambda: rows(services, tables.call)[0].seal)
    assert [(row.state, row.reason) for row in rows(services, tables.request)] == [("skipped", "not_sent")]


@pytest.mark.slow
def test_going_back_to_an_earlier_model_counts_in_a_blind_call(services, tmp_path):
    open_round(services, [CYTOCHROME], ["mine"])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.round_).values(kind="live"))
        db.execute(sa.update(tables.call).values(is_blind=True))
    whole = structure(CYTOCHROME)
    for model in (whole, backbone(whole), whole):
        put(tmp_path / "out/trial_00000001.pdb", model)
        submit(tmp_path / "out")
    closing.close_call(services, ROUND)
    with services.engine.connect() as db:
        (counted,) = db.execute(sa.select(queries.counted_models(ROUND))).all()
    assert services.files.get(counted.file) == whole


@pytest.mark.slow
@pytest.mark.parametrize("place", ["files", "temporary"])
def test_a_full_disk_gives_one_message_and_a_rerun_finishes(services, home, volume, output, place):
    """Python would pass over a temporary folder that takes no byte at all, so a little room is left."""
    if place == "files":
        configure(home, files={"url": str(volume)})
    variables = os.environ | ({"TMPDIR": str(volume)} if place == "temporary" else {})
    create = ["round", "create", ROUND, demo_file(CYTOCHROME), demo_file(TRYPSIN), "--json"]
    commands = [create, ["submit", "mine", output, "--json"]]
    if place == "temporary":  # only the files of ligands go there
        cameo(*commands.pop(0))
        zinc = Chem.MolToMolBlock(Chem.MolFromSmiles("[Zn+2]"))
        put(output / "trial_00000001.sdf", f"{zinc}> <note>\n{'x' * 20_000}\n\n$$$$\n".encode())
    for command in commands:
        with filled(volume):
            os.truncate(volume / "ballast", (volume / "ballast").stat().st_size - 8192)
            failed = cameo(*command, status=1, env=variables)
        assert failed.stderr.splitlines()[-1].startswith(f"cameo: the disk of {volume}")
        assert "Traceback" not in failed.stderr
        lines = json_lines(cameo(*command, env=variables))
        assert [line["reason"] for line in lines] == [None, None]
    assert [round(line["scores"]["lddt_no_stereo"], 3) for line in lines] == [1, 1]
    assert all(row.seal for row in rows(services, tables.call))


def test_a_program_that_fails_on_a_full_disk_has_not_missed(services, volume, monkeypatch):
    copy = ("sh", "-c", 'gunzip -c "$1" > "$2/model.pdb"', "{fasta}", str(demo_file(CYTOCHROME)), "{output}")
    register(services, "mine", transport="command", command=copy)
    open_round(services, [CYTOCHROME], ["mine"])
    publish_round(services, ROUND)  # the volume cannot be reached from another user namespace
    monkeypatch.setattr(tempfile, "tempdir", str(volume))
    with filled(volume):
        os.truncate(volume / "ballast", (volume / "ballast").stat().st_size - 16384)
        with pytest.raises(OSError, match="no room"):
            run_program(services, request_of(services, "mine").id)
    run_program(services, request_of(services, "mine").id)
    assert (request_of(services, "mine").state, len(rows(services, tables.message))) == ("sent", 1)


def test_the_databases_full_disk_is_told_from_its_other_errors(services):
    for condition, is_full in {"disk_full": True, "division_by_zero": False}.items():
        with pytest.raises(sa.exc.DBAPIError) as caught, services.engine.connect() as db:
            db.execute(sa.text(f"DO $$ BEGIN RAISE {condition}; END $$"))
        assert ("is full" in (full_disk_message(caught.value) or "")) == is_full
