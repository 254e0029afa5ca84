"""One number for the estimates of one model, by which servers are ordered. Leaving a residue out never raises it."""

import numpy as np

from cameo_ops.domain.scores import MODEL_ROC_AUC, PICK_ACCURACY
from cameo_ops.ranking.quality.curves import CORRECT_LDDT, judged_residues
from cameo_ops.ranking.quality.levels import Levels
from cameo_ops.structure.arrays import Floats


def model_roc_auc(levels: Levels, lddt: Floats) -> float:
    """The ROC AUC of a quality server on one model, in which a residue without an estimate loses all its pairs.

    levels, lddt : (n_residues,), over the model. A residue whose lDDT is NaN does not count.
    """
    pairs = int(np.count_nonzero(lddt >= CORRECT_LDDT) * np.count_nonzero(lddt < CORRECT_LDDT))
    return max(_concordant_pairs(*_correct_and_wrong(levels, lddt)) / max(pairs, 1), MODEL_ROC_AUC.miss)


def pick_accuracy(levels: Levels, lddt: Floats, residues: float) -> float:
    """The chance that the more trusted of two residues, drawn from all `residues` of the target, is correct.

    A ROC AUC would rise when a server spoils the doubtful part of its own model and says so. This never
    gains from a wrong residue. Values that are all the same pick nothing.
    """
    correct, wrong = _correct_and_wrong(levels, lddt)
    if len(np.union1d(correct, wrong)) < 2:
        return PICK_ACCURACY.miss
    return (len(correct) ** 2 + 2 * _concordant_pairs(correct, wrong)) / residues**2


def _correct_and_wrong(levels: Levels, lddt: Floats) -> tuple[Levels, Levels]:
    """The levels of the correct residues that have an estimate, and those of the wrong ones."""
    levels, lddt = judged_residues(levels, lddt)
    return levels[lddt >= CORRECT_LDDT], levels[lddt < CORRECT_LDDT]


def _concordant_pairs(correct: Levels, wrong: Levels) -> float:
    """In how many pairs of a correct and a wrong residue the correct one is trusted more. A tie counts half."""
    correct = np.sort(correct)
    return float(np.searchsorted(correct, wrong, "left").sum() + np.searchsorted(correct, wrong, "right").sum()) / 2
