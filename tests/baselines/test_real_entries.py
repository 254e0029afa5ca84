"""Released entries, each built from what was released before its week."""

import gzip
from datetime import date

import pytest

from cameo_ops.wwpdb.descriptors import describe_ligand
from cameo_ops.wwpdb.entries import open_entry, read_entry
from cameo_ops.wwpdb.library import open_library
from tests.support.baselines import COMPLEX, TEMPLATE, chains_of, scored
from tests.support.wwpdb import entry_file

pytestmark = pytest.mark.slow

ENTRIES = "9rbl 6q9t 13jk 4jne 9t0t 7i9d 9rfg 8pge 1out 4hhb 2hhb 102m 1dgc 1ysa 1ehz"
WEEK = date(2026, 5, 23)


@pytest.fixture(scope="module")
def library(test_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for entry in ENTRIES.split():
        (folder / entry_file(entry)).parent.mkdir(parents=True, exist_ok=True)
        (folder / entry_file(entry)).symlink_to(test_data / "pdb-sample/archive" / entry_file(entry))
    return open_library(str(folder), tmp_path_factory.mktemp("cache"))


@pytest.fixture
def build(library, test_data, tmp_path):
    def run(predictor, name, cutoff, *scores):
        path = test_data / "pdb-sample/archive" / entry_file(name)
        entry, text = read_entry(path.read_bytes(), name).entry, gzip.decompress(path.read_bytes())
        ligands = [describe_ligand(ligand.component_id, open_entry(text, "x")) for ligand in entry.ligands]
        prediction = predictor.predict(
            [polymer.sequence for polymer in entry.polymers], library.before(cutoff), ligands
        )
        return prediction, scored(prediction, path, tmp_path, *scores)

    return run


def test_carbonic_anhydrase_ix_is_built_from_a_template_of_34_percent(build):
    prediction, result = build(TEMPLATE, "9rbl", WEEK, "chain_lddt", "lddt", "lddt_no_stereo")
    assert prediction.note == "template 6Q9T"
    assert result.scores["chain_lddt"] > 0.65
    assert result.scores["lddt"] == pytest.approx(result.scores["lddt_no_stereo"], abs=0.005)


@pytest.mark.parametrize(
    ("target", "template", "ligand", "worst"),
    [("13jk", "4JNE", "A1DHT", 100), ("9t0t", "7I9D", "A1JS0", 3), ("9rfg", "8PGE", "A1JFP", 2)],
)
def test_a_new_ligand_gets_a_scored_pose(build, target, template, ligand, worst):
    """13jk's binds in another domain than the template's ATP, so its pose is scored, and wrong."""
    prediction, result = build(COMPLEX, target, WEEK, "bisyrmsd", "lddt_pli")
    assert prediction.note.startswith(f"template {template};")
    assert min(copy.scores.get("bisyrmsd", 999) for copy in result.ligands if copy.component == ligand) < worst
    assert "lddt_pli" in result.scores


def test_trout_haemoglobin_is_built_as_a_heteromer_with_its_haems(build):
    prediction, result = build(COMPLEX, "1out", date(1997, 1, 11), "oligo_lddt", "qs_global", "bisyrmsd")
    assert prediction.note.startswith("template 4HHB;")  # as good as 2HHB, and a day older
    assert len(result.chain_mapping) == len(chains_of(prediction)) == 4
    assert result.scores["oligo_lddt"] > 0.75
    assert result.scores["qs_global"] > 0.7
    assert [copy.scores["bisyrmsd"] < 1.5 for copy in result.ligands] == [True] * 4


def test_gcn4_is_built_on_a_duplex_of_the_targets_dna(build):
    prediction, result = build(COMPLEX, "1dgc", date(1994, 6, 18), "lddt", "lddt_no_stereo", "qs_global", "inf_wc")
    assert prediction.note == "template 1YSA"
    assert len(result.chain_mapping) == 4
    assert result.scores["lddt"] == result.scores["lddt_no_stereo"] > 0.7
    assert result.scores["qs_global"] > 0.5
    assert result.scores["inf_wc"] > 0.85


def test_an_rna_alone_finds_its_template_and_modified_bases_become_plain(library, test_data, tmp_path):
    path = test_data / "pdb-sample/archive" / entry_file("1ehz")
    (polymer,) = read_entry(path.read_bytes(), "1ehz").entry.polymers
    target = f"C{polymer.sequence[1:71]}G{polymer.sequence[72:]}"  # the first pair, turned round
    prediction = COMPLEX.predict([target], library.before(None))
    (chain,) = chains_of(prediction)
    assert "".join(residue.name for residue in chain) == target
    assert chain[0]["N3"][0].pos.dist(chain[71]["N1"][0].pos) < 3.3
    assert scored(prediction, path, tmp_path, "lddt").scores["lddt"] > 0.85
    assert COMPLEX.predict([target.replace("U", "T")], library.before(None)) is None  # DNA does not fold so
