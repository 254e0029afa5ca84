"""Confidence and quality estimation, from a call to `cameo compare`."""

import shutil
from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.reports.mails.estimation import read_estimation, scale_faults
from cameo_ops.reports.quality.ranking import own_confidence, quality_servers
from cameo_ops.reports.rankings.filters import Blindness, RankingFilter
from cameo_ops.reports.visibility import OPERATOR
from cameo_ops.scoring import score
from cameo_ops.steps.accounts.baselines import register_baselines
from cameo_ops.steps.accounts.servers import add_server, set_flags
from cameo_ops.steps.calls import closing
from cameo_ops.steps.calls.dispatch import send_due_requests
from cameo_ops.steps.calls.harvest import harvest, harvest_wait
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.rounds.corrections.withdrawal import reinstate_target, withdraw_target
from cameo_ops.steps.runners.batches import plan_runs
from cameo_ops.steps.runners.programs import run_program
from cameo_ops.steps.runners.quality_baselines import run_estimators
from cameo_ops.steps.services import now
from cameo_ops.steps.tasks import evaluate_round
from cameo_ops.store import tables
from cameo_ops.store.estimates import judged_file
from tests.support.estimates import edit_atoms, shifted, sklearn_areas, with_b
from tests.support.peers import WebServer, dead_url, reply
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    ROUND,
    answer,
    atoms_only,
    cameo,
    changed,
    close_and_score,
    json_lines,
    open_round,
    register,
    rows,
    snapshot,
    structure,
)
from tests.support.traps import damage
from tests.support.wwpdb import demo_file

pytestmark = pytest.mark.slow

NATIVE = atoms_only(structure(CYTOCHROME), bool)


def faulty(first_wrong, data=NATIVE):
    """The end of the chain swings out."""
    return shifted(data, lambda number: 0.3 * np.clip(number - first_wrong, 0, 30))


def as_chain_z(line):
    return f"{line[:21]}Z{line[22:]}"


def enrol(services, name, task="structure", is_public=True, **profile):
    profile = Profile(**({} if "command" in profile else {"url": dead_url()}) | profile)
    owner = f"{name}@example.test"
    return add_server(services, Registration(name=name, owner=owner, task=task, is_public=is_public, profile=profile))


def make_blind(services, harvest_in_hours=0):
    moment = now() + timedelta(hours=harvest_in_hours)
    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True, harvest_at=moment))


def check_replies(services):
    """A mail counts as an answer once it has been checked."""
    checks.check_call(services, rows(services, tables.call, number=1)[0])


def sent_to(services, server_id):
    """Each request with the file that goes with it."""
    with services.engine.connect() as db:
        asked = rows(services, tables.request, server=server_id)
        return [(request, judged_file(db, services.files, request)[1]) for request in asked]


def estimate(services, asked, data):
    intake.store_reply(services, asked.id, reply(("estimates.pdb", data)).as_bytes(), "smtp")


def truth(tmp_path, data, target=CYTOCHROME):
    (path := tmp_path / "model.pdb").write_bytes(data)
    return np.array(list(score(path, demo_file(target), scores=["local_lddt"]).local_lddt.values()), float)


def standings(services, ranked=quality_servers, **filters):
    aggregate(services)
    with services.snapshot() as db:
        return {judged.server: judged for judged in ranked(db, RankingFilter(**filters), OPERATOR).standings}


def confidences(services, *servers):
    return standings(services, own_confidence, servers=servers)


def test_own_confidence_is_judged_by_the_declared_scale(services, tmp_path):
    model, noise = faulty(60), np.random.default_rng(0).uniform(0, 40, 200).round(0)
    plddt = (100 - np.arange(200) / 2 - noise).clip(0)
    scales = {
        "hundred": ("plddt-100", plddt),
        "one": ("plddt-1", plddt.round() / 100),
        "error": ("error-angstrom", (100 - plddt) / 10),
        "flat": ("plddt-100", np.full(200, 50)),
        "wrong": ("plddt-1", plddt),
        "silent": ("none", plddt),
    }
    ids = {name: enrol(services, name, confidence=scale) for name, (scale, _) in scales.items()}
    open_round(services, [CYTOCHROME], list(scales))
    for name, (_, values) in scales.items():
        answer(services, name, with_b(model, values.__getitem__), with_b(NATIVE, lambda _: 1))
    close_and_score(services)
    assert (evaluate_round(services, ROUND), evaluate_round(services, ROUND)) == (5, 0)

    lines = {line["server"]: line for line in json_lines(cameo("compare", "--round", ROUND, "--json"))}
    lddt, numbers = truth(tmp_path, model), ModelFile.read(model).polymers.residue_number
    for name, trust in {"hundred": plddt, "one": plddt.round(), "error": plddt}.items():
        expected = sklearn_areas(trust[numbers], lddt)
        assert {area: lines[name]["confidence"][area] for area in expected} == pytest.approx(expected)
    best = lines["hundred"]
    assert best["confidence"]["mean_absolute_error"] == pytest.approx(np.abs(plddt[numbers] / 100 - lddt).mean(), 1e-3)
    assert (best["asked"], best["answered"], best["blind"]) == (1, 1, False)
    assert best["scores"]["lddt"]["mean"] == pytest.approx(
        score(tmp_path / "model.pdb", demo_file(CYTOCHROME)).scores["lddt"]
    )
    reasons = {name: lines[name]["confidence"]["reason"] for name in ("flat", "wrong", "silent")}
    assert reasons == {"flat": "constant_values", "wrong": "contradicts_scale", "silent": "no_scale_declared"}
    assert lines["flat"]["confidence"]["roc_auc"] is lines["error"]["confidence"]["mean_absolute_error"] is None
    with services.engine.connect() as db:
        ((server_id, (fault,)),) = scale_faults(db, rows(services, tables.call)[0]).items()
    assert server_id == ids["wrong"]
    assert fault.detail.startswith("plddt-1 is declared, but the values run from")


def test_no_trick_heads_the_table_of_confidence(services, tmp_path):
    model = faulty(60)
    numbers, lddt = ModelFile.read(model).polymers.residue_number.tolist(), truth(tmp_path, model)
    noisy = (100 * lddt + np.random.default_rng(0).normal(0, 12, len(lddt))).clip(2, 100)
    plddt = dict(zip(numbers, noisy, strict=True))
    plainest = numbers[lddt.argmin()], numbers[lddt.argmax()]
    misjudged = {number for number, differs in zip(numbers, (noisy >= 60) != (lddt >= 0.6), strict=True) if differs}
    honest = with_b(model, plddt.get)
    models = {
        "two-residues": with_b(model, lambda number: plddt[number] if number in plainest else -1),
        "short": atoms_only(honest, lambda line: int(line[22:26]) not in misjudged),
        "spoiled": with_b(shifted(model, lambda n: 50 * (n > 45) * n % 400), lambda n: plddt[n] if n <= 45 else 1),
        "with-a-spare": honest.replace(b"END", b"TER") + edit_atoms(shifted(NATIVE, lambda _: 99), as_chain_z),
        "flat": with_b(model, lambda _: 90),
        "honest": honest,
    }
    for name in (*models, "rescaled", "lazy"):
        enrol(services, name, confidence="error-angstrom" if name == "rescaled" else "plddt-100")
    open_round(services, [CYTOCHROME, DIMER], [*models, "rescaled", "lazy"])
    for name, data in {**models, "rescaled": with_b(model, lambda n: plddt[n] / 10), "lazy": honest}.items():
        answer(services, name, data)
        if name != "lazy":
            answer(services, name, with_b(structure(DIMER), lambda number: 50 + number % 40), target=2)
    send_due_requests(changed(services, dispatch={"interval_seconds": 0}))
    close_and_score(services)
    evaluate_round(services, ROUND)

    printed = cameo("compare", "--round", ROUND).stdout.partition("Model confidence")[2]
    assert min(models, key=printed.index) == "honest"
    assert "ordered by pick accuracy, each against each on the targets that both were asked" in printed
    found = confidences(services)
    assert [name for name, judged in found.items() if judged.place == 1] == ["honest"]


def test_confidence_that_we_failed_to_judge_is_no_miss_and_is_judged_later(services):
    for name in ("lucky", "unlucky"):
        enrol(services, name, confidence="plddt-100")
    open_round(services, [CYTOCHROME], ["lucky", "unlucky"])
    for name in ("lucky", "unlucky"):
        answer(services, name, f"REMARK {name}\n".encode() + with_b(faulty(60), lambda number: 100 - number % 110 / 2))
    close_and_score(services)
    sha256 = max(rows(services, tables.model), key=lambda row: row.id).file
    packed = services.files.fetch(sha256)
    damage(services, sha256)
    evaluate_round(services, ROUND)
    found = confidences(services)["unlucky"]
    assert (found.no_confidence, found.mean_score) == ("damaged_file", None)
    services.files.write(sha256, packed)
    assert (evaluate_round(services, ROUND), evaluate_round(services, ROUND)) == (1, 0)
    assert [judged.place for judged in confidences(services).values()] == [1, 1]


def test_a_chain_that_the_model_lacks_makes_no_residue_wrong_and_named_servers_share_their_targets(services):
    ids = [enrol(services, name, confidence="plddt-100") for name in ("monomer", "both")]
    open_round(services, [CYTOCHROME, DIMER], ["monomer", "both"])
    answer(
        services,
        "monomer",
        with_b(atoms_only(structure(DIMER), lambda line: line[21:22] == b"A"), lambda n: n % 90),
        target=2,
    )
    answer(services, "both", with_b(structure(DIMER), lambda n: n % 90), target=2)
    answer(services, "both", with_b(faulty(60), lambda n: n % 90))
    close_and_score(services)
    evaluate_round(services, ROUND)
    own, common = confidences(services), confidences(services, *(f"server{n}" for n in ids))
    assert own["monomer"].no_confidence == "one_class"
    assert min(point.lddt for point in own["monomer"].confidence.calibration.reliability) > 0.99
    assert [(standing.asked, standing.answered, standing.compared) for standing in (own["both"], common["both"])] == [
        (2, 2, 2),
        (2, 2, 1),
    ]
    lowest = [min(point.lddt for point in found["both"].confidence.calibration.reliability) for found in (own, common)]
    assert lowest[0] < 0.95 < 0.99 < lowest[1], "only its own figures hold the faulty model"
    assert (own["both"].no_confidence, common["both"].no_confidence) == (None, "one_class")


def test_a_blind_week_of_quality_estimation(services, tmp_path):
    makers = {"early": 40, "late": 70}
    for name in makers:
        enrol(services, name)
    enrol(services, "private", is_public=False)
    with WebServer() as web, WebServer() as stranger:
        good = enrol(services, "good", "quality", url=web.url)
        upside_down, careless = (enrol(services, name, "quality") for name in ("upside-down", "careless"))
        unapproved = enrol(services, "unapproved", "quality", url=stranger.url)
        for server_id in (good, upside_down, careless):
            set_flags(services, server_id, is_approved=True)
        open_round(services, [CYTOCHROME], [*makers, "private"])
        for name, first_wrong in {**makers, "private": 50}.items():
            answer(services, name, f"REMARK by {name}\n".encode() + with_b(faulty(first_wrong), lambda _: 77))
        make_blind(services, harvest_in_hours=1)
        assert (harvest_wait(services, ROUND).is_over, harvest(services, ROUND)) == (False, 0)
        make_blind(services)
        assert (harvest_wait(services, ROUND).is_over, harvest(services, ROUND)) == (True, 8)
        before = snapshot(services)
        assert (harvest(services, ROUND), snapshot(services)) == (0, before)
        send_due_requests(changed(services, dispatch={"interval_seconds": 0}))
    assert not stranger.requests
    assert {(request.call, request.reason) for request, _ in sent_to(services, unapproved)} == {(1, "not_approved")}
    files = [fields["model"][0][1] for fields in web.requests]
    assert files == [data for _, data in sent_to(services, good)]
    assert not any(word in data for data in files for word in (b"REMARK", b" 77.00"))
    set_flags(services, unapproved, is_approved=True)
    assert harvest(services, ROUND) == 2
    set_flags(services, unapproved, is_approved=False)
    assert {(request.state, request.reason) for request, _ in sent_to(services, unapproved)} == {
        ("skipped", "not_approved")
    }
    set_flags(services, unapproved, is_approved=True)
    assert harvest(services, ROUND) == 2
    assert {request.state for request, _ in sent_to(services, unapproved)} == {"pending"}

    answer(services, "early", NATIVE)  # in place of the one that was harvested
    for asked, data in sent_to(services, good):
        estimate(services, asked, with_b(data, lambda _: 1))
        estimate(services, asked, with_b(data, lambda number: number / 10))
    for asked, data in sent_to(services, upside_down):
        estimate(services, asked, with_b(data, lambda number: 20 - number / 10))
    (first, data), (second, other) = sent_to(services, careless)
    estimate(services, first, with_b(data, lambda number: number / 10 if number > 5 else -1))
    estimate(services, second, with_b(data, lambda number: number / 10))
    close_and_score(services)
    estimate(services, second, with_b(other, lambda number: number / 10))
    closing.close_call(services, ROUND)
    assert evaluate_round(services, ROUND) == 5

    lines = {line["server"]: line for line in json_lines(cameo("compare", "--qe", "--json"))}
    lddts = [truth(tmp_path, data) for data in files]
    numbers = ModelFile.read(NATIVE).polymers.residue_number
    expected = sklearn_areas(-np.tile(numbers, 2), np.concatenate(lddts))
    assert {area: lines["good"]["confidence"][area] for area in expected} == pytest.approx(expected)
    assert sum(part["residues"] for part in lines["good"]["confidence"]["by_model_lddt"].values()) == 2 * len(numbers)
    assert [lines["careless"][key] for key in ("asked", "answered", "blind")] == [2, 1, True]
    assert lines["careless"]["confidence"]["residue_coverage"] == pytest.approx(1 - 5 / len(numbers))
    common = standings(services, servers=("good", "careless"))
    assert common["good"].areas == pytest.approx(sklearn_areas(-numbers, lddts[0]))
    with services.engine.connect() as db:
        told = {
            estimator.server: estimator
            for estimator in read_estimation(db, rows(services, tables.call, number=1)[0]).estimators
        }
    assert {problem.reason for problem in told["careless"].problems} == {"partial_estimates", "late"}
    assert [name for name, estimator in told.items() if estimator.alerts] == ["upside-down"]
    refusals = [check.reason for check in rows(services, tables.message_check) if check.reason]
    assert refusals == ["coordinates_changed", "late"]

    # A server that comes later is not blind, and is not mixed in unasked.
    later = enrol(services, "later", "quality")
    assert harvest(services, ROUND, ["later"]) == 2
    assert {request.call for request, _ in sent_to(services, later)} == {2}
    send_due_requests(changed(services, dispatch={"interval_seconds": 0}))
    assert "later" not in standings(services, blindness=Blindness.MIXED), "its call is still open"
    closing.close_call(services, ROUND, 2)
    done = cameo("compare", "--qe")
    assert "later" not in done.stdout
    assert "--non-blind" in done.stderr
    assert set(standings(services, blindness=Blindness.NON_BLIND)) == {"later"}
    assert {"later", "good"} <= set(standings(services, blindness=Blindness.MIXED))


def test_the_sample_is_seeded_and_capped_servers_share_its_start(services):
    makers = [f"maker{number}" for number in range(5)]
    for name in makers:
        enrol(services, name)
    whole, capped = enrol(services, "whole", "quality"), enrol(services, "capped", "quality", max_targets=2)
    enrol(services, "not-named", "quality")
    open_round(services, [CYTOCHROME], makers)
    for name in makers:
        answer(services, name, NATIVE)
    assert not harvest_wait(services, ROUND).is_over
    check_replies(services)
    assert harvest_wait(services, ROUND).is_over
    assert harvest(changed(services, quality={"max_models": 0}), ROUND, ["whole"]) == 0
    assert harvest(changed(services, quality={"max_models": 3}), ROUND, ["whole", "capped"]) == 6
    asked, limited = (rows(services, tables.request, server=server_id) for server_id in (whole, capped))
    assert [request.judged_model for request in asked] == [request.judged_model for request in limited]
    assert [request.reason for request in limited] == [None, None, "over_cap"]
    assert not closing.closing_wait(services, ROUND).is_over
    assert harvest_wait(services, ROUND).is_over


def test_a_model_that_we_failed_to_harvest_costs_no_other_and_is_taken_later(services):
    makers = ["first", "second", "third"]
    for name in makers:
        enrol(services, name)
    whole, capped = enrol(services, "whole", "quality"), enrol(services, "capped", "quality", max_targets=2)
    open_round(services, [CYTOCHROME], makers)
    for name, first_wrong in zip(makers, (40, 50, 60), strict=True):
        answer(services, name, faulty(first_wrong))
    check_replies(services)
    damaged = rows(services, tables.model)[0]
    packed = services.files.fetch(damaged.file)
    damage(services, damaged.file)
    assert harvest(services, ROUND, ["whole", "capped"]) == 4
    services.files.write(damaged.file, packed)
    assert [harvest(services, ROUND, ["whole", "capped"]) for _ in range(2)] == [2, 0]
    late = [rows(services, tables.request, server=judge, judged_model=damaged.id) for judge in (whole, capped)]
    assert [asked.reason for (asked,) in late] == [None, "over_cap"]


def test_a_harvest_just_before_the_deadline_gives_no_misses(services):
    enrol(services, "maker")
    set_flags(services, judge := enrol(services, "judge", "quality"), is_approved=True)
    open_round(services, [CYTOCHROME], ["maker"])
    answer(services, "maker", NATIVE)
    make_blind(services, harvest_in_hours=-65)
    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(closes_at=now() + timedelta(hours=1)))
    harvest(services, ROUND)
    assert [(asked.state, asked.reason) for asked, _ in sent_to(services, judge)] == [("skipped", "too_late_to_ask")]


def test_the_baselines_and_voromqa_run_on_a_custom_round(services, tmp_path):
    if not shutil.which("voronota-voromqa"):
        pytest.skip("voronota is not on PATH")
    enrol(services, "maker")
    words = ("voronota-voromqa", "-i", "{model}", "--output-residue-scores-pdb", "{output}/scores.pdb")
    enrol(services, "VoroMQA", "quality", transport="command", command=words, confidence="plddt-1")
    open_round(services, [CYTOCHROME], ["maker"])
    answer(services, "maker", faulty(70))
    check_replies(services)
    register_baselines(services)
    assert harvest(services, ROUND, ["VoroMQA"]) == 3
    baselines, program = plan_runs(services, ROUND, about_models=True)
    run_program(services, *program.request_ids)
    run_estimators(changed(services, quality={"conservation_sequences": "absent.fasta"}), ROUND, baselines.request_ids)
    (skipped,) = rows(services, tables.request, state="skipped")
    assert "absent.fasta" in skipped.detail

    assert harvest(services, ROUND) == 1  # our own failure is no miss, and is made up for
    (fasta := tmp_path / "family.fasta").write_text(
        f">1cih\n{ModelFile.read(structure('1cih')).polymers.sequence(0)}\n"
    )
    (again,) = plan_runs(services, ROUND, about_models=True)
    run_estimators(changed(services, quality={"conservation_sequences": str(fasta)}), ROUND, again.request_ids)
    assert closing.closing_wait(services, ROUND).is_over
    closing.close_due_calls(services, ROUND)
    close_and_score(services)
    evaluate_round(services, ROUND)
    found = standings(services, blindness=Blindness.NON_BLIND)
    assert set(found) == {"VoroMQA", "baseline-potential", "naive-conservation"}
    assert all(standing.areas and standing.confidence.residue_coverage == 1 for standing in found.values())
    assert min(found[name].areas["roc_auc"] for name in ("VoroMQA", "baseline-potential")) > 0.5


def test_a_competitors_quality_server_gets_models_only_after_the_blind_call(services):
    enrol(services, "maker")
    register(services, "its-predictor", owner="Both@example.test")
    register(services, "not-asked", owner="judge@example.test")
    with WebServer() as both, WebServer() as judge:
        for name, web in {"both": both, "judge": judge}.items():
            set_flags(services, enrol(services, name, "quality", url=web.url), is_approved=True)
        open_round(services, [CYTOCHROME], ["maker", "its-predictor"])
        answer(services, "maker", NATIVE)
        make_blind(services)
        harvest(services, ROUND)
        send_due_requests(services)
        assert (len(both.requests), len(judge.requests)) == (0, 1)
        assert [row.reason for row in rows(services, tables.request, state="skipped")] == ["owner_competes"]
        closing.close_call(services, ROUND)
        harvest(services, ROUND, ["both"])
        send_due_requests(services)
        assert len(both.requests) == 1


def test_reinstating_a_target_sends_no_blind_model_to_a_server_that_has_lost_its_approval(services):
    enrol(services, "maker")
    with WebServer() as revoked, WebServer() as approved:
        judges = [enrol(services, f"judge-{n}", "quality", url=web.url) for n, web in enumerate((revoked, approved))]
        for judge in judges:
            set_flags(services, judge, is_approved=True)
        open_round(services, [CYTOCHROME], ["maker"])
        answer(services, "maker", NATIVE)
        make_blind(services)
        harvest(services, ROUND)
        withdraw_target(services, f"{ROUND}_00000001", "Twinned")
        set_flags(services, judges[0], is_approved=False)
        reinstate_target(services, f"{ROUND}_00000001")
        send_due_requests(services)
    assert (len(revoked.requests), len(approved.requests)) == (0, 1)
