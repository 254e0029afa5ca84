"""What a new task gets from the steps without any change to them."""

import json

import sqlalchemy as sa

from cameo_ops.domain.tasks import TaskName
from cameo_ops.participants.replies.opening import read_reply
from cameo_ops.reports.rounds.results import round_results
from cameo_ops.steps.calls import closing, dispatch
from cameo_ops.steps.tasks import TASKS, evaluate_round
from cameo_ops.steps.tasks.task import Task
from cameo_ops.store import tables
from tests.support.peers import WebServer
from tests.support.rounds import CYTOCHROME, ROUND, answer, open_round, register, request_of, rows


class CountingFiles(Task):
    """A task whose reply is the number of its files."""

    name = choice = plural = seal_key = "counts"
    table = sa.Table(
        "file_count", sa.MetaData(), *(sa.Column(name, sa.Integer) for name in ("message", "request", "n"))
    )
    program_output = control_files = None

    def read(self, services, reply, data, call):
        return call(read_reply, data, len)

    def store(self, services, db, reply, contents):
        db.execute(sa.insert(self.table).values(message=reply.id, request=reply.request.id, n=contents))
        return [None]

    def seal_items(self, round_name):
        message, request = tables.message, tables.request
        return (
            sa.select(*request.c["target", "server"], message.c.received_at, message.c.file.label("sha256"))
            .join_from(request, self.table, self.table.c.request == request.c.id)
            .join(message, message.c.id == self.table.c.message)
        )

    def evaluate(self, services, round_name):
        return len(rows(services, self.table))


def test_every_name_has_its_task():
    assert list(TASKS) == list(TaskName)
    assert len({task.seal_key for task in TASKS.values()}) == len(TASKS)


def test_a_third_task_is_asked_read_sealed_and_evaluated_and_stays_out_of_the_structures(services, monkeypatch):
    monkeypatch.setitem(TASKS, "counts", CountingFiles())
    with WebServer(lambda *_: 200) as server:
        counter, maker = register(services, "counter", server.url), register(services, "maker", server.url)
        with services.engine.begin() as db:
            CountingFiles.table.create(db)
            db.execute(sa.update(tables.server).filter_by(id=counter).values(task="counts"))
        open_round(services, [CYTOCHROME], ["counter", "maker"])
        dispatch.send_due_requests(services)
    assert request_of(services, "counter").state == "sent"

    answer(services, "counter", b"first", b"second")
    closing.close_call(services, ROUND)
    assert [check.reason for check in rows(services, tables.message_check)] == [None]
    seal = json.loads(services.files.get(rows(services, tables.call)[0].seal))
    assert (seal["models"], [item["server"] for item in seal["counts"]]) == ([], [f"server{counter}"])
    assert evaluate_round(services, ROUND) == 1
    with services.engine.connect() as db:
        assert {prediction.server_id for prediction in round_results(db, ROUND)} == {maker}
