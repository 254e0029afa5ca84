"""Score every ligand of a reference: in each assembly that holds it, keeping the best.

Each score first asks the reference alone whether a ligand counts. From then on, whatever leaves the ligand without a
value is a miss of the model's, so nothing that a model holds can take a ligand out of a mean.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

from cameo_ops.domain.ligands import LigandKind, Relevance, ScoredLigand
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import LIGAND_MISSES, LIGAND_SCORES
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.ligands.assignment import Match, assign, matches
from cameo_ops.scoring.ligands.bonds import bond_graph, component_id, is_collapsed
from cameo_ops.scoring.ligands.budget import Budget, model_budget
from cameo_ops.scoring.ligands.contacts import has_close_contacts, ligand_contacts, ligand_drmsd
from cameo_ops.scoring.ligands.controls import RATERS, against_itself, own_match
from cameo_ops.scoring.ligands.copies import Copy, short_chains, small_molecules
from cameo_ops.scoring.ligands.descriptors import descriptor_graph
from cameo_ops.scoring.ligands.lddt_bs import binding_site, check_site, lddt_bs
from cameo_ops.scoring.ligands.lddt_lp import lddt_lp
from cameo_ops.scoring.ligands.natives import Compound, Native, compounds_in, natives
from cameo_ops.scoring.ligands.poses import Pose, Poses
from cameo_ops.scoring.ligands.surplus import without_junk_chains
from cameo_ops.scoring.ligands.validity import can_check, check_chemistry, failed_checks
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.recleaning import recleaned, recleaned_assembly
from cameo_ops.scoring.result_builder import ResultBuilder
from cameo_ops.structure.ligands import FileContents
from cameo_ops.structure.limits import MAX_LIGANDS
from cameo_ops.structure.residues import Cleanup

# Each of the two assignments is made by its own score, and serves the ones beside it.
_FAMILIES = {
    "bisyrmsd": ("bisyrmsd", "lddt_lp", "pose_valid"),
    "lddt_pli": ("lddt_pli", "ligand_drmsd", "ligand_contacts"),
    "lddt_bs": ("lddt_bs",),
}
_OF_A_MATCH: dict[str, Callable[[Comparison, Match], float]] = {
    "lddt_lp": lddt_lp,
    "ligand_drmsd": ligand_drmsd,
    "ligand_contacts": ligand_contacts,
}
_HIGHER_IS_BETTER = {score.name: score.higher_is_better for score in LIGAND_SCORES}
_PER_WAY_AND_ATOM = 50  # steps of a score of a match
# What the reference was found not to cause, the model did.
_AS_MISS = {ScoreReason.SEARCH_LIMIT.value: ScoreReason.MODEL_SEARCH_LIMIT.value}

Item = TypeVar("Item")


@dataclass(frozen=True)
class _Outcome:
    """Of one ligand in one assembly, for the score that leads a family."""

    pair: Comparison
    copy: Copy
    value: float | None = None
    reason: str | None = None
    matches: Sequence[Match] = ()  # the assigned one, then those of its pose with the reference's alternatives

    def merit(self, lead: str) -> tuple[bool, bool, float]:
        """A value beats a miss, and a miss beats an assembly in which the ligand does not count."""
        value = (self.value or 0.0) * (1 if _HIGHER_IS_BETTER[lead] else -1)
        return self.value is not None, self.reason in LIGAND_MISSES, value


@dataclass(eq=False)
class LigandScorer:
    model: FileContents
    wanted: Collection[str]  # names of `LIGAND_SCORES`
    descriptors: Sequence[str]
    relevance: Relevance
    warnings: list[str]
    _best: dict[str, dict[str, _Outcome]] = field(default_factory=dict)  # by ligand and leading score
    _touching: set[str] = field(default_factory=set)  # the ligands that have contacts for `ligand_contacts`

    def score(self, pairs: Sequence[Comparison]) -> tuple[tuple[ScoredLigand, ...], tuple[ScoredLigand, ...]]:
        """The small molecules and the short chains. `pairs` holds the model against every assembly."""
        found: tuple[dict[str, list[str]], ...] = {}, {}
        copies: dict[str, Copy] = {}
        for pair in pairs:
            molecules = self._within_limit(small_molecules(pair.assembly), "reference")
            chains = list(short_chains(pair.assembly).values()) if "lddt_bs" in self.wanted else []
            for assemblies, own in zip(found, (molecules, chains), strict=True):
                for copy in own:
                    copies.setdefault(copy.placed.name, copy)
                    assemblies.setdefault(copy.placed.name, []).extend(filter(None, [pair.assembly.id]))
            for lead in RATERS:
                if molecules and any(name in self.wanted for name in _FAMILIES[lead]):
                    self._score_poses(pair, molecules, lead)
            for copy in self._additives_last(molecules + chains) if "lddt_bs" in self.wanted else ():
                self._keep("lddt_bs", self._score_site(pair, copy))
        held = found[0] | found[1]
        rows = {c.placed.name: self._row(c, held[c.placed.name]) for c in self._additives_last(copies.values())}
        molecules_found, chains_found = (tuple(rows[name] for name in own) for own in found)
        return molecules_found, chains_found

    @memoised
    def _reference_budget(self, score: str) -> Budget:
        return Budget()

    @memoised
    def _budget(self, score: str) -> Budget:
        return model_budget()

    def _is_additive(self, copy: Copy) -> bool:
        return not self.relevance.holds(_component(copy), copy.kind)

    def _additives_last(self, copies: Iterable[Copy]) -> list[Copy]:
        """So that they are the first to go without when a budget runs out."""
        return sorted(copies, key=self._is_additive)

    def _within_limit(self, ligands: Sequence[Item], side: str) -> list[Item]:
        if len(ligands) > MAX_LIGANDS:
            self.warnings.append(f"{side}: only the first {MAX_LIGANDS:,} ligands were looked at")
        return list(ligands[:MAX_LIGANDS])

    def _keep(self, lead: str, outcome: _Outcome) -> None:
        best = self._best.setdefault(outcome.copy.placed.name, {})
        if lead not in best or outcome.merit(lead) > best[lead].merit(lead):
            best[lead] = outcome

    def _objection(self, score: str, check: Callable[[], object]) -> str | None:
        """The reason, if any, for which the reference alone leaves a ligand without this score."""
        sheet = ResultBuilder(self.warnings)
        sheet.attempt(score, check)
        return sheet.unscored.get(score)

    def _of_model(
        self, score: str, function: Callable[[], Item], control: Callable[[], object] | None = None
    ) -> tuple[Item | None, str | None]:
        """A value or a miss. An error is ours only if `control`, the same for the reference itself, fails as well."""
        sheet = ResultBuilder(self.warnings)
        value, reason = sheet.attempt(score, function), sheet.unscored.get(score)
        if reason == ScoreReason.SCORE_FAILED:
            is_ours = control is not None and self._objection(score, control) is not None
            return None, reason if is_ours else ScoreReason.BREAKS_SCORER.value
        if reason is None or reason in LIGAND_MISSES:
            return value, reason
        return None, _AS_MISS.get(reason, ScoreReason.MODEL_BINDING_SITE.value)

    def _require_sound(self, copy: Copy) -> None:
        if fault := copy.deposited.fault:
            self.warnings.append(f"reference: ligand {copy.deposited.name} is not scored: {fault}")
            raise Unscored(ScoreReason.BAD_LIGAND)

    def _score_site(self, pair: Comparison, copy: Copy) -> _Outcome:
        def check() -> None:
            self._require_sound(copy)
            itself = against_itself(pair.assembly, pair.options)
            check_site(itself, binding_site(pair.assembly, copy), pair.by_number, self._reference_budget("lddt_bs"))

        def of_model() -> float:
            return lddt_bs(pair, binding_site(pair.assembly, copy), self._budget("lddt_bs"))

        def control() -> float:
            itself = against_itself(pair.assembly, pair.options)
            return lddt_bs(itself, binding_site(pair.assembly, copy), model_budget())

        if reason := self._objection("lddt_bs", check):
            return _Outcome(pair, copy, None, reason)
        return _Outcome(pair, copy, *self._of_model("lddt_bs", of_model, control))

    def _score_poses(self, pair: Comparison, copies: list[Copy], lead: str) -> None:
        reasons = {
            copy: self._objection(lead, partial(self._check_pose, pair, copy, lead))
            for copy in self._additives_last(copies)
        }
        candidates: list[list[Match]] = [[] for _ in copies]
        alternatives = self._alternatives(pair, [copy for copy in copies if not reasons[copy]])
        for index, copy in sorted(enumerate(copies), key=lambda item: self._is_additive(item[1])):
            if copy in alternatives:
                found, reason = self._of_model(lead, partial(self._matches, pair, alternatives[copy], lead))
                candidates[index], reasons[copy] = found or [], reason or ScoreReason.STOICHIOMETRY.value
                if lead == "lddt_pli" and has_close_contacts(self._reference_receptors(pair), copy.placed):
                    self._touching.add(copy.placed.name)
        assigned = assign(candidates, _HIGHER_IS_BETTER[lead])
        for index, copy in enumerate(copies):
            if match := assigned.get(index):
                others = [m for m in candidates[index] if m.model_index == match.model_index and m is not match]
                self._keep(lead, _Outcome(pair, copy, match.value, None, [match, *others]))
            else:
                self._keep(lead, _Outcome(pair, copy, None, reasons[copy] or ScoreReason.ALTERNATIVE.value))

    def _check_pose(self, pair: Comparison, copy: Copy, lead: str) -> None:
        """Raises unless the reference, as its own model, gets a value for this ligand within the budget."""
        self._require_sound(copy)
        native = self._native(pair, copy)
        steps = own_match(self._reference_receptors(pair), copy.placed, native, lead)[1]
        self._reference_budget(lead).spend(steps * len(self._compounds(pair)[native].copies))

    def _alternatives(self, pair: Comparison, copies: list[Copy]) -> dict[Copy, list[Copy]]:
        """For the first of these copies in each place, all that are there."""
        among, compounds = set(copies), set(self._compounds(pair).values()) if copies else set()
        places = ([copy for copy in place if copy in among] for compound in compounds for place in compound.places)
        return {place[0]: place for place in places if place}

    def _matches(self, pair: Comparison, alternatives: list[Copy], lead: str) -> list[Match]:
        if not self.model.ligands:
            raise Unscored(ScoreReason.NO_LIGAND)
        receptors, poses = self._receptors(pair), self._poses(pair.assembly.contents)
        found, reason = [], ScoreReason.IDENTITY
        for copy in alternatives:
            native = self._native(pair, copy)
            rate = RATERS[lead](receptors, copy.placed, self._budget(lead))
            if counted := poses.counted(receptors, native, self._compounds(pair)[native]):
                found += matches(copy.placed, native, counted, rate)
                reason = ScoreReason.MODEL_BINDING_SITE
        if not found:
            raise Unscored(reason)
        return found

    @memoised
    def _receptors(self, pair: Comparison) -> Comparison:
        return without_junk_chains(recleaned(pair, self.model, Cleanup.RECEPTOR))

    def _reference_receptors(self, pair: Comparison) -> Comparison:
        return against_itself(recleaned_assembly(pair.assembly, Cleanup.RECEPTOR), pair.options)

    def _native(self, pair: Comparison, copy: Copy) -> Native:
        return natives(pair.assembly.contents, self._valid_descriptors)[copy.deposited]

    def _compounds(self, pair: Comparison) -> dict[Native, Compound]:
        return compounds_in(pair.assembly, self._valid_descriptors)

    @cached_property
    def _valid_descriptors(self) -> tuple[str, ...]:
        for text in self.descriptors:
            if not descriptor_graph(text):
                self.warnings.append(f"the compound {text[:60]!r} is not a valid InChI or SMILES, and was left out")
        return tuple(text for text in self.descriptors if descriptor_graph(text))

    @memoised
    def _poses(self, reference: FileContents) -> Poses:
        graphs = dict.fromkeys(native.graph for native in natives(reference, self._valid_descriptors).values())
        compounds = [graph for graph in graphs if graph.is_connected]
        usable = []
        for index, pose in enumerate(self._within_limit(self.model.ligands, "model")):
            fault = pose.fault or (is_collapsed(pose) and "its atoms lie on top of one another")
            if not fault and (graph := bond_graph(pose, compounds, self._valid_descriptors)).is_connected:
                usable.append(Pose(index, pose, graph))
            else:
                fault = fault or "its atoms are not all bonded into one molecule"
                self.warnings.append(f"model: ligand {pose.name} was left out: {fault}")
        return Poses(usable, self.warnings)

    def _row(self, copy: Copy, assemblies: list[str]) -> ScoredLigand:
        best = self._best[copy.placed.name]
        scores, unscored = {}, {}
        failed: tuple[str, ...] | None = None
        for lead, outcome in best.items():
            for score in (score for score in _FAMILIES[lead] if score in self.wanted):
                value, reason = outcome.value, outcome.reason
                if score != lead and (value is not None or reason in LIGAND_MISSES):
                    if objection := self._objection(score, partial(self._check_further, score, outcome)):
                        value, reason = None, objection
                    elif value is not None and score in _OF_A_MATCH:
                        value, reason = self._of_matches(score, outcome, partial(self._of_match, score))
                    elif value is not None:
                        failed, reason = self._of_matches(score, outcome, self._failed_checks)
                        value = None if failed is None else float(not failed)
                if value is None:
                    unscored[score] = str(reason)
                else:
                    scores[score] = value

        by_rmsd, by_contacts = (next(iter(best[lead].matches), None) if lead in best else None for lead in RATERS)
        either, site = by_rmsd or by_contacts, best.get("lddt_bs")
        residues = binding_site(site.pair.assembly, site.copy) if site and not copy.deposited.fault else None
        return ScoredLigand(
            reference=copy.placed.name,
            component=_component(copy),
            kind=copy.kind.value,
            relevant=not self._is_additive(copy),
            assemblies=tuple(assemblies),
            scores=scores,
            unscored=unscored,
            model=by_rmsd.model.name if by_rmsd else None,
            contact_model=by_contacts.model.name if by_contacts else None,
            coverage=either.coverage if either else None,
            binding_site=tuple(site.pair.reference.residue_keys(residues)) if site and residues is not None else (),
            failed_checks=failed or (),
        )

    def _check_further(self, score: str, outcome: _Outcome) -> None:
        """Raises if the reference has the family's leading score for this ligand, but cannot have this one."""
        if score == "ligand_contacts" and outcome.copy.placed.name not in self._touching:
            raise Unscored(ScoreReason.NO_CONTACT)
        if score == "pose_valid" and self.model.ligands and not can_check():
            raise Unscored(ScoreReason.NOT_INSTALLED)
        if score == "pose_valid" and outcome.matches:
            check_chemistry(outcome.matches[0], self._valid_descriptors)
        against_itself(outcome.pair.assembly, outcome.pair.options).require_all_atoms()

    def _of_matches(
        self, score: str, outcome: _Outcome, function: Callable[[Comparison, Sequence[Match]], Item]
    ) -> tuple[Item | None, str | None]:
        def control() -> Item:
            itself, match = self._reference_receptors(outcome.pair), outcome.matches[0]
            lead = next(lead for lead, family in _FAMILIES.items() if score in family)
            return function(itself, [own_match(itself, match.reference, match.native, lead)[0]])

        return self._of_model(score, partial(function, self._receptors(outcome.pair), outcome.matches), control)

    def _of_match(self, score: str, pair: Comparison, found: Sequence[Match]) -> float:
        self._budget(score).spend(_PER_WAY_AND_ATOM * found[0].ways.size)
        return _OF_A_MATCH[score](pair, found[0])

    def _failed_checks(self, pair: Comparison, found: Sequence[Match]) -> tuple[str, ...]:
        """Against the alternative that it fails least, since those may be each other's stereoisomers."""
        budget = self._budget("pose_valid")
        return min((failed_checks(pair, match, self._valid_descriptors, budget) for match in found), key=len)


def _component(copy: Copy) -> str | None:
    is_chain = copy.kind in (LigandKind.PEPTIDE, LigandKind.NUCLEOTIDE)  # its sequence may spell an id
    return copy.deposited.component if is_chain else component_id(copy.deposited)
