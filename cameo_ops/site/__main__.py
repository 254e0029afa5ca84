"""`python -m cameo_ops.site`: serves until it is told to end."""

import logging

from cameo_ops.site.app import serve
from cameo_ops.steps.services import open_services
from cameo_ops.store.database import migrate


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("cameo_ops").setLevel(logging.INFO)
    with open_services() as services:
        migrate(services.engine)
        serve(services)


if __name__ == "__main__":
    main()
