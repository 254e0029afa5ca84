"""The targets, servers and models of the week that the tests of corrections share."""

import io
import tarfile

from cameo_ops.domain.weeks import week_of
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.store import tables
from tests.support.clock import MONDAY
from tests.support.estimates import shifted, with_b
from tests.support.peers import reply
from tests.support.rounds import CYTOCHROME, atoms_only, rows, structure

WEEK = week_of(MONDAY)
NAME = WEEK.isoformat()
FIRST, SECOND = f"{NAME}_00000001", f"{NAME}_00000002"
PROTEASE = "1npm"
ENTRIES = {"9zz1": CYTOCHROME, "9zz2": PROTEASE}
SHIFTS = {"Exact": 0, "Hinged": 3, "Skunkworks": 6}  # the last is in development


def chain_a(name, shift=0):
    """The first chain, with all from residue 61 on moved by `shift` Å."""
    atoms = atoms_only(structure(name), lambda line: line[21:22] == b"A")
    return with_b(shifted(atoms, lambda number: shift * (number > 60)), lambda number: 99 - number % 90)


def written(path, data):
    path.write_bytes(data)
    return path


def answer_all(services, round_name, entries, **values):
    for asked in rows(services, tables.request, round=round_name, **values):
        maker, shift = list(SHIFTS.items())[asked.server - 1]
        models = (
            (f"{maker}_model_1.pdb", chain_a(entries[asked.target - 1], shift)),
            (f"{maker}_model_2.pdb", b"ATOM  "),
        )
        intake.store_reply(services, asked.id, reply(*models, body=f"From {maker}").as_bytes(), "smtp")


def perfect_servers(services, target, round_name=NAME):
    """Those whose first model has the reference's coordinates, by the stored scores."""
    with services.engine.connect() as db:
        found = [result for result in round_results(db, round_name) if result.target == target]
    return {result.server for result in found if result.scores.get("rmsd", 1) < 0.01}


def unpacked(response):
    with tarfile.open(fileobj=io.BytesIO(response.content)) as tar:
        return {member.name.partition("/")[2]: tar.extractfile(member).read() for member in tar}
