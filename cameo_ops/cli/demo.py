"""`cameo demo`: a whole round on bundled entries."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.output import progress
from cameo_ops.cli.compare import print_round
from cameo_ops.cli.results import show_round
from cameo_ops.domain.rounds import ROUND_DAG
from cameo_ops.local.airflow import setup
from cameo_ops.local.catcher import INDEX
from cameo_ops.local.demo.home import ROUND, demo_settings
from cameo_ops.local.demo.run import demo_service, play
from cameo_ops.local.processes import interruptible
from cameo_ops.steps.accounts.links import sign_in_url


def command(
    exit_when_done: Annotated[bool, typer.Option("--exit", help="Stop when done, even on a terminal.")] = False,
) -> None:
    """Run a whole round on bundled structures, offline, with Airflow, PostgreSQL, HTTP and mail."""
    settings = demo_settings()
    home = settings.home
    stays = sys.stdout.isatty() and not exit_when_done
    progress(f"The demo keeps its state in {home}")
    progress(f"Airflow's login will be {setup.USER}, with the password in {setup.password_file(home)}")
    with interruptible(), demo_service(settings, progress) as service:
        play(service, progress)
        print()
        show_round(service.services, ROUND)
        with service.services.snapshot() as db:
            print_round(db, ROUND)
        print("\nThe bundled files have no release dates, so this is a custom round and not a blind one.")
        site = service.settings.site.url
        print(f"  Results   {site}{'' if stays else ' (while the demo runs)'}")
        if stays:
            print(f"  Operator  {sign_in_url(service.services, service.settings.smtp.operator)}")
        print(f"  Airflow   {service.airflow.url}/dags/{ROUND_DAG}{'' if stays else ' (while the demo runs)'}")
        password = setup.password(home) if stays else f"in {setup.password_file(home)}"
        print(f"  Login     {setup.USER}, password {password}")
        print(f"  Mails     {(home / 'mail' / INDEX).as_uri()}")
        cameo = "cameo" if shutil.which("cameo") else Path(sys.executable).with_name("cameo")
        print(f"  Scores    {cameo} results {ROUND} --json", flush=True)
        if stays:
            print("Ctrl-C stops the demo.")
            with suppress(KeyboardInterrupt):
                service.watch()
