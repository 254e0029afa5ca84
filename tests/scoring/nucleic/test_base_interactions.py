"""Base pairs and stacks, and the scores that compare them."""

import json
import math
from pathlib import Path

import gemmi
import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.nucleic.base_interactions import Interaction, base_interactions
from tests.scoring.structures import assemble, move, xyz

SCORES = ["inf_all", "inf_wc", "inf_nwc", "inf_stack", "deformation_index"]
# In the standard reference frame of Olson et al. 2001. C3' only marks the backbone.
BASES = {
    "G": "N9 -1.289 4.551 C8 0.023 4.962 N7 0.870 3.969 C5 0.071 2.833 C6 0.424 1.460 O6 1.554 0.955 "
    "N1 -0.700 0.641 C2 -1.999 1.087 N2 -2.949 0.139 N3 -2.342 2.364 C4 -1.265 3.177",
    "C": "N1 -1.285 4.542 C2 -1.472 3.158 O2 -2.628 2.709 N3 -0.391 2.344 C4 0.837 2.868 N4 1.875 2.027 "
    "C5 1.056 4.275 C6 -0.023 5.068",
}


def duplex(pairs=8):
    """G on one strand and C on the other, with the rise and twist of B-DNA."""
    strands = {}
    for letter, sign in (("G", 1), ("C", -1)):
        words = f"C1' -2.477 5.4 C3' -2.5 7.7 {BASES[letter]}".split()
        strands[letter] = []
        for number, level in enumerate(range(pairs)[::sign], 1):
            residue = gemmi.Residue()
            residue.name, residue.seqid = f"D{letter}", gemmi.SeqId(number, " ")
            for name, x, y in zip(words[::3], words[1::3], words[2::3], strict=True):
                atom = gemmi.Atom()
                point = Rotation.from_euler("z", 36 * level, degrees=True).apply(
                    [float(x), sign * float(y), 3.38 * level]
                )
                atom.name, atom.element, atom.pos = name, gemmi.Element(name[0]), gemmi.Position(*point)
                residue.add_atom(atom)
            strands[letter].append(residue)
    return assemble(strands)


def polymers_of(path):
    return prepare_reference(path, assembly="none").assemblies[0].polymers


def test_an_ideal_duplex_has_its_pairs_and_stacks(write):
    found = base_interactions(polymers_of(write(duplex())))
    assert {pair for pair in found if pair.kind != "stack"} == {(level, 15 - level, "cWW") for level in range(8)}
    assert {(at, at + 1, "stack") for at in range(15) if at != 7} <= found


def test_a_base_that_swings_out_costs_its_interactions(write):
    reference, model = duplex(), duplex()
    move(model[0]["C"][3], shift=(20, 0, 0))
    interactions = base_interactions(polymers_of(write(reference)))
    kept = np.mean([11 not in (interaction.first, interaction.second) for interaction in interactions])
    _, deviation = Rotation.align_vectors(*(xyz(side) - xyz(side).mean(axis=0) for side in (reference, model)))
    rmsd = deviation / math.sqrt(len(xyz(model)))
    move(model, degrees=(40, 70, 10), shift=(5, 6, 7))
    result = score(write(model), write(reference), scores=SCORES)
    assert result.scores["inf_wc"] == approx(math.sqrt(7 / 8))
    assert result.scores["inf_all"] == approx(math.sqrt(kept))
    assert result.scores["inf_stack"] < 1
    assert result.scores["deformation_index"] == approx(rmsd / math.sqrt(kept))
    assert result.unscored == {"inf_nwc": "no_interactions"}


def test_a_model_without_any_base_pair_scores_zero_and_does_not_escape_the_means(write):
    model = duplex()
    move(model[0]["C"], shift=(40, 0, 0))
    assert score(write(model), write(duplex()), scores=["inf_wc"]).scores == {"inf_wc": 0}


def test_a_reverse_pair_is_not_watson_crick(write):
    reference, model = duplex(), duplex()
    for structure in (reference, model):
        # Turned about the bond from G's N1 to C's N3, then slid so that N3 and O2 face N2 and N1.
        guanine, cytosine = structure[0]["G"][7], structure[0]["C"][0]
        n1, n2, n3 = (
            np.array(base[name][0].pos.tolist()) for base, name in ((guanine, "N1"), (guanine, "N2"), (cytosine, "N3"))
        )
        turn = Rotation.from_rotvec(np.pi * (n3 - n1) / np.linalg.norm(n3 - n1))
        for atom in cytosine:
            atom.pos = gemmi.Position(*turn.apply(atom.pos.tolist() - n3) + n3 + n2 - n1)
    assert (7, 8, "tWW") in base_interactions(polymers_of(write(reference)))
    assert score(write(model), write(reference), scores=["inf_nwc"]).scores == {"inf_nwc": 1}


def test_annotations_agree_with_rnapolis(test_data):
    """Recorded by `scripts/record_base_interactions.py`. Annotators differ most on pairs with weak bonds."""
    ours, theirs = set(), set()
    for name, rows in json.loads((Path(__file__).parent / "data/rnapolis.json").read_text()).items():
        polymers = polymers_of(next(test_data.glob(f"pdb-sample/**/{name}.cif.gz")))
        index = {key: position for position, key in enumerate(polymers.residue_keys())}
        theirs |= {(name, Interaction.of(index[a], index[b], kind)) for a, b, kind in map(str.split, rows.split(","))}
        ours |= {(name, interaction) for interaction in base_interactions(polymers)}
    for counts, least in (
        (lambda k: k == "cWW", 0.98),
        (lambda k: k == "stack", 0.9),
        (lambda k: k not in "cWW stack", 0.6),
    ):
        first, second = ({row for row in side if counts(row[1].kind)} for side in (ours, theirs))
        assert len(first & second) / math.sqrt(len(first) * len(second)) > least


@pytest.mark.parametrize("case", ["rna_pz1_das", "rna_pz3_dokholyan"])
def test_inf_is_close_to_the_published_values_of_mc_annotate(test_data, case):
    folder = test_data / "scoring-cases" / case
    record = json.loads((folder / "expected.json").read_text())
    (published,) = (row["values"] for row in record["published"] if "MC-Annotate" in row["computed_with"])
    found = score(*(folder / record["files"][side] for side in ("model", "reference")), scores=SCORES).scores
    assert found["inf_all"] == approx(float(published["INF all"]), abs=0.05)
    assert found["inf_wc"] == approx(float(published["INF wc"]), abs=0.05)
