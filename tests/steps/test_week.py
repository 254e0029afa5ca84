"""A live week step by step, without Airflow, on the bundled structures."""

import gzip
import json
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.weeks import week_of
from cameo_ops.mail.letter import MailKind
from cameo_ops.reports.rounds.progress import funnel
from cameo_ops.steps.calls import closing, dispatch, opening
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.annotations import annotate_targets
from cameo_ops.steps.rounds.prerelease import prerelease_wait, store_prerelease
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.store import tables
from cameo_ops.wwpdb.download import DownloadError
from tests.support.clock import MONDAY
from tests.support.peers import WebServer, part
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    TRYPSIN,
    WITH_PEPTIDE,
    answer,
    atoms_only,
    backbone,
    changed,
    close_and_score,
    hours_into,
    open_hours,
    register,
    rows,
    snapshot,
    structure,
)
from tests.support.wwpdb import (
    CANONICAL,
    CATH,
    HOLDINGS,
    LIGANDS,
    StandIn,
    demo_file,
    entry_file,
    prerelease_files,
    write_mirror,
)

pytestmark = pytest.mark.usefixtures("clock")

WEEK = week_of(MONDAY)
NAME = WEEK.isoformat()
OLD = {"1zz1": demo_file("1ceq"), "1zz2": demo_file("2pcb")}
NEW = {"9zz1": demo_file(CYTOCHROME), "9zz2": demo_file(TRYPSIN), "9zz3": demo_file(DIMER), "9zz4": demo_file("1ceq")}


@pytest.fixture
def wwpdb():
    with StandIn() as stand_in:
        stand_in.release(OLD, WEEK - timedelta(days=3))
        stand_in.announce(prerelease_files(NEW))
        yield stand_in


@pytest.fixture
def live(services, wwpdb):
    return changed(
        services,
        wwpdb=wwpdb.settings,
        week=open_hours(WEEK),
    )


def open_week(live):
    assert store_prerelease(live, NAME).is_over
    assert select_targets(live, NAME).is_over
    opening.open_call(live, NAME)


@pytest.mark.slow
def test_only_fresh_files_start_a_round(live, wwpdb):
    stale, fresh = prerelease_files(OLD), prerelease_files(NEW)
    for files in ({}, stale, dict.fromkeys(fresh, b""), stale | {CANONICAL: fresh[CANONICAL]}):
        wwpdb.announce(files)
        wait = store_prerelease(live, NAME)
        assert (wait.is_over, "refused" in wait.note) == (False, True)
    wwpdb.announce(fresh)
    assert prerelease_wait(live, NAME).is_over
    assert rows(live, tables.round_) == [], "what a trigger calls only reads"

    store_prerelease(live, NAME)
    wwpdb.announce(stale)
    assert store_prerelease(live, NAME).is_over
    (stored,) = rows(live, tables.round_)
    assert {name: live.files.get(sha256) for name, sha256 in stored.source_files.items()} == fresh
    assert (stored.kind, stored.week, stored.template_cutoff) == ("live", WEEK, WEEK)


def test_a_round_becomes_live_only_in_its_own_time(live, wwpdb):
    assert "opens at" in store_prerelease(live, str(WEEK + timedelta(days=14))).note
    assert "no blind call" in store_prerelease(changed(live, week={"closes_hours": hours_into(WEEK) + 23}), NAME).note
    assert not store_prerelease(live, f"{NAME}.single-chain").is_over
    with pytest.raises(InputError, match="no round named"):
        store_prerelease(live, str(WEEK + timedelta(days=1)))
    assert (rows(live, tables.round_), wwpdb.requests) == ([], [])


@pytest.mark.slow
def test_a_call_that_opens_too_late_is_not_blind_and_asks_no_participant(live, wwpdb):
    register(live, "one")
    store_prerelease(live, NAME)
    with live.engine.begin() as db:  # as if the service had been down until after the release
        db.execute(sa.update(tables.round_).values(settings={"week": {"opens_hours": 0, "closes_hours": 1e-6}}))
    wwpdb.release(NEW, WEEK + timedelta(days=4))
    open_week(changed(live, week={"closes_hours": 1e-6}))
    (call,) = rows(live, tables.call)
    assert (call.is_blind, call.mails_participants, rows(live, tables.request)) == (False, False, [])
    assert len(rows(live, tables.target)) == 3


@pytest.mark.slow
def test_every_entry_gets_a_verdict_that_is_frozen(live, wwpdb):
    files = prerelease_files(NEW)
    wwpdb.announce(files | {CANONICAL: files[CANONICAL] + b"9ZZ5\t1\tMK\x00V?\n"})
    open_week(live)
    entries = rows(live, tables.entry)
    assert [bool(entry.reason) for entry in entries] == [False, False, False, True, True]
    assert "1ZZ1" in entries[3].detail
    assert (entries[4].pdb_id, entries[4].reason) == ("pdb_00009zz5", "malformed_row")

    before = snapshot(live)
    wwpdb.release(NEW)  # now each target has a perfect template
    open_week(live)
    assert snapshot(live) == before


@pytest.mark.slow
def test_a_postponed_entry_holds_up_no_other_and_is_scored_later(live, wwpdb, mailbox):
    register(live, "one")
    open_week(live)
    answer(live, "one", backbone(structure(CYTOCHROME)), target=1)
    answer(live, "one", structure(TRYPSIN), target=2)
    answer(live, "one", structure(DIMER), target=3)
    assert not closing.closing_wait(live, NAME).is_over, "a blind call runs to its deadline"
    closing.close_call(live, NAME)

    wwpdb.release({"9zz4": NEW["9zz4"]})
    assert not references.release_wait(live, NAME).is_over, "one early entry is not the release"
    wwpdb.release({"9zz1": NEW["9zz1"], "9zz3": NEW["9zz3"]})
    wwpdb.files[f"/{entry_file('9zz3')}"] = gzip.compress(b"data_9ZZ3\n_entry.id 9ZZ3\n")
    assert references.release_wait(live, NAME).is_over
    close_and_score(live, NAME)
    scored, postponed, corrupt = rows(live, tables.target)
    assert (scored.reason, postponed.reason, corrupt.reference) == (None, "not_released", None)
    assert corrupt.reason not in (None, "not_released")
    mail_results(live, NAME, MailKind.SUMMARY)
    assert "has not released the entry yet" in part(mailbox.find("one@example.test", "Summary"))

    wwpdb.release({"9zz2": NEW["9zz2"]})
    assert references.rounds_awaiting_references(live) == [NAME]
    close_and_score(live, NAME)
    assert references.rounds_awaiting_references(live) == []
    with live.engine.connect() as db:
        assert funnel(db, NAME).lines()[0] == "4 entries, 3 targets, 3 requests, 3 first models, 2 scored"


@pytest.mark.slow
def test_a_release_that_never_comes_is_not_waited_for_for_ever(live):
    open_week(live)
    assert not references.release_wait(live, NAME).is_over
    assert references.release_wait(changed(live, week={"release_wait_hours": -26}), NAME).is_over


@pytest.mark.slow
def test_an_outage_of_the_archive_fails_the_step_and_loses_nothing(live, wwpdb):
    open_week(live)
    wwpdb.release(NEW)
    for pdb_id in ("9zz1", "9zz2"):
        wwpdb.failures[f"/{entry_file(pdb_id)}"] = [503] * 20
    with pytest.raises(DownloadError):
        references.prepare_references(live, NAME)
    assert [target.reason for target in rows(live, tables.target)] == ["download_failed", "download_failed", None]
    wwpdb.failures.clear()
    references.prepare_references(live, NAME)
    assert all(target.reference and not target.reason for target in rows(live, tables.target))


@pytest.mark.slow
def test_selection_waits_for_the_library_and_tells_the_operator_once(live, wwpdb, mailbox):
    store_prerelease(live, NAME)
    wwpdb.failures[HOLDINGS] = [403] * 3
    for _ in range(2):
        wait = select_targets(live, NAME)
        assert (wait.is_over, "unfinished" in wait.note, rows(live, tables.entry)) == (False, True, [])
    assert "HTTP 403" in part(mailbox.find("operator@localhost", "waits for the template library"))
    assert not select_targets(live, NAME).is_over
    assert select_targets(live, NAME).is_over
    assert (len(rows(live, tables.target)), len(mailbox.mails)) == (3, 1)
    assert rows(live, tables.round_)[0].engines.keys() == {"clustering", "close_templates", "remote_templates"}


def test_a_half_copied_mirror_is_no_finished_library(live, tmp_path):
    store_prerelease(live, NAME)
    mirror = write_mirror(tmp_path / "mirror", {"1zz1": (OLD["1zz1"], WEEK - timedelta(days=3))})
    (mirror / HOLDINGS[1:]).parent.mkdir()
    (mirror / HOLDINGS[1:]).write_bytes(gzip.compress(json.dumps(dict.fromkeys(OLD, "")).encode()))
    mirrored = changed(live, wwpdb={"archive_url": str(mirror)})
    assert "lacks 1 of the entries" in select_targets(mirrored, NAME).note
    write_mirror(mirror, {"1zz2": (OLD["1zz2"], WEEK - timedelta(days=3))})
    assert select_targets(mirrored, NAME).is_over


@pytest.mark.slow
def test_a_week_without_targets_is_a_result(live, wwpdb):
    wwpdb.announce(prerelease_files({"9zz4": NEW["9zz4"]}))
    register(live, "one")
    open_week(live)
    assert select_targets(live, NAME).note == "0 of 1 entries give targets"
    assert references.release_wait(live, NAME).is_over


@pytest.mark.slow
def test_ligands_and_caps_follow_each_servers_choice(live, wwpdb):
    files = prerelease_files({"9zz5": demo_file("1cet")} | NEW)
    inchis = ["InChI=1S/C18H26ClN3/c1-4", "InChI=1S/ClH.Na/h1H;/q;+1/p-1"]
    wwpdb.announce(files | {LIGANDS: f"9ZZ5\tCLQ\t{inchis[0]}\n9ZZ5\tNA\t{inchis[1]}\n9ZZ1\tHEC\t\n".encode()})
    with WebServer() as plain, WebServer() as docking, WebServer() as capped:
        register(live, "plain", plain.url)
        register(live, "docking", docking.url, takes=("protein", "ligand"), ligand_parameter="inchi")
        register(live, "capped", capped.url, takes=("protein", "ligand"), max_targets=2)
        open_week(live)
        dispatch.send_due_requests(live)
    assert [set(fields) for fields in plain.requests] == [{"title", "sequence", "email"}] * 3
    assert [fields.get("inchi") for fields in docking.requests] == [None, None, None, inchis]
    assert [fields["sequence"] for fields in capped.requests] == [fields["sequence"] for fields in plain.requests[:2]]
    skipped = [(row.server, row.target, row.reason) for row in rows(live, tables.request, state="skipped")]
    assert skipped == [(1, 1, "not_opted_in"), (3, 4, "over_cap"), (3, 1, "over_cap")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weeks_ago", "first", "again"), [(11, "not_released", "announced_before"), (13, "never_released", None)]
)
def test_an_entry_is_one_target_until_it_is_given_up(live, wwpdb, weeks_ago, first, again):
    earlier = WEEK - timedelta(weeks=weeks_ago)
    long_week = changed(live, week={"closes_hours": hours_into(earlier) + 25})
    wwpdb.announce(prerelease_files({"9zz2": NEW["9zz2"]}))
    store_prerelease(long_week, str(earlier))
    select_targets(long_week, str(earlier))
    opening.open_call(long_week, str(earlier))
    close_and_score(long_week, str(earlier))
    assert [target.reason for target in rows(live, tables.target)] == [first]
    assert bool(references.rounds_awaiting_references(live)) == (first == "not_released")

    wwpdb.announce(prerelease_files(NEW))
    open_week(live)
    assert [entry.reason for entry in rows(live, tables.entry, round=NAME)][:2] == [None, again]


@pytest.mark.slow
def test_a_poor_reference_is_excluded_for_good_with_its_reason(live, wwpdb):
    wwpdb.announce(prerelease_files({"9zz1": demo_file(WITH_PEPTIDE)}))
    open_week(live)
    wwpdb.release({"9zz1": demo_file(WITH_PEPTIDE)})  # X-ray, 2.06 Å
    for rules, expected in [
        ({"methods": ("SOLUTION NMR",)}, ("excluded_method", "X-RAY DIFFRACTION")),
        ({"max_resolution_angstrom": 2.05}, ("low_resolution", "2.06 Å, limit 2.05 Å")),
        ({"max_resolution_angstrom": 2.06, "methods": ()}, (None, "")),
    ]:
        with live.engine.begin() as db:
            db.execute(sa.update(tables.target).values(reason=None))
        references.prepare_references(changed(live, references=rules), NAME)
        references.prepare_references(live, NAME)
        (target,) = rows(live, tables.target)
        assert ((target.reason, target.detail), bool(target.reference)) == (expected, not expected[0])


@pytest.mark.slow
def test_real_references_by_the_default_limits(live, wwpdb, test_data):
    """By the sample's index: electron microscopy at 6.1 and 3.86 Å, and NMR."""
    entries = [test_data / "pdb-sample/archive" / entry_file(pdb_id) for pdb_id in ("3zee", "8owk", "2axd")]
    wwpdb.announce(prerelease_files(entries))
    open_week(live)
    wwpdb.release(entries)
    references.prepare_references(live, NAME)
    assert [target.reason for target in rows(live, tables.target)] == ["low_resolution", None, None]


@pytest.mark.slow
def test_a_single_chain_is_scored_against_its_best_copy_alone(live, wwpdb, tmp_path):
    def chain(name, old, new, shift=0):
        lines = atoms_only(structure(name), lambda line: line[21:22] == old).splitlines(True)
        return b"".join(b"%s%s%s%8.3f%s" % (x[:21], new, x[22:30], float(x[30:38]) + shift, x[38:]) for x in lines)

    trypsin = chain(TRYPSIN, b"A", b"T", shift=150)
    (tmp_path / "entry.pdb").write_bytes(b"TER\n".join([trypsin, chain(DIMER, b"A", b"A"), chain(DIMER, b"C", b"C")]))
    entries = {"9zz4": NEW["9zz4"], "9zz1": tmp_path / "entry.pdb"}
    wwpdb.announce(prerelease_files(entries))
    live = changed(live, selection={"policy": "single-chain"})
    register(live, "one")
    open_week(live)
    assert [(target.number, target.polymers) for target in rows(live, tables.target)] == [(2, [0]), (3, [1])]
    answer(live, "one", trypsin, target=2)
    answer(live, "one", chain(DIMER, b"C", b"A"), target=3)
    wwpdb.release(entries)
    close_and_score(live, NAME)
    monomer, half = sorted(rows(live, tables.evaluation), key=lambda row: row.model)
    assert min(monomer.oligo_lddt, monomer.chain_lddt, half.chain_lddt) > 0.999
    assert half.oligo_lddt < 0.5


@pytest.mark.slow
def test_annotation_comes_when_its_sources_do(live, wwpdb, tmp_path):
    entries = {"9zz1": NEW["9zz1"], "9zz5": demo_file("1cet")}
    wwpdb.announce(prerelease_files(entries))
    open_week(live)
    wwpdb.release(entries)
    references.prepare_references(live, NAME)
    live = changed(live, selection={"drugbank_file": str(tmp_path / "drugs.csv")})

    def annotations():
        annotate_targets(live)
        return [(target.cath, target.drugs) for target in rows(live, tables.target)]

    assert annotations() == [(None, None)] * 2
    (tmp_path / "drugs.csv").write_text("DrugBank ID,HET ID\nDB00608,CLQ\n")
    domains = b"1zz1A01 v4_3_0 3.40.50.720 18-164:A\n1zz1A02 v4_3_0 3.90.110.10 165-329:A\n"
    wwpdb.files[CATH] = gzip.compress(domains)
    assert annotations() == [({}, {}), ({"1ZZ1": ["3.40.50.720", "3.90.110.10"]}, {"CLQ": "DB00608"})]
    wwpdb.files[CATH] = gzip.compress(domains + b"9zz5A01 putative 3.40.50.720 18-164:A\n")
    assert annotations()[1][0] == {"9ZZ5": ["3.40.50.720"]}
