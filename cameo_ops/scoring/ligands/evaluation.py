"""Score every ligand of a reference: in each assembly that holds it, keeping the best."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from cameo_ops.domain.ligands import LigandKind, Relevance, ScoredLigand
from cameo_ops.domain.scores import CATALOGUE, LIGAND_MISSES
from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.ligands.bonds import component_id
from cameo_ops.scoring.ligands.budget import Budgets, model_budget
from cameo_ops.scoring.ligands.controls import (
    Outcome,
    against_itself,
    reference_reason,
    require_readable,
    value_or_miss,
)
from cameo_ops.scoring.ligands.copies import LigandCopy, short_chains, small_molecules, within_limit
from cameo_ops.scoring.ligands.lddt_bs import check_site, lddt_bs, site_keys
from cameo_ops.scoring.ligands.pose_scores import ASSIGNMENTS, PoseScores
from cameo_ops.structure.ligands.contents import FileContents


class LigandScorer:
    """Scores one model's ligands. `wanted` are names of `LIGAND_SCORES`, and `descriptors` InChI or SMILES."""

    def __init__(
        self,
        model: FileContents,
        wanted: Collection[str],
        descriptors: Sequence[str],
        relevance: Relevance,
        warnings: list[str],
    ) -> None:
        self._wanted, self._relevance, self._warnings = wanted, relevance, warnings
        self._budgets = Budgets()
        self._pose_scores = PoseScores(model, descriptors, self._budgets, warnings)
        self._best: dict[str, dict[str, Outcome]] = defaultdict(dict)  # by the ligand's name, and the score

    def score(self, pairs: Sequence[Comparison]) -> tuple[tuple[ScoredLigand, ...], tuple[ScoredLigand, ...]]:
        """Score the small molecules, and the short chains. `pairs` holds the model against every assembly."""
        all_molecules: dict[str, LigandCopy] = {}
        all_chains: dict[str, LigandCopy] = {}
        assemblies: dict[str, list[str]] = defaultdict(list)
        for pair in pairs:
            molecules = within_limit(small_molecules(pair.assembly), "reference", self._warnings)
            chains = list(short_chains(pair.assembly).values()) if "lddt_bs" in self._wanted else []
            for seen, copies in ((all_molecules, molecules), (all_chains, chains)):
                for copy in copies:
                    seen.setdefault(copy.name, copy)
                    assemblies[copy.name] += [pair.assembly.id] if pair.assembly.id else []
            self._score_assembly(pair, molecules, chains)
        if set(self._wanted) != {"lddt_bs"}:
            self._pose_scores.warn_of_uncounted(pairs[0].assembly.contents)
        ligands = self._additives_last((all_molecules | all_chains).values())
        rows = {copy.name: self._scored_ligand(copy, assemblies[copy.name]) for copy in ligands}
        return tuple(rows[name] for name in all_molecules), tuple(rows[name] for name in all_chains)

    def _score_assembly(self, pair: Comparison, molecules: list[LigandCopy], chains: list[LigandCopy]) -> None:
        for score, assignment in ASSIGNMENTS.items():
            if molecules and any(name in self._wanted for name in (score, *assignment.also_serves)):
                for outcome in self._pose_scores.assign(score, pair, molecules, self._additives_last(molecules)):
                    self._keep_if_best(score, outcome)
        if "lddt_bs" in self._wanted:
            for copy in self._additives_last(molecules + chains):
                self._keep_if_best("lddt_bs", self._score_site(pair, copy))

    def _score_site(self, pair: Comparison, copy: LigandCopy) -> Outcome:
        def check() -> None:
            require_readable(copy, self._warnings)
            itself, budget = against_itself(pair.assembly, pair.options), self._budgets.of_reference["lddt_bs"]
            check_site(itself, copy, budget)

        def compute() -> float:
            return lddt_bs(pair, copy, self._budgets.of_model["lddt_bs"])

        def control() -> float:
            itself = against_itself(pair.assembly, pair.options)
            return lddt_bs(itself, copy, model_budget())

        if reason := reference_reason("lddt_bs", check, self._warnings):
            return Outcome(pair, copy, reason=reason)
        return Outcome(pair, copy, *value_or_miss("lddt_bs", compute, self._warnings, control))

    def _keep_if_best(self, score: str, outcome: Outcome) -> None:
        """A value beats a miss, and a miss beats an assembly in which the ligand does not count."""

        def merit(outcome: Outcome) -> tuple[bool, bool, float]:
            signed = (outcome.value or 0.0) * (1 if CATALOGUE[score].higher_is_better else -1)
            return outcome.value is not None, outcome.reason in LIGAND_MISSES, signed

        best = self._best[outcome.copy.name]
        best[score] = max(best.get(score, outcome), outcome, key=merit)

    def _scored_ligand(self, copy: LigandCopy, assemblies: list[str]) -> ScoredLigand:
        best, outcomes = self._best[copy.name], {}
        for score, outcome in best.items():
            if score in self._wanted:
                outcomes[score] = outcome
            for name in ASSIGNMENTS[score].also_serves if score in ASSIGNMENTS else ():
                if name in self._wanted:
                    outcomes[name] = self._pose_scores.from_assignment(name, score, outcome)
        assigned = {score: outcome.matches[0] for score, outcome in best.items() if outcome.matches}
        by_rmsd, by_contacts, site = assigned.get("bisyrmsd"), assigned.get("lddt_pli"), best.get("lddt_bs")
        site_residues: tuple[str, ...] = ()
        if site and not copy.deposited.fault:
            site_residues = site_keys(site.pair.assembly, site.copy)
        return ScoredLigand(
            reference=copy.name,
            component=_component(copy),
            kind=copy.kind.value,
            relevant=self._is_relevant(copy),
            assemblies=tuple(assemblies),
            scores={name: outcome.value for name, outcome in outcomes.items() if outcome.value is not None},
            unscored={name: str(outcome.reason) for name, outcome in outcomes.items() if outcome.value is None},
            model=by_rmsd.pose.molecule.name if by_rmsd else None,
            contact_model=by_contacts.pose.molecule.name if by_contacts else None,
            coverage=match.coverage if (match := by_rmsd or by_contacts) else None,
            binding_site=site_residues,
            failed_checks=outcomes["pose_valid"].failed_checks if "pose_valid" in outcomes else (),
        )

    def _is_relevant(self, copy: LigandCopy) -> bool:
        return self._relevance.holds(_component(copy), copy.kind)

    def _additives_last(self, copies: Iterable[LigandCopy]) -> list[LigandCopy]:
        """The order of scoring, so that additives are the first to go without when a budget runs out."""
        return sorted(copies, key=lambda copy: not self._is_relevant(copy))


def _component(copy: LigandCopy) -> str | None:
    is_chain = copy.kind in (LigandKind.PEPTIDE, LigandKind.NUCLEOTIDE)  # its sequence may spell an id
    return copy.deposited.component if is_chain else component_id(copy.deposited)
