"""The models' atoms: complete, sound, and near the truth."""

import gzip
import random

import gemmi
import numpy as np
import pytest

from cameo_ops.structure.components import component
from tests.support.baselines import COMPLEX, TEMPLATE, chains_of, scored
from tests.support.wwpdb import demo_file, demo_sequences

(CYTOCHROME,) = demo_sequences("2pcb")


def assert_whole(chain, sequence):
    """Every residue is the target's, has all the dictionary's atoms, is an L-amino acid and is bonded to the next."""
    for residue in chain:
        assert gemmi.one_letter_code([residue.name]) == sequence[residue.seqid.num - 1]
        assert {atom.name for atom in residue} == set(component(residue.name).atom_names) - {"OXT"}
        if residue.name != "GLY":
            assert gemmi.calculate_dihedral(*(residue[name][0].pos for name in ("CA", "N", "C", "CB"))) > 0.3
    for before, after in zip(chain, list(chain)[1:], strict=False):
        if after.seqid.num == before.seqid.num + 1:
            assert before["C"][0].pos.dist(after["N"][0].pos) == pytest.approx(1.33, abs=0.1)


def lost_to_checks(prediction, folder):
    """The share of its own distances that the stereochemistry checks cost a model."""
    (folder / "own.txt").write_bytes(prediction.files["model_1.pdb"])
    trusted = scored(prediction, folder / "own.txt", folder, "local_lddt").local_lddt
    return sum(value != 1 for value in trusted.values()) / len(trusted)


@pytest.mark.slow
@pytest.mark.parametrize(("target", "least"), [("1lfm", 0.8), ("1npm", 0.75), ("2f91", 0.7), ("3gvh", 0.75)])
def test_a_model_is_whole_and_keeps_its_lddt_under_the_checks(target, least, templates, tmp_path):
    (sequence,) = demo_sequences(target)
    prediction = TEMPLATE.predict([sequence], templates)
    (chain,) = chains_of(prediction)
    assert_whole(chain, sequence)
    assert len(chain) == chain[-1].seqid.num - chain[0].seqid.num + 1
    assert lost_to_checks(prediction, tmp_path) < 0.02
    assert scored(prediction, demo_file(target), tmp_path, "chain_lddt").scores["chain_lddt"] > least


def test_a_templates_own_sequence_gives_it_back(templates, tmp_path):
    prediction = TEMPLATE.predict(demo_sequences("1f0t"), templates)
    assert scored(prediction, demo_file("1f0t"), tmp_path, "lddt").scores["lddt"] > 0.995
    sulfurs = [residue["SG"][0].pos for residue in chains_of(prediction)[0] if residue.name == "CYS"]
    assert sum(1.9 < a.dist(b) < 2.2 for a in sulfurs for b in sulfurs) == 2 * 6  # trypsin's six disulfides


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_random_substitutions_insertions_and_deletions_give_a_sound_chain(seed, view_of, tmp_path):
    rng, letters = random.Random(seed), "ACDEFGHIKLMNPQRSTVWY"
    target = [rng.choice(letters) if rng.random() < 0.25 else letter for letter in CYTOCHROME]
    deleted, inserted = rng.randrange(55, 80), rng.randrange(20, 45)
    del target[deleted : deleted + rng.randint(1, 4)]
    target[inserted:inserted] = rng.choices(letters, k=rng.randint(1, 8))
    prediction = TEMPLATE.predict(["".join(target)], view_of(demo_file("2pcb")))
    (chain,) = chains_of(prediction)
    assert_whole(chain, target)
    assert len(chain) == chain[-1].seqid.num - chain[0].seqid.num + 1
    assert lost_to_checks(prediction, tmp_path) < 0.05


def test_an_insertion_too_long_for_a_loop_is_left_out(view_of):
    (sequence,) = demo_sequences("1f0t")
    target = sequence[:110] + "P" * 40 + sequence[110:]
    (chain,) = chains_of(TEMPLATE.predict([target], view_of(demo_file("1f0t"))))
    assert len(chain) == len(sequence)
    assert_whole(chain, target)


def test_a_template_with_selenium_and_missing_atoms_gives_whole_residues(tmp_path, view_of):
    text = gzip.decompress(demo_file("2pcb").read_bytes())
    text = text.replace(b" SD  MET", b"SE   MET").replace(b"MET", b"MSE")
    gone = (b" NZ  LYS", b" O   THR", b" CA  ASP", b" CB  ALA")
    (tmp_path / "t.pdb").write_bytes(b"\n".join(line for line in text.splitlines() if line[12:20] not in gone))
    prediction = TEMPLATE.predict([CYTOCHROME], view_of())
    assert_whole(chains_of(prediction)[0], CYTOCHROME)
    assert scored(prediction, demo_file("2pcb"), tmp_path, "lddt").scores["lddt"] > 0.85


def test_an_unknown_residue_is_a_bare_backbone(templates):
    chain = chains_of(COMPLEX.predict([f"{CYTOCHROME[:50]}X{CYTOCHROME[51:]}"], templates))[0]
    assert (chain[50].name, [atom.name for atom in chain[50]]) == ("UNK", ["N", "CA", "C", "O"])


@pytest.mark.slow
def test_confidence_follows_the_local_lddt(templates, tmp_path):
    prediction = TEMPLATE.predict(demo_sequences("1fiw"), templates)
    local = scored(prediction, demo_file("1fiw"), tmp_path, "local_lddt").local_lddt
    pairs = [(residue[0].b_iso, local[f"A.{residue.seqid.num}."]) for residue in chains_of(prediction)[0]]
    expected, found = np.array([pair for pair in pairs if pair[1] is not None]).T
    assert np.corrcoef(expected, found)[0, 1] > 0.6
    assert expected.mean() == pytest.approx(100 * found.mean(), abs=10)
