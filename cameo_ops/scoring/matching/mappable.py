"""The residues and chains that chain mapping, QS, ICS, IPS, GDT and RMSD see."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from cameo_ops.scoring.matching.alignment import ChainSequence, whole_sequence
from cameo_ops.scoring.matching.atoms import atoms_by_name
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import Floats, Indices, Mask
from cameo_ops.structure.cleaning import ideal_beta_carbon
from cameo_ops.structure.polymers import Polymers


@dataclass(frozen=True, eq=False)
class MappableChains:
    """The chains of a structure that can be mapped, with those of their residues that count."""

    polymers: Polymers
    residues: dict[int, Indices]  # of each mappable chain
    sequences: dict[int, ChainSequence]  # of those residues

    @cached_property
    def mask(self) -> Mask:
        mask = np.zeros(self.polymers.n_residues, bool)
        for residues in self.residues.values():
            mask[residues] = True
        return mask

    @property
    def sequence_key(self) -> Hashable:
        """All that grouping by sequence looks at. Of the coordinates, that is only where the chains break."""
        return self.polymers.n_residues, *(
            (chain, self.residues[chain].tobytes(), sequence.key) for chain, sequence in self.sequences.items()
        )

    @cached_property
    def trace(self) -> Floats:
        """The position of CA or C3' for each residue; meaningful for the mappable ones."""
        return self.polymers.xyz.take(self.polymers.trace, axis=0)

    @cached_property
    def beta_carbons(self) -> Floats:
        """The position of CB for each residue, or as `trace` for glycine and nucleotides. A bare backbone gets one."""
        polymers = self.polymers
        beta = polymers.find("CB")
        wants_it = self.mask & ~polymers.is_nucleotide & ~polymers.residues_named("GLY")
        points = polymers.xyz.take(np.where(wants_it & (beta >= 0), beta, polymers.trace), axis=0)
        if (lacks_it := wants_it & (beta < 0)).any():
            backbone = np.array([polymers.find(name) for name in ("N", "CA", "C")])
            lacks_it &= (backbone >= 0).all(axis=0)
            points[lacks_it] = ideal_beta_carbon(*polymers.xyz[backbone[:, lacks_it]])
        return points

    @cached_property
    def intrinsic_rank(self) -> Indices:
        """An order of the chains that does not depend on their names, the file's order or the frame."""
        spread = np.square(self.trace - self.trace[self.mask].mean(axis=0)).sum(axis=1) * self.mask
        return np.argsort(np.argsort(np.bincount(self.polymers.residue_chain, spread), kind="stable"))


@memoised
def mappable(polymers: Polymers, short_chains: bool) -> MappableChains:
    """Pick the residues with a whole backbone and CB. In a chain that mostly lacks those, CA or C3' is enough."""

    def has(*names: str) -> Mask:
        return reduce(np.minimum, atoms_by_name(polymers, names).T) >= 0

    chain = polymers.residue_chain
    is_traced = (polymers.trace >= 0) & (polymers.is_nucleotide == polymers.chain_is_nucleic[chain])
    is_whole = has("N", "CA", "C") & ((polymers.find("CB") >= 0) | polymers.residues_named("GLY"))
    if polymers.is_nucleotide.any():
        is_whole = np.where(polymers.is_nucleotide, has("O5'", "C5'", "C4'", "C3'", "O3'"), is_whole)
    is_coarse = 2 * polymers.count_by_chain(is_whole & is_traced) < polymers.count_by_chain(is_traced)
    chosen = np.flatnonzero(is_traced & (is_whole | is_coarse[chain]))

    residues, sequences = {}, {}
    for index, (start, end) in enumerate(pairwise(chosen.searchsorted(polymers.chain_start).tolist())):
        chain_residues, sequence = chosen[start:end], whole_sequence(polymers, index)
        if len(chain_residues) < len(sequence):
            sequence = ChainSequence.of(polymers, index, chain_residues)
        if not sequence.is_short or (short_chains and not sequence.breaks.all()):  # free residues are no chain
            residues[index], sequences[index] = chain_residues, sequence
    return MappableChains(polymers, residues, sequences)
