"""What the daily sweep does about revised and obsolete PDB entries."""

import gzip
import json
import shutil

import pytest

from cameo_ops.steps.rounds.corrections.replacement import replace_reference
from cameo_ops.steps.rounds.corrections.revisions import follow_revisions
from cameo_ops.steps.rounds.corrections.withdrawal import reinstate_target
from cameo_ops.store import tables
from cameo_ops.wwpdb.download import DownloadError
from tests.support.corrections import (
    FIRST,
    NAME,
    PROTEASE,
    WEEK,
    chain_a,
    perfect_servers,
    written,
)
from tests.support.peers import part
from tests.support.rounds import CYTOCHROME, changed, close_and_score, rows
from tests.support.wwpdb import HOLDINGS, REMOVED, entry_file, write_mirror

pytestmark = pytest.mark.slow

ENTRY = f"/{entry_file('9zz1')}"


def kinds(services):
    return [(row.kind, row.target, row.is_automatic) for row in rows(services, tables.correction)]


def told(mailbox):
    """Takes the mails out of the box."""
    text = " ".join(" ".join(part(mail).split()) for mail in mailbox.mails)
    mailbox.mails.clear()
    return text


def test_only_an_entry_whose_structure_has_changed_is_scored_again(week, wwpdb, mailbox, clock, tmp_path):
    wwpdb.requests.clear()
    follow_revisions(week)
    assert wwpdb.requests == [HOLDINGS]

    clock.advance(days=30)
    entry = gzip.decompress(wwpdb.files[ENTRY])
    wwpdb.release({"9zz1": tmp_path / "9zz1.pdb"})
    wwpdb.files[ENTRY] = gzip.compress(entry + b"\n_citation.id primary\n_citation.year 2026\n")
    for _ in range(2):
        follow_revisions(week)
    assert (wwpdb.requests[1:], kinds(week), mailbox.mails) == ([HOLDINGS, ENTRY, HOLDINGS], [], [])

    clock.advance(days=30)
    wwpdb.release({"9zz1": written(tmp_path / "revised.pdb", chain_a(CYTOCHROME, 3))})
    revised, wwpdb.files[ENTRY] = wwpdb.files[ENTRY], gzip.compress(entry)
    follow_revisions(week)  # the list is out before the file
    wwpdb.files[ENTRY] = revised
    for _ in range(2):
        follow_revisions(week)
    close_and_score(week, NAME)
    assert (perfect_servers(week, FIRST), kinds(week)) == ({"Hinged"}, [("reference_replaced", 1, True)])
    assert [mail["To"] for mail in mailbox.mails] == [week.settings.smtp.operator]
    assert f"{FIRST}: The PDB has revised 9ZZ1. It is the new reference" in told(mailbox)

    wwpdb.release({"9zz1": written(tmp_path / "other.pdb", chain_a(PROTEASE))})
    follow_revisions(week)
    assert (kinds(week)[1:], "not a structure of this target" in told(mailbox)) == ([("withdrawn", 1, True)], True)


def test_an_obsolete_entry_is_withdrawn_once_and_an_absent_one_never(week, wwpdb, mailbox):
    wwpdb.make_obsolete("9zz1", "2026-07-01")
    del wwpdb.files[REMOVED]
    follow_revisions(week)
    removed = {"9ZZ1": {"status_code": "OBS", "superseded_by": ["9ZZ7"]}, "9ZZ2": {}}  # the second is in the PDB again
    wwpdb.files[REMOVED] = gzip.compress(json.dumps(removed).encode())
    for path, failure in [(HOLDINGS, 404), (HOLDINGS, gzip.compress(b"{}")), (REMOVED, b"<html>Maintenance</html>")]:
        wwpdb.failures[path].append(failure)
        with pytest.raises(DownloadError):
            follow_revisions(week)
    assert (kinds(week), mailbox.mails) == ([], [])

    follow_revisions(week)
    assert [row.is_withdrawn for row in rows(week, tables.target)] == [True, False]
    assert "obsolete, in favour of 9ZZ7. The target is withdrawn." in told(mailbox)
    reinstate_target(week, FIRST)
    follow_revisions(week)
    assert (kinds(week), mailbox.mails) == ([("withdrawn", 1, True), ("reinstated", 1, False)], [])


def test_the_operators_reference_outlasts_whatever_the_pdb_does(week, wwpdb, mailbox, clock, tmp_path):
    replace_reference(week, FIRST, written(tmp_path / "own.pdb", chain_a(CYTOCHROME, 3)))
    clock.advance(days=30)
    wwpdb.release({"9zz1": written(tmp_path / "revised.pdb", chain_a(CYTOCHROME, 6))})
    follow_revisions(week)
    assert "The reference that you gave the target stays." in told(mailbox)
    wwpdb.make_obsolete("9zz1", "2026-08-01")
    follow_revisions(week)
    assert "The target stays" in told(mailbox)
    assert kinds(week) == [("reference_replaced", 1, False)]


def test_a_mirror_counts_only_for_what_it_holds(week, mailbox, tmp_path):
    folder = write_mirror(tmp_path / "mirror", {"9zz1": (tmp_path / "9zz1.pdb", WEEK)})
    mirrored, path = changed(week, wwpdb={"archive_url": str(folder)}), folder / entry_file("9zz1")
    follow_revisions(mirrored)
    path.write_bytes(path.read_bytes()[:500])  # as during a copy
    follow_revisions(mirrored)
    assert (kinds(week), mailbox.mails) == ([], [])

    write_mirror(folder, {"9zz1": (written(tmp_path / "revised.pdb", chain_a(CYTOCHROME, 3)), WEEK)})
    obsolete = folder / entry_file("9zz2").replace("divided", "obsolete")
    obsolete.parent.mkdir(parents=True)
    shutil.copy(path, obsolete)
    follow_revisions(mirrored)
    assert kinds(week) == [("withdrawn", 2, True), ("reference_replaced", 1, True)]
    assert [mail["Subject"].endswith("entries of 2 targets") for mail in mailbox.mails] == [True]

    shutil.rmtree(folder)
    with pytest.raises(DownloadError):
        follow_revisions(mirrored)
