"""Build a model on one template: threading, loops, ligands, side chains and relaxation, in that order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cameo_ops.baselines.compounds import Compound
from cameo_ops.baselines.ligands import Placement, place_ligands
from cameo_ops.baselines.loops import close_breaks
from cameo_ops.baselines.proteins import align_peptide, thread_protein
from cameo_ops.baselines.relaxation import relax
from cameo_ops.baselines.residues import Chain, ThreadedChain, spheres_of
from cameo_ops.baselines.sequences import is_nucleic
from cameo_ops.baselines.side_chains import pack_side_chains
from cameo_ops.baselines.strands import may_carry, thread_strands
from cameo_ops.baselines.template_structure import ChainCopy, TemplateChain, TemplateStructure
from cameo_ops.domain.prerelease import SHORTEST_PROTEIN
from cameo_ops.templates.alignment import AlignedPairs, align

_FEWEST_RESIDUES = 2


class _AlignedTarget(NamedTuple):
    target: str
    pairs: AlignedPairs


_Alignments = dict[str, _AlignedTarget]  # by the template's sequence


@dataclass(frozen=True)
class Model:
    chains: list[Chain]
    ligands: list[Placement]


def build_chain(template: TemplateStructure, target: str, hit: str) -> Model | None:
    """Model the sequence `target` on the most complete chain with the sequence `hit`. None if no residue is placed."""
    alignments = _align_hits(template, {target: hit})
    built = _build_proteins(alignments, list(map(template.most_complete, alignments)), side_chains=True)
    return _refine([chain for _, chain in built], [], side_chains=True)


def build_complex(
    template: TemplateStructure,
    targets: Sequence[str],
    hits: Mapping[str, str],
    compounds: Sequence[Compound],
    side_chains: bool,
) -> Model | None:
    """Model the targets on the template's assembly. `hits` has its sequence for each target that a search found."""
    strands = [target for target in targets if is_nucleic(target)]
    peptides = [target for target in targets if len(target) < SHORTEST_PROTEIN and target not in (*hits, *strands)]
    alignments = _align_hits(template, {target: hit for target, hit in hits.items() if target not in strands})
    alignments |= _align_peptides(peptides, [chain for chain in template.chains if chain.sequence not in alignments])
    carriers = {chain.sequence for chain in template.chains if any(may_carry(chain, strand) for strand in strands)}
    copies, ligands = template.assembly(alignments.keys() | carriers)

    built = thread_strands(strands, [copy for copy in copies if copy.chain.is_nucleic])
    built += _build_proteins(alignments, [copy for copy in copies if not copy.chain.is_nucleic], side_chains, built)
    built.sort(key=lambda threaded: targets.index(threaded.target))
    chains = [chain for _, chain in built if len(chain) >= _FEWEST_RESIDUES]
    return _refine(chains, place_ligands(compounds, ligands, chains) if chains and compounds else [], side_chains)


def _align_hits(template: TemplateStructure, hits: Mapping[str, str]) -> _Alignments:
    alignments: _Alignments = {}
    proteins = dict.fromkeys(chain.sequence for chain in template.chains if not chain.is_nucleic)
    for target, hit in hits.items():
        if free := [sequence for sequence in proteins if sequence not in alignments]:
            # The library may spell a modified residue otherwise.
            sequence = hit if hit in free else max(free, key=lambda other: align(hit, other).score)
            alignments[sequence] = _AlignedTarget(target, align(target, sequence).pairs)
    return alignments


def _align_peptides(peptides: Sequence[str], chains: Sequence[TemplateChain]) -> _Alignments:
    """Pair peptides one to one with the template's short chains, the most alike first."""
    short = [chain for chain in chains if not chain.is_nucleic and len(chain.residues) < SHORTEST_PROTEIN]
    options = {(peptide, chain): align_peptide(peptide, chain) for peptide in peptides for chain in short}
    alignments: _Alignments = {}
    for peptide, chain in sorted(options, key=lambda option: -options[option].score):
        if chain.sequence not in alignments and all(peptide != taken.target for taken in alignments.values()):
            alignments[chain.sequence] = _AlignedTarget(peptide, options[peptide, chain].pairs)
    return alignments


def _build_proteins(
    alignments: _Alignments, copies: Sequence[ChainCopy], side_chains: bool, strands: Sequence[ThreadedChain] = ()
) -> list[ThreadedChain]:
    """Thread each copy, then close its loops in the space that the other chains leave."""
    built = [thread_protein(*alignments[copy.chain.sequence], copy, side_chains) for copy in copies]
    spheres = [spheres_of(chain) for _, chain in [*built, *strands]]
    for index, (target, chain) in enumerate(built):
        close_breaks(target, chain, np.vstack([np.empty((0, 4)), *spheres[:index], *spheres[index + 1 :]]))
        spheres[index] = spheres_of(chain)
    return [threaded for threaded in built if len(threaded.chain) >= _FEWEST_RESIDUES]


def _refine(chains: list[Chain], ligands: list[Placement], side_chains: bool) -> Model | None:
    if not chains:
        return None
    poses = [pose for placement in ligands for pose in placement.poses]
    if side_chains:
        pack_side_chains(chains, poses)
    relax(chains, poses)
    return Model(chains, ligands)
