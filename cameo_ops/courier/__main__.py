"""`python -m cameo_ops.courier`: runs until it is told to end."""

import logging
import signal
from threading import Event

from cameo_ops.courier.loops import working
from cameo_ops.courier.receiver import receiving
from cameo_ops.steps.services import open_services
from cameo_ops.store.database import migrate


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("cameo_ops").setLevel(logging.INFO)
    ending = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: ending.set())
    with open_services() as services:
        migrate(services.engine)
        with receiving(services), working(services):
            ending.wait()


if __name__ == "__main__":
    main()
