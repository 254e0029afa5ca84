"""Which residues belong to chains, and which are ligands. Water, caps and branched sugars are neither."""

import gemmi
import numpy as np

from cameo_ops.structure.arrays import ABSENT, Indices, Mask
from cameo_ops.structure.backbones import Backbones

_TYPES = gemmi.EntityType


def residue_roles(residues: Backbones) -> tuple[Mask, Mask]:
    """For each residue, whether it is in a chain, and whether it is a ligand.

    mmCIF's entities decide where the file has sequences. Otherwise a residue is in a chain if it is bonded to one, or
    stands among its ATOM records.
    """
    spans = residues.records.spans
    declared = np.array([span.entity_type.value for span in spans])[residues.span]
    is_polymer, is_ligand = declared == _TYPES.Polymer.value, declared == _TYPES.NonPolymer.value
    is_open = declared == _TYPES.Unknown.value
    if not any(span.has_sequence for span in spans):  # converters take whatever follows the first TER for ligands
        is_open |= is_ligand & residues.is_standard
    is_polymer &= ~residues.is_cap
    is_ligand &= ~residues.is_water & ~is_open
    if not (is_open := is_open & ~residues.is_water & ~residues.is_cap).any():
        return is_polymer, is_ligand

    is_hetero = residues.records.is_hetero[residues.first]
    is_usual = residues.is_standard & ~is_hetero
    if is_usual[is_open].all():
        return is_polymer | is_open, is_ligand
    ids: dict[tuple[str, int], int] = {}
    chain = np.array([ids.setdefault((span.author_id, span.section), len(ids)) for span in spans])[residues.span]
    is_polymer |= (
        is_open
        & _inside_chain(chain, is_usual)
        & (is_usual | (residues.is_monomer | ~is_hetero) & (residues.trace >= 0))
    )
    if (unsettled := np.flatnonzero(is_open & ~is_polymer)).size:
        is_polymer[unsettled] = _is_bonded_in(residues, unsettled, chain)
    return is_polymer, is_ligand | (is_open & ~is_polymer)


def _inside_chain(chain: Indices, is_usual: Mask) -> Mask:
    """The residues from the first to the last usual one of each chain id."""
    position = np.arange(len(chain))
    start, end = np.full(chain.max() + 1, len(chain)), np.full(chain.max() + 1, ABSENT)
    end[chain[is_usual]] = position[is_usual]
    start[chain[is_usual][::-1]] = position[is_usual][::-1]
    return (start[chain] <= position) & (position <= end[chain])


def _is_bonded_in(residues: Backbones, chosen: Indices, chain: Indices) -> Mask:
    """Whether each is bonded to its neighbour in the file or in number. Some programs write all HETATM records last."""
    key = (chain << 33) + residues.number
    order = np.argsort(key, kind="stable")
    is_bonded = np.zeros(len(chosen), bool)
    for step in (-1, 1):
        in_file = (chosen + step).clip(0, len(key) - 1)
        in_number = order[np.searchsorted(key[order], key[chosen] + step).clip(max=len(key) - 1)]
        for other in (in_file, in_number):
            is_neighbour = (other != chosen) & (chain[other] == chain[chosen])
            is_neighbour &= (residues.trace[other] >= 0) | (residues.trace[chosen] >= 0)
            is_bonded |= is_neighbour & residues.is_bonded(*(chosen, other)[::step])
    return is_bonded
