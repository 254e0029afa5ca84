"""Registering the built-in methods, which take part like any other server."""

import logging
from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from cameo_ops.baselines import BASELINES, Predictor
from cameo_ops.baselines.quality import CONSERVATION, ESTIMATORS, Estimator
from cameo_ops.domain.tasks import TaskName
from cameo_ops.domain.transports import BASELINE
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.settings import Settings
from cameo_ops.steps.accounts.servers import add_server, update_profile
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.tables import server

log = logging.getLogger(__name__)

_LOCK = 0xBA5E  # two weeks of a backfill may both find the baselines missing
_METHODS: dict[TaskName, Mapping[str, Predictor | Estimator]] = {
    TaskName.STRUCTURE: BASELINES,
    TaskName.QUALITY: ESTIMATORS,
}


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
    for task, methods in _METHODS.items():
        for name, method in methods.items():
            profile = profile_of(method, transport=BASELINE)
            if name == CONSERVATION and settings.quality.conservation_engine == "psiblast":  # part of its method
                profile = profile.model_copy(update={"method_version": f"{method.version}-psiblast"})
            yield Registration(name=name, owner=owner, task=task, is_public=True, profile=profile)


def profile_of(predictor: Predictor | Estimator, **address: object) -> Profile:
    """The profile of a built-in method, at an address: its `transport`, or the `url` at which the demo serves it."""
    facts = {"takes": predictor.takes, "method_version": predictor.version, "confidence": predictor.confidence}
    return Profile.model_validate(facts | address)


def has_active_baseline(services: Services) -> bool:
    """Whether any built-in predictor of structures is registered and not paused."""
    with services.engine.connect() as db:
        servers = queries.read_servers(db, server.c.name.in_(BASELINES))
    return any(baseline.transport.is_built_in and not baseline.is_paused for baseline in servers)
