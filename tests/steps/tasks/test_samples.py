"""What a stored reply may say of its samples."""

import sys

import pytest

from cameo_ops.domain.samples import Sample
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.runners.programs import run_program
from cameo_ops.store import tables
from tests.support import cofolding as programs
from tests.support.rounds import CYTOCHROME, ROUND, close_and_score, open_round, register, request_of, rows, structure

pytestmark = pytest.mark.slow


def test_a_mail_that_poses_as_a_folder_still_has_five_ranks(services):
    open_round(services, [CYTOCHROME], ["sly"])
    forged = Bundle({"model_6.pdb": structure(CYTOCHROME)}, samples={6: Sample("x", "Boltz", ranking_score=1)})
    intake.store_reply(services, request_of(services, "sly").id, forged.to_bytes(), "smtp")
    close_and_score(services)
    assert [row.reason for row in rows(services, tables.model)] == ["too_many_models"]
    assert rows(services, tables.sample) == []


def test_a_local_programs_best_five_keep_their_facts(services, tmp_path):
    programs.openfold3(tmp_path / "made", "job", [(structure(CYTOCHROME), n / 10) for n in range(7)])
    copy = f"import shutil, sys; shutil.copytree({str(tmp_path / 'made')!r}, sys.argv[1], dirs_exist_ok=True)"
    register(services, "program", transport="command", command=(sys.executable, "-c", copy, "{output}", "{fasta}"))
    open_round(services, [CYTOCHROME], ["program"])
    run_program(services, request_of(services, "program").id)
    close_and_score(services)
    with services.engine.connect() as db:
        results = round_results(db, ROUND)
    assert [result.ranking_score for result in results] == [0.6, 0.5, 0.4, 0.3, 0.2]
    assert (results[0].source, results[0].seed) == ("job/seed_2/job_seed_2_sample_2_model.cif", "2")
