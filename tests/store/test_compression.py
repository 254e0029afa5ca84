"""Whatever bytes are compressed, alone or against others, come back."""

import base64
import hashlib
import random
from contextlib import suppress

import pytest

from cameo_ops.store.compression import DAMAGE, Base, Compressed
from tests.support.peers import reply
from tests.support.rounds import CYTOCHROME, structure

HASH = "ab" * 32


def wrapped(data, width, line_end):
    letters = base64.b64encode(data)
    return b"".join(letters[start : start + width] + line_end for start in range(0, len(letters), width))


def made_up_mail(chance):
    """Runs of base64 of usual and odd widths, some of them broken, between other text."""
    pieces = []
    for _ in range(chance.randrange(6)):
        width, line_end = chance.choice((76, 72, 64, 60, 75, 80)), chance.choice((b"\n", b"\r\n", b"\r", b" \n"))
        run = bytearray(wrapped(chance.randbytes(chance.choice((0, 57 * 32, 57 * 40, 5000))), width, line_end))
        if run and chance.random() < 0.4:
            run[chance.randrange(len(run))] = chance.choice(b"=\n\r-\0")
        pieces += [chance.choice((b"", b"\n", b"\r\n\r\n", b"--part\n", chance.randbytes(9))), run]
    return b"".join(pieces)


@pytest.mark.parametrize("seed", range(4))
def test_any_bytes_come_back(seed):
    chance = random.Random(seed)
    for _ in range(100):
        data, base = made_up_mail(chance), made_up_mail(chance)[: chance.choice((3, 8, None))]
        base += chance.choice((b"", data, data[:-9]))
        content = Compressed.of(base).content(b"")
        assert Base.of(HASH, base).content == content
        assert Compressed.of(data).data(b"") == data
        assert Compressed.of(data, Base(HASH, content)).data(content) == data


@pytest.mark.parametrize("width", [76, 72, 64, 60])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_attachment_is_a_delta_of_a_few_bytes(width, line_end):
    attached = random.Random(0).randbytes(100_000)
    mail = Compressed.of(b"Subject: model" + 2 * line_end + wrapped(attached, width, line_end))
    assert len(mail.stored) < 100_300
    assert len(Compressed.of(attached, Base(HASH, mail.content(b""))).stored) < 300


def test_the_content_of_a_base_stays_what_stored_deltas_were_made_against():
    short, long = wrapped(b"abc" * 19 * 31, 76, b"\n"), wrapped(b"xyz" * 19 * 32 + b"end", 76, b"\r\n")
    assert Compressed.of(b"1\n" + short + b"2\n" + long).content(b"") == (
        b"1\n" + short + b"2\n" + b"xyz" * 19 * 32 + b"ZW5k\r\n"
    )


def test_a_damaged_file_gives_a_known_error_or_other_bytes_and_never_crashes():
    mail = reply(("model.pdb", structure(CYTOCHROME)[:3000])).as_bytes()
    stored, outcomes = Compressed.of(mail, Base(HASH, mail[:500])).stored, set()
    for place in range(200):
        for changed in (stored[:place], stored[:place] + bytes([stored[place] ^ 1 << place % 8]) + stored[place + 1 :]):
            with suppress(*DAMAGE):
                outcomes.add(hashlib.sha256(Compressed(changed).data(mail[:500])).hexdigest())
    assert hashlib.sha256(mail).hexdigest() in outcomes, "as when only the name of the base has changed"
