"""What is unpublished reaches a program only without network or with consent. The network is a loopback listener."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.programs.commands import LAUNCHER, isolation_fault, network_need, run_command
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.steps.accounts.servers import set_flags
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.calls.harvest import harvest
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.rounds.custom.creation import create_custom_round, publish_round
from cameo_ops.steps.runners.programs import run_program
from cameo_ops.steps.upkeep.health import troubles
from cameo_ops.store import tables
from tests.cli.test_cluster import inputs
from tests.cli.test_service_commands import invoke
from tests.support.inhouse import bare
from tests.support.output_trees import put
from tests.support.rounds import CYTOCHROME, ROUND, answer, open_round, rows, structure
from tests.support.wwpdb import as_archive_entry, demo_file, entry_file

SEQUENCE = b"GDVAKGKKTFVQKCAQCH"
# It posts its input to a port or a Unix socket, as a client of an MSA server would, and goes on if it cannot.
TALKER = """
import socket, sys
where, path = sys.argv[1:3]
with socket.socket(socket.AF_INET if where.isdigit() else socket.AF_UNIX) as line:
    if not line.connect_ex(("127.0.0.1", int(where)) if where.isdigit() else where):
        line.sendall(open(path, "rb").read(4000))
print("ran")
"""
# A machine without namespaces. The limit holds only within the user namespace that is made for it here.
NO_NAMESPACES = ["unshare", "-Ur", "sh", "-c", 'echo 0 > /proc/sys/user/max_net_namespaces && exec "$@"', "sh"]

pytestmark = pytest.mark.skipif(bool(isolation_fault()), reason="this machine allows no network namespace")


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def heard(listener):
    listener.setblocking(False)
    try:
        line, _ = listener.accept()
    except BlockingIOError:
        return b""
    with line:
        return line.recv(4000, socket.MSG_WAITALL)


@pytest.fixture
def talker(tmp_path, listener):
    put(tmp_path / "talk.py", TALKER)
    return shlex.join([sys.executable, "-S", str(tmp_path / "talk.py"), str(listener.getsockname()[1])])


@pytest.fixture
def inhouse(tmp_path):
    put(tmp_path / "soak.pdb", bare(demo_file(CYTOCHROME)))
    return tmp_path / "soak.pdb"


def add(command, *options):
    return invoke("server", "add", "mine", "--owner", "me@example.test", "--command", command, *options).stdout


def ask(services, round_name=ROUND):
    number = opening.open_call(services, round_name, ["mine"])
    (asked,) = rows(services, tables.request, round=round_name, call=number)
    run_program(services, asked.id)
    return rows(services, tables.request, id=asked.id)[0]


@pytest.mark.slow
def test_an_inhouse_sequence_leaves_only_with_consent_to_that_command(services, talker, listener, inhouse):
    def leaks(name, **options):
        create_custom_round(services, name, [inhouse], **options)
        asked = ask(services, name)
        (attempt,) = rows(services, tables.attempt, request=asked.id)
        assert services.files.get(attempt.log) == b"ran\n"
        return SEQUENCE in heard(listener)

    assert "without network access" in add(f"{talker} {{fasta}} {{output}}")
    assert not leaks("plain")
    invoke("server", "allow-network", "mine")
    invoke("server", "edit", "mine", "--method-version", "2")
    assert leaks("consented")
    assert not leaks("offline", offline=True)
    invoke("server", "edit", "mine", "--command", f"{talker} {{boltz}} {{output}}")
    assert not leaks("changed")
    invoke("server", "allow-network", "mine")
    invoke("server", "allow-network", "mine", "--revoke")
    assert not leaks("revoked")


@pytest.mark.slow
def test_what_is_public_may_go_to_a_server(services, talker, listener, inhouse, tmp_path):
    put(tmp_path / "pdb" / entry_file("1lfm"), as_archive_entry(demo_file("1lfm"), "1lfm", date(2002, 7, 31)))
    put(tmp_path / "table.csv", "file,copies\n1lfm,1\n")
    add(f"{talker} {{fasta}} {{output}}")
    create_custom_round(services, "ids", ["1lfm"], archive=str(tmp_path / "pdb"))
    create_custom_round(services, "table", ["1lfm"], archive=str(tmp_path / "pdb"), table=tmp_path / "table.csv")
    for name, path in {"header": demo_file("1lfm"), "shown": inhouse, "week": inhouse}.items():
        create_custom_round(services, name, [path])
    publish_round(services, "shown")
    with services.engine.begin() as db:
        db.execute(sa.update(tables.round_).filter_by(name="week").values(kind="replay"))
    leaked = [name for name in ("ids", "table", "header", "shown", "week") if ask(services, name) and heard(listener)]
    assert leaked == ["ids", "shown", "week"]


@pytest.mark.slow
@pytest.mark.parametrize("is_blind", [False, True])
def test_a_quality_program_cannot_send_a_private_or_blind_model(services, talker, listener, is_blind):
    open_round(services, [CYTOCHROME], ["maker"])
    set_flags(services, 1, is_public=True)
    answer(services, "maker", structure(CYTOCHROME))
    checks.check_call(services, *rows(services, tables.call))
    add(f"{talker} {{model}} {{output}}", "--task", "quality", "--confidence", "plddt-1")
    assert harvest(services, ROUND, ["mine"]) == 1
    if is_blind:
        with services.engine.begin() as db:
            db.execute(sa.update(tables.round_).values(kind="live"))
            db.execute(sa.update(tables.call).filter_by(number=2).values(is_blind=True))
    run_program(services, rows(services, tables.request, call=2)[0].id)
    assert (services.files.get(rows(services, tables.attempt)[0].log), heard(listener)) == (b"ran\n", b"")


@pytest.mark.slow
def test_without_namespaces_a_program_waits_for_consent_and_has_not_missed(services, talker, listener, inhouse):
    def ask_without_namespaces():
        number = opening.open_call(services, ROUND, ["mine"])
        (asked,) = rows(services, tables.request, call=number)
        code = "from cameo_ops.steps import services\nfrom cameo_ops.steps.runners import programs\n"
        code += "with services.open_services() as opened:"
        subprocess.run(
            [*NO_NAMESPACES, sys.executable, "-c", f"{code} programs.run_program(opened, {asked.id})"], check=True
        )
        closing.close_call(services, ROUND, number)

    add(f"{talker} {{fasta}} {{output}}")
    create_custom_round(services, ROUND, [inhouse])
    ask_without_namespaces()
    with services.engine.connect() as db:
        (result,) = round_results(db, ROUND)
    assert (result.was_asked, result.reason, heard(listener)) == (False, "network_not_allowed", b"")
    invoke(*shlex.split(result.detail.split("`")[1])[1:])
    ask_without_namespaces()
    assert SEQUENCE in heard(listener)


def test_the_documented_recipes_that_ask_a_server_are_not_run(services, inhouse):
    manual = (Path(__file__).parents[3] / "docs/servers.md").read_text().partition("## Recipes")[2].partition("###")[0]
    recipes = {line.split("|")[1].strip(): line.split("`")[1] for line in manual.splitlines() if "{output}" in line}
    asking = [name for name, recipe in recipes.items() if network_need(recipe.split())]
    assert asking == ["Boltz", "ColabFold", "OpenFold3", "Protenix"]
    assert not network_need([*recipes["OpenFold3"].split(), "--use-msa-server=False"])
    assert not network_need([*recipes["Protenix"].split(), "--use_msa", "false"])
    assert not network_need([*recipes["ColabFold"].split(), "--msa-mode", "single_sequence"])
    assert "is not run on unpublished" in add(recipes["Boltz"].replace("boltz", "false", 1))
    create_custom_round(services, ROUND, [inhouse])
    asked = ask(services)
    assert (asked.state, asked.reason) == ("skipped", "network_not_allowed")
    assert "cameo server allow-network server1" in asked.detail


def test_a_daemons_socket_is_out_of_reach_and_the_programs_own_loopback_works(tmp_path):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(f"{folder}/a daemon.sock")
        daemon.listen()
        words = [sys.executable, "-Sc", TALKER, daemon.getsockname(), __file__]
        assert (run_command(words, {}, tmp_path, 60, has_network=False).log, heard(daemon)) == (b"ran\n", b"")
        assert (run_command(words, {}, tmp_path, 60, has_network=True).log, bool(heard(daemon))) == (b"ran\n", True)
    own = "import socket; own = socket.create_server(('127.0.0.1', 0)); socket.create_connection(own.getsockname())"
    assert run_command([sys.executable, "-Sc", own], {}, tmp_path, 60, has_network=False).reason is None
    absent = run_command([str(tmp_path / "absent")], {}, tmp_path, 60, has_network=False)
    assert (absent.reason, "absent: No such file" in absent.detail) == ("program_failed", True)


def test_an_ordinary_user_needs_no_privilege(listener):
    if not (python := shutil.which("python3", path=os.defpath)):
        pytest.skip("the system has no python3")
    user = {} if os.geteuid() else {"user": 65534, "group": 65534, "extra_groups": []}
    talk = [python, "-c", f"{TALKER}import os; print(os.getuid())", str(listener.getsockname()[1]), python]
    for launcher, is_heard in (([python, "-c", LAUNCHER.read_text()], False), ([], True)):
        said = subprocess.check_output([*launcher, *talk], cwd="/", text=True, **user)
        assert (said.split(), bool(heard(listener))) == (["ran", str(os.geteuid() or 65534)], is_heard)


@pytest.mark.slow
def test_on_a_cluster_an_unpublished_job_has_the_network_only_with_consent(
    services, talker, listener, inhouse, tmp_path
):
    def task(*arguments, machine=()):
        shutil.rmtree(folder / "output", ignore_errors=True)
        variables = {"SLURM_ARRAY_TASK_ID": "1", "PATH": f"{tmp_path}/bin:{Path(sys.executable).parent}:{os.defpath}"}
        command = [*machine, "bash", "slurm.sh", "colabfold", *arguments]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
        assert (done.returncode == 0) == ("ran" in done.stdout) != ("add the argument allow-network" in done.stderr)
        return done.returncode, SEQUENCE in heard(listener)

    create_custom_round(services, ROUND, [inhouse])
    folder = tmp_path / "inputs"
    assert inputs(folder, ROUND)["soak"]["unpublished"] == "yes"
    put(tmp_path / "bin/colabfold_batch", f'#!/bin/sh\n{talker} "$1"\ntouch "$2/job_model_1.pdb"\n')
    (tmp_path / "bin/colabfold_batch").chmod(0o755)
    assert task("none") == (0, False)
    assert task("none", machine=NO_NAMESPACES) == task("http://msa.test") == (1, False)
    assert task("http://msa.test", "allow-network") == (0, True)

    (folder / "slurm.sh").write_text("colabfold_batch colabfold output --host-url $MSA_SERVER\n")
    with pytest.raises(InputError, match="would not keep unpublished sequences off the network"):
        inputs(folder, ROUND)
    publish_round(services, ROUND)
    inputs(folder := tmp_path / "public", ROUND)
    assert task("http://msa.test") == (0, True)


def test_the_operator_hears_of_a_program_that_a_blind_call_leaves_out(services, inhouse):
    def names():
        return [trouble.name for trouble in troubles(services, []) if trouble.name.startswith("network")]

    add("false {boltz} {output} --use_msa_server")
    create_custom_round(services, ROUND, [inhouse])
    ask(services)
    assert names() == []
    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True))
    assert names() == ["network of server1"]
    invoke("server", "allow-network", "mine")
    assert names() == []
