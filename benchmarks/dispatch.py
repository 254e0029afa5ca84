"""6,000 requests to 40 loopback servers, five of which hang, against the time that the pacing alone requires.

Usage: python benchmarks/dispatch.py [INTERVAL_SECONDS]

The dispatch task and the courier both send, as in the service, through a private PostgreSQL in a temporary folder.
The clock runs from the opening of the call until the 35 sound servers have all their targets and the task has ended.
"""

import asyncio
import multiprocessing
import random
import socket
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from cameo_ops.courier.loops import working
from cameo_ops.domain.entries import Entry, Polymer, PolymerType, Target, Verdict
from cameo_ops.local.postgres.database import local_services
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.settings import load_settings
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls.dispatch import send_due_requests
from cameo_ops.steps.calls.opening import open_call
from cameo_ops.steps.rounds.targets import store_verdicts
from cameo_ops.steps.services import Services, now
from cameo_ops.store.tables import attempt, request, round_

SERVERS, HANGING, TARGETS = 40, 5, 150


async def answer(hangs: bool, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await reader.readuntil(b"\r\n\r\n")
    if not hangs:
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    await reader.read()
    writer.close()


def serve(sockets: list[socket.socket]) -> None:
    async def forever() -> None:
        servers = [await asyncio.start_server(partial(answer, n < HANGING), sock=s) for n, s in enumerate(sockets)]
        await servers[0].serve_forever()

    asyncio.run(forever())


def prepare(services: Services, sockets: list[socket.socket]) -> list[str]:
    names, letters = [f"method-{n}" for n in range(SERVERS)], random.Random(0)
    for name, listening in zip(names, sockets, strict=True):
        profile = Profile(url=f"http://127.0.0.1:{listening.getsockname()[1]}/")
        add_server(services, Registration(name=name, owner="owner@localhost", profile=profile))
    sequences = ("".join(letters.choices("ACDEFGHIKLMNPQRSTVWY", k=400)) for _ in range(TARGETS))
    verdicts = [
        Verdict(Entry(f"entry-{n}", None, (Polymer(sequence, PolymerType.PROTEIN),)), targets=(Target((0,), ()),))
        for n, sequence in enumerate(sequences)
    ]
    with services.engine.begin() as db:
        db.execute(
            sa.insert(round_).values(name="bench", kind="custom", policy="all", source_files={}, created_at=now())
        )
        store_verdicts(db, "bench", verdicts)
    return names


def count(services: Services, query: sa.Select) -> int:
    with services.engine.connect() as db:
        return db.scalar(query)


def measure(services: Services, names: list[str]) -> None:
    sent = sa.select(sa.func.count()).where(request.c.state == "sent")
    with working(services):
        start, cpu = time.monotonic(), time.process_time()
        open_call(services, "bench", names)
        send_due_requests(services)
        while count(services, sent) < (SERVERS - HANGING) * TARGETS:
            time.sleep(0.2)
        seconds, cpu = time.monotonic() - start, time.process_time() - cpu
        attempts = count(services, sa.select(sa.func.count()).select_from(attempt))
    before = sa.func.lag(attempt.c.started_at).over(partition_by=request.c.server, order_by=attempt.c.started_at)
    gaps = sa.select((attempt.c.started_at - before).label("gap")).join(request).subquery()
    paced = (TARGETS - 1) * services.settings.dispatch.interval_seconds
    print(f"{seconds:.0f} s, {seconds / paced:.2f} times the {paced:.0f} s of the pacing")
    print(f"{attempts} attempts, {1000 * cpu / attempts:.1f} ms of the senders' CPU each")
    print(f"Shortest gap for one server: {count(services, sa.select(sa.func.min(gaps.c.gap))).total_seconds():.3f} s")


def main() -> None:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(SERVERS)]
    servers = multiprocessing.get_context("fork").Process(target=serve, args=(sockets,), daemon=True)
    servers.start()
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(Path(home))
        if sys.argv[1:]:
            settings = settings.changed(dispatch={"interval_seconds": float(sys.argv[1])})
        with local_services(settings) as services:
            measure(services, prepare(services, sockets))
    servers.terminate()


if __name__ == "__main__":
    main()
