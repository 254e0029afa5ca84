"""Which residues belong to chains, and which are ligands. Water, caps and branched sugars are neither."""

import gemmi
import numpy as np

from cameo_ops.structure.arrays import ABSENT, Indices, Mask
from cameo_ops.structure.chains.backbones import Backbones
from cameo_ops.structure.records.table import Span

_TYPES = gemmi.EntityType
_SIDES = np.array([[-1], [1]])  # the steps to the previous residue and the next


def residue_roles(residues: Backbones) -> tuple[Mask, Mask]:
    """For each residue, whether it is in a chain, and whether it is a ligand.

    mmCIF's entities decide where the file has sequences. Otherwise a residue is in a chain if it is bonded to one, or
    stands among its ATOM records.
    """
    spans = residues.records.spans
    has_sequences = any(span.has_sequence for span in spans)
    declared = np.array([_believed_type(span, has_sequences).value for span in spans])[residues.span]
    is_polymer = (declared == _TYPES.Polymer.value) & ~residues.is_cap
    is_ligand = (declared == _TYPES.NonPolymer.value) & ~residues.is_water
    is_open = (declared == _TYPES.Unknown.value) & ~residues.is_water & ~residues.is_cap
    if not is_open.any():
        return is_polymer, is_ligand

    is_hetero = residues.records.is_hetero[residues.first]
    is_usual = residues.is_standard & ~is_hetero
    if is_usual[is_open].all():
        return is_polymer | is_open, is_ligand
    ids: dict[tuple[str, int], int] = {}
    chain = np.array([ids.setdefault((span.author_id, span.section), len(ids)) for span in spans])[residues.span]
    may_be_link = ((residues.is_monomer | ~is_hetero) & (residues.trace >= 0)) | residues.is_traceless
    is_polymer |= is_open & _inside_chain(chain, is_usual) & (is_usual | may_be_link)
    if (unsettled := (is_open & ~is_polymer).nonzero()[0]).size:
        is_polymer[unsettled] = _is_bonded_in(residues, unsettled, chain, is_polymer)
    return is_polymer, is_ligand | (is_open & ~is_polymer)


def _believed_type(span: Span, has_sequences: bool) -> gemmi.EntityType:
    """Without sequences, a file's entities are only a converter's guess."""
    is_believed = span.has_sequence if span.entity_type == _TYPES.Polymer else has_sequences
    return span.entity_type if is_believed or span.entity_type == _TYPES.Branched else _TYPES.Unknown


def _inside_chain(chain: Indices, is_usual: Mask) -> Mask:
    """The residues from the first to the last usual one of each chain id."""
    position, count = np.arange(len(chain)), chain.max() + 1
    start, end = np.full(count, len(chain)), np.full(count, ABSENT)
    end[chain[is_usual]] = position[is_usual]
    start[chain[is_usual][::-1]] = position[is_usual][::-1]
    return (start[chain] <= position) & (position <= end[chain])


def _is_bonded_in(residues: Backbones, chosen: Indices, chain: Indices, is_polymer: Mask) -> Mask:
    """Whether each is bonded to both neighbours. One will do for a known monomer, or the GTP that starts an RNA.

    A neighbour is next in the file or in number, since some programs write all HETATM records last.
    """
    key = (chain << 33) + residues.number
    order, last = key.argsort(kind="stable"), len(key) - 1
    in_file = np.maximum(np.minimum(chosen + _SIDES, last), 0)
    in_number = order[np.minimum(key[order].searchsorted(key[chosen] + _SIDES), last)]
    others = np.array([in_file, in_number])
    is_neighbour = (others != chosen) & (chain[others] == chain[chosen])
    is_neighbour &= (residues.trace[others] >= 0) | (residues.trace[chosen] >= 0)
    _, side, at = is_neighbour.nonzero()
    sides = np.zeros((2, len(chosen)), bool)
    if at.size:
        is_link = _is_link(residues, chosen[at], others[is_neighbour], side == 1, is_polymer)
        sides[side[is_link], at[is_link]] = True
    has_backbone = (residues.trace[chosen] >= 0) & (residues.tail[chosen] >= 0)
    return np.where(residues.is_monomer[chosen] | has_backbone, sides.any(axis=0), sides.all(axis=0))


def _is_link(residues: Backbones, own: Indices, other: Indices, is_next: Mask, is_polymer: Mask) -> Mask:
    """Whether each residue is bonded to the other, which is its next or else its previous one."""
    before, after = np.where(is_next, own, other), np.where(is_next, other, own)
    is_link, tail, head = residues.is_bonded(before, after), residues.tail[before], residues.head[after]
    # The linking atom may have another name, as in the chromophore of GFP.
    if (is_unnamed := is_polymer[other] & (np.where(is_next, tail, head) < 0)).any():
        is_link[is_unnamed] |= residues.has_bond_to(own[is_unnamed], np.where(is_next, head, tail)[is_unnamed])
    return is_link
