"""While a blind call is open, no other call or round gives its targets away."""

import io
import tarfile
from datetime import date

import pytest
import sqlalchemy as sa

from cameo_ops.mail.letter import MailKind
from cameo_ops.steps.accounts.servers import set_flags
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.calls.harvest import harvest
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.rounds.custom.creation import create_custom_round, publish_round
from cameo_ops.store import tables
from tests.cli.test_service_commands import invoke
from tests.steps.evaluation.test_quality import enrol
from tests.support.rounds import (
    CYTOCHROME,
    ROUND,
    TRYPSIN,
    answer,
    cameo,
    close_and_score,
    open_round,
    register,
    rows,
    structure,
)
from tests.support.site import serving, visiting
from tests.support.wwpdb import demo_file

pytestmark = pytest.mark.slow

OTHER, OPERATOR = "other", "operator@localhost"


def update(services, table, values, **which):
    with services.engine.begin() as db:
        db.execute(sa.update(table).filter_by(**which).values(values))


@pytest.fixture
def live(services):
    """A public round whose blind call is open. The site is served."""
    open_round(services, [CYTOCHROME], ["rival"])
    publish_round(services, ROUND)
    update(services, tables.call, {"is_blind": True})
    with serving(services) as served:
        yield served


def archived(client, round_name):
    response = client.get(f"/downloads/{round_name}.tar")
    if response.status_code == 404:
        return []
    with tarfile.open(fileobj=io.BytesIO(response.raise_for_status().content)) as tar:
        return tar.getnames()


def ways_to_a_model(client, target, model_id):
    """Which of them show it."""
    ways = {
        "file": client.get(f"/models/{model_id}/file").is_success,
        "viewer": client.get(f"/models/{model_id}/viewer").is_success,
        "page": "mine" in client.get(f"/targets/{target}?csv=models").text,
        "api": model_id in [found["model_id"] for found in client.get(f"/api/v1/targets/{target}").json()["models"]],
        "archive": any(f"{target}/server" in name for name in archived(client, target.rpartition("_")[0])),
    }
    return {way for way, shows in ways.items() if shows}


def test_a_resubmission_under_a_new_version_stays_hidden_until_the_blind_call_is_sealed(live, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / f"{CYTOCHROME}.pdb").write_bytes(structure(CYTOCHROME))
    invoke("server", "add", "mine", "--owner", "mine@example.test", "--public")
    for version in ("1", "2"):
        invoke("server", "edit", "mine", "--method-version", version)
        invoke("submit", "mine", str(tmp_path / "models"), "--round", ROUND)
    assert [(row.is_blind, bool(row.seal)) for row in rows(live, tables.call)] == [(True, False), (False, True)]
    again, target = rows(live, tables.model)[-1].id, f"{ROUND}_00000001"

    for address in (None, "rival@example.test", OPERATOR):
        with visiting(live, address) as client:
            assert ways_to_a_model(client, target, again) == set(), address
            assert client.get(f"/targets/{target}/reference").status_code == 404
            assert f"{ROUND}.tar" not in client.get("/downloads").text
    with visiting(live, "mine@example.test") as client:
        assert ways_to_a_model(client, target, again) == {"file", "viewer", "page", "api"}
    assert "has closed" in cameo("export", tmp_path / "set", "--public", status=2).stderr
    assert rows(live, tables.evaluation) == [], "a score would tell which model to hand in"

    close_and_score(live)
    with visiting(live) as client:
        assert ways_to_a_model(client, target, again) == {"file", "viewer", "page", "api", "archive"}
        assert client.get(f"/targets/{target}/reference").is_success


def test_the_summary_of_a_later_call_waits_for_the_blind_one(live, mailbox):
    register(live, "mine")
    opening.open_call(live, ROUND, ["mine"], mails=True)
    answer(live, "mine", structure(CYTOCHROME))
    close_and_score(live, number=2)
    mail_results(live, ROUND, MailKind.SUMMARY)
    assert mailbox.mails == []

    close_and_score(live)
    mail_results(live, ROUND, MailKind.SUMMARY)
    assert {mail["To"] for mail in mailbox.mails} == {"mine@example.test", "rival@example.test"}


@pytest.mark.parametrize(("likeness", "hidden"), [("week", {1, 2}), ("pdb_id", {1}), ("sequence", {1}), (None, set())])
def test_another_round_hides_what_the_blind_call_asks_about(live, likeness, hidden):
    create_custom_round(live, OTHER, [demo_file(CYTOCHROME), demo_file(TRYPSIN)])
    publish_round(live, OTHER)
    set_flags(live, register(live, "mine"), is_public=True)
    opening.open_call(live, OTHER, ["mine"])
    for number, name in enumerate([CYTOCHROME, TRYPSIN], 1):
        answer(live, "mine", structure(name), target=number)
    close_and_score(live, OTHER)
    update(live, tables.entry, {"pdb_id": "pdb_00009new"}, round=ROUND)
    its_id = {"pdb_id": "pdb_00009new", "sequence": None}.get(likeness, "pdb_00001old")
    update(live, tables.entry, {"pdb_id": its_id}, round=OTHER, position=1)
    if likeness == "week":
        update(live, tables.round_, {"week": date(2026, 5, 16)})

    def unseen(client):
        """Of the other round's targets, those without a model, and those without a reference."""
        names = {number: f"{OTHER}_{number:08d}" for number in (1, 2)}
        files = "\n".join(archived(client, OTHER))
        return (
            {number for number, name in names.items() if not ways_to_a_model(client, name, number)},
            {
                number
                for number, name in names.items()
                if not client.get(f"/targets/{name}/reference").is_success and f"{name}/reference" not in files
            },
        )

    enrol(live, "judge", task="quality")
    assert harvest(live, OTHER, ["judge"]) == 2 - len(hidden)
    with visiting(live) as client:
        assert unseen(client) == (hidden, hidden)
        reasons = [target["reason"] for target in client.get(f"/api/v1/rounds/{OTHER}").json()]
        assert reasons == ["embargoed" if number in hidden else None for number in (1, 2)]
        closing.close_call(live, ROUND)
        assert unseen(client) == (set(), set())
