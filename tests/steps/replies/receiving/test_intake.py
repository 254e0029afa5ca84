import hashlib
import json

import pytest

from cameo_ops.domain.transports import FILES
from cameo_ops.participants.replies.bundles import read_bundle
from cameo_ops.steps.calls import closing
from cameo_ops.steps.replies.checking.rechecks import recheck
from cameo_ops.steps.replies.receiving.intake import receive_files, store_reply
from cameo_ops.store import tables
from tests.support.replies import as_mail, bundled
from tests.support.rounds import CYTOCHROME, ROUND, backbone, open_round, request_of, rows, structure

MODEL = backbone(structure(CYTOCHROME))


@pytest.fixture
def request_id(services):
    open_round(services, [CYTOCHROME], ["one"])
    return request_of(services, "one").id


def test_files_are_stored_unparsed_and_once_unless_they_replace(services, request_id):
    files = {"model_1.pdb": b"\0 no model"}
    for replaces in (False, False, True):
        receive_files(services, request_id, files, FILES, replaces=replaces)
    stored = [read_bundle(services.files.get(row.file)).files for row in rows(services, tables.message)]
    assert (stored, rows(services, tables.model)) == ([files] * 2, [])


@pytest.mark.slow
@pytest.mark.parametrize("stored_as", [bundled, as_mail], ids=["bundle", "the first release's mail"])
def test_local_files_are_checked_sealed_and_checked_again(services, request_id, stored_as):
    store_reply(services, request_id, stored_as({"model_1.pdb": MODEL, "model_2.pdb": b"Killed"}), FILES.name)
    closing.close_call(services, ROUND)
    seal = json.loads(services.files.get(rows(services, tables.call)[0].seal))
    assert [(item["model"], item["sha256"]) for item in seal["models"]] == [(1, hashlib.sha256(MODEL).hexdigest())]
    (again,) = recheck(services)
    assert ([bool(verdict.reason) for verdict in again.verdicts], again.changed) == ([False, True], [])
