"""Mail that bears a server's address and title, which anyone can write."""

import gzip
import itertools
import json
import random
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
import sqlalchemy as sa
from alembic import command

from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.calls.harvest import harvest
from cameo_ops.steps.replies import routing
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving.mails import receive_mail
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from cameo_ops.store.database import alembic_config, connect, migrate
from cameo_ops.store.estimates import counted_estimates, judged_file
from cameo_ops.store.queries import counted_models
from cameo_ops.store.tables.replies import unrouted
from tests.cli.test_service_commands import invoke
from tests.steps.evaluation.test_quality import enrol
from tests.support.estimates import with_b
from tests.support.peers import part, reply
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    answer,
    backbone,
    changed,
    open_round,
    register,
    request_of,
    rows,
    structure,
)
from tests.support.site import client_for, submit

OWNER, TITLE, MAILBOX = "one@example.test", f"{ROUND}_00000001_full_1", "mx.example.test"
MODEL = backbone(structure(CYTOCHROME))


@pytest.fixture
def services(services):
    return changed(services, imap={"authserv_id": MAILBOX})


def ask(services, **profile):
    register(services, "one", **profile)
    open_round(services, [CYTOCHROME], ["one"])


def send(services, route, name, *, channel="imap", rank=1, at=None, title=TITLE, data=MODEL, token=None):
    """A model whose file name begins with `name`. `route` is token, vouched or title."""
    mail = reply((f"{name}_model_{rank}.pdb", f"REMARK {name}\n".encode() + data), subject=title)
    mail.replace_header("From", OWNER)
    mail["Authentication-Results"] = (
        f"{MAILBOX}; dmarc={'none' if route == 'title' else 'pass'} header.from=example.test"
    )
    if route == "token":
        mail.replace_header("To", f"cameo+{token or request_of(services, 'one', call=1).token}@localhost")
    receive_mail(services, bytes(mail), channel, received_at=at)


def counted(services):
    """By rank, the name of the model that counts once all mail is checked."""
    routing.route_all(services)
    checks.check_call(services, rows(services, tables.call)[0])
    models = counted_models(ROUND)
    with services.engine.connect() as db:
        found = db.execute(sa.select(tables.model).join(models, models.c.id == tables.model.c.id))
        return {row.rank: row.file_name.partition("_")[0] for row in found}


def notices(services, kind="by-title"):
    mails = (row for row in rows(services, tables.outbox) if row.key.startswith(f"{kind}:"))
    return [message_from_bytes(gzip.decompress(row.content), policy=policy.default) for row in mails]


def test_by_default_a_title_routes_nothing(services):
    ask(services)
    send(services, "token", "own")
    send(services, "title", "forged")
    send(services, "vouched", "further", rank=2)
    assert counted(services) == {1: "own"}
    assert [(row.reason, row.is_waiting) for row in rows(services, unrouted)] == [("token_required", True)] * 2
    (notice,) = notices(services)
    assert (notice["To"], "does not count" in part(notice)) == (OWNER, True)


@pytest.mark.slow
def test_the_owner_or_the_operator_makes_the_choice(services):
    ask(services)
    invoke("server", "edit", "one", "--sender", OWNER)
    send(services, "title", "first")
    assert counted(services) == {1: "first"}

    form = {"url": "https://example.org/submit", "takes": "protein"}
    with client_for(services, OWNER) as client:
        assert "Route by title" in client.get("/register").text
        for rank, senders in ((2, ""), (3, "robot@example.test")):
            submit(client, "/account/one", "/account/one/edit", **form, senders=senders)
            send(services, "title", "next", rank=rank)
            routing.route_all(services)
    assert counted(services) == {1: "first", 3: "next"}


@pytest.mark.slow
def test_where_no_token_is_sent_titles_route_every_server(services):
    services = changed(services, intake={"by_title_only": True, "reply_address": "cameo@localhost"})
    ask(services)
    send(services, "title", "first")
    send(services, "title", "second")
    assert counted(services) == {1: "first"}
    (refusal,) = notices(services, "refusal")
    assert "upload it instead" in part(refusal)
    assert f"/upload/{request_of(services, 'one').token}" in part(notices(services)[0])


@pytest.mark.slow
def test_the_owner_is_told_of_each_mail_once_and_in_words_that_route_nothing(services):
    ask(services, senders=[OWNER])
    for route, name in (("token", "own"), ("title", "forged"), ("vouched", "verified")):
        send(services, route, name)
        counted(services)
    closing.close_call(services, ROUND)
    assert invoke("inbox", "recheck").exit_code == 0
    forged, verified = notices(services)
    assert "could not be verified" in part(forged) and "has verified" in part(verified)
    assert request_of(services, "one").token in part(forged)
    assert TITLE not in str(forged["Subject"]) + part(forged)
    assert [row.reason for row in rows(services, tables.model)] == [None, "not_replacing", "not_replacing"]
    (sealed,) = json.loads(services.files.get(rows(services, tables.call)[0].seal))["models"]
    assert services.files.get(sealed["sha256"]).startswith(b"REMARK own")


@pytest.mark.slow
def test_the_same_model_counts_in_whatever_order_mail_is_found(services):
    """The last by token, else the last that is vouched for, else the first."""
    ask(services, senders=[OWNER])
    chance, start = random.Random(15), now() - timedelta(hours=1)
    histories = list(itertools.product(("token", "vouched", "title"), repeat=3))
    with checks.reply_checker(services) as checker:
        for routes in histories:
            for place in chance.sample(range(3), 3):
                send(services, routes[place], f"mail{'abc'[place]}", at=start + timedelta(minutes=place))
                while routing.route_next(services, checker) or checks.check_next(services, checker):
                    pass
            strongest = next((route for route in ("token", "vouched") if route in routes), None)
            expected = max((place for place in range(3) if routes[place] == strongest), default=0)
            assert counted(services) == {1: f"mail{'abc'[expected]}"}, routes
            with services.engine.begin() as db:
                for table in (tables.model, tables.message_check, tables.message, unrouted):
                    db.execute(sa.delete(table))


@pytest.mark.slow
def test_only_the_mailbox_vouches(services):
    ask(services, senders=[OWNER])
    send(services, "title", "first")
    send(services, "vouched", "direct", channel="smtp")
    send(changed(services, imap={"authserv_id": ""}), "vouched", "unnamed")
    assert counted(services) == {1: "first"}


@pytest.mark.slow
def test_forged_mail_neither_stops_the_request_nor_uses_up_the_allowance(services):
    services = changed(services, intake={"max_replies": 2, "max_unrouted": 1})
    ask(services, senders=[OWNER])
    for name in ("a", "b", "c"):
        send(services, "title", name)
        routing.route_all(services)
    assert rows(services, unrouted)[-1].reason == "too_many_replies"
    assert request_of(services, "one").state == "pending"
    send(services, "token", "own")
    send(services, "vouched", "verified", rank=2)
    assert counted(services) == {1: "own", 2: "verified"}


@pytest.mark.slow
def test_a_title_means_the_blind_call_while_that_is_open(services):
    ask(services, senders=[OWNER])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True))
        db.execute(sa.update(tables.request).values(state="sent", next_attempt_at=None))
    invoke("server", "edit", "one", "--method-version", "2")
    assert opening.open_call(services, ROUND, ["one"]) == 2
    send(services, "title", "punctual")
    closing.close_call(services, ROUND)
    send(services, "title", "later")
    routing.route_all(services)
    assert [row.request for row in rows(services, unrouted)] == [request_of(services, "one", call=n).id for n in (1, 2)]


@pytest.mark.slow
def test_the_operator_vouches_but_changes_no_blind_model_after_the_deadline(services):
    ask(services, senders=[OWNER])
    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True))
    for name, rank, title in (("spare", 1, ""), ("forged", 1, TITLE), ("own", 1, TITLE), ("second", 2, "")):
        send(services, "title", name, rank=rank, title=title)
    send(services, "title", "best", title="")
    assert counted(services) == {1: "forged"}
    routing.assign(services, 3, TITLE, "one")
    closing.close_call(services, ROUND)
    for number in (1, 4, 5):
        routing.assign(services, number, TITLE, "one")
    assert counted(services) == {1: "own", 2: "second"}


@pytest.mark.slow
def test_an_estimate_by_title_does_not_replace_one_by_token(services):
    enrol(services, "maker")
    judge = enrol(services, "judge", task="quality", senders=[OWNER], confidence="plddt-100")
    open_round(services, [CYTOCHROME], ["maker"])
    answer(services, "maker", MODEL)
    closing.close_call(services, ROUND)
    harvest(services, ROUND, ["judge"])
    asked = request_of(services, "judge")
    with services.engine.connect() as db:
        sent = judged_file(db, services.files, asked)[1]
    title = f"{ROUND}_00000001_model{asked.judged_model}_{judge}"
    send(services, "token", "own", data=with_b(sent, lambda number: 90), token=asked.token)
    send(services, "vouched", "other", data=with_b(sent, lambda number: 10), title=title)
    closing.close_call(services, ROUND, 2)
    assert invoke("inbox", "recheck").exit_code == 0
    own, other = rows(services, tables.message, request=asked.id)
    with services.engine.connect() as db:
        assert db.scalars(sa.select(counted_estimates(ROUND).c.message)).all() == [own.id]
    assert rows(services, tables.message_check, message=other.id)[0].reason == "not_replacing"


def test_a_damaged_mail_costs_no_other(services):
    ask(services, senders=[OWNER])
    send(services, "title", "damaged")
    send(services, "title", "sound")
    damaged = rows(services, unrouted)[0].file
    next(services.settings.home.rglob(f"*{damaged[-20:]}*")).write_bytes(b"damaged")
    assert counted(services) == {1: "sound"}
    assert (rows(services, unrouted)[0].reason, rows(services, unrouted)[0].is_waiting) == ("damaged_file", True)


def upgrade(services, url):
    """Put the rows as schema 0003 had them, with no sender named and every model accepted, and migrate them."""
    engine = connect(url)
    with engine.begin() as db:
        command.upgrade(alembic_config(db), "0003")
        db.execute(sa.text("SET LOCAL session_replication_role = replica"))  # rows may come in any order
        (old := sa.MetaData()).reflect(db)
        for name in old.tables.keys() - {"cameo_version"}:
            for row in rows(services, tables.metadata.tables[name]):
                db.execute(
                    sa.insert(old.tables[name]), {key.name: getattr(row, key.name) for key in old.tables[name].c}
                )
            if "id" in old.tables[name].c:
                db.execute(sa.text(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), 1000)"))
        db.execute(sa.text("UPDATE server_version SET profile = jsonb_set(profile, '{senders}', '[]')"))
        db.execute(sa.text("UPDATE model SET reason = NULL"))
    migrate(engine)
    return type(services)(services.settings, engine, services.files)


@pytest.mark.slow
def test_the_upgrade_keeps_the_route_of_those_who_used_it_and_mends_an_open_call(services, new_database):
    ask(services, senders=[OWNER])
    for name in ("by-token", "assigned"):
        register(services, name)
    opening.open_call(services, ROUND, ["by-token", "assigned"])
    for route, name, rank in (("token", "own", 1), ("title", "forged", 1), ("title", "old", 2), ("title", "new", 2)):
        send(services, route, name, rank=rank)
    send(services, "title", "assigned", title="")
    counted(services)
    routing.assign(services, 4, f"{ROUND}_00000001", "assigned")

    upgraded = upgrade(services, new_database())
    assert [row.profile["senders"] for row in rows(upgraded, tables.server_version)] == [[OWNER], [], []]
    send(upgraded, "title", "further", rank=3)
    send(upgraded, "title", "forged", rank=2)
    counted(upgraded)
    own = rows(upgraded, tables.model, request=request_of(upgraded, "one").id, reason=None)
    assert [row.file_name.partition("_")[0] for row in own] == ["own", "old", "new", "further"]
    upgraded.engine.dispose()


@pytest.mark.slow
def test_a_check_after_the_upgrade_leaves_a_sealed_call_with_the_models_of_its_seal(services, new_database):
    ask(services, senders=[OWNER])
    send(services, "token", "own")
    send(services, "title", "sealed")
    counted(services)
    with services.engine.begin() as db:
        db.execute(sa.update(tables.model).values(reason=None))
    closing.close_call(services, ROUND)
    upgraded = upgrade(services, new_database())
    assert counted(upgraded) == {1: "sealed"}
    send(upgraded, "token", "late")
    assert counted(upgraded) == {1: "sealed"}
    upgraded.engine.dispose()
