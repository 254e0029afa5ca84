"""`/api/v1/kinds`, and what else a stranger learns of a folder's samples."""

import pytest

from cameo_ops.steps.accounts.servers import set_flags
from cameo_ops.steps.rounds.custom.creation import publish_round
from tests.support import cofolding as programs
from tests.support.evaluations import docked, evaluate, references
from tests.support.site import client_for


@pytest.mark.slow
def test_the_api_gives_the_commands_lines_to_whoever_may_see_them(services, tmp_path):
    for folder, shift in {"open": 0, "secret": 40}.items():
        programs.chai(tmp_path / folder, "a", [(docked(shift), 0.9), (docked(0.1), 0.5)])
    folders = f"open={tmp_path / 'open'}", f"secret@v1={tmp_path / 'secret'}"
    lines, _ = evaluate(references(tmp_path, a=docked()), *folders, "--round", "r")
    with client_for(services) as stranger:
        assert stranger.get("/api/v1/kinds?round=r").status_code == 404
        publish_round(services, "r")
        set_flags(services, 1, is_public=True)
        (line,) = stranger.get("/api/v1/kinds?round=r").json()
        assert line == lines["open", "protein_peptide"] | {"against": [], "notes": []}
        assert stranger.get("/api/v1/kinds?round=r&server=secret@v1").status_code == 404
        first, _ = stranger.get("/api/v1/targets/r_00000001").json()["models"]
        assert (first["source"], first["ranking_score"]) == (None, pytest.approx(0.9))
        assert [chain["scores"]["rmsd"] for chain in first["chains"]] == pytest.approx([0, 0], abs=0.001)
        assert str(tmp_path).encode() not in stranger.get("/downloads/r.tar").content
