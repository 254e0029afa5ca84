"""The interface scores for each interface of the reference, and pooled for each kind of interface."""

from collections.abc import Iterable
from contextlib import suppress

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import INTERFACE_SCORES
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.interfaces.dockq import dockings, dockq_means
from cameo_ops.scoring.interfaces.ics import contact_interfaces, contact_scores
from cameo_ops.scoring.interfaces.partners import partners_of, rows_by_value
from cameo_ops.scoring.interfaces.qs import qs_scores, qs_terms
from cameo_ops.scoring.result import Interface
from cameo_ops.structure.arrays import ABSENT
from cameo_ops.structure.polymers import Polymers


def score_interfaces(pair: Comparison) -> tuple[Interface, ...]:
    """Score each interface of the reference on its own."""
    partners, interfaces = partners_of(pair), []
    chains_of = rows_by_value(partners.of_reference)
    for interface, (contacts, docking) in dockings(pair).items():
        first, second = (chains_of[side].tolist() for side in partners.sides(interface))
        scores = docking.scores | _pooled(pair, {interface}) if docking else {}
        absent = [score.name for score in INTERFACE_SCORES if score.name not in scores]
        interfaces.append(
            Interface(
                reference_chains=(_names(pair.reference, first), _names(pair.reference, second)),
                model_chains=(_model_names(pair, first), _model_names(pair, second)),
                kind=partners.kind_of(interface),
                contacts=contacts,
                scores=scores,
                unscored={name: _why_absent(name, docking is not None).value for name in absent},
                capri_class=docking.capri_class if docking else None,
            )
        )
    return tuple(interfaces)


def _names(polymers: Polymers, chains: Iterable[int]) -> str:
    return "+".join(polymers.chain_names[chain] for chain in chains)


def _model_names(pair: Comparison, reference_chains: list[int]) -> str | None:
    return _names(pair.model, (chain for chain in pair.mapping[reference_chains] if chain != ABSENT)) or None


def _why_absent(name: str, is_mapped: bool) -> ScoreReason:
    if not is_mapped:
        return ScoreReason.CHAIN_NOT_MAPPED
    return ScoreReason.TOO_FEW_RESIDUES if name in ("irmsd", "lrmsd") else ScoreReason.NO_INTERFACE


def score_kinds(pair: Comparison) -> dict[str, dict[str, float]]:
    """For each kind that the reference has, the scores of the whole complex over interfaces of that kind alone."""
    partners = partners_of(pair)
    of_kind: dict[str, set[int]] = {partners.kind_of(interface): set() for interface in dockings(pair)}
    for interface in {*dockings(pair), *qs_terms(pair), *contact_interfaces(pair)}:
        of_kind.get(partners.kind_of(interface), set()).add(interface)
    return {kind: dockq_means(pair, keys) | _pooled(pair, keys) for kind, keys in of_kind.items()}


def _pooled(pair: Comparison, interfaces: set[int]) -> dict[str, float]:
    """ICS, IPS and the QS-scores over these interfaces, as far as they have contacts."""
    scores: dict[str, float] = {}
    with suppress(Unscored):  # the only contacts may be those of residues that are not mappable
        scores |= contact_scores(pair, interfaces)
    if not interfaces.isdisjoint(qs_terms(pair)):
        scores |= qs_scores(pair, sorted(interfaces))
    return scores
