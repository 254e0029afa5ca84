"""A blind week with three servers."""

from datetime import timedelta

import pytest

from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls import opening
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.rounds.prerelease import store_prerelease
from cameo_ops.steps.rounds.targets import select_targets
from cameo_ops.steps.tasks import evaluate_round
from tests.support.clock import MONDAY
from tests.support.corrections import ENTRIES, NAME, SHIFTS, WEEK, answer_all, chain_a, written
from tests.support.peers import dead_url
from tests.support.rounds import changed, close_and_score, hours_into
from tests.support.wwpdb import StandIn, demo_file, prerelease_files


@pytest.fixture
def wwpdb(clock):
    with StandIn() as stand_in:
        stand_in.release({"1zz1": demo_file("1ceq")}, WEEK - timedelta(days=3))
        stand_in.announce(prerelease_files({pdb_id: demo_file(name) for pdb_id, name in ENTRIES.items()}))
        yield stand_in


@pytest.fixture
def selected(services, wwpdb):
    """The week has its two targets, and no call yet."""
    live = changed(services, wwpdb=wwpdb.settings, week={"opens_hours": 0, "closes_hours": hours_into(WEEK) + 30})
    for name in SHIFTS:
        profile = Profile(
            url=f"{dead_url()}/{name}",
            method_version=f"{name}-1",
            confidence="plddt-100",
            extra_parameters={"key": f"secret-of-{name}"},
        )
        owner = f"{name.lower()}-lab@example.test"
        add_server(live, Registration(name=name, owner=owner, is_public=name != "Skunkworks", profile=profile))
    store_prerelease(live, NAME)
    select_targets(live, NAME)
    return live


@pytest.fixture
def week(selected, wwpdb, clock, tmp_path, stored_once):
    """The week is sealed, scored and ranked. Each reference is the model of the server Exact."""
    # The stored moments are those of the test that played the week first. Setting the clock keeps their order with
    # this test's own, however long either took.
    clock.set(MONDAY + timedelta(hours=1))
    wwpdb.release({pdb_id: written(tmp_path / f"{pdb_id}.pdb", chain_a(name)) for pdb_id, name in ENTRIES.items()})
    clock.set(MONDAY + timedelta(hours=2))
    stored_once(selected, _play)
    clock.set(MONDAY + timedelta(hours=3))
    return selected


def _play(services):
    opening.open_call(services, NAME)
    answer_all(services, NAME, list(ENTRIES.values()))
    close_and_score(services, NAME)
    evaluate_round(services, NAME)
    aggregate(services)
