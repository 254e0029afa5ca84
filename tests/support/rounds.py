"""Short ways to set a round up."""

import gzip
import json
from dataclasses import replace
from datetime import timedelta

import gemmi
import sqlalchemy as sa
import tomlkit

from cameo_ops.domain.weeks import week_of, week_start
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls import closing, opening
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.replies.receiving import intake
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.steps.services import now
from cameo_ops.store import tables
from tests.support.forking import run_command
from tests.support.peers import dead_url, reply
from tests.support.wwpdb import demo_file

ROUND = "trial"
CYTOCHROME, TRYPSIN, DIMER, WITH_PEPTIDE = "1lfm", "2f91", "2pwz", "4zhl"


def configure(home, **sections):
    """Change values in the home's settings file, as an operator would."""
    path = home / "cameo.toml"
    home.mkdir(exist_ok=True)
    document = tomlkit.parse(path.read_text() if path.exists() else "")
    for name, values in sections.items():
        document.setdefault(name, {}).update(values)
    path.with_suffix(".new").write_text(document.as_string())
    path.with_suffix(".new").replace(path)


def changed(services, **sections):
    return replace(services, settings=services.settings.changed(**sections))


def this_week():
    return week_of(now())


def hours_into(week):
    """The present moment as a setting under [week]."""
    return (now() - week_start(week)) / timedelta(hours=1)


def open_hours(week):
    """Settings under [week] by which a blind call can open now, with its deadline and the release a day ahead."""
    return {"opens_hours": 0, "closes_hours": hours_into(week) + 25, "release_hours": hours_into(week) + 28}


def structure(name):
    return gzip.decompress(demo_file(name).read_bytes())


def atoms_only(data, keep):
    """A PDB file cut down to the atom lines for which `keep(line)` holds."""
    return b"".join(line for line in data.splitlines(True) if line.startswith(b"ATOM") and keep(line))


def enzyme_and_inhibitor():
    """The two chains of WITH_PEPTIDE in the PDB format, as A and B."""
    read = gemmi.read_structure(str(demo_file(WITH_PEPTIDE)))
    for chain, name in zip(read[0], "AB", strict=True):
        chain.name = name
    text = read.make_pdb_string().encode()
    return [atoms_only(text, lambda line, id_=id_: line[21] == id_) for id_ in b"AB"]


def backbone(data):
    return atoms_only(data, lambda line: line[12:16].strip() in (b"N", b"CA", b"C", b"O", b"CB"))


def register(services, name, url=None, owner=None, **profile):
    owner = owner or f"{name}@example.test"
    return add_server(services, Registration(name=name, owner=owner, profile=Profile(url=url or dead_url(), **profile)))


def open_round(services, targets, servers):
    """A custom round whose call is open. Servers that are not registered yet are, at a dead address."""
    for name in servers:
        if not rows(services, tables.server, name=name):
            register(services, name)
    create_custom_round(services, ROUND, [demo_file(name) for name in targets])
    opening.open_call(services, ROUND, servers, mails=True)


def rows(services, table, **values):
    with services.engine.connect() as db:
        return db.execute(sa.select(table).filter_by(**values).order_by(*table.primary_key)).all()


def request_of(services, server, target=1, **values):
    (registered,) = rows(services, tables.server, name=server)
    (request,) = rows(services, tables.request, server=registered.id, target=target, **values)
    return request


def answer(services, server, *models, target=1, **values):
    mail = reply(*((f"model_{rank}.pdb", data) for rank, data in enumerate(models, 1)))
    intake.store_reply(services, request_of(services, server, target, **values).id, mail.as_bytes(), "smtp")


def close_and_score(services, round_name=ROUND, number=1):
    closing.close_call(services, round_name, number)
    references.prepare_references(services, round_name)
    for batch in scoring.plan_batches(services, round_name):
        scoring.score_batch(services, round_name, batch)


def snapshot(services):
    """Every stored row, but for the notes on health. Grids may be built again, so only their contents count."""
    notes = {tables.pulse, tables.trouble, tables.disk_sample, tables.round_change}
    found = {table.name: rows(services, table) for table in set(tables.metadata.tables.values()) - notes}
    return found | {name: sorted(row[1:] for row in found[name]) for name in ("grid", "grid_array")}


def cameo(*arguments, status=0, **options):
    """The command in a process of its own."""
    done = run_command(list(map(str, arguments)), **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
