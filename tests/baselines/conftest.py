import shutil

import pytest

from cameo_ops.wwpdb.library import open_library
from tests.support.wwpdb import DEMO


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    return open_library(str(DEMO / "templates"), tmp_path_factory.mktemp("cache")).before(None)


@pytest.fixture
def view_of(tmp_path):
    """A library of these files, and of those already written to `tmp_path`."""

    def view(*paths):
        for path in paths:
            shutil.copy(path, tmp_path)
        return open_library(str(tmp_path), tmp_path / "cache").before(None)

    return view
