"""The operators of the daily sweep, which look at all rounds."""

from itertools import islice
from pathlib import Path
from typing import Any

from airflow.sdk import Context
from airflow.sdk.configuration import conf

from cameo_ops.domain.rounds import MAX_BATCHES, WEEK_DAG
from cameo_ops.orchestration.operators import StepOperator, score_batches
from cameo_ops.orchestration.timetable import scheduled_run_id
from cameo_ops.steps.evaluation import scoring
from cameo_ops.steps.rounds import annotations, references
from cameo_ops.steps.rounds.prerelease import recent_openings
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks import evaluate_round
from cameo_ops.steps.upkeep.heartbeats import beat
from cameo_ops.steps.upkeep.housekeeping import prune, tidy
from cameo_ops.store.tables.upkeep import Heartbeat
from cameo_ops.wwpdb.download import DownloadError


class LateReferencesOperator(StepOperator):
    """Looks again for the structures of all targets that have none."""

    def step(self, services: Services, context: Context) -> None:
        outage = None
        for round_name in references.rounds_awaiting_references(services):
            try:
                references.prepare_references(services, round_name)
            except DownloadError as error:
                outage = error  # the other rounds are still owed their turn
        if outage:
            raise outage


class RevisionsOperator(StepOperator):
    """Replaces the references of revised PDB entries, withdraws obsolete ones, and mails the operator."""

    def step(self, services: Services, context: Context) -> None:
        from cameo_ops.steps.rounds.corrections.revisions import follow_revisions

        follow_revisions(services)


class LibraryOperator(StepOperator):
    """Builds the template library or brings it up to date, so that Saturday finds little left to read.

    Then it finds the nearest earlier entry of each new case, for the methods that state a training cut-off.
    """

    def step(self, services: Services, context: Context) -> None:
        from cameo_ops.steps.evaluation.similarity import find_owed_entries
        from cameo_ops.steps.rounds.library import finished_library

        if services.settings.live_since:
            finished_library(services)
        find_owed_entries(services)


class AnnotateOperator(StepOperator):
    """Gives released targets their CATH domains and drug flags. A source that fails is tried again the next day."""

    def step(self, services: Services, context: Context) -> None:
        annotations.annotate_targets(services)


class PlanOwedOperator(StepOperator):
    """Lists missing and outdated scores, latest round first. What does not fit in one run waits for the next."""

    def step(self, services: Services, context: Context) -> list[dict[str, Any]]:
        batches = (batch for name in scoring.sealed_rounds(services) for batch in score_batches(services, name))
        return list(islice(batches, MAX_BATCHES))


class JudgeOwedOperator(StepOperator):
    """Judges the confidence and the estimates of models that were scored late or anew."""

    def step(self, services: Services, context: Context) -> None:
        for round_name in scoring.sealed_rounds(services):
            evaluate_round(services, round_name)


class AggregateOwedOperator(StepOperator):
    """Brings the rankings up to date with whatever has changed."""

    def step(self, services: Services, context: Context) -> None:
        from cameo_ops.steps.evaluation.aggregation import aggregate

        aggregate(services)


class TidyOperator(StepOperator):
    """Drops Airflow's old runs and logs and lapsed registrations, and prunes if the settings ask for it."""

    def step(self, services: Services, context: Context) -> None:
        logs = Path(conf.get("logging", "base_log_folder")).expanduser()
        beat(services, Heartbeat.SWEEP)
        for dropped in (prune if services.settings.prune.daily else tidy)(services, logs):
            self.log.info("Dropped %s", dropped)


class FailedWeeksOperator(StepOperator):
    """Lists the runs that the scheduler started in the last quarter of a year, and that have failed."""

    def step(self, services: Services, context: Context) -> list[str]:
        runs = [scheduled_run_id(opens_at) for opens_at in recent_openings(services)]
        return [run for run in runs if context["ti"].get_dr_count(WEEK_DAG, run_ids=[run], states=["failed"])]
