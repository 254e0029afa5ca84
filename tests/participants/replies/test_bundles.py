from datetime import UTC, datetime

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies.bundles import Bundle, read_bundle
from cameo_ops.participants.replies.mime import MAX_PARTS
from tests.support.replies import ETHANOL, as_mail, bundled, checked
from tests.support.rounds import CYTOCHROME, backbone, structure

MODEL = backbone(structure(CYTOCHROME))
FILES = {"model_2.pdb": MODEL, "model_2.sdf": ETHANOL, "model_1.pdb": MODEL + b"END\n"}
FORM = "multipart/form-data; boundary=b"


def refusal(stored):
    with pytest.raises(InputError) as caught:
        checked(stored)
    return caught.value.reason, caught.value.message


def test_files_come_back_as_they_were_and_in_their_order():
    files = {"z": b"\r\n\xff\0", "": b"", "ä\n\udc80": bundled(FILES), "a": b"\n"}
    assert list(read_bundle(bundled(files)).files.items()) == list(files.items())


def test_the_stored_form_stays():
    """Homes hold such files, so it can change only under a new first line."""
    index = b'{"files": {"a.pdb": 2, "a.sdf": 1}, "failure": "", "form_type": null, "stamp": null}'
    assert bundled({"a.pdb": b"xy", "a.sdf": b"z"}) == b"cameo-ops bundle 1\n" + index + b"\nxyz"


def test_a_stamp_changes_the_bytes_and_not_the_files():
    stamped = Bundle(FILES).to_bytes(datetime(2026, 5, 16, tzinfo=UTC))
    assert (stamped != bundled(FILES), read_bundle(stamped)) == (True, Bundle(FILES))


def test_files_that_the_first_release_stored_as_a_mail_get_the_same_verdicts():
    stamp = b"X-Received-At: 2026-05-16T00:00:00+00:00\r\n"
    assert checked(bundled(FILES)) == checked(as_mail(FILES)) == checked(stamp + as_mail(FILES))
    assert refusal(bundled({"log": b"none"})) == refusal(as_mail({"log": b"none"}))
    failure = refusal(Bundle(failure="no template").to_bytes())
    assert failure == refusal(b"X-Cameo-No-Model: failure_notice no%20template\n\n")
    assert failure == ("failure_notice", "no template")


def test_a_form_without_a_file_is_read_like_a_mails_body():
    def form(text):
        body = b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n%b\r\n--b--\r\n' % text
        return Bundle({"": body}, form_type=FORM).to_bytes()

    assert [(part.rank, part.reason) for part in checked(form(MODEL))] == [(1, None)]
    assert refusal(form(b"The job failed.")) == ("failure_notice", "The job failed.")


def test_too_many_files_are_refused():
    assert refusal(bundled({str(number): b"" for number in range(MAX_PARTS + 1)}))[0] == "unreadable_mail"


@pytest.mark.parametrize("index", [b"", b"[]", b'{"files": {"a": "b"}}', b'{"files": {"a": 1%b}}' % (b"0" * 30)])
def test_a_mail_that_only_begins_like_a_bundle_is_refused(index):
    assert refusal(b"cameo-ops bundle 1\n" + index + b"\n")[0] == "unreadable_mail"
