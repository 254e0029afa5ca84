"""The small live week of a fault drill, and what it leaves behind in a form that two homes can share."""

import csv
import hashlib
import json
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import sqlalchemy as sa

from cameo_ops.courier.loops import working
from cameo_ops.courier.receiver import receiving
from cameo_ops.domain.scores import RESPONSE_TIME
from cameo_ops.local.ports import free_port
from cameo_ops.local.postgres.database import local_services
from cameo_ops.mail.letter import MailKind
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.settings import load_settings
from cameo_ops.steps.accounts.baselines import register_baselines
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls import closing, dispatch, harvest, opening
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.result_mails import mail_results
from cameo_ops.steps.rounds import references
from cameo_ops.steps.rounds.annotations import annotate_targets
from cameo_ops.steps.rounds.prerelease import store_prerelease
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.steps.runners.baselines import run_baselines
from cameo_ops.steps.runners.batches import plan_runs
from cameo_ops.steps.runners.quality_baselines import run_estimators
from cameo_ops.steps.services import now
from cameo_ops.steps.tasks import evaluate_round
from cameo_ops.store import tables
from cameo_ops.store.seals import seal_documents
from tests.support.drill_peers import MailServer, Participant
from tests.support.peers import dead_url, eventually
from tests.support.rounds import atoms_only, backbone, configure, hours_into, rows, structure, this_week
from tests.support.wwpdb import StandIn, demo_file, demo_sequences, prerelease_files

TEMPLATES = {"1zz1": "2pcb", "1zz2": "1f0t"}
TARGETS = {"9zz1": "1lfm", "9zz2": "2f91", "9zz3": "1npm"}
POSTPONED = "9zz3"
METHODS = {
    "exact": lambda data: [data, backbone(data)],
    "partial": lambda data: [atoms_only(data, lambda line: int(line[22:26]) < 90)],
    "backbone": lambda data: [backbone(data)],
    "rubbish": lambda data: [b"Traceback (most recent call last)"],
}

# Attempts, and the times and tokens within rows, are the record of the disturbance itself.
_COMPARED = (
    *("round", "entry", "target", "reference", "call", "supplement", "request", "message", "message_check", "model"),
    *("unrouted", "harvested", "estimate", "evaluation", "evaluation_detail", "interface", "ligand", "judgement"),
    *("grid", "grid_array"),
)
_OF_ONE_HOME = {"round.settings", "call.seal", "request.token", "message.file"}
_ARRAYS_OF_ONE_HOME = ("requests", RESPONSE_TIME.name)
_TO_PARTICIPANTS_AND_DIGEST = ("summary:", "alert:", "refusal:", "digest:")


class Week:
    """A home with its servers, and the outside world. `seconds` is how slow the peers are."""

    def __init__(self, stack, home, seconds, **sections):
        self.saturday, intake_port = this_week(), free_port()
        self.name = self.saturday.isoformat()
        self.wwpdb, self.mail_server = stack.enter_context(StandIn()), stack.enter_context(MailServer(seconds))
        self.wwpdb.release(_files(TEMPLATES), self.saturday - timedelta(days=3))
        self.wwpdb.announce(prerelease_files(_files(TEMPLATES)))
        self.participants = {
            name: stack.enter_context(Participant(_models_by(method), intake_port, seconds))
            for name, method in METHODS.items()
        }
        hours = hours_into(self.saturday)
        configure(
            home,
            smtp={"host": "127.0.0.1", "port": self.mail_server.port, "security": "none"},
            intake={"port": intake_port},
            airflow={"port": free_port()},
            site={"port": free_port()},
            dispatch={"timeout_seconds": 10, "interval_seconds": 0, "retry_seconds": 0.2},
            scoring={"batch_size": 6},
            wwpdb=self.wwpdb.settings,
            week={"opens_hours": 0, "harvest_hours": hours + 24, "closes_hours": hours + 48, "poll_seconds": 1},
            **sections,
        )
        configure(home, week={"release_hours": hours + 51})
        self.home = home
        self.services = None

    def register_servers(self):
        for name, url in (
            {name: peer.web.url for name, peer in self.participants.items()} | {"dead": dead_url()}
        ).items():
            wanted = Registration(name=name, owner=f"{name}@example.test", is_public=True, profile=Profile(url=url))
            add_server(self.services, wanted)

    def announce(self):
        self.wwpdb.announce(prerelease_files(_files(TARGETS)))

    def is_answered(self):
        """Whether every request has had its reply, or for the dead server an attempt, and every reply its check."""
        requests = rows(self.services, tables.request)
        replied = {message.request for message in rows(self.services, tables.message)}
        are_settled = all(request.id in replied or request.reason or request.state == "skipped" for request in requests)
        return are_settled and not any(peer.has_mail_to_send for peer in self.participants.values())

    def arrives(self, moment):
        """Brings a moment of the call forward to now."""
        with self.services.engine.begin() as db:
            db.execute(sa.update(tables.call).values({moment: now()}))

    def release(self, pdb_ids):
        self.wwpdb.release(_files({pdb_id: TARGETS[pdb_id] for pdb_id in pdb_ids}))

    def has_sent_all(self):
        return not any(mail.next_attempt_at for mail in rows(self.services, tables.outbox))

    def record(self):
        stored = {name: rows(self.services, tables.metadata.tables[name]) for name in tables.metadata.tables}
        for file in stored["file"]:
            self.services.files.get(file.sha256)  # which checks the hash
        kept = {message.file for message in stored["message"]}
        acknowledged = [mail for peer in self.participants.values() for mail in peer.acknowledged]
        outbox = {mail.message_id: mail for mail in stored["outbox"]}
        copies = Counter(mail["Message-ID"] for mail in self.mail_server.mails)
        mails = {
            mail["Message-ID"]: (mail["To"], mail["Subject"], *map(_scores_in, mail.iter_attachments()))
            for mail in self.mail_server.mails
            if outbox[mail["Message-ID"]].key.startswith(_TO_PARTICIPANTS_AND_DIGEST)
        }
        asked = Counter(fields["email"][0] for peer in self.participants.values() for fields in peer.web.requests)
        return Record(
            rows=_comparable(stored)
            | {"seal": self._sealed(*stored["call"]), "mail": Counter(map(repr, mails.values()))},
            acknowledged=len(acknowledged),
            lost=sum(hashlib.sha256(mail).hexdigest() not in kept for mail in acknowledged),
            repeated_mails=copies.total() - len(copies),
            repeated_requests=asked.total() - len(asked),
        )

    def _sealed(self, call):
        with self.services.engine.connect() as db:
            documents = [json.loads(self.services.files.get(stored.sha256)) for stored in seal_documents(db, call)]
        items = (item for document in documents for item in (*document["models"], *document["estimates"]))
        # An estimate is sealed by the hash of its whole reply, and names its model by a serial number.
        return Counter(
            (item["target"], item["server"], item.get("model"), item.get("anonymous_sha256")) for item in items
        )


@dataclass(frozen=True)
class Record:
    rows: dict  # a Counter for each table, for the seal, and for the mails that arrived, each Message-ID once
    acknowledged: int
    lost: int
    repeated_mails: int
    repeated_requests: int

    def differences(self, expected):
        return [
            f"{table} {verb} {str(row)[:600]}"
            for table, found in self.rows.items()
            for verb, odd in (("lacks", expected.rows[table] - found), ("also has", found - expected.rows[table]))
            for row in odd
        ]


def _files(entries):
    return {pdb_id: demo_file(name) for pdb_id, name in entries.items()}


def _scores_in(attachment):
    return [row | {"response_seconds": ""} for row in csv.DictReader(attachment.get_content().splitlines())]


def _models_by(method):
    by_sequence = {demo_sequences(name)[0]: name for name in TARGETS.values()}
    return lambda sequence: method(structure(by_sequence[sequence]))


def _comparable(stored):
    """A serial number depends on who came first, so a reference to one is replaced by a digest of that row."""

    def plain(table, row):
        return repr(
            {
                column.name: value_of(column, value)
                for column, value in zip(table.c, row, strict=True)
                if column.name != "id"
                and not isinstance(column.type, sa.DateTime)
                and f"{table.name}.{column.name}" not in _OF_ONE_HOME
            }
        )

    def value_of(column, value):
        serials = [key.column.table for key in column.foreign_keys if key.column.name == "id"]
        if serials and value is not None and serials[0] is not tables.server:
            return digest(serials[0], value)
        if any(key.column is tables.estimate.c.message for key in column.foreign_keys) and value is not None:
            return digest(tables.message, value)
        return hashlib.sha256(value).hexdigest()[:12] if isinstance(value, bytes) else value

    @cache
    def digest(table, serial):
        (row,) = (row for row in stored[table.name] if row.id == serial)
        return hashlib.sha256(plain(table, row).encode()).hexdigest()[:12]

    stored = stored | {
        "grid_array": [row for row in stored["grid_array"] if not row.name.endswith(_ARRAYS_OF_ONE_HOME)]
    }
    return {name: Counter(plain(tables.metadata.tables[name], row) for row in stored[name]) for name in _COMPARED}


@contextmanager
def quiet_week(home, **sections):
    """With a courier, and no Airflow."""
    with ExitStack() as stack:
        week = Week(stack, home, 0, **sections)
        week.services = stack.enter_context(local_services(load_settings(home)))
        week.register_servers()
        stack.enter_context(receiving(week.services))
        stack.enter_context(working(week.services))
        yield week


def undisturbed(home):
    """The week's steps, each called once and in order."""
    with quiet_week(home) as week:
        services, name = week.services, week.name
        week.announce()
        store_prerelease(services, name)
        select_targets(services, name)
        register_baselines(services)
        opening.open_call(services, name)
        dispatch.send_due_requests(services)
        for batch in plan_runs(services, name):
            run_baselines(services, name, batch.request_ids)
        eventually(week.is_answered, 300)
        week.arrives("harvest_at")
        harvest.harvest(services, name)
        for batch in plan_runs(services, name, about_models=True):
            run_estimators(services, name, batch.request_ids)
        week.arrives("closes_at")
        closing.close_due_calls(services, name)
        week.release(TARGETS.keys() - {POSTPONED})
        score(services, name)
        for kind in (MailKind.SUMMARY, MailKind.ALERT, MailKind.DIGEST):
            mail_results(services, name, kind)
        week.release([POSTPONED])
        score(services, name)
        annotate_targets(services)
        eventually(week.has_sent_all, 300)
        return week.record()


def score(services, name):
    references.prepare_references(services, name)
    for batch in scoring.plan_batches(services, name):
        scoring.score_batch(services, name, batch)
    evaluate_round(services, name)
    aggregate(services, name)
