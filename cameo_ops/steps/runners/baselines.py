"""The built-in methods as participants: registering all of them, and running those that predict structures."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sa

from cameo_ops.baselines import BASELINES, Predictor
from cameo_ops.baselines.quality import CONSERVATION, Estimator
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.transports import BASELINE
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.settings import Settings
from cameo_ops.steps.accounts.servers import add_server, update_profile
from cameo_ops.steps.replies.receiving.intake import receive_files
from cameo_ops.steps.rounds.custom.recognition import recognise_round
from cameo_ops.steps.rounds.library import template_source
from cameo_ops.steps.runners.open_requests import give_up, is_open, read_requests
from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks import TASKS
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.jobs import baseline_jobs
from cameo_ops.store import queries
from cameo_ops.store.tables import server
from cameo_ops.wwpdb.archive import CorruptFileError

log = logging.getLogger(__name__)

_LOCK = 0xBA5E  # two weeks of a backfill may both find the baselines missing


def register_baselines(services: Services) -> None:
    """Register the baselines that are missing, and give the others this release's version. Paused ones stay so."""
    with services.engine.begin() as db:
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        known = queries.servers_by_name(db)
        for wanted in _registrations(services.settings):
            if wanted.name not in known:
                add_server(services, wanted)
            elif known[wanted.name].transport.is_built_in:
                update_profile(services, known[wanted.name].id, wanted.profile)
            else:
                log.warning("The baseline %s does not run, since another server has its name", wanted.name)


def _registrations(settings: Settings) -> Iterator[Registration]:
    owner = settings.smtp.operator
    for task in TASKS.values():
        for name, method in task.baselines().items():
            profile = profile_of(method, transport=BASELINE)
            if name == CONSERVATION and settings.quality.conservation_engine == "psiblast":  # part of its method
                profile = profile.model_copy(update={"method_version": f"{method.version}-psiblast"})
            yield Registration(name=name, owner=owner, task=task.name, is_public=True, profile=profile)


def profile_of(predictor: Predictor | Estimator, **address: object) -> Profile:
    """The profile of a built-in method, at an address: its `transport`, or the `url` at which the demo serves it."""
    facts = {"takes": predictor.takes, "method_version": predictor.version, "confidence": predictor.confidence}
    return Profile.model_validate(facts | address)


def has_active_baseline(services: Services) -> bool:
    """Whether any built-in predictor of structures is registered and not paused."""
    with services.engine.connect() as db:
        servers = queries.read_servers(db, server.c.name.in_(BASELINES))
    return any(baseline.transport.is_built_in and not baseline.is_paused for baseline in servers)


def run_baselines(services: Services, round_name: str, request_ids: Sequence[int]) -> None:
    """Build a model for each open request. A target without a template, or that crashes the builder, is a miss."""
    if not any(is_open(services, request_id) for request_id in request_ids):
        return  # so that a task which fails on the templates ends with its call
    with suppress(InputError):  # there are no templates, which shows below
        recognise_round(services, round_name)  # for a run that was started in Airflow
    source = template_source(services, round_name)
    with Worker(services.settings.scoring.time_limit_seconds) as worker:
        try:
            count = worker.call(baseline_jobs.count_templates, source, has_limit=False)
            log.info("The baselines see %d templates", count)
        except InputError as error:
            log.warning("The baselines cannot run: %s", error)
            give_up(services, request_ids, f"there are no templates: {error}")
            return
        for asked in read_requests(services, request_ids):
            if not is_open(services, asked.id):
                continue
            sequences = [polymer.sequence for polymer in asked.polymers]
            ligands = asked.announced_ligands if "ligand" in BASELINES[asked.server_name].takes else []
            try:
                prediction = worker.call(baseline_jobs.predict, source, asked.server_name, sequences, ligands)
                files, note = (prediction.files, prediction.note) if prediction else ({}, "no template was found")
            except CorruptFileError as error:  # a model from the next template would stay, and be the worse for it
                give_up(services, [asked.id], f"a template's file is damaged: {error}")
                continue
            except InputError as error:
                files, note = {}, f"the builder failed: {error}"
            receive_files(services, asked.id, files, BASELINE, failure=note)
            log.info("%s, %s: %s", asked.target_name, asked.server_name, note)
