"""The mails of a closed round, from real models with planted faults."""

import csv
import io

import pytest
import sqlalchemy as sa

from cameo_ops.mail.letter import MailKind
from cameo_ops.steps.calls.dispatch import send_due_requests
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.store import tables
from tests.support.peers import WebServer, part
from tests.support.rounds import (
    CYTOCHROME,
    DIMER,
    ROUND,
    WITH_PEPTIDE,
    answer,
    atoms_only,
    backbone,
    cameo,
    close_and_score,
    json_lines,
    open_round,
    register,
    structure,
)

WITH_LIGAND = "1cet"
TAKES = ("protein", "heteromer", "ligand")


def words(mail, kind="plain"):
    return " ".join(part(mail, kind).split())


def moved(data, is_chosen, shift):
    def move(line):
        return b"%s%8.3f%s" % (line[:30], float(line[30:38]) + shift, line[38:])

    lines = data.splitlines(True)
    return b"".join(move(line) if line.startswith((b"ATOM", b"HETATM")) and is_chosen(line) else line for line in lines)


@pytest.fixture
def scored(services):
    """Two good servers of one owner, two poor ones and a dead one. Only Alpha is public."""
    small, dimer, liganded = map(structure, (CYTOCHROME, DIMER, WITH_LIGAND))
    with WebServer() as web:
        register(services, "Alpha", web.url, owner="lab@example.test", takes=TAKES)
        register(services, "Beta", web.url, owner="Lab@example.test", takes=TAKES)
        register(services, "sloppy", web.url, takes=TAKES)
        register(services, "single", web.url)
        open_round(
            services, [CYTOCHROME, DIMER, WITH_LIGAND, WITH_PEPTIDE], ["Alpha", "Beta", "sloppy", "single", "dead"]
        )
        send_due_requests(services)
    with services.engine.begin() as db:
        db.execute(sa.update(tables.server).values(is_public=tables.server.c.name == "Alpha"))
    answer(services, "Alpha", small, dimer)
    answer(services, "Beta", small)
    for server in ("Alpha", "Beta"):
        answer(services, server, dimer, target=2)
        answer(services, server, liganded, target=3)
    half = atoms_only(small, lambda line: int(line[22:26]) <= 60)
    answer(services, "sloppy", moved(half, lambda line: line[12:16].strip() == b"CG", 1.2))
    answer(services, "sloppy", moved(dimer, lambda line: line[21:22] == b"A", 40), target=2)
    answer(services, "sloppy", moved(liganded, lambda line: line[17:20] == b"CLQ", 6), target=3)
    answer(services, "single", backbone(small))
    answer(services, "single", atoms_only(dimer, lambda line: line[21:22] == b"A"), target=2)
    answer(services, "single", b"<b>rubbish</b>", target=3)
    close_and_score(services)


@pytest.mark.slow
def test_a_round_is_mailed_once_with_what_was_seen(services, scored, mailbox, tmp_path):
    for _ in range(2):
        mail_results(services, ROUND, MailKind.SUMMARY)
        mail_results(services, ROUND, MailKind.ALERT)
        mail_results(services, ROUND, MailKind.DIGEST)
    assert sum("refused" not in mail["Subject"] for mail in mailbox.mails) == 4 + 2 + 1

    lab = mailbox.find("lab@example.test", "Summary")
    assert "3 predicted, 0 missed, 0 late, 0 refused" in words(lab)
    for text in (words(lab), words(lab, "html")):
        for expected in ("Alpha", "Beta", "server3", "was not blind", "not_opted_in", "wrong_target", "Response time"):
            assert expected in text
    assert "server_unreachable" in words(mailbox.find("dead@example.test", "Summary"))
    single = words(mailbox.find("single@example.test", "Summary"))
    assert "2 predicted, 0 missed, 0 late, 1 refused" in single
    assert "model_1.pdb" in single
    assert "Interfaces (" not in single, "it models none"

    sloppy = words(mailbox.find("sloppy@example.test", "alert"))
    assert "Missing residues: it has 60 that the reference resolves, and other models have 103" in sloppy
    assert "Clashes, or impossible bonds and angles" in sloppy
    assert "Interfaces (iLDDT) 0.000 1.000 2" in sloppy, "the server of single chains is not among the others"
    assert "Incorrect interfaces, by DockQ: A/C (1 of 1 in the reference)" in sloppy
    assert "Ligand CLQ lies 6.0 Å from its true pose" in sloppy
    single = words(mailbox.find("single@example.test", "alert"))
    assert "Side chains are missing" in single
    assert "trial_00000002" not in single

    digest = words(mailbox.find("operator@localhost", "Digest"))
    for expected in ("dead was asked about 3 targets and gave no model", "sloppy: 3 low predictions", "Beta 3/3 1 "):
        assert expected in digest

    developers = {"Beta": "lab", "sloppy": "sloppy", "dead": "dead"}
    for mail in mailbox.mails:
        everything = " ".join([mail["Subject"], *(p.get_content() for p in mail.walk() if not p.is_multipart())])
        for name, owner in developers.items():
            assert name not in everything or mail["To"].lower().startswith((owner, "operator"))

    (attachment,) = mailbox.find("sloppy@example.test", "Summary").iter_attachments()
    table = list(csv.DictReader(io.StringIO(attachment.get_content().removeprefix("\ufeff"))))
    results = [
        line for line in json_lines(cameo("results", ROUND, "--json", "--missing")) if line["server"] == "sloppy"
    ]
    assert [row["target"] for row in table] == [line["target"] for line in results]
    for row, line in zip(table, results, strict=True):
        assert {name: float(row[name]) for name in line["scores"]} == pytest.approx(line["scores"], abs=1e-4)
        assert {name: row[name] for name in line["unscored"]} == line["unscored"]

    shown = cameo("results", ROUND).stdout
    assert [reason for reason in ("wrong target", "server unreachable", "kind not taken") if reason not in shown] == []

    written = cameo("mail", "preview", "--round", ROUND, "--to", "SLOPPY@example.test", "--out", tmp_path).stdout
    assert len(written.splitlines()) == 2
    (preview,) = tmp_path.glob("alert-*.txt")
    assert " ".join(preview.read_text().split()[:-1]) == sloppy.rpartition(" ")[0], "all but the link"
