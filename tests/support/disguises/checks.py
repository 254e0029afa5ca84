"""Score a combination of disguises, and say what is wrong with it. Only this module of the folder uses our code."""

from dataclasses import replace

from pytest import approx

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.participants.replies.models import check_model, read_models
from cameo_ops.participants.replies.opening import read_reply
from cameo_ops.participants.replies.unpacking import ReplyFile
from cameo_ops.scoring import prepare_reference, score
from tests.support.disguises.writers import save

TOLERANCE = 0.002
SCORES = (
    *("lddt", "oligo_lddt", "bb_lddt", "lddt_noncanonical", "coverage", "stoichiometry_match", "rmsd", "tm_score"),
    *("ilddt", "qs_global", "ics", "dockq_wave_full", "inf_all", "bisyrmsd", "lddt_pli", "lddt_bs", "ligand_success"),
)
# A refusal is to name what is wrong with the file's form. These would send its author the wrong way.
MISLEADING = (ScoreReason.NO_MATCHING_CHAIN, ScoreReason.NO_POLYMER)


def scores_of(model, poses, reference, names=SCORES):
    """The value, or else the reason, of each score."""
    result = score(model, reference, model_ligands=poses, scores=names)
    return result.scores | result.unscored


def anonymous_copy(model, poses, folder):
    """Hand a model and its ligand files to intake. Returns the paths of the copies that others may see."""
    first, *_ = read_reply(Bundle({model.name: model.read_bytes()}).to_bytes(), read_models)
    if poses:
        first = replace(first, ligand_files=tuple(ReplyFile(pose.name, pose.read_bytes()) for pose in poses))
    checked, *_ = [first] if first.reason else check_model(first, ())
    if checked.reason:
        raise InputError(f"intake refused it: {checked.detail}", checked.reason)
    (folder / "anonymous").write_bytes(checked.anonymous)
    (folder / "anonymous.sdf").write_bytes(checked.anonymous_ligands or b"")
    return folder / "anonymous", [folder / "anonymous.sdf"] if checked.anonymous_ligands else []


class Checker:
    """Scores each subject's plain files once, for all its combinations."""

    def __init__(self, folder):
        self.folder, self._plain = folder, {}

    def plain(self, subject):
        """The model's path, the prepared reference, and their scores."""
        if subject not in self._plain:
            folder = self.folder / f"plain{len(self._plain)}"
            model, _ = save(subject.model, folder, "model")
            reference = prepare_reference(save(subject.reference, folder, "reference")[0])
            self._plain[subject] = model, reference, scores_of(model, (), reference)
        return self._plain[subject]

    def folder_of(self, combination):
        return self.folder / f"seed{combination.seed}"

    def fault(self, combination):
        """How the disguised file's scores, or its anonymous copy's, differ from the plain ones. None if they do not."""
        model, reference, expected = self.plain(combination.subject)
        folder, poses, copy = self.folder_of(combination), (), "the file"
        if combination.side == "model":
            model, poses = save(combination.draft(), folder, "model")
        else:
            reference, _ = save(combination.draft(), folder, "reference")
        try:
            found = scores_of(model, poses, reference)
        except InputError as error:
            return None if combination.may_be_refused and error.reason not in MISLEADING else f"refused: {error}"
        if combination.side == "model" and found == approx(expected, abs=TOLERANCE):
            try:
                found, copy = scores_of(*anonymous_copy(model, poses, folder), reference), "its anonymous copy"
            except InputError as error:
                return f"its anonymous copy: {error}"
        wrong = [name for name in expected if found[name] != approx(expected[name], abs=TOLERANCE)]
        listed = ", ".join(f"{name} {_shown(found[name])} for {_shown(expected[name])}" for name in wrong)
        return f"{copy} gives {listed}" if wrong else None

    def smallest(self, combination):
        """A failing combination without the disguises that the failure does not need."""
        for disguise in combination.in_order:
            smaller = combination.without(disguise)
            if smaller.fits() and self.fault(smaller):
                return self.smallest(smaller)
        return combination

    def report(self, combination):
        smallest = self.smallest(combination)
        return f"{smallest}: {self.fault(smallest)}. The files are in {self.folder_of(smallest)}"


def _shown(value):
    return value if isinstance(value, str) else f"{value:.3f}"
