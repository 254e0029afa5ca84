"""`python -m cameo_ops.local.prepare`: fetches and compiles at install time, so that later runs work offline."""

import sys

from cameo_ops.baselines.warm import compile_kernels
from cameo_ops.domain.errors import CameoError
from cameo_ops.local.postgres.server import Cluster
from cameo_ops.scoring.warm import warm_up
from cameo_ops.settings import load_settings


def main() -> None:
    settings = load_settings()
    if not (settings.database.url or "--without-postgresql" in sys.argv):
        print(f"PostgreSQL: {Cluster(settings).binaries()}")
    print("Compiling the kernels of the scores and the baselines")
    warm_up()
    compile_kernels()


if __name__ == "__main__":
    try:
        main()
    except CameoError as error:
        sys.exit(f"cameo: {error}")
