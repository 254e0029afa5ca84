import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from cameo_ops.baselines.quality.conservation import conservation_errors, open_search
from cameo_ops.baselines.quality.fitting import local_lddts, make_decoy
from cameo_ops.baselines.quality.pair_energies import N_BINS, N_TYPES, TypedAtoms, energies_from
from cameo_ops.baselines.quality.potential import Potential, shipped_potential, smoothed
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.scoring import score
from cameo_ops.wwpdb.chain_lists import read_chain_list
from tests.support.estimates import sklearn_areas
from tests.support.rounds import CYTOCHROME, DIMER, WITH_PEPTIDE, backbone, structure
from tests.support.wwpdb import demo_file

ENGINES = [
    "pyhmmer",
    pytest.param("psiblast", marks=pytest.mark.skipif(not shutil.which("psiblast"), reason="BLAST+ is not on PATH")),
]


def polymers(name):
    return ModelFile.read(structure(name)).polymers


@pytest.mark.slow
def test_the_kernel_agrees_with_all_distances():
    model = polymers(WITH_PEPTIDE)
    atoms, energies = TypedAtoms.of(model), shipped_potential().energies
    assert len(atoms.types) == len(model.xyz)
    apart = cdist(atoms.axes.T, atoms.axes.T)
    chain, number = model.residue_chain[atoms.residue], model.residue_number[atoms.residue]
    counts = (apart < 10) & ((chain[:, None] != chain) | (np.abs(number[:, None] - number) >= 4))
    i, j = np.nonzero(counts)
    cells = atoms.types[i], atoms.types[j], (apart[i, j] / 0.5).astype(int)
    expected = np.bincount(atoms.residue[i], energies[cells]) / np.bincount(atoms.residue[i])
    # Single precision puts a few distances into the next bin.
    assert atoms.mean_energies(energies) == pytest.approx(expected, abs=2e-3)
    histogram = np.zeros((N_TYPES, N_TYPES, N_BINS), np.int64)
    atoms.count_pairs(histogram)
    assert histogram.sum(axis=(0, 1)) == pytest.approx(np.bincount(cells[2], minlength=N_BINS) / 2, abs=3)


def test_energies_follow_boltzmanns_law_where_data_are_plenty():
    counts = np.array([[[3e6, 1e6], [0, 0]], [[0, 0], [1e6, 3e6]]])
    assert energies_from(counts)[0] == pytest.approx(np.array([-np.log([1.5, 0.5]), [0, 0]]), abs=1e-4)


def test_smoothing_is_a_gaussian_of_four_residues_within_each_chain():
    values = np.random.default_rng(0).random(100)
    found = smoothed(np.append(values, [50, np.nan]), np.append(np.arange(100), [10**10, 10**10 + 1]))
    weights = gaussian_filter1d(np.ones(100), 4, mode="constant")
    assert found == pytest.approx([*gaussian_filter1d(values, 4, mode="constant") / weights, 50, 50])


def test_the_shipped_potential_finds_the_errors_in_a_protein_that_it_has_not_seen():
    native, potential = polymers(DIMER), shipped_potential()
    assert not any(entry.startswith(DIMER.upper()) for entry in potential.entries)
    decoy = make_decoy(native, 0.4, np.random.default_rng(1))
    assert sklearn_areas(potential.plddt(decoy), local_lddts(native, [decoy])[0])["roc_auc"] > 0.7  # chance is 0.5
    moved = replace(native, xyz=native.xyz[:, [1, 2, 0]] + 50)
    assert potential.plddt(moved) == pytest.approx(potential.plddt(native), abs=0.002)


def test_a_model_without_side_chains_is_rated_about_as_low_as_it_scores(tmp_path):
    (path := tmp_path / "model.pdb").write_bytes(backbone(structure(CYTOCHROME)))
    lddt = score(path, demo_file(CYTOCHROME), scores=["lddt"]).scores["lddt"]
    assert shipped_potential().plddt(ModelFile.read(path.read_bytes()).polymers).mean() == pytest.approx(lddt, abs=0.1)


def test_conservation_follows_the_papers_formula_however_the_model_is_numbered():
    model = polymers(CYTOCHROME)
    sequence = model.sequence(0)
    bits = np.resize([0, 1.21, 2.42, 4], len(sequence) + 2)
    expected = np.resize([15, 7.5, 0, 0], len(bits))
    assert conservation_errors(model, ["W" * 40, sequence + "AA"], lambda _: bits) == pytest.approx(expected[:-2])
    assert conservation_errors(model, ["MA" + sequence], lambda _: bits) == pytest.approx(expected[2:])
    assert np.isnan(conservation_errors(model, [polymers(DIMER).sequence(0)], lambda _: bits)).mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_conserved_positions_carry_more_information(engine, tmp_path):
    sequence, random = polymers(CYTOCHROME).sequence(0), np.random.default_rng(0)
    is_free = np.arange(len(sequence)) % 3 == 0
    letters = list("ACDEFGHIKLMNPQRSTVWY")
    family = ["".join(np.where(is_free, random.choice(letters, len(sequence)), list(sequence))) for _ in range(30)]
    (fasta := tmp_path / "my family.fasta").write_text(
        "".join(f">{n}\r\n{s.lower()}\r\n" for n, s in enumerate(family))
    )
    with open_search(engine, family) as information, open_search(engine, fasta) as from_file:
        bits = information(sequence)
        assert from_file(sequence) == pytest.approx(bits)
        assert len(information("GSHW")) == 4
    assert bits[~is_free].mean() > 3 * bits[is_free].mean() > 0
    with open_search(engine, []) as information:
        assert len(information(sequence)) == len(sequence)
    with pytest.raises(CameoError, match="conservation_sequences"), open_search(engine, tmp_path / "absent"):
        pass


@pytest.mark.skipif(not shutil.which("psiblast"), reason="BLAST+ is not on PATH")
def test_psiblast_takes_a_ready_database(tmp_path):
    sequence = polymers(CYTOCHROME).sequence(0)
    command = ["makeblastdb", "-dbtype", "prot", "-title", "t", "-out", tmp_path / "nr"]
    subprocess.run(command, input=f">a\n{sequence[:50]}W{sequence[51:]}\n".encode(), check=True, capture_output=True)
    with open_search("psiblast", tmp_path / "nr") as information:
        assert information(sequence).max() > 1


@pytest.mark.parametrize(
    "text",
    [
        "PDBchain   len  method   resol  rfac  freerfac\n1ABCA  46  XRAY 0.48 0.127 NA\n2XYZBB 99 XRAY 1.0 0.1 0.1\n",
        '\ufeffMy chains\r\n\r\n"1abc_A";x\r\n;\r\npdb_00002xyz.BB\r\n1abc:A\r\n',
        "pdb,chain\n1abc,A\n# left out: 3def\n2xyz\tBB",
    ],
)
def test_a_list_of_chains_may_be_written_in_many_ways(tmp_path, text):
    (path := tmp_path / "list").write_bytes(text.encode())
    assert read_chain_list(path) == [("pdb_00001abc", "A"), ("pdb_00002xyz", "BB")]


def test_bad_lists_and_parameters_are_named(tmp_path):
    (path := tmp_path / "list").write_text("1abcA\nhaemoglobin\n")
    with pytest.raises(InputError, match="line 2: 'haemoglobin'"):
        read_chain_list(path)
    with pytest.raises(InputError, match="not a file that `cameo potential fit` wrote"):
        Potential.load(path)
