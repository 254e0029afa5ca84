"""A baseline's method is frozen. If a test here fails, undo the change, or raise the version and record it anew.

The values are the predictors' own. The tolerance allows for the rounding of coordinates on another processor.
"""

import hashlib

import pytest

from cameo_ops.baselines import BASELINES
from cameo_ops.baselines.residues import SHAPES
from cameo_ops.domain.entries import Ligand
from cameo_ops.domain.ligands import ADDITIVES
from tests.support.baselines import checksum
from tests.support.wwpdb import demo_sequences

ADENOSINE = Ligand("LIG", smiles="Nc1ncnc2c1ncn2[C@@H]1O[C@H](COC)[C@@H](O)[C@H]1O")
RECORDED = [
    ("naive-template", "1", "1eq9", [], "template 1f0t.pdb.gz", 1669, 186.53),
    ("naive-complex", "1", "3d5t", [ADENOSINE], "template 1bmd.pdb.gz; LIG on 19 of its 20 atoms in NAD", 4876, -78.44),
    ("naive-complex", "1", "1npm", [Ligand("BEN")], "template 1f0t.pdb.gz; BEN in the deepest pocket", 1704, 41.03),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "version", "target", "ligands", "note", "atoms", "total"), RECORDED)
def test_a_version_always_builds_the_same_model(name, version, target, ligands, note, atoms, total, templates):
    prediction = BASELINES[name].predict(demo_sequences(target), templates, ligands)
    assert (BASELINES[name].version, prediction.note) == (version, note)
    assert checksum(prediction) == (atoms, pytest.approx(total, abs=0.05))


def test_the_tables_behind_version_1_are_unchanged():
    assert hashlib.sha256(SHAPES.read_bytes()).hexdigest()[:16] == "5c92a518becd1fc8"
    assert hashlib.sha256(" ".join(sorted(ADDITIVES)).encode()).hexdigest()[:16] == "661b88bedaf9aef5"
