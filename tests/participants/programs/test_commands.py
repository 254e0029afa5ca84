import json
import sys

import psutil
import pytest

from cameo_ops.participants.programs.commands import MAX_LOG_BYTES, check_command, run_command
from tests.support.peers import eventually


def python(folder, code, *arguments, seconds=60, **values):
    return run_command([sys.executable, "-Sc", code, *arguments], values, folder, seconds, has_network=True)


def test_arguments_reach_the_program_as_they_are(tmp_path):
    words = ["--in={fasta}", "$(touch made); *", '{"seed": 1}', "${HOME}"]
    run = python(tmp_path, "import sys, json; json.dump(sys.argv[1:], sys.stdout)", *words, fasta="a b {output}")
    assert json.loads(run.log) == ["--in=a b {output}", *words[1:]]
    assert (run.reason, list(tmp_path.iterdir())) == (None, [])


def test_the_services_secrets_stay_with_it(tmp_path, monkeypatch):
    for name in ("CAMEO_DATABASE__URL", "AIRFLOW__CORE__FERNET_KEY", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.setenv(name, "marked")
    run = python(tmp_path, "import os; print(*(name for name in os.environ if os.environ[name] == 'marked'))")
    assert run.log.split() == [b"CUDA_VISIBLE_DEVICES"]


def test_a_failure_names_its_status_and_last_line(tmp_path):
    run = python(tmp_path, "import sys; print('start', flush=True); sys.exit('out of memory')")
    assert (run.reason, run.detail, run.log) == (
        "program_failed",
        "exit status 1: out of memory",
        b"start\nout of memory\n",
    )
    absent = run_command([str(tmp_path / "absent")], {}, tmp_path, 10, has_network=True)
    assert (absent.reason, "No such file" in absent.detail) == ("program_failed", True)


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "seconds", "reason"), [("wait", 1, "program_timed_out"), ("true", 60, None)])
def test_what_a_program_started_ends_with_it(tmp_path, ending, seconds, reason):
    run = run_command(["sh", "-c", f"sleep 100 & echo $!; {ending}"], {}, tmp_path, seconds, has_network=True)
    assert run.reason == reason

    def is_gone():
        try:
            return psutil.Process(int(run.log)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(is_gone, 10)


def test_a_long_log_keeps_both_ends(tmp_path):
    log = python(tmp_path, "print('first', 'x' * 3_000_000, 'last')").log
    assert (log[:5], log[-5:], b"bytes left out]" in log) == (b"first", b"last\n", True)
    assert len(log) < MAX_LOG_BYTES + 100


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fold {fasta}", "must hold {output}"),
        ("fold {output}", "must hold an input"),
        ("fold {FASTA} {output}", "{FASTA} is no placeholder; there are {fasta}"),
        ("fold {fasta} > {output}/model.pdb", "no shell"),
        ("fold {fasta} >{output}/model.pdb", "no shell"),
        ("prepare {fasta} && fold {output}", "no shell"),
    ],
)
def test_a_command_that_cannot_work_is_refused(line, words):
    with pytest.raises(ValueError, match=words):
        check_command(line.split())
