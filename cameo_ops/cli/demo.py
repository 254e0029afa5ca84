"""`cameo demo`: a whole round on bundled entries, which ends with one screen of results."""

import shutil
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.output import print_table, progress
from cameo_ops.domain.rounds import ROUND_DAG
from cameo_ops.local.airflow.setup import USER, password, password_file
from cameo_ops.local.catcher import INDEX
from cameo_ops.local.demo.home import ROUND, demo_settings
from cameo_ops.local.demo.run import demo_service, play
from cameo_ops.local.processes import interruptible
from cameo_ops.ranking.means import Significance
from cameo_ops.reports.rankings.ranking import Ranking, Standing, rank
from cameo_ops.reports.rankings.round_means import round_matrix
from cameo_ops.steps.accounts.links import sign_in_url
from cameo_ops.steps.services import Services

_WIDTH = 80
_VERDICTS = {
    Significance.BEYOND_NOISE: "which is more than noise",
    Significance.WITHIN_NOISE: "which is within noise",
    Significance.TOO_FEW_CLUSTERS: "on too few unrelated targets to tell that from noise",
}


def command(
    exit_when_done: Annotated[bool, typer.Option("--exit", help="Stop when done, even on a terminal.")] = False,
) -> None:
    """Play a whole round on bundled structures, offline.

    Starts PostgreSQL, Airflow, three prediction servers and a mail catcher. On a terminal they stay up until Ctrl-C.
    """
    settings = demo_settings()
    stays_up = sys.stdout.isatty() and not exit_when_done
    progress(f"The demo keeps its state in {settings.home}")
    progress(f"Airflow's login will be {USER}, with the password in {password_file(settings.home)}")
    with interruptible(), demo_service(settings, progress) as service:
        play(service, progress)
        print_ending(service.services, service.airflow.url, stays_up)
        if stays_up:
            with suppress(KeyboardInterrupt):
                service.watch()


def print_ending(services: Services, airflow_url: str, stays_up: bool) -> None:
    """Print the ranking, what it means and where to go on, within 24 lines of 80 columns."""
    with services.snapshot() as db:
        matrix = round_matrix(db, ROUND, is_blind=False)
        ranking = rank(matrix, [matrix.filter.score])
    score = ranking.filter.score
    print(f"\nThe ranking on {ranking.targets} bundled structures (a custom round, so not a blind one)\n")
    rows = (_row(standing, score.name) for standing in ranking.standings)
    print_table(["Place", "Method"], rows, [score.label, "95% interval", "Answered"])
    print(f"\n{textwrap.fill(_meaning(ranking), _WIDTH)}\n")
    _print_links(services, airflow_url, stays_up)


def _row(standing: Standing, score: str) -> list[str]:
    figures = standing.scores.get(score)
    mean = figures.shown if figures else None
    values = [f"{mean.mean:.3f}", f"{mean.low:.3f}–{mean.high:.3f}"] if mean else ["none", ""]
    return [str(standing.place or ""), standing.server, *values, f"{standing.answered} of {standing.asked}"]


def _meaning(ranking: Ranking) -> str:
    text = (
        f"{ranking.filter.score.label} is the share of local distances that a model gets right, and a missing model "
        "counts as 0. Methods are compared on the targets that both were asked."
    )
    for upper, lower in zip(ranking.standings, ranking.standings[1:], strict=False):
        if upper.lead and upper.place != lower.place:
            lead = f"{upper.server} leads {lower.server} by {upper.lead.mean:.3f}"
            return f"{text} Here {lead}, {_VERDICTS[upper.lead.verdict]}."
    return text


def _print_links(services: Services, airflow_url: str, stays_up: bool) -> None:
    settings = services.settings
    cameo = "cameo" if shutil.which("cameo") else Path(sys.executable).with_name("cameo")
    print(f"  Site      {settings.site.url}")
    if stays_up:
        print(f"  Operator  {sign_in_url(services, settings.smtp.operator)}")
    print(f"  Airflow   {airflow_url}/dags/{ROUND_DAG}")
    secret = password(settings.home) if stays_up else f"in {password_file(settings.home)}"
    print(f"  Login     {USER}, password {secret}")
    print(f"  Mails     {(settings.home / 'mail' / INDEX).as_uri()}")
    print(f"  Scores    {cameo} results {ROUND}")
    stopping = (
        "Ctrl-C stops the demo." if stays_up else "On a terminal and without --exit, the site and Airflow stay up."
    )
    print(stopping, flush=True)
