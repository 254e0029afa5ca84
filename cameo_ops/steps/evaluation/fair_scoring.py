"""Scoring one model in a child process, so that each failure has the reason of whoever caused it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.steps.workers.faults import controlled
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.steps.workers.job_types import Files, ReferenceFiles
from cameo_ops.steps.workers.jobs import scoring_jobs

if TYPE_CHECKING:
    from cameo_ops.scoring import Result
    from cameo_ops.scoring.result import Interface, ScoredChain

Outcome: TypeAlias = "Result | InputError"

_FAILED, _BLAMED = ScoreReason.SCORE_FAILED.value, ScoreReason.BREAKS_SCORER.value
# Keys of `unscored` for a failure that costs all ligands or all interfaces.
_LIGANDS, _INTERFACES = "ligands", "interfaces"


def score_fairly(worker: Worker, model: Files, reference: ReferenceFiles, compounds: Sequence[str]) -> "Result":
    """Score a model. Raises InputError if it has no score at all.

    What fails is tried again after a control, the reference against itself. If only the model fails, its reason is
    `breaks_scorer`. So a WorkerReason or `score_failed` is left only where the fault is ours.
    """

    def control() -> "Result":
        perfect = worker.call(scoring_jobs.reference_as_model, reference)
        return _with_lost_parts(worker.call(scoring_jobs.score_model, perfect, reference, compounds))

    def attempt() -> "Result":
        call = controlled(worker, control, ScoreReason.BREAKS_SCORER)
        return _with_lost_parts(call(scoring_jobs.score_model, model, reference, compounds))

    if _FAILED not in reasons_of(result := attempt()):
        return result
    try:
        control_result = control()
    except InputError:
        return result
    return _blamed(attempt(), control_result)


def reasons_of(outcome: Outcome) -> set[str]:
    """Return the reason why a model has no scores, or else those why single scores of it have no value."""
    if isinstance(outcome, InputError):
        return {str(outcome.reason)}
    parts: tuple[Result | ScoredChain | Interface | ScoredLigand, ...]
    parts = (outcome, *outcome.chains, *outcome.interfaces, *outcome.antibody_interfaces)
    parts += (*outcome.ligands, *outcome.chain_ligands)
    return {reason for part in parts for reason in part.unscored.values()}


def _with_lost_parts(result: "Result") -> "Result":
    """The result, saying so if a failure has left it without its list of ligands or of interfaces."""
    lost = {}
    if result.unscored.get("ligand_success") == _FAILED and not (result.ligands or result.chain_ligands):
        lost[_LIGANDS] = _FAILED
    if not result.interfaces and result.unscored.get("dockq_wave_full", _FAILED) == _FAILED:
        lost[_INTERFACES] = _FAILED
    return replace(result, unscored=result.unscored | lost)


def _blamed(result: "Result", control: "Result") -> "Result":
    """The result, with `breaks_scorer` for each failure that the control does not share."""
    of_control = {ligand.reference: ligand.unscored for ligand in (*control.ligands, *control.chain_ligands)}

    def blame(ligands: Sequence[ScoredLigand]) -> tuple[ScoredLigand, ...]:
        return tuple(
            replace(ligand, unscored=_unshared(ligand.unscored, of_control.get(ligand.reference, {})))
            for ligand in ligands
        )

    unscored = _unshared(result.unscored, control.unscored)
    of_chains = {chain.reference_chain: chain.unscored for chain in control.chains}
    chains = tuple(
        replace(chain, unscored=_unshared(chain.unscored, of_chains.get(chain.reference_chain, {})))
        for chain in result.chains
    )
    ligands, chain_ligands, interfaces = blame(result.ligands), blame(result.chain_ligands), result.interfaces
    if unscored.get(_LIGANDS) == _BLAMED:  # without rows they would drop out of the means
        ligands, chain_ligands = (tuple(map(_missed_ligand, kind)) for kind in (control.ligands, control.chain_ligands))
    if unscored.get(_INTERFACES) == _BLAMED:
        interfaces = tuple(map(_missed_interface, control.interfaces))
    return replace(
        result, unscored=unscored, chains=chains, ligands=ligands, chain_ligands=chain_ligands, interfaces=interfaces
    )


def _unshared(reasons: Mapping[str, str], of_control: Mapping[str, str]) -> dict[str, str]:
    return {name: _BLAMED if reason == _FAILED != of_control.get(name) else reason for name, reason in reasons.items()}


def _missed_ligand(ligand: ScoredLigand) -> ScoredLigand:
    """A ligand of the control without its values. What the control itself lacks keeps the reference's reason."""
    unscored = dict.fromkeys(ligand.scores, _BLAMED) | ligand.unscored
    return replace(
        ligand, scores={}, unscored=unscored, model=None, contact_model=None, coverage=None, failed_checks=()
    )


def _missed_interface(interface: "Interface") -> "Interface":
    unscored = dict.fromkeys(interface.scores, _BLAMED) | interface.unscored
    return replace(interface, model_chains=(None, None), scores={}, unscored=unscored, capri_class=None)
