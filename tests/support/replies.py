"""Mails as real servers write them."""

import gzip
import io
import operator
import tarfile
import zipfile
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from urllib.parse import quote

from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.steps.tasks.models import check_reply
from tests.support.peers import reply

ETHANOL = b"""EOH
  maker-of-this   3D

  3  2  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 C   0  0
    1.5000    0.0000    0.0000 C   0  0
    2.0000    1.3000    0.0000 O   0  0
  1  2  1  0
  2  3  1  0
M  END
> <made by>
maker-of-this

$$$$
"""
CASP_HEADER = b"PFRMAT TS\nTARGET T0001\nAUTHOR 1234-5678-9000\nMETHOD maker-of-this\n"


def checked(mail, polymers=()):
    """In this process."""
    return check_reply(bytes(mail), polymers, operator.call)


def bundled(files):
    return Bundle(files).to_bytes()


def attached(name, data):
    """A file as a mail, or as a part of one, with its bytes as they are."""
    disposition = f"Content-Disposition: attachment; filename*=utf-8''{quote(name)}"
    return f"{disposition}\r\nContent-Type: application/octet-stream\r\n\r\n".encode() + data


def as_mail(files):
    """A mail with unencoded attachments. The first release stored local files in this form."""
    parts = (b"--=_b\r\n%b\r\n" % attached(name, data) for name, data in files.items())
    return b'Content-Type: multipart/mixed; boundary="=_b"\r\n\r\n%b--=_b--\r\n' % b"".join(parts)


def atom_lines(data):
    return b"".join(line for line in data.splitlines(True) if line.startswith((b"ATOM", b"HETATM", b"TER")))


def casp(*numbered, header=CASP_HEADER):
    return header + b"".join(b"MODEL %d\nPARENT N/A\n%bEND\n" % (number, text) for number, text in numbered)


def lg(receptor, molfile=ETHANOL):
    return receptor + b"LIGAND 001 EOH\nLSCORE 0.8\n" + molfile.partition(b"M  END")[0] + b"M  END\n"


def zipped(*files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return stream.getvalue()


def tarred(*files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=1) as archive:
        for name, data in files:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def with_two_content_types(name, data):
    mail, part = MIMEMultipart(), MIMEText(data, "base64", "utf-8")
    part["Content-Type"] = "application/octet-stream"
    part["Content-Disposition"] = f'attachment; filename="{name}"'
    mail.attach(part)
    return mail


def as_plain_text(name, data):
    mail = reply(body="Please find our prediction attached.", subject="Prediction results")
    mail["Cc"] = "lab@example.test"
    mail.add_attachment(data.decode(), filename=name)
    return mail


def in_casp_body(_, data):
    is_bare_pdb = b"PFRMAT" not in data and b"_atom_site." not in data
    text = casp((1, atom_lines(data))) if is_bare_pdb else data
    return reply(body=text.decode(), to="cameo@localhost, models@example.test")


def in_a_letter(_, data):
    greeting = "Dear organisers,\nAtomic coordinates follow.\nEnd of message:"
    return reply(body=f"{greeting}\n\n{data.decode()}\n\nModel by us.\n-- \nThe lab\n")


WAYS = {
    "two content types": with_two_content_types,
    "text/plain": as_plain_text,
    "CASP body": in_casp_body,
    "letter": in_a_letter,
    "gzip": lambda name, data: reply((f"{name}.gz", gzip.compress(data, 1))),
    "zip": lambda name, data: reply(("result.zip", zipped(("job/log.txt", b"Done."), (f"job/{name}", data)))),
    "tar": lambda name, data: reply(("result.tgz", tarred((name, data)))),
}
