from cameo_ops.domain.transports import TRANSPORTS, Transport
from cameo_ops.steps.calls import closing
from cameo_ops.steps.replies.receiving.intake import receive_files
from cameo_ops.steps.runners.batches import RUNNERS, plan_runs, run_batch
from cameo_ops.store import tables
from tests.support.rounds import CYTOCHROME, ROUND, open_round, register, rows, structure


def test_every_transport_that_runs_here_has_a_runner():
    assert set(RUNNERS) == {transport for transport in TRANSPORTS.values() if transport.runs_here}


def test_a_new_transport_is_an_entry_and_a_runner(services, monkeypatch):
    oracle = Transport("oracle", "oracle", batch_size=10)

    def run_oracle(services, round_name, request_ids):
        for request_id in request_ids:
            receive_files(services, request_id, {"model_1.pdb": structure(CYTOCHROME)}, oracle)

    monkeypatch.setitem(TRANSPORTS, oracle.name, oracle)
    monkeypatch.setitem(RUNNERS, oracle, run_oracle)
    register(services, "delphi", transport="oracle")
    open_round(services, [CYTOCHROME], ["delphi"])
    (batch,) = plan_runs(services, ROUND)
    run_batch(services, ROUND, batch)
    closing.close_call(services, ROUND)
    assert [row.channel for row in rows(services, tables.message)] == ["oracle"]
    assert [(row.rank, row.reason) for row in rows(services, tables.model)] == [(1, None)]
