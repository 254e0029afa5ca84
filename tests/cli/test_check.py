import pytest

from tests.support.peers import reply
from tests.support.replies import ETHANOL
from tests.support.rounds import CYTOCHROME, TRYPSIN, backbone, cameo, json_lines, structure

pytestmark = pytest.mark.slow


def test_files_and_mails_are_checked_without_a_service(tmp_path, home):
    files = {"m.pdb": backbone(structure(CYTOCHROME)), "m.sdf": ETHANOL}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (line,) = json_lines(cameo("check", *files, "--json", cwd=tmp_path))
    assert (line["accepted"], line["reason"], line["ligands"]) == (True, None, ["EOH"])
    sequence = line["chains"][0]["sequence"]
    assert sequence.startswith("GDVAKGKKTFVQKCAQCHTV")

    (tmp_path / "saved").write_bytes(bytes(reply(*files.items(), ("other.pdb", structure(TRYPSIN)))))
    fasta = f">one: first\n{sequence[:40].lower()}\n(SEP){sequence[41:]}\n>two\n{'W' * 30}\n"
    printed = cameo("check", tmp_path / "saved", "--sequence", fasta).stdout
    assert "sequence 2 of the target has no chain" in printed
    assert "m.pdb, model 1: accepted" in printed
    assert "other.pdb, model 2: refused. No chain of the model has a sequence of the target" in printed
    assert not home.exists()


def test_a_file_without_a_model_is_named(tmp_path):
    (tmp_path / "log").write_text("Segmentation fault")
    done = cameo("check", tmp_path / "log", "--json", status=2)
    assert [(line["accepted"], line["reason"]) for line in json_lines(done)] == [(False, "no_model")]
    assert str(tmp_path / "log") in done.stderr
