import pytest

from cameo_ops.wwpdb import download
from tests.support.samples import sample_archive, sample_library  # noqa: F401
from tests.support.wwpdb import StandIn


@pytest.fixture
def wwpdb(monkeypatch):
    monkeypatch.setattr(download, "RETRY_SECONDS", (0, 0, 0))
    with StandIn() as stand_in:
        yield stand_in
