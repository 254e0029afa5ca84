"""The operators of the daily sweep, which look at all rounds."""

from itertools import islice
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.configuration import conf

from cameo_ops.domain.rounds import MAX_BATCHES
from cameo_ops.orchestration.failures import task_services
from cameo_ops.orchestration.operators import score_batches
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.rounds import annotations, references
from cameo_ops.steps.tasks import evaluate_round
from cameo_ops.steps.upkeep.heartbeats import beat
from cameo_ops.steps.upkeep.housekeeping import prune, tidy
from cameo_ops.store.tables.upkeep import Heartbeat
from cameo_ops.wwpdb.download import DownloadError


class LateReferencesOperator(BaseOperator):
    """Looks again for the structures of all targets that have none."""

    def execute(self, context: Context) -> None:
        outage = None
        with task_services() as services:
            for round_name in references.rounds_awaiting_references(services):
                try:
                    references.prepare_references(services, round_name)
                except DownloadError as error:
                    outage = error  # the other rounds are still owed their turn
        if outage:
            raise outage


class RevisionsOperator(BaseOperator):
    """Replaces the references of revised PDB entries, withdraws obsolete ones, and mails the operator."""

    def execute(self, context: Context) -> None:
        from cameo_ops.steps.rounds.revisions import follow_revisions

        with task_services() as services:
            follow_revisions(services)


class LibraryOperator(BaseOperator):
    """Builds the template library or brings it up to date, so that Saturday finds little left to read."""

    def execute(self, context: Context) -> None:
        from cameo_ops.steps.rounds.library import finished_library

        with task_services() as services:
            if services.settings.live_since:
                finished_library(services)


class AnnotateOperator(BaseOperator):
    """Gives released targets their CATH domains and drug flags. A source that fails is tried again the next day."""

    def execute(self, context: Context) -> None:
        with task_services() as services:
            annotations.annotate_targets(services)


class PlanOwedOperator(BaseOperator):
    """Lists missing and outdated scores, latest round first. What does not fit in one run waits for the next."""

    def execute(self, context: Context) -> list[dict[str, Any]]:
        with task_services() as services:
            batches = (batch for name in scoring.sealed_rounds(services) for batch in score_batches(services, name))
            return list(islice(batches, MAX_BATCHES))


class JudgeOwedOperator(BaseOperator):
    """Judges the confidence and the estimates of models that were scored late or anew."""

    def execute(self, context: Context) -> None:
        with task_services() as services:
            for round_name in scoring.sealed_rounds(services):
                evaluate_round(services, round_name)


class AggregateOwedOperator(BaseOperator):
    """Brings the rankings up to date with whatever has changed."""

    def execute(self, context: Context) -> None:
        from cameo_ops.steps.evaluation.aggregation import aggregate

        with task_services() as services:
            aggregate(services)


class TidyOperator(BaseOperator):
    """Drops Airflow's old runs and logs and lapsed registrations, and prunes if the settings ask for it."""

    def execute(self, context: Context) -> None:
        logs = Path(conf.get("logging", "base_log_folder")).expanduser()
        with task_services() as services:
            beat(services, Heartbeat.SWEEP)
            for dropped in (prune if services.settings.prune.daily else tidy)(services, logs):
                self.log.info("Dropped %s", dropped)
