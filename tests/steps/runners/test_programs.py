import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa

from cameo_ops.reports.rounds.results import round_results
from cameo_ops.steps.accounts.servers import pause_as_owner, set_flags
from cameo_ops.steps.runners.programs import run_program
from cameo_ops.store import tables
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    backbone,
    close_and_score,
    open_round,
    register,
    request_of,
    rows,
    structure,
)
from tests.support.wwpdb import DEMO

EXAMPLE = Path(__file__).parents[3] / "examples/promod3_model.py"
DEBIAN_PYTHON = "/usr/bin/python3"


def run(services, *command, **profile):
    register(services, "program", transport="command", command=tuple(map(str, command)), **profile)
    open_round(services, [CYTOCHROME], ["program"])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.round_).values(template_cutoff=date(2026, 5, 16)))
    for _ in range(2):
        run_program(services, request_of(services, "program").id)
    (attempt,) = rows(services, tables.attempt)
    return request_of(services, "program"), services.files.get(attempt.log).decode()


def results(services):
    close_and_score(services)
    with services.engine.connect() as db:
        return round_results(db, ROUND)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("by_owner", "outcome"), [(True, ("failed", "held_by_owner")), (False, ("skipped", "not_sent"))]
)
def test_only_the_operators_pause_excuses_a_program_in_a_blind_call(services, by_owner, outcome):
    number = register(services, "program", transport="command", command=("true", "{fasta}", "{output}"))
    open_round(services, [CYTOCHROME], ["program"])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True))
    if by_owner:
        pause_as_owner(services, number)
    else:
        set_flags(services, number, is_paused=True)
    run_program(services, request_of(services, "program").id)
    request = request_of(services, "program")
    assert (request.state, request.reason) == outcome


@pytest.mark.slow
def test_a_program_gets_its_inputs_and_its_models_are_scored(services, tmp_path):
    (tmp_path / "a.pdb").write_bytes(backbone(structure(CYTOCHROME)))
    (tmp_path / "b.pdb").write_bytes(structure(CYTOCHROME))
    script = tmp_path / "fold.py"
    script.write_text(
        "import json, shutil, sys\n"
        "*inputs, day, target, source, output = sys.argv[1:]\n"
        "print(json.dumps([day, target, *(open(path).read() for path in inputs)]))\n"
        "shutil.copy(source + '/a.pdb', output + '/ranked_10.pdb')\n"
        "shutil.copy(source + '/b.pdb', output + '/ranked_9.pdb')\n"
    )
    placeholders = ["{fasta}", "{alphafold3}", "{boltz}", "{max_template_date}", "{target}"]
    request, log = run(services, sys.executable, script, *placeholders, tmp_path, "{output}")
    day, target, *inputs = json.loads(log)
    assert (request.state, day, target) == ("sent", "2026-05-15", "trial_00000001")
    assert ["GDVAKGKKTFVQKCAQCH" in text for text in inputs] == [True] * 3
    first, second = results(services)
    assert first.scores["lddt"] == pytest.approx(1)
    assert second.scores["lddt"] < 0.7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "minutes", "reason", "detail"),
    [
        ("echo no GPU; exit 3", 1, "program_failed", "exit status 3: no GPU"),
        ("sleep 100", 0.005, "program_timed_out", "stopped after 0.005 min"),
        ("cd $1; touch pred.model_idx_0.cif fold_a_model_0.cif", 1, "program_failed", "holds the output of"),
        ("touch $1/job.tar.gz", 1, "program_failed", "packed files such as output/job.tar.gz"),
        ("true", 1, "failure_notice", "the program wrote no model"),
    ],
)
def test_a_program_without_a_model_has_missed(services, script, minutes, reason, detail):
    request, _ = run(services, "sh", "-c", script, "{fasta}", "{output}", time_limit_minutes=minutes)
    (result,) = results(services)
    assert (request.state != "pending", request.next_attempt_at) == (True, None)
    assert (result.was_asked, result.reason, result.detail.startswith(detail)) == (True, reason, True)


@pytest.mark.slow
def test_promod3_takes_part(services):
    if not Path(DEBIAN_PYTHON).exists() or subprocess.call([DEBIAN_PYTHON, "-c", "import promod3"]):
        pytest.skip("Debian's promod3 is not installed")
    _, log = run(services, DEBIAN_PYTHON, EXAMPLE, "{fasta}", DEMO / "templates", "{output}")
    (result,) = results(services)
    assert "Template 2pcb" in log
    assert 0.75 < result.scores["lddt"] < 0.95, "a model on a template of 83% identity"
