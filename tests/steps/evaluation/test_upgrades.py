"""What becomes of stored models and replies when a new version reads files otherwise."""

from dataclasses import replace

import pytest
import sqlalchemy as sa

from cameo_ops.domain.scores import MODEL_SCORES
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls import closing
from cameo_ops.steps.calls.harvest import harvest
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.tasks import evaluate_round
from cameo_ops.store import tables
from cameo_ops.store.estimates import judged_file
from tests.support.estimates import edit_atoms, shifted, with_b
from tests.support.peers import dead_url, reply
from tests.support.rounds import (
    ROUND,
    WITH_PEPTIDE,
    answer,
    atoms_only,
    cameo,
    close_and_score,
    enzyme_and_inhibitor,
    json_lines,
    open_round,
    register,
    rows,
)

pytestmark = pytest.mark.slow

# The enzyme's second half is bent, and its B-factors say so.
BENT = with_b(
    shifted(b"".join(enzyme_and_inhibitor()), lambda number: (number > 150) * (number % 4)),
    lambda number: 40 if number > 150 else 90,
)
ENZYME, INHIBITOR = (atoms_only(BENT, lambda line, id_=id_: line[21] == id_) for id_ in b"AB")
AMBER = BENT.replace(b" HIS ", b" HID ").replace(b" CYS ", b" CYX ")
MERGED = ENZYME + b"TER\n" + edit_atoms(INHIBITOR, lambda line: f"{line[:21]}A{line[22:]}")
LINKED = ENZYME + edit_atoms(INHIBITOR, lambda line: f"{line[:21]}A{int(line[22:26]) + 500:4}{line[26:]}")
MISNAMED = BENT.replace(b" CB ", b" XX ")


def score_as_an_earlier_version(services, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "MODEL_SCORES", [replace(score, version=score.version - 1) for score in MODEL_SCORES])
        close_and_score(services)


def test_stored_models_get_their_scores_and_their_confidence_anew(services, monkeypatch):
    models = {"clean": BENT, "amber": AMBER, "merged": MERGED, "linked": LINKED, "misnamed": MISNAMED}
    for name in models:
        register(services, name, confidence="plddt-100")
    open_round(services, [WITH_PEPTIDE], list(models))
    for name in models:
        answer(services, name, ENZYME)
    score_as_an_earlier_version(services, monkeypatch)
    evaluate_round(services, ROUND)
    before = rows(services, tables.judgement)
    # The models now have other files than they were scored by, as if the earlier version had misread them.
    with services.engine.begin() as db:
        for stored, data in zip(rows(services, tables.model), models.values(), strict=True):
            db.execute(sa.update(tables.model).filter_by(id=stored.id).values(file=services.files.put(db, data)))

    assert cameo("rescore").stdout == "4 scored, 1 unreadable file\n"
    clean, *others, refused = rows(services, tables.evaluation, is_current=True)
    for scored in others:
        assert (scored.oligo_lddt, scored.qs_global) == pytest.approx((clean.oligo_lddt, clean.qs_global))
    assert clean.qs_global > 0.5
    assert (refused.reason, refused.retry_at, "XX of" in refused.detail) == ("unreadable_file", None, True)
    judged = [(row.score, row.residues, row.outcomes) for row in rows(services, tables.judgement)]
    assert judged == [judged[0]] * 4
    assert judged[0][1] > before[0].residues, "the inhibitor counts too"
    assert scoring.plan_batches(services, ROUND, retry_failed=True) == []
    assert cameo("rescore").stdout == "All scores are up to date.\n"


def test_estimates_find_their_residues_whatever_those_were_called_at_the_harvest(services):
    for name, task in {"clean": "structure", "merged": "structure", "judge": "quality"}.items():
        profile = Profile(url=dead_url())
        add_server(
            services, Registration(name=name, owner="a@example.test", task=task, is_public=True, profile=profile)
        )
    open_round(services, [WITH_PEPTIDE], ["clean", "merged"])
    answer(services, "clean", BENT)
    answer(services, "merged", MERGED)
    close_and_score(services)
    assert harvest(services, ROUND, ["judge"]) == 2
    with services.engine.begin() as db:
        db.execute(sa.update(tables.harvested).filter_by(model=2).values(residues=[["A", 1, 257, ""]]))
        for asked in rows(services, tables.request, call=2):
            estimates = with_b(judged_file(db, services.files, asked)[1], lambda number: number / 50)
            intake.store_reply(services, asked.id, reply(("estimates.pdb", estimates)).as_bytes(), "smtp")
    closing.close_call(services, ROUND, 2)
    assert evaluate_round(services, ROUND) == 2
    first, second = ((row.score, row.residues, row.outcomes) for row in rows(services, tables.judgement))
    assert first == second
    assert first[0] > 0.5


def test_a_reply_that_was_refused_for_its_form_is_accepted_by_a_recheck(services):
    open_round(services, [WITH_PEPTIDE], ["one"])
    answer(services, "one", b"MODEL 1\n%bENDMDL\nMODEL 2\n%bENDMDL\n" % (ENZYME.replace(b" HIS ", b" HID "), INHIBITOR))
    closing.close_call(services, ROUND)
    (stored,) = rows(services, tables.model)
    with services.engine.begin() as db:  # as an earlier version had it: two ranks, both refused
        refused = {"reason": "wrong_target", "anonymous_file": None}
        db.execute(sa.update(tables.model).values(refused))
        second = {"message": stored.message, "request": stored.request, "part": 2, "rank": 2, "ligand_files": []}
        db.execute(sa.insert(tables.model).values(refused | second | {"file_name": stored.file_name, "warnings": []}))
    close_and_score(services)
    assert rows(services, tables.evaluation) == []

    (line,) = json_lines(cameo("inbox", "recheck", "--json"))
    assert (line["accepted"], line["changed"]) == (True, True)
    (scored,) = rows(services, tables.evaluation)
    assert scored.qs_global > 0.5
