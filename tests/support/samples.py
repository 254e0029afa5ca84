"""The real entries of `pdb-sample`, read once in a run whichever modules import these fixtures."""

from functools import cache

import pytest

from cameo_ops.wwpdb.library import open_library

_opened = cache(open_library)


@pytest.fixture(scope="session")
def sample_archive(test_data):
    return test_data / "pdb-sample/archive"


@pytest.fixture(scope="session")
def sample_library(sample_archive, tmp_path_factory):
    return _opened(str(sample_archive), tmp_path_factory.getbasetemp() / "sample-library")
