"""What the fuzzer damages: for each parser, sound inputs and what must outlast the damage."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import gemmi

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import explain
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.participants.replies import headers
from cameo_ops.participants.replies.opening import read_reply, titles_in, why_no_model
from cameo_ops.steps.workers.estimate_jobs import anonymous_copy, read_estimates
from cameo_ops.wwpdb.announcement import BRACKETED, CANONICAL, LIGANDS, PH
from cameo_ops.wwpdb.prerelease import parse_prerelease, why_refused
from tests.support.estimates import with_b
from tests.support.replies import ETHANOL, attached, bundled, casp, checked, lg, tarred, zipped
from tests.support.rounds import CYTOCHROME, atoms_only, structure


class SpreadError(Exception):
    """The damage cost more than the row or part that had it."""


@dataclass(frozen=True)
class Subject:
    samples: Sequence[bytes]
    read: Callable[[bytes], str]  # gives "read" or the name of a refusal, and raises for a fault
    words: Sequence[bytes] = ()  # of the format
    values: Sequence[bytes] = ()  # for the fields of its rows, where most other damage ends in the same few refusals
    share: float = 1.0  # of the cases that a run asks for, where each takes long


def words(text: str) -> list[bytes]:
    return text.encode().split(b"|")


def named(reason: str | None) -> str:
    if not reason or explain(reason) == reason:
        raise ValueError(f"a refusal without a name: {reason!r}")
    return str(reason)


def _one_line(data: bytes) -> bytes:
    return data.replace(b"\n", b"").replace(b"\r", b"")


# The pre-release

TABLES = {
    CANONICAL: b"9ZZ1\t1\tGMKGYGL\n9ZZ2\t1\tMKVLA\n9ZZ2\t2\tACGTT\n",
    BRACKETED: b"PDB_ID\tSequence_Count\tSequence\n9ZZ1\t1\tG(MSE)K(CRO)L\n9ZZ2\t1\tMKVLA\n9ZZ2\t2\t(DA)(DC)GTT\n",
    LIGANDS: b'PDB_ID,Component_ID,InChI,SMILES\n9ZZ1,MOH,"InChI=1S/CH4O/c1-2/h2H,1H3",CO\n9ZZ2,NA,InChI=1S/Na/q+1,\n',
    PH: b"9ZZ1\t7.5\n9ZZ2\t6\n",
}
_TABLE_WORDS = words("PDB_ID|\tENTRYID|\tSequence|\tpH|(MSE)|(|)|InChI=|pdb_00009zz3|9ZZ3\t|null|<html>|\t|,|;")
_OTHER_ENTRY = parse_prerelease(TABLES).entries[1]


def _table(name: str, data: bytes) -> str:
    refused = why_refused(TABLES | {name: data}, set())
    try:
        parse_prerelease({name: data} if name == BRACKETED else TABLES | {name: data})
    except InputError:
        if not refused:
            raise
    return "refused" if refused else "read"


def _table_row(name: str, row: bytes) -> str:
    """The row takes the place of that of 9ZZ1."""
    data = b"\n".join(_one_line(row) if line.startswith(b"9ZZ1") else line for line in TABLES[name].split(b"\n"))
    if not row.startswith(b"9ZZ1") and re.search(rb"PDB_ID|ENTRYID", row):  # a header rightly bears on every row
        return _table(name, data)
    found = parse_prerelease(TABLES | {name: data})
    if b"9zz2" not in row.lower() and (_OTHER_ENTRY not in found.entries or _OTHER_ENTRY.name in found.faults):
        raise SpreadError
    return "malformed_row" if found.faults else "read"


# Models and ligands

_WHOLE = structure(CYTOCHROME)
GOOD, _ATOMS = (atoms_only(_WHOLE, lambda line, last=last: 1 <= int(line[22:26]) <= last) for last in (8, 6))
_SEQUENCE = ModelFile.read(GOOD).polymers.sequence(0)
_LG_HEADER = b"PFRMAT LG\nTARGET T0001\n"
_HETERO = b"""\
HETATM  901  C1  EOH B   1      10.000  10.000  10.000  1.00 50.00           C
HETATM  902  O   EOH B   1      11.400  10.000  10.000  1.00 50.00           O
CONECT  901  902
"""
_V3000 = b"""

\x20
  0  0  0  0  0  0  0  0  0  0999 V3000
M  V30 BEGIN CTAB
M  V30 COUNTS 2 1 0 0 0
M  V30 BEGIN ATOM
M  V30 1 C 0 0 0 0
M  V30 2 H 1.1 0 0 0
M  V30 END ATOM
M  V30 BEGIN BOND
M  V30 1 1 1 2
M  V30 END BOND
M  V30 END CTAB
M  END
"""


def _as_mmcif(text: bytes) -> bytes:
    read = gemmi.read_pdb_string(text)
    read.setup_entities()
    return read.make_mmcif_document().as_string().encode()


_ENSEMBLE = b"MODEL        1\n%bENDMDL\nMODEL        2\n%bENDMDL\n" % (_ATOMS, _ATOMS)
_BONDS = b"loop_\n_chem_comp_bond.comp_id\n_chem_comp_bond.atom_id_1\n_chem_comp_bond.atom_id_2\nEOH C1 O\n"
_TS = casp((1, _ATOMS), (2, _ATOMS + _HETERO))
_MODELS = (
    *(_TS, casp((1, lg(_ATOMS)), (2, lg(b"")), header=_LG_HEADER), _ENSEMBLE, _ATOMS + _HETERO + b"END\n" + ETHANOL),
    *(_as_mmcif(_ATOMS + _HETERO) + _BONDS, _as_mmcif(_ENSEMBLE)),
)
_MODEL_WORDS = words(
    "\nMODEL 3\n|\nMODEL\n|\nEND\n|\nENDMDL\n|\nTER\n|\nPFRMAT TS\n|\nPFRMAT LG\n|\nLIGAND 2 X\n|\nATOM  |\nHETATM"
    "|\nM  END\n|$$$$\n|V2000|V3000|\nM  CHG  1   1  -1\n|\ndata_x\n|\nloop_\n|_atom_site.|\n;|\n#|\n-- \n| ? | . "
)


def _verdicts(mail: bytes, must_accept: bytes | None = None) -> str:
    try:
        parts = checked(mail, [Polymer(_SEQUENCE)])
    except InputError as error:
        if must_accept and "limit" not in error.message and " over " not in error.message:
            raise SpreadError(error.reason) from error
        return named(error.reason)
    if not parts:
        raise ValueError("neither a model nor a refusal")
    if must_accept and not any(must_accept in (part.data or b"") and not part.reason for part in parts):
        raise SpreadError
    return next((named(part.reason) for part in parts if part.reason), "read")


def _attached(data: bytes) -> str:
    return _verdicts(bundled({"model_1.pdb": GOOD, "model_2": data}), GOOD)


def _in_body(data: bytes) -> str:
    return _verdicts(b"Subject: models\n\nDear all,\n" + data)


def _second_model(block: bytes) -> str:
    return _verdicts(attached("ts", casp((1, GOOD), (2, block))), GOOD)


def _ligand_file(data: bytes) -> str:
    return _verdicts(bundled({"model_1.pdb": GOOD, "model_1.sdf": data}), GOOD)


def _lg_ligand(data: bytes) -> str:
    """Atom records would be the receptor's own."""
    molfile = data.upper().replace(b"ATOM", b"").replace(b"HETA", b"")
    return _verdicts(attached("lg", casp((1, GOOD + b"LIGAND 1 X\n" + molfile), header=_LG_HEADER)), GOOD)


# Quality estimates

_SENT = anonymous_copy(GOOD)[1]
_TITLE = "2026-05-16_00000003_model17_4"
_OWN_ROW = b"model.pdb 0.5 1.5 2 X 4e0 .5\n6 7 8\n"
_QA = b"PFRMAT QA\nTARGET %b\nMODEL 1\nQMODE 2\n" % _TITLE.encode()
_QA_WORDS = words(" X | END |\nEND\n|\nMODEL 2\n|\nTARGET |\nmodel |_00000003|A1:|e9|\nQMODE 1\n")
_ESTIMATES = with_b(_SENT, lambda number: number)
_METRICS = (
    b"_ma_qa_metric.id 1\n_ma_qa_metric.type distance\nloop_\n_ma_qa_metric_local.metric_id\n"
    b"_ma_qa_metric_local.label_asym_id\n_ma_qa_metric_local.label_seq_id\n_ma_qa_metric_local.metric_value\n1 A 1 2\n"
)


def _estimates(*files: bytes, must_read: bool = False) -> str:
    mail = bundled({str(number): data for number, data in enumerate(files)})
    try:
        levels = read_reply(mail, read_estimates, _SENT, [_SEQUENCE], "error-angstrom", _TITLE).levels
    except InputError as error:
        if must_read:
            raise SpreadError(error.reason) from error
        return named(error.reason)
    if len(levels) != len(_SEQUENCE):
        raise ValueError("not one estimate for each residue")
    return "read"


def _qa_row(values: bytes) -> str:
    return _estimates(_QA + b"other " + _one_line(values) + b"\n" + _OWN_ROW, must_read=True)


def _beside_estimates(data: bytes) -> str:
    return _estimates(data, _ESTIMATES, must_read=True)


# Mails and archives

_SMALL = atoms_only(_ATOMS, lambda line: line[12:16] == b" CA ")
_PARTS = (
    b"Content-Type: text/plain; charset=utf-8; format=flowed\n\nYour job was received.\n If it fails, write.\n",
    b"Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p>No&nbsp;model&#33;=\n=3D<br></p>\n",
    b"Content-Disposition: attachment; filename*0*=utf-8'en'm%C3%A9;\n filename*1=_2.pdb\n\n" + _SMALL,
    b'Content-Type: a/b; name="=?utf-8?b?bV8yLnBkYg==?="\nContent-Transfer-Encoding: base64\n\nQVRPTSAgMQ==\n',
    b"Content-Transfer-Encoding: x-uuencode\n\nbegin 644 m\n'051/32`@,0``\n`\nend\n",
    b"Content-Type: message/rfc822\n\nContent-Type: multipart/mixed; boundary*=''in\n\n--in\n\nx\n--in--\n",
)
_HEADER = (
    b"Received: from a by b for <cameo+0123456789abcdef0123456789abcdef@example.test>\n"
    b'From: "Lab" (x) <lab@example.test>\nSubject: =?iso-8859-1?q?R=E9sultat?= 2026-05-16_00000003_full_4\n'
    b"Auto-Submitted: auto-generated\n"
)
_MAIL_WORDS = words(
    "*=|*0=|*1*=|; filename*=|; boundary*0=|; format*=|; name=|idna''|punycode''|utf-16''|hex''|%00|%ff|=?|?=|?b?|&#"
    "|&#x|<pre>|\n--|\n |\nContent-Type: multipart/digest; boundary=in\n|\nContent-Type: message/delivery-status\n"
    "|\nContent-Transfer-Encoding: base64\n|\nFrom |X-Cameo-No-Model: failure_notice |BZh|ustar"
)


def _multipart(*parts: bytes) -> bytes:
    return b"Content-Type: multipart/mixed; boundary=Z9Z\n\n%b--Z9Z--\n" % b"".join(b"--Z9Z\n%b\n" % p for p in parts)


def _mail(data: bytes) -> str:
    """With what the courier reads in its own process, where no refusal is allowed either."""
    header = headers.header_of(data)
    headers.recipient_tokens(header)
    why_no_model(header, [])
    try:
        titles_in(data)
    except InputError as error:
        named(error.reason)
    return _verdicts(data)


def _part(data: bytes) -> str:
    return _verdicts(_multipart(data, attached("model_1.pdb", GOOD)), GOOD)


def _undated(name: str) -> zipfile.ZipInfo:
    """So that a seed gives the same bytes in every run."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


_TAR = gzip.decompress(tarred(("é" * 60 + "/m_2.pdb", _SMALL), ("m_3.pdb", _SMALL)))[:3584]
_ZIP = zipped((_undated("m_2.pdb"), _ATOMS), (_undated("m_1.pdb"), GOOD))
_ARCHIVES = (_ZIP, _TAR, gzip.compress(_SMALL, mtime=0), bz2.compress(_SMALL), lzma.compress(_SMALL, preset=0))
_FIRST_MEMBER = _ZIP[4 : _ZIP.index(b"PK\x03\x04", 4)]


def _zip_member(data: bytes) -> str:
    """The damage stays within the member's own bytes."""
    size = len(_FIRST_MEMBER)
    return _verdicts(attached("m.zip", _ZIP[:4] + data[:size].ljust(size) + _ZIP[4 + size :]), GOOD)


def _row_of(table: bytes) -> bytes:
    return table[table.index(b"9ZZ1") :].partition(b"\n")[0]


_KINDS = {"canonical": CANONICAL, "bracketed": BRACKETED, "ligand": LIGANDS, "pH": PH}
_WITH_ESTIMATES = (_QA + b"other 0.1 1 2\n" + _OWN_ROW + b"END\n", _ESTIMATES, _as_mmcif(_ESTIMATES) + _METRICS)
INPUT_SUBJECTS = {
    **{f"{kind} table": Subject([TABLES[n]], partial(_table, n), _TABLE_WORDS) for kind, n in _KINDS.items()},
    **{
        f"{kind} row": Subject([_row_of(TABLES[n])], partial(_table_row, n), _TABLE_WORDS) for kind, n in _KINDS.items()
    },
    "attached model": Subject(_MODELS, _attached, _MODEL_WORDS),
    "model in the body": Subject(_MODELS, _in_body, _MODEL_WORDS),
    "TS block": Subject([_ATOMS + _HETERO], _second_model, _MODEL_WORDS),
    "LG ligand": Subject([ETHANOL], _lg_ligand, _MODEL_WORDS),
    "ligand file": Subject([ETHANOL, _V3000], _ligand_file, _MODEL_WORDS),
    "QA file": Subject(_WITH_ESTIMATES[:1], _estimates, _QA_WORDS),
    "QA row": Subject([b"0.1 1 2 X 4.5"], _qa_row, _QA_WORDS),
    "file beside estimates": Subject(_WITH_ESTIMATES, _beside_estimates, _MODEL_WORDS),
    "mail": Subject([_HEADER + part for part in (*_PARTS, _multipart(*_PARTS), b"\n" + GOOD)], _mail, _MAIL_WORDS),
    "mail part": Subject(_PARTS, _part, _MAIL_WORDS),
    "archive": Subject(_ARCHIVES, _attached),
    "zip member": Subject([_FIRST_MEMBER], _zip_member),
}
