import gzip
import hashlib
from dataclasses import replace

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from cameo_ops.site import upload
from cameo_ops.site.app import build_app
from cameo_ops.steps.calls import closing
from cameo_ops.steps.replies import routing
from cameo_ops.steps.replies.receiving.mails import receive_mail
from cameo_ops.store import tables
from tests.support.peers import reply
from tests.support.replies import ETHANOL
from tests.support.rounds import CYTOCHROME, ROUND, TRYPSIN, backbone, changed, open_round, request_of, rows, structure

MODEL = structure(CYTOCHROME)


@pytest.fixture
def site(services):
    open_round(services, [CYTOCHROME], ["one"])
    return TestClient(build_app(changed(services, intake={"max_megabytes": 1, "max_replies": 5})))


@pytest.mark.slow
def test_uploads_are_checked_and_sealed_like_mail(services, site):
    url = f"/upload/{request_of(services, 'one').token}"
    form = [("a", ("model_2.pdb.gz", gzip.compress(MODEL))), ("b", ("model_2_ligand_1.sdf", ETHANOL))]
    assert site.post(url, files=form).status_code == 202
    for model in (MODEL, backbone(MODEL), MODEL):
        site.post(url, content=model)
    site.put(url, content=structure(TRYPSIN), params={"name": "x\r\nTo: y model_3.pdb"})
    assert site.post(url, content=MODEL).status_code == 429
    assert {line["reason"] for line in site.get(url).json()} == {"not_checked_yet"}

    receive_mail(services, bytes(reply(("model_4.pdb", MODEL))), "imap")
    closing.close_call(services, ROUND)
    verdicts = [(line["model"], line["reason"]) for line in site.get(url).json()]
    assert verdicts == [(2, None), (1, None), (1, None), (1, None), (3, "wrong_target")]
    assert (site.get("/seals").json(), site.get(f"/seals/{ROUND}/1").status_code) == ([], 404), "it is not blind"

    with services.engine.begin() as db:
        db.execute(sa.update(tables.call).values(is_blind=True))
    routing.assign(services, 1, f"{ROUND}_00000001", "one")
    listed = site.get("/seals").json()
    seal, supplement = (site.get(item["url"]) for item in listed)
    hashes = [hashlib.sha256(document.content).hexdigest() for document in (seal, supplement)]
    assert hashes == [item["sha256"] for item in listed]
    whole, ligand = hashlib.sha256(MODEL).hexdigest(), hashlib.sha256(ETHANOL).hexdigest()
    models = [(model["model"], model["sha256"], model["ligands_sha256"]) for model in seal.json()["models"]]
    assert models == [(1, whole, []), (2, whole, [ligand])]
    assert [model["model"] for model in supplement.json()["models"]] == [4]
    assert site.get(f"/seals/{ROUND}/1/2").status_code == 404


def test_bad_uploads_are_refused_and_not_stored(services, site):
    url = f"/upload/{request_of(services, 'one').token}"
    assert site.post(f"/upload/{'0' * 32}", content=MODEL).status_code == 404
    assert site.post(url).status_code == 400
    assert site.post(url, content=bytes(1_000_001)).status_code == 413
    assert site.post(url, content=iter([bytes(600_000)] * 2)).status_code == 413
    assert rows(services, tables.message) == []


def test_an_upload_is_refused_while_too_many_others_are_in_progress(services, site, monkeypatch):
    monkeypatch.setattr(upload, "UPLOADS", replace(upload.UPLOADS, at_once=0))
    refused = site.post(f"/upload/{request_of(services, 'one').token}", content=MODEL)
    assert (refused.status_code, refused.json()["detail"]) == (503, "0 uploads are in progress; try again later")
    assert rows(services, tables.message) == []
