"""Setting long bodies aside changes nothing of what Python's parser finds in a mail."""

import base64
import random
from email import message_from_bytes

from cameo_ops.participants.replies.mime import parse_mail

LINES = [
    *(b"", b"", b"", b"--a", b"--a", b"--a--", b"--b", b"--b--", b"-- ", b"x--a", b"-1.5 -2.5", b"\xab0\xbb \xc2\xab0"),
    *(b"From here on", b" folded", b"Subject: " + b"s" * 250, b"Content-Type: message/rfc822\n"),
    *(b"Content-Type: multipart/mixed; boundary=b\n", b"--a\nContent-Transfer-Encoding: base64\n"),
    b"--a\nContent-Transfer-Encoding: quoted-printable\n",
    *(b"\n" + base64.encodebytes(bytes(range(size))).rstrip() for size in (200, 201, 202)),
    b"\n" + b"ATOM 1 -1.5 =3D \xe5\n" * 20,
]


def contents(message):
    return [(part.keys(), part.get_payload(decode=True)) for part in message.walk()]


def test_random_mails_read_as_with_the_plain_parser():
    for seed in range(300):
        draw = random.Random(seed)
        ends = draw.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r\n", b"\r", b""]])
        lines = [b"Content-Type: multipart/mixed; boundary=a\n\n--a"] * (seed % 4 > 0) + draw.choices(LINES, k=20)
        mail = b"".join(part + draw.choice(ends) for line in lines for part in line.split(b"\n"))
        assert contents(parse_mail(mail)) == contents(message_from_bytes(mail)), seed
