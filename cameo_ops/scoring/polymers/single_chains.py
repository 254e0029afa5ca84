"""The scores of each chain of the reference on its own, against the model chain that is mapped to it."""

from collections.abc import Callable, Mapping
from functools import partial

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import CHAIN_SCORES
from cameo_ops.scoring.comparison import Comparison, Unscored, attempt
from cameo_ops.scoring.polymers.gdt import gdt_ts_of_chain, rmsd_of_chain
from cameo_ops.scoring.polymers.lddt import lddt_of_chain
from cameo_ops.scoring.polymers.tm_score import tm_score_of_chain
from cameo_ops.scoring.result import ScoredChain
from cameo_ops.structure.arrays import ABSENT

_FUNCTIONS: dict[str, Callable[[Comparison, int], float]] = {
    "lddt": lddt_of_chain,
    "tm_score": tm_score_of_chain,
    "gdt_ts": gdt_ts_of_chain,
    "rmsd": rmsd_of_chain,
}


def score_chains(
    pair: Comparison, values: Mapping[str, float], reasons: Mapping[str, str | None], warnings: list[str]
) -> tuple[ScoredChain, ...]:
    """Score each chain by those `CHAIN_SCORES` for which the whole model has a value or a reason."""
    names = [score.name for score in CHAIN_SCORES if score.name in values or reasons.get(score.name)]
    chains = []
    for chain, model_chain in enumerate(pair.mapping.tolist() if names else ()):
        outcomes = {
            name: (values.get(name), reasons.get(name))
            if pair.reference.n_chains == 1 and (name not in values or _judges_mapped_chain(pair, name))
            else attempt(name, partial(_score, name, pair, chain), warnings)
            for name in names
        }
        chains.append(
            ScoredChain(
                reference_chain=pair.reference.chain_names[chain],
                model_chain=None if model_chain == ABSENT else pair.model.chain_names[model_chain],
                scores={name: value for name, (value, _) in outcomes.items() if value is not None},
                unscored={name: reason for name, (_, reason) in outcomes.items() if reason},
            )
        )
    return tuple(chains)


def _judges_mapped_chain(pair: Comparison, name: str) -> bool:
    """Whether a whole model's score is of the mapped chain. Of surplus copies, a superposition may pick another."""
    return name == "lddt" or bool(pair.rigid_mapping[0] == pair.mapping[0])


def _score(name: str, pair: Comparison, chain: int) -> float:
    if pair.mapping[chain] == ABSENT:
        is_mappable = chain in pair.reference_groups.chains.residues
        raise Unscored(ScoreReason.CHAIN_NOT_MAPPED if is_mappable else ScoreReason.CHAIN_TOO_SHORT)
    return _FUNCTIONS[name](pair, chain)
