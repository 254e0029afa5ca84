"""Assign a model's ligands to the reference's, and take the scores that need such a pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import CATALOGUE, LIGAND_MISSES
from cameo_ops.scoring.comparison import Comparison, Unscored, Value, attempt
from cameo_ops.scoring.graphs import descriptor_parts
from cameo_ops.scoring.ligands.assignment import Match, PoseScorer, assign, match_poses
from cameo_ops.scoring.ligands.bisyrmsd import bisyrmsd_scorer
from cameo_ops.scoring.ligands.budget import Budget, Budgets
from cameo_ops.scoring.ligands.contacts import has_close_contacts, ligand_contacts, ligand_drmsd
from cameo_ops.scoring.ligands.controls import (
    Outcome,
    against_itself,
    reference_reason,
    require_readable,
    value_or_miss,
)
from cameo_ops.scoring.ligands.copies import LigandCopy
from cameo_ops.scoring.ligands.identities import CompoundCopies, Identity, compounds_in, identify
from cameo_ops.scoring.ligands.lddt_lp import lddt_lp
from cameo_ops.scoring.ligands.lddt_pli import lddt_pli_scorer
from cameo_ops.scoring.ligands.poses import ModelPoses, Pose
from cameo_ops.scoring.ligands.surplus import without_junk_chains
from cameo_ops.scoring.ligands.validity import failed_checks, require_chemistry
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.residues import Cleanup


class Assignment(NamedTuple):
    """How one score pairs the ligands."""

    scorer: Callable[[Comparison, Molecule, Budget], PoseScorer]
    without_value: ScoreReason  # for a ligand that has none even against itself
    also_serves: tuple[str, ...]  # the scores that take its pairs


ASSIGNMENTS = {
    "bisyrmsd": Assignment(bisyrmsd_scorer, ScoreReason.TARGET_BINDING_SITE, ("lddt_lp", "pose_valid")),
    "lddt_pli": Assignment(lddt_pli_scorer, ScoreReason.NO_CONTACT, ("ligand_drmsd", "ligand_contacts")),
    "lddt_pli_foldbench": Assignment(partial(lddt_pli_scorer, counts_added=False), ScoreReason.NO_CONTACT, ()),
}
_OF_A_MATCH: dict[str, Callable[[Comparison, Match, Budget], float]] = {
    "lddt_lp": lambda pair, match, _: lddt_lp(pair, match),
    "ligand_drmsd": ligand_drmsd,
    "ligand_contacts": ligand_contacts,
}
_MAPPED_ATOM_STEPS = 50  # of one of those, for each atom of each atom map


@dataclass(eq=False)
class PoseScores:
    """The pose scores of one model, in all assemblies of the reference."""

    model: FileContents
    given_descriptors: Sequence[str]
    budgets: Budgets
    warnings: list[str]
    _with_contacts: set[str] = field(default_factory=set)  # the ligands that can have `ligand_contacts`

    def assign(self, score: str, pair: Comparison, copies: list[LigandCopy], order: list[LigandCopy]) -> list[Outcome]:
        """Pair an assembly's ligands with the model's by one of the `ASSIGNMENTS`. They spend the budget in `order`."""
        checks = {copy: partial(self._check_control, score, pair, copy) for copy in order}
        reasons = {copy: reference_reason(score, check, self.warnings) for copy, check in checks.items()}
        alternatives = self._alternatives(pair, {copy for copy in copies if not reasons[copy]})
        candidates: dict[LigandCopy, list[Match]] = {copy: [] for copy in copies}
        for copy in filter(alternatives.__contains__, order):
            matches, reason = value_or_miss(score, partial(self._match, score, pair, alternatives[copy]), self.warnings)
            candidates[copy], reasons[copy] = matches or [], reason or ScoreReason.STOICHIOMETRY.value
            if score == "lddt_pli" and has_close_contacts(_control(pair), copy.placed):
                self._with_contacts.add(copy.name)
        assigned, outcomes = assign(list(candidates.values()), CATALOGUE[score].higher_is_better), []
        for index, (copy, matches) in enumerate(candidates.items()):
            if match := assigned.get(index):
                others = [other for other in matches if other.pose is match.pose and other is not match]
                outcomes.append(Outcome(pair, copy, match.value, matches=[match, *others]))
            else:
                outcomes.append(Outcome(pair, copy, reason=reasons[copy] or ScoreReason.ALTERNATIVE.value))
        return outcomes

    def from_assignment(self, score: str, assigned_by: str, outcome: Outcome) -> Outcome:
        """Take a score that an assignment also serves, from the outcome of that assignment."""

        def measure(compute: Callable[[Comparison, Sequence[Match]], Value]) -> tuple[Value | None, str | None]:
            def control() -> Value:
                itself, match = _control(outcome.pair), outcome.matches[0]
                return compute(itself, [_match_to_itself(itself, assigned_by, match.reference, match.identity)[0]])

            on_model = partial(compute, self._receptors(outcome.pair), outcome.matches)
            return value_or_miss(score, on_model, self.warnings, control)

        if outcome.value is None and outcome.reason not in LIGAND_MISSES:
            return outcome
        if reason := reference_reason(score, partial(self._check_further, score, outcome), self.warnings):
            return replace(outcome, value=None, reason=reason)
        if outcome.value is None:
            return outcome
        if score in _OF_A_MATCH:
            value, reason = measure(partial(self._of_assigned_match, score))
            return replace(outcome, value=value, reason=reason)
        failed, reason = measure(self._fewest_failed_checks)
        return replace(outcome, value=None if reason else float(not failed), reason=reason, failed_checks=failed or ())

    def warn_of_uncounted(self, reference: FileContents) -> None:
        """Once every assembly is scored, name the model's ligands that played no part."""
        if self.model.ligands:
            attempt("ligands", lambda: self._poses(reference).warn_of_uncounted(), self.warnings)

    def _check_control(self, score: str, pair: Comparison, copy: LigandCopy) -> None:
        """Raise unless the reference, as its own model, gets a value for this ligand within the budget."""
        require_readable(copy, self.warnings)
        identity = self._identities(pair.assembly.contents)[copy.deposited]
        _, steps = _match_to_itself(_control(pair), score, copy.placed, identity)
        self.budgets.of_reference[score].spend(steps * len(self._compounds(pair)[identity].copies))

    def _check_further(self, score: str, outcome: Outcome) -> None:
        """Raise if the reference's ligand can be assigned, but cannot have this further score."""
        if score == "ligand_contacts" and outcome.copy.name not in self._with_contacts:
            raise Unscored(ScoreReason.NO_CONTACT)
        if score == "pose_valid" and outcome.matches:
            require_chemistry(outcome.matches[0], self._descriptors)
        against_itself(outcome.pair.assembly, outcome.pair.options).require_all_atoms()

    def _alternatives(self, pair: Comparison, copies: set[LigandCopy]) -> dict[LigandCopy, list[LigandCopy]]:
        """For the first of these copies in each place, all of them that are there."""
        compounds = set(self._compounds(pair).values()) if copies else set()
        places = ([copy for copy in place if copy in copies] for compound in compounds for place in compound.places)
        return {place[0]: place for place in places if place}

    def _match(self, score: str, pair: Comparison, alternatives: list[LigandCopy]) -> list[Match]:
        """Score the poses that count against each alternative for one place. Raises if none gets a value."""
        if not self.model.ligands:
            raise Unscored(ScoreReason.NO_LIGAND)
        receptors, poses = self._receptors(pair), self._poses(pair.assembly.contents)
        matches, reason = [], ScoreReason.IDENTITY
        for copy in alternatives:
            identity = self._identities(pair.assembly.contents)[copy.deposited]
            scorer = ASSIGNMENTS[score].scorer(receptors, copy.placed, self.budgets.of_model[score])
            if counted := poses.counted(receptors, identity, self._compounds(pair)[identity]):
                matches += match_poses(copy.placed, identity, counted, scorer)
                reason = ScoreReason.MODEL_BINDING_SITE
        if not matches:
            raise Unscored(reason)
        return matches

    def _of_assigned_match(self, score: str, pair: Comparison, matches: Sequence[Match]) -> float:
        budget = self.budgets.of_model[score]
        budget.spend(_MAPPED_ATOM_STEPS * matches[0].pairings.size)
        return _OF_A_MATCH[score](pair, matches[0], budget)

    def _fewest_failed_checks(self, pair: Comparison, matches: Sequence[Match]) -> tuple[str, ...]:
        """Against the alternative that the pose fails least, since those may be each other's stereoisomers."""
        budget = self.budgets.of_model["pose_valid"]
        return min((failed_checks(pair, match, self._descriptors, budget) for match in matches), key=len)

    @memoised
    def _receptors(self, pair: Comparison) -> Comparison:
        """The polymers as pose scores see them: with modified residues and OXT."""
        return without_junk_chains(pair.recleaned(self.model, Cleanup.RECEPTOR))

    @memoised
    def _poses(self, reference: FileContents) -> ModelPoses:
        identities = self._identities(reference).values()
        return ModelPoses(self.model, identities, self._descriptors, self.warnings)

    def _identities(self, reference: FileContents) -> dict[Molecule, Identity]:
        return identify(reference, self._descriptors)

    def _compounds(self, pair: Comparison) -> dict[Identity, CompoundCopies]:
        return compounds_in(pair.assembly, self._descriptors)

    @cached_property
    def _descriptors(self) -> tuple[str, ...]:
        for text in self.given_descriptors:
            if not descriptor_parts(text):
                self.warnings.append(f"the compound {text[:60]!r} is not a valid InChI or SMILES, and was left out")
        return tuple(part for text in self.given_descriptors for part in descriptor_parts(text))


def _control(pair: Comparison) -> Comparison:
    return against_itself(pair.assembly.recleaned(Cleanup.RECEPTOR), pair.options)


@memoised
def _match_to_itself(itself: Comparison, score: str, ligand: Molecule, identity: Identity) -> tuple[Match, float]:
    """A reference ligand as its own pose, and the steps that scoring it took."""
    pose, budget = (Pose(0, ligand, identity.graph), identity.symmetries()), Budget()
    before = budget.steps
    matches = match_poses(ligand, identity, [pose], ASSIGNMENTS[score].scorer(itself, ligand, budget))
    if not matches:
        raise Unscored(ASSIGNMENTS[score].without_value)
    return matches[0], before - budget.steps
