"""What intake says of a model's chains and atoms is what scoring will say."""

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import score
from cameo_ops.wwpdb.entries import read_entry
from tests.support.estimates import edit_atoms
from tests.support.replies import ETHANOL, bundled, checked
from tests.support.rounds import WITH_PEPTIDE, atoms_only, enzyme_and_inhibitor, structure
from tests.support.wwpdb import demo_file

pytestmark = pytest.mark.slow

POLYMERS = read_entry(structure(WITH_PEPTIDE), "target").entry.polymers
ENZYME, INHIBITOR = enzyme_and_inhibitor()
MERGED = ENZYME + edit_atoms(INHIBITOR, lambda line: f"{line[:21]}A{int(line[22:26]) + 500:4}{line[26:]}")
HALVED = edit_atoms(ENZYME, lambda line: f"{line[:21]}{'AC'[int(line[22:26]) > 150]}{line[22:]}") + INHIBITOR
GAPPED = atoms_only(ENZYME, lambda line: int(line[22:26]) % 3) + INHIBITOR
STRANGE = ENZYME + INHIBITOR.replace(b" CB ", b" XX ", 3)
MISNAMED = ENZYME.replace(b" CB ", b" XX ") + INHIBITOR


@pytest.mark.parametrize("model", [MERGED, HALVED, GAPPED, STRANGE], ids=["merged", "halved", "gapped", "strange"])
def test_a_model_has_the_chains_and_the_warnings_that_it_is_scored_with(model, tmp_path):
    (tmp_path / "model").write_bytes(model)
    result = score(tmp_path / "model", demo_file(WITH_PEPTIDE), scores=["coverage"])
    (part,) = checked(bundled({"model": model}), POLYMERS)
    assert (part.reason, [name for name, _ in part.chains]) == (None, list(result.chain_mapping.values()))
    assert [f"model: {text}" for text in part.warnings] == [text for text in result.warnings if "model: " in text]
    assert bool(part.warnings) == (model is not GAPPED)


def test_a_model_is_refused_as_scoring_would_refuse_it(tmp_path):
    (tmp_path / "model").write_bytes(MISNAMED)
    with pytest.raises(InputError, match="XX of") as refused:
        score(tmp_path / "model", demo_file(WITH_PEPTIDE), scores=["coverage"])
    (part,) = checked(bundled({"model": MISNAMED}), POLYMERS)
    assert (part.reason, part.detail in refused.value.message) == (refused.value.reason, True)


def test_warnings_call_a_ligand_file_by_its_own_name():
    pose = b"HETATM    1  C1  LIG L   1       1.000   1.000   1.000  1.00  0.00           C\n"
    poses = b"".join(b"MODEL %d\nREMARK VINA RESULT: -5\n%bENDMDL\n" % (n, pose) for n in (1, 2))
    (part,) = checked(bundled({"model": ENZYME, "model_a.sdf": ETHANOL, "model_docked.pdb": poses}))
    assert ["model_docked.pdb#2" in warning for warning in part.warnings] == [True]
