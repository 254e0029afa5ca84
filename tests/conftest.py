"""Fixtures and rules for the whole suite."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.clock import wait_for_calm

# Before NumPy is imported: its threads would only spin, beside the other test processes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = ["tests.support.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    """The folder that holds `scoring-cases` and `pdb-sample`, which cannot be redistributed."""
    folder = os.environ.get("CAMEO_TEST_DATA")
    if not folder:
        pytest.skip("CAMEO_TEST_DATA does not name the folder of scoring cases and PDB samples")
    return Path(folder).resolve()


def pytest_collection_modifyitems(items):
    """The longest go first, so that parallel processes end together."""
    items.sort(key=lambda item: item.path.parent.name != "service")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Waits before the test's timeout starts to run."""
    if mark := item.get_closest_marker("real_clock"):
        wait_for_calm(**mark.kwargs)
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report
