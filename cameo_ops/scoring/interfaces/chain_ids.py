"""Which of a reference's chains the caller's partners mean. A chain has up to three kinds of id."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.interfaces.partners import named_chains
from cameo_ops.scoring.reference import Reference
from cameo_ops.structure.files import refusal

Groups = tuple[tuple[str, ...], ...]

# In the order in which they are tried. Each is also a prefix that settles the matter, as in `auth:H`.
_KINDS = {"label": "the file's chain ids", "name": "the names in results", "auth": "the author's ids"}
_MOST_LISTED = 30


@dataclass(frozen=True)
class _ChainIds:
    """For each kind of id, the deposited polymer chains that each id stands for, by their names in results."""

    names: dict[str, dict[str, list[str]]]

    @classmethod
    def of(cls, reference: Reference) -> "_ChainIds":
        atoms = reference.assemblies[0].contents.atoms
        names: dict[str, dict[str, list[str]]] = {kind: defaultdict(list) for kind in _KINDS}
        for chain in (atoms.chains[index] for index in np.unique(atoms.chain[atoms.is_polymer])):
            for kind, ids in zip(_KINDS, (chain.chain_ids, [chain.name], chain.author_ids), strict=True):
                for chain_id in filter(None, sorted(ids)):
                    names[kind][chain_id].append(chain.name)
        return cls(names)

    def chains(self, given: str, kind: str) -> list[str]:
        """The chains of one id, which is of this kind unless it has a prefix. `2.H` is the second copy of `H`."""
        prefix, _, rest = given.partition(":")
        names, chain_id = (self.names[prefix], rest) if prefix in _KINDS else (self.names[kind], given)
        copy, _, deposited = chain_id.partition(".")
        return names.get(chain_id) or [f"{copy}.{name}" for name in names.get(deposited, ())]

    def reading(self, given: Sequence[str], kind: str) -> list[str]:
        """The chains of several ids; none unless each id has some, and has them to itself."""
        found = [self.chains(chain_id, kind) for chain_id in given]
        chains = [name for names in found for name in names]
        return chains if all(found) and len({*chains}) == len(chains) else []

    def kind_of(self, *scopes: Sequence[str]) -> str | None:
        """The first kind that fits all ids of the first scope or, failing that, of the next."""
        return next((kind for given in scopes for kind in _KINDS if self.reading(given, kind)), None)


def resolve_partners(reference: Reference, partners: Groups) -> tuple[Groups, list[str]]:
    """Return the partners under the names that results have for their chains, and warnings.

    People keep to one kind of id, so one that fits all partners goes before one that fits a single group or id.
    Raises InputError for a chain that is named twice, or that no assembly has.
    """
    if not (everyone := [chain_id for group in partners for chain_id in group]):
        return (), []
    _require_once(everyone)
    ids, resolved, warnings = _ChainIds.of(reference), [], []
    for group in partners:
        chains: list[str] = []
        for chain_id in group:
            if not (kind := ids.kind_of(everyone, group, [chain_id])):
                raise _unknown(reference, ids, chain_id)
            names = ids.chains(chain_id, kind)
            if not any(named_chains(assembly, tuple(names)) for assembly in reference.assemblies):
                detail = f"chain {chain_id!r} is in none of the assemblies that are scored"
                raise refusal(reference.name, ScoreReason.BAD_OPTION, detail)
            chains += names
        resolved.append(tuple(dict.fromkeys(chains)))
        warnings += _other_meaning(ids, group, resolved[-1], everyone if ids.kind_of(everyone) else group)
    _require_once([name for group in resolved for name in group])
    if all(len(group) < 2 for group in resolved):
        warnings.append("each partner is a single chain, which changes nothing; name those of one side together: H,L")
    return tuple(resolved), warnings


def _require_once(names: list[str]) -> None:
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"chain {name!r} is named twice among the partners", ScoreReason.BAD_OPTION)


def _other_meaning(ids: _ChainIds, group: Sequence[str], taken: Sequence[str], scope: Sequence[str]) -> list[str]:
    """A warning if another kind of id fits as well, and means other chains."""
    for kind, words in _KINDS.items():
        other = ids.reading(group, kind)
        if ids.reading(scope, kind) and {*other} != {*taken}:
            meant, instead = ",".join(f"name:{name}" for name in taken), ",".join(f"{kind}:{name}" for name in group)
            return [
                f"partner {','.join(group)} was taken as chain {', '.join(taken)} of the results, but by {words} it is"
                f" chain {', '.join(other)}; write {meant} for the first, or {instead} for the second"
            ]
    return []


def _unknown(reference: Reference, ids: _ChainIds, chain_id: str) -> InputError:
    names, authors = (", ".join(list(ids.names[kind])[:_MOST_LISTED]) for kind in ("name", "auth"))
    by_author = f", which the author calls {authors}" if authors not in ("", names) else ""
    return refusal(reference.name, ScoreReason.BAD_OPTION, f"it has no chain {chain_id!r}, only {names}{by_author}")
