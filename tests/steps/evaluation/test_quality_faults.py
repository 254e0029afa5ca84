"""Faults of ours between the harvest and the quality servers' replies."""

import pytest

from cameo_ops.steps.calls.dispatch import send_due_requests
from cameo_ops.steps.calls.harvest import harvest
from cameo_ops.steps.replies.checking import checks, rechecks
from cameo_ops.store import tables
from tests.steps.evaluation.test_quality import enrol, estimate, faulty, make_blind
from tests.support.estimates import with_b
from tests.support.peers import WebServer
from tests.support.rounds import CYTOCHROME, ROUND, answer, changed, open_round, rows
from tests.support.traps import damage


@pytest.mark.slow
def test_a_damaged_file_or_a_failed_check_is_no_miss_of_a_quality_server(services):
    makers = ["lost", "copy-lost", "whole"]
    for name in makers:
        enrol(services, name)
    with WebServer(lambda *_: 200) as server:
        judge = enrol(services, "judge", task="quality", url=server.url)
        open_round(services, [CYTOCHROME], makers)
        with services.engine.begin() as db:
            db.execute(tables.server.update().values(is_approved=True))
        for number, name in enumerate(makers):
            answer(services, name, faulty(40 + 10 * number))
        make_blind(services)
        checks.check_call(services, *rows(services, tables.call))
        damage(services, rows(services, tables.model)[0].file)
        assert harvest(services, ROUND) == 2
        lost, whole = rows(services, tables.harvested)
        damage(services, lost.file)
        send_due_requests(services)
    asked = {row.judged_model: row for row in rows(services, tables.request, server=judge)}
    assert (asked[lost.model].state, asked[lost.model].reason) == ("skipped", "not_sent")
    assert (asked[whole.model].state, len(server.requests)) == ("sent", 1)

    estimate(services, asked[whole.model], with_b(services.files.get(whole.file), lambda number: number / 10))
    checks.check_call(changed(services, scoring={"time_limit_seconds": 1e-6}), *rows(services, tables.call))
    assert (rows(services, tables.message_check)[-1].reason, rows(services, tables.estimate)) == ("time_limit", [])
    (found,) = rechecks.recheck(services)
    assert (found.verdicts[0].reason, len(rows(services, tables.estimate))) == (None, 1)
