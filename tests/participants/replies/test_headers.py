"""The forms are those of RFC 8601, section 2.2, and what Gmail and Microsoft 365 make of them."""

import pytest

from cameo_ops.participants.replies.headers import header_of, is_vouched

PASS, FAIL = (f"mx.example.org; dmarc={result} header.from=lab.test" for result in ("pass", "fail"))


def vouches(*results, sender="Lab <Robot@Lab.test>", authserv_id="mx.example.org"):
    lines = [*(f"Authentication-Results: {value}" for value in results), f"From: {sender}"]
    return is_vouched(header_of("\r\n".join(lines).encode()), authserv_id)


@pytest.mark.parametrize(
    "result",
    [
        PASS,
        "MX.example.org 1; DKIM=pass (good (2048 bits)) header.d=Lab.test header.s=mail",
        'mx.example.org;\r\n dkim=pass header.i=@lab.test header.b="ab/c+d";\r\n spf=none smtp.mailfrom=x@y.test',
        "mx.example.org; spf=pass (a; b) smtp.mailfrom=lab.test; dmarc=pass (p=NONE dis=NONE) header.from=lab.test",
    ],
)
def test_a_pass_for_the_domain_of_the_sender_vouches(result):
    assert vouches(result)
    assert vouches(result, FAIL)
    assert not vouches(result, authserv_id="")


@pytest.mark.parametrize(
    "results",
    [
        (),
        (FAIL,),
        (FAIL, PASS),  # the sender's own, below the mailbox's
        ("mx.example.org; none", PASS),
        (PASS.replace("mx.example.org", "mx.example.org.evil.test"),),
        ("dmarc=pass action=none header.from=lab.test",),  # names no author
        ("mx.example.org; dmarc=pass header.from=lab.test.evil.test",),
        ("mx.example.org; spf=pass smtp.mailfrom=lab.test",),
        ("mx.example.org; dkim=fail header.d=lab.test; dkim=pass header.d=evil.test",),
        (f"{FAIL}; dkim=pass header.d=lab.test",),
        ("mx.example.org; spf=none (a (b); dmarc=pass header.from=lab.test ;)",),
        ('mx.example.org; spf=none smtp.mailfrom="; dmarc=pass header.from=lab.test ;"@evil.test',),
        ('mx.example.org; spf=none (of "a); dmarc=pass header.from=lab.test (b"@evil.test)',),
        ("mx.example.org; spf=none (of a\\); dmarc=pass header.from=lab.test (b)",),
    ],
)
def test_nothing_that_a_sender_can_write_vouches(results):
    assert not vouches(*results)


@pytest.mark.parametrize("sender", ["", "<other@lab.test> robot@lab.test", "robot@lab.test\r\nFrom: other@lab.test"])
def test_the_sender_must_be_beyond_doubt(sender):
    assert not vouches(PASS, sender=sender)
