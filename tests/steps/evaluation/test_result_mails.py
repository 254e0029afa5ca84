"""Comparisons, trends and a server's own record, on stored scores that can be worked out by hand."""

import csv

import pytest
import sqlalchemy as sa

from cameo_ops.domain.reasons import EvaluationReason
from cameo_ops.domain.weeks import WEEK
from cameo_ops.mail.letter import MailKind
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.rounds.corrections.withdrawal import withdraw_target
from cameo_ops.store import tables
from tests.support.peers import part
from tests.support.rounds import register
from tests.support.stored_weeks import NOT_ASKED, START, add, store_week


def mailed(services, mailbox, round_name):
    for kind in (MailKind.SUMMARY, MailKind.ALERT, MailKind.DIGEST):
        mail_results(services, round_name, kind)
    return sorted((mail["To"].partition("@")[0], mail["Subject"].split()[1]) for mail in mailbox.mails)


def text(mailbox, server, subject="Summary"):
    return " ".join(part(mailbox.find(f"{server}@example.test", subject)).split())


@pytest.mark.slow
def test_each_pair_is_compared_on_the_targets_that_both_were_asked(services, mailbox):
    for name in ("one", "two", "three"):
        register(services, name)
    register(services, "naive", owner="operator@localhost")
    with services.engine.begin() as db:
        profile = tables.server_version.c.profile.concat({"transport": "baseline"})
        db.execute(sa.update(tables.server_version).filter_by(server=4).values(profile=profile))
        db.execute(sa.update(tables.server).filter_by(id=4).values(is_public=True))
    scores = {
        "one": [0.9, 0.5, None],
        "two": [0.85, None, 0.1],
        "three": [NOT_ASKED, NOT_ASKED, 0.2],
        "naive": [0.5, 0.4, 0.1],
    }
    assert mailed(services, mailbox, store_week(services, 1, scores)) == [
        ("one", "Summary"),
        ("operator", "Digest"),
        ("three", "Summary"),
        ("two", "Summary"),
    ]
    summary = text(mailbox, "one")
    assert "2 predicted, 1 missed" in summary
    assert "Lead server3 1 0.000 0.200 -0.200 naive 3 0.467 0.333 +0.133 server2 3 0.467 0.317 +0.150 Whole" in summary
    assert "longest 30 min. On the targets that others answered too, your median is 30 min and theirs 60 min" in summary
    assert "Trend" not in summary
    (attachment,) = mailbox.find("one@example.test", "Summary").iter_attachments()
    assert "week1_00000001,pdb_00005e01,one,,1,true,predicted,,,1800,0.9000" in attachment.get_content()


@pytest.mark.slow
def test_only_closed_calls_that_say_so_are_mailed_and_blind_results_stay_apart(services, mailbox):
    for name in ("one", "two", "three", "four"):
        register(services, name)
    store_week(services, 1, {"one": [0.5]})
    store_week(services, 1, {"two": [0.9]}, number=2, is_blind=False, mails_participants=False)
    store_week(services, 1, {"three": [0.8]}, number=3, is_blind=False)
    store_week(services, 1, {"four": [0.8]}, number=4, is_blind=False, seal=None)
    owners = [mail for mail in mailed(services, mailbox, "week1") if mail[0] != "operator"]
    assert owners == [("one", "Summary"), ("three", "Summary")]
    assert "No other method has this score" in text(mailbox, "one")
    assert "Lead server2 1 0.800 0.900 -0.100 Whole" in text(mailbox, "three")


@pytest.mark.slow
def test_a_week_below_the_record_alerts_and_a_hard_week_does_not(services, mailbox):
    for name in ("one", "two", "three"):
        register(services, name)
    store_week(services, 0, {"one": [0.1] * 7, "two": [0.9] * 7}, versions={"chain_lddt": 0})
    for week in (1, 2, 3):
        store_week(services, week, {"one": [0.8] * 7, "two": [0.7] * 7, "three": [0.7] * 7})
    hard = store_week(services, 4, {"one": [0.52] * 7, "two": [0.5] * 7, "three": [0.5] * 7})
    store_week(services, 5, {"one": [0.1] * 7})
    assert [owner for owner, kind in mailed(services, mailbox, hard) if kind == "Performance"] == ["one"]
    assert "chain lDDT is 0.080 below your record of the 3 weeks before" in text(mailbox, "one", "alert")
    trend = "Lead week1 7/7 0.800 +0.100 week2 7/7 0.800 +0.100 week3 7/7 0.800 +0.100 week4 7/7 0.520 +0.020 Targets"
    assert trend in text(mailbox, "one")
    assert "one: a week below its record" in part(mailbox.find("operator@localhost", "Digest"))


def test_the_digest_gives_the_rankings_places_and_no_lead_for_answering_the_easy_target_alone(services, mailbox):
    for name in ("choosy", "steady"):
        register(services, name)
    mailed(services, mailbox, store_week(services, 1, {"choosy": [0.95, None], "steady": [0.9, 0.4]}))
    digest = " ".join(part(mailbox.find("operator@localhost", "Digest")).split())
    assert "Place Time Others steady 2/2 1 60 min 30 min choosy 1/2 2 30 min 60 min" in digest


@pytest.mark.slow
def test_response_times_are_set_against_others_on_the_same_targets(services, mailbox):
    for name in ("choosy", "steady"):
        register(services, name)
    store_week(services, 1, {"choosy": [0.9, None, None, 0.9], "steady": [0.9, 0.4, 0.4, 0.9]})
    withdraw_target(services, "week1_00000004", "Twinned")
    with services.engine.begin() as db:
        slow = sa.select(tables.request.c.id).where(tables.request.c.target > 1)
        db.execute(
            sa.update(tables.message).where(tables.message.c.request.in_(slow)).values(received_at=START + WEEK * 1.5)
        )
    mailed(services, mailbox, "week1")
    digest = " ".join(part(mailbox.find("operator@localhost", "Digest")).split())
    assert "steady 3/3 1 60 min 30 min choosy 1/3 2 30 min 60 min" in digest


@pytest.mark.slow
def test_a_reply_that_we_failed_to_check_is_told_as_no_miss(services, mailbox):
    register(services, "unlucky")
    store_week(services, 1, {"unlucky": [None]})
    with services.engine.begin() as db:
        came = {"file": services.files.put(db, b"a reply"), "channel": "smtp", "received_at": START}
        message = add(db, tables.message, request=db.scalar(sa.select(tables.request.c.id)), **came)
        add(db, tables.message_check, message=message, reason="crashed")
    mailed(services, mailbox, "week1")
    summary, digest = text(mailbox, "unlucky"), part(mailbox.find("operator@localhost", "Digest"))
    assert "0 missed, 0 late, 0 refused" in summary
    assert "week1_00000001" in summary.partition("Not checked by us, and no miss")[2]
    assert ("We failed to check" in digest, "gave no model" in digest) == (True, False)


def test_a_mail_that_cannot_be_written_costs_no_other(services, mailbox):
    for name in ("one", "two"):
        register(services, name)
    with services.engine.begin() as db:
        db.execute(sa.text("ALTER TABLE outbox ADD CHECK (recipient <> 'one@example.test')"))
    with pytest.raises(ExceptionGroup, match="1 of the mails"):
        mail_results(services, store_week(services, 1, {"one": [0.5], "two": [0.5]}), MailKind.SUMMARY)
    assert [mail["To"] for mail in mailbox.mails] == ["two@example.test"]


@pytest.mark.slow
def test_a_half_rescored_round_holds_back_older_scores_on_every_target(services, mailbox):
    for name in ("one", "two"):
        register(services, name)
    store_week(services, 1, {"one": [0.9, NOT_ASKED]}, versions={"chain_lddt": 0}, is_blind=False)
    store_week(services, 1, {"two": [NOT_ASKED, 0.8]}, number=2, is_blind=False)
    mail_results(services, "week1", MailKind.SUMMARY)
    (attachment,) = mailbox.find("one@example.test", "Summary").iter_attachments()
    (line,) = csv.DictReader(attachment.get_content().splitlines())
    assert (line["chain_lddt"], line["oligo_lddt"]) == (EvaluationReason.OUTDATED, "0.9000")
