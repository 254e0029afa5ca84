import gzip

import gemmi
import pytest

from cameo_ops.baselines.quality.potential import Potential
from cameo_ops.domain.errors import InputError
from cameo_ops.participants.quality.confidence import ModelFile
from tests.cli.test_service_commands import invoke
from tests.support.rounds import CYTOCHROME, DIMER, atoms_only, structure
from tests.support.wwpdb import demo_file, entry_file

NAMES = [CYTOCHROME, "2f91", "1npm", "1eq9", "1fiw"]


def potential(*arguments):
    return invoke("potential", *map(str, arguments))


@pytest.fixture
def mirror(home, tmp_path):
    for name in NAMES:
        read = gemmi.read_pdb_string(structure(name), max_line_length=72)
        read.setup_entities()
        path = tmp_path / "mirror" / entry_file(name)
        path.parent.mkdir(parents=True)
        path.write_bytes(gzip.compress(read.make_mmcif_document().as_string().encode(), 1))
    return tmp_path / "mirror"


@pytest.mark.slow
def test_refitted_parameters_can_be_applied(mirror, tmp_path):
    (chains := tmp_path / "list").write_text("\n".join([*NAMES, "9zzzA", "1lfmQ"]))
    done = potential("fit", chains, tmp_path / "mine", "--archive", mirror)
    assert "5 of 7 chains" in done.stdout
    assert "9ZZZ" in done.stderr
    assert "no protein chain Q" in done.stderr
    assert potential("entries", "--parameters", tmp_path / "mine").stdout.split() == [f"{n.upper()}_A" for n in NAMES]
    potential("apply", demo_file(DIMER), tmp_path / "out", "--parameters", tmp_path / "mine")
    written = ModelFile.read((tmp_path / "out/estimates.pdb").read_bytes()).b_factors()
    expected = Potential.load(tmp_path / "mine").plddt(ModelFile.read(structure(DIMER)).polymers)
    assert written == pytest.approx(100 * expected, abs=0.006)
    assert written.std() > 1


def test_bad_input_is_named_and_writes_nothing(mirror, tmp_path):
    (chains := tmp_path / "list").write_text(CYTOCHROME)
    (short := tmp_path / "short.pdb").write_bytes(atoms_only(structure(CYTOCHROME), lambda row: int(row[22:26]) < 5))
    out = tmp_path / "out"
    for arguments, message in [
        (["fit", chains, out, "--archive", mirror], "at least 5 protein chains, and 1 could"),
        (["fit", chains, out / "mine", "--archive", mirror], "a folder that exists"),
        (["fit", tmp_path / "absent", out, "--archive", mirror], "absent: No such file"),
        (["apply", chains, out], "list: no atoms"),
        (["apply", short, out], "short.pdb: the potential judges amino acids in contact"),
        (["apply", demo_file(DIMER), out, "--parameters", chains], "list: this is not a file that"),
        (["apply", demo_file(DIMER), chains], "list: File exists"),
    ]:
        with pytest.raises(InputError, match=message):
            potential(*arguments)
    assert not out.exists()
