"""The interface scores for each interface of the reference, and pooled for each kind of interface.

iLDDT and CAD-score each cost more than all the others, so they are there only if they are `wanted`.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import INTERFACE_SCORES
from cameo_ops.scoring.comparison import Comparison, Unscored, attempt
from cameo_ops.scoring.interfaces.antibodies import antibodies
from cameo_ops.scoring.interfaces.cad import cad_by_interface, cad_by_kind
from cameo_ops.scoring.interfaces.dockq import dockings, dockq_means
from cameo_ops.scoring.interfaces.ics import contact_interfaces, contact_scores
from cameo_ops.scoring.interfaces.ilddt import ilddt_by_interface, ilddt_by_kind
from cameo_ops.scoring.interfaces.partners import Partners, grouped, partners_of, rows_by_value
from cameo_ops.scoring.interfaces.qs import qs_scores, qs_terms
from cameo_ops.scoring.result import Interface
from cameo_ops.structure.arrays import ABSENT
from cameo_ops.structure.polymers import Polymers

_COSTLY_BY_INTERFACE = {"ilddt": ilddt_by_interface, "cad_lt": cad_by_interface}
_COSTLY_BY_KIND = {"ilddt": ilddt_by_kind, "cad_lt": cad_by_kind}


def score_interfaces(pair: Comparison, wanted: Collection[str], warnings: list[str]) -> tuple[Interface, ...]:
    """Score each interface of the reference on its own."""
    partners = partners_of(pair)
    return _scored(pair, partners, list(dockings(pair, partners)), wanted, warnings)


def score_antibody_interfaces(pair: Comparison, wanted: Collection[str], warnings: list[str]) -> tuple[Interface, ...]:
    """Score each interface that has an antibody as one side, whatever partners the caller has named."""
    if not (groups := antibodies(pair.assembly)):
        return ()
    partners, sides = grouped(pair, groups), set(map(min, groups))
    keys = [key for key in dockings(pair, partners) if not sides.isdisjoint(partners.sides(key))]
    return _scored(pair, partners, keys, wanted, warnings)


def _scored(
    pair: Comparison, partners: Partners, keys: list[int], wanted: Collection[str], warnings: list[str]
) -> tuple[Interface, ...]:
    names = [score.name for score in INTERFACE_SCORES if score.name not in _COSTLY_BY_INTERFACE or score.name in wanted]
    reasons = dict.fromkeys(("irmsd", "lrmsd"), ScoreReason.TOO_FEW_RESIDUES.value)
    costly = {}
    for name, function in _COSTLY_BY_INTERFACE.items():
        if name in wanted:
            costly[name], failure = attempt(name, partial(function, pair, partners, set(keys)), warnings)
            reasons[name] = failure or ScoreReason.NO_DISTANCES.value
    chains_of, interfaces = rows_by_value(partners.of_reference), []
    for key in keys:
        contacts, docking = dockings(pair, partners)[key]
        first, second = (chains_of[side].tolist() for side in partners.sides(key))
        scores, unscored = {}, dict.fromkeys(names, ScoreReason.CHAIN_NOT_MAPPED.value)
        if docking:
            scores = docking.scores | _pooled(pair, partners, {key}) | _values_at(key, costly)
            unscored = {name: reasons.get(name, ScoreReason.NO_INTERFACE.value) for name in names if name not in scores}
        interfaces.append(
            Interface(
                reference_chains=(_names(pair.reference, first), _names(pair.reference, second)),
                model_chains=(_model_names(pair, first), _model_names(pair, second)),
                kind=partners.kind_of(key),
                contacts=contacts,
                scores=scores,
                unscored=unscored,
                capri_class=docking.capri_class if docking else None,
            )
        )
    return tuple(interfaces)


def _names(polymers: Polymers, chains: Iterable[int]) -> str:
    return "+".join(polymers.chain_names[chain] for chain in chains)


def _model_names(pair: Comparison, reference_chains: list[int]) -> str | None:
    return _names(pair.model, (chain for chain in pair.mapping[reference_chains] if chain != ABSENT)) or None


def score_kinds(pair: Comparison, wanted: Collection[str], warnings: list[str]) -> dict[str, dict[str, float]]:
    """For each kind that the reference has, the scores of the whole complex over interfaces of that kind alone."""
    partners = partners_of(pair)
    of_kind: dict[str, set[int]] = {partners.kind_of(interface): set() for interface in dockings(pair, partners)}
    for interface in {*dockings(pair, partners), *qs_terms(pair, partners), *contact_interfaces(pair, partners)}:
        of_kind.get(partners.kind_of(interface), set()).add(interface)
    costly = {
        name: attempt(name, partial(function, pair, partners), warnings)[0]
        for name, function in _COSTLY_BY_KIND.items()
        if name in wanted
    }
    return {
        kind: dockq_means(pair, partners, keys) | _pooled(pair, partners, keys) | _values_at(kind, costly)
        for kind, keys in of_kind.items()
    }


def _pooled(pair: Comparison, partners: Partners, interfaces: set[int]) -> dict[str, float]:
    """ICS, IPS and the QS-scores over these interfaces, as far as they have contacts."""
    scores: dict[str, float] = {}
    with suppress(Unscored):  # the only contacts may be those of residues that are not mappable
        scores |= contact_scores(pair, partners, interfaces)
    if not interfaces.isdisjoint(qs_terms(pair, partners)):
        scores |= qs_scores(pair, partners, sorted(interfaces))
    return scores


def _values_at(key: int | str, by_score: Mapping[str, Mapping[Any, float] | None]) -> dict[str, float]:
    """The scores that have a value for this interface, or for this kind."""
    return {name: values[key] for name, values in by_score.items() if values and key in values}
