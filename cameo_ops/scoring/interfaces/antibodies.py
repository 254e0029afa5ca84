"""Which chains of an assembly make one antibody: those whose variable domains pair."""

from typing import NamedTuple

import numpy as np

from cameo_ops.domain.inventory import AntibodyChain
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import close_pairs
from cameo_ops.scoring.polymers.sequences import chain_sequence, sequence_positions
from cameo_ops.scoring.reference import Assembly
from cameo_ops.scoring.variable_domains import variable_domains
from cameo_ops.structure.arrays import Floats

_FACE_DISTANCE = 10.0  # Å, between CA atoms
_FEWEST_CONTACTS = 8  # paired domains have 15 to 50, and others none


class _Domain(NamedTuple):
    chain: int
    kind: AntibodyChain
    face: Floats  # its CA atoms, (n, 3)


@memoised
def antibodies(assembly: Assembly) -> tuple[tuple[int, ...], ...]:
    """The chains of each antibody. A domain pairs with one other at most, so an scFv or a nanobody stays alone."""
    domains = _domains(assembly)
    chains_with = {domain.chain: {domain.chain} for domain in domains}
    is_free = [True] * len(domains)
    for first, second in _facing(domains):
        if is_free[first] and is_free[second]:
            is_free[first] = is_free[second] = False
            joined = chains_with[domains[first].chain] | chains_with[domains[second].chain]
            chains_with |= dict.fromkeys(joined, joined)
    return tuple(sorted({tuple(sorted(chains)) for chains in chains_with.values()}))


def _domains(assembly: Assembly) -> list[_Domain]:
    polymers, positions, domains = assembly.polymers, sequence_positions(assembly), []
    for chain in np.flatnonzero(~polymers.chain_is_nucleic).tolist():
        residues = polymers.residues_of(chain)
        for domain in variable_domains(chain_sequence(assembly, chain)):
            atoms = polymers.trace[residues][np.isin(positions[residues], domain.face)]
            domains.append(_Domain(chain, domain.kind, polymers.xyz[atoms[atoms >= 0]]))
    return domains


def _facing(domains: list[_Domain]) -> list[tuple[int, int]]:
    """The pairs of domains that lie face to face, the closest first. Two light ones may pair, two heavy ones not."""
    if len(domains) < 2:
        return []
    owner = np.repeat(np.arange(len(domains)), [len(domain.face) for domain in domains])
    first, second = close_pairs(np.concatenate([domain.face for domain in domains]), _FACE_DISTANCE, owner)
    keys, counts = np.unique(owner[first] * len(domains) + owner[second], return_counts=True)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= _FEWEST_CONTACTS)]
    pairs = (divmod(key, len(domains)) for key in keys[order].tolist())
    return [(a, b) for a, b in pairs if AntibodyChain.LIGHT in (domains[a].kind, domains[b].kind)]
