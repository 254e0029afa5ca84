"""What `cameo backfill` and `cameo round run` refuse before they start Airflow."""

from datetime import timedelta

import pytest
from typer.testing import CliRunner

from cameo_ops.cli.main import build_app
from cameo_ops.domain.errors import InputError
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from tests.support.clock import MONDAY
from tests.support.rounds import CYTOCHROME, ROUND, register
from tests.support.wwpdb import demo_file


def refusal(*arguments):
    with pytest.raises(InputError) as raised:
        CliRunner().invoke(build_app(arguments[:1]), list(map(str, arguments)), catch_exceptions=False)
    return str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["2020-02-01", MONDAY.date() + timedelta(days=7)], "is in the future"),
        ([MONDAY.date()], "release is still in the future"),
        (["2020-02-05", "2020-02-04"], "reversed"),
        (["02/01/2020"], "YYYY-MM-DD"),
        (["2020/2/5", "4 Feb 2020"], "reversed"),
        (["0202-02-01"], "not a date"),
        (["1920-02-01"], "before the PDB's first release"),
        (["2020-02-01", "--archive", "nowhere"], "no folder nowhere"),
        (["2020-02-01", "--archive", "."], "no mirror of the PDB"),
        (["2020-02-01", "--policy", "best"], "none of complexes"),
        (["2020-02-01", "--server", "nobody"], "registered as nobody"),
        (["2020-02-01", "--policy", "Single-Chain", "--server", "nobody"], "registered as nobody"),
        (["2020-02-01"], "no-wwpdb"),
    ],
)
def test_a_backfill_names_the_cause(clock, services, home, arguments, words):
    assert words in refusal("backfill", *arguments)
    assert not (home / "airflow").exists()


def test_a_week_cannot_be_replayed_between_its_deadline_and_its_release(clock, services):
    clock.set(MONDAY.replace(hour=23) + timedelta(days=1))
    assert "release is still in the future" in refusal("backfill", MONDAY.date())


def test_a_round_run_names_the_cause(services):
    create_custom_round(services, ROUND, [demo_file(CYTOCHROME)])
    register(services, "remote")
    assert "no round named" in refusal("round", "run", "typo")
    assert "baselines need templates" in refusal("round", "run", ROUND)
    assert "no folder nowhere" in refusal("round", "run", ROUND, "--archive", "nowhere")
    assert "is offline" in refusal("round", "run", ROUND, "--offline", "--server", "remote")
