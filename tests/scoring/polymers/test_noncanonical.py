"""Modified residues count with their own atoms, under scores of their own."""

import gemmi
import numpy as np
from pytest import approx

from cameo_ops.scoring import score
from tests.scoring.structures import entry, xyz

SCORES = ["lddt", "cad_lt", "lddt_noncanonical", "cad_lt_noncanonical"]


def phosphorylated(oxygens=("O1P", "O2P", "O3P")):
    """Cytochrome c with a phosphate on the serine that has most room for one."""
    structure = entry("1lfm")
    others = xyz(structure)

    def phosphate(serine):
        cb, og = (np.array(serine[name][0].pos.tolist()) for name in ("CB", "OG"))
        along = (og - cb) / np.linalg.norm(og - cb)
        across = np.linalg.svd([along])[2][1:]
        turns = np.radians([0, 120, 240])
        spokes = np.column_stack([np.cos(turns), np.sin(turns)]) @ across
        return np.vstack([og + 1.6 * along, og + 2.1 * along + 1.4 * spokes])

    serines = (residue for residue in structure[0][0] if residue.name == "SER")
    serine = max(serines, key=lambda residue: np.linalg.norm(others - phosphate(residue)[1:, None], axis=2).min())
    for name, point in zip(("P", *oxygens), phosphate(serine), strict=True):
        atom = gemmi.Atom()
        atom.name, atom.element, atom.pos = name, gemmi.Element(name[0]), gemmi.Position(*point)
        serine.add_atom(atom)
    serine.name = "SEP"
    return structure


def test_a_phosphoserine_beats_a_serine_and_the_canonical_scores_are_equal(write):
    reference = write(phosphorylated())
    plain = score(write(entry("1lfm")), reference, scores=SCORES).scores
    assert (plain["lddt"], plain["cad_lt"]) == approx((1, 1))
    assert 0.98 < plain["lddt_noncanonical"] < 0.999
    assert plain["cad_lt_noncanonical"] < 0.9999
    for oxygens in (("O1P", "O2P", "O3P"), ("O3P", "O1P", "O2P")):
        assert score(write(phosphorylated(oxygens)), reference, scores=SCORES).scores == approx(
            dict.fromkeys(SCORES, 1)
        )


def test_selenomethionine_is_no_modification(write):
    structure = entry("1lfm")
    methionine = next(residue for residue in structure[0][0] if residue.name == "MET")
    methionine.name, methionine["SD"][0].name = "MSE", "SE"
    result = score(write(phosphorylated()), write(structure), scores=SCORES)
    assert result.unscored == dict.fromkeys(SCORES[2:], "no_modified_residue")
