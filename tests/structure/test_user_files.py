"""Files as users' tools write them give the scores of their clean copies, through `cameo score`."""

import gc
import json
import os
from pathlib import Path

import pytest
from pytest import approx
from typer.testing import CliRunner

from cameo_ops.cli.main import build_app
from cameo_ops.cli.score import batch
from cameo_ops.domain.errors import InputError
from tests.support.disguises.checks import MISLEADING, TOLERANCE, anonymous_copy

pytestmark = pytest.mark.slow

# Cases are parameters, so they are listed before any fixture runs. The stand-in skips with the fixture's reason.
FOLDER = os.environ.get("CAMEO_TEST_DATA")
NAMES = sorted(path.parent.name for path in Path(FOLDER).glob("user-files/*/case.json")) if FOLDER else []


@pytest.fixture(autouse=True)
def _process_left_as_it_is(monkeypatch):
    """The command sets up logging and freezes the heap, as it expects its process to end with it."""
    monkeypatch.setattr(batch, "start_process", lambda: None)
    monkeypatch.setattr(gc, "freeze", lambda: None)


@pytest.fixture(params=NAMES or ["none"])
def case(request, test_data):
    """The record of a case, with a path for each argument that names a file."""
    folder = test_data / "user-files" / request.param
    record = json.loads((folder / "case.json").read_text())
    for key in ("args", "clean_args"):
        record[key] = [folder / word if (folder / word).exists() else word for word in record[key]]
    return record


def cameo_score(arguments, names):
    """The value, or else the reason, of each of these scores. Raises InputError where the command exits with 2."""
    words = ["score", *map(str, arguments), "--json", "--scores", ",".join(names)]
    done = CliRunner().invoke(build_app(("score",)), words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    record = json.loads(done.stdout)
    return record["scores"] | record["unscored"]


def test_a_file_gives_the_scores_of_its_clean_copy(case):
    clean = cameo_score(case["clean_args"], case["compare"])
    try:
        found = cameo_score(case["args"], case["compare"])
    except InputError as error:
        assert case["may_refuse"], f"{case['what']} It was refused: {error}"
        assert error.reason not in MISLEADING, "that is not the cause"
    else:
        assert found == approx(clean, abs=TOLERANCE), case["what"]


def test_the_anonymous_copy_scores_as_the_original(case, tmp_path):
    model, reference, *options = case["args"]
    try:
        original = cameo_score(case["args"], case["compare"])
    except InputError:
        with pytest.raises(InputError, match="intake refused it"):
            anonymous_copy(model, [], tmp_path)
        return
    poses = options[1::2] if "--model-ligand" in options else []
    copy, copied_poses = anonymous_copy(model, poses, tmp_path)
    options = [word for pose in copied_poses for word in ("--model-ligand", pose)] + ([] if poses else options)
    assert cameo_score([copy, reference, *options], case["compare"]) == approx(original, abs=TOLERANCE)
