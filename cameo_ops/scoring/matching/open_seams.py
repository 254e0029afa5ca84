"""Settle where a reference's chains end, if its file leaves that open, by the target's sequences or a model's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cameo_ops.scoring.matching.alignment import ChainSequence
from cameo_ops.scoring.matching.pieces import Piece, WantedChain, pieces_of, seams_of
from cameo_ops.scoring.matching.segments import BORDER, DOUBTFUL_BREAK
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.regrouping import bonded_chains

_FEWEST_IN_A_CHAIN = {False: 30, True: 8}  # amino acids or nucleotides, which are then more than a tail


def has_open_seams(atoms: Atoms, polymers: Polymers) -> bool:
    """Whether a reference leaves it open where its chains end: it has a doubtful break, or bonds between chain ids."""
    has_doubt = bool((atoms.follows_doubtful_break | atoms.follows_marked_break).any())
    return has_doubt or len(bonded_chains(atoms, polymers)) < polymers.n_chains


def with_open_gaps(atoms: Atoms, polymers: Polymers) -> Atoms:
    """A reference's atoms, where any gap of an undeclared chain may be cut. The target's own sequences may do that."""
    after = polymers.residue_row[1:][polymers.chain_breaks()]
    is_declared = np.array([chain.has_sequence for chain in atoms.chains])[atoms.chain[after]]
    follows_gap = np.isin(atoms.residue, atoms.residue[after[~is_declared]])
    return replace(atoms, follows_marked_break=atoms.follows_marked_break | follows_gap)


def cut_at_open_seams(atoms: Atoms, polymers: Polymers, sequences: Sequence[ChainSequence]) -> list[Indices]:
    """The residues of a reference's chains, cut at those open seams where one of these sequences follows another."""
    atoms = replace(atoms, follows_doubtful_break=atoms.follows_doubtful_break | atoms.follows_marked_break)
    wanted, chains = [WantedChain(sequence) for sequence in sequences], []
    for residues in bonded_chains(atoms, polymers):
        own = ChainSequence.of(polymers, polymers.residue_chain[residues[0]], residues)
        is_open = (seams_of(atoms, polymers, residues, own) <= DOUBTFUL_BREAK).any()
        pieces = pieces_of(atoms, polymers, residues, wanted) if is_open else []
        firsts = [
            after.residues[0]
            for before, after in pairwise(pieces)
            if after.seam <= DOUBTFUL_BREAK and not _is_one_numbering(polymers, before, after)
        ]
        firsts += [first for piece in pieces for first in _beside_unmatched_chains(atoms, polymers, piece)]
        chains += np.split(residues, np.flatnonzero(np.isin(residues, firsts)))
    return chains


def _is_one_numbering(polymers: Polymers, before: Piece, after: Piece) -> bool:
    """Whether the sequences on the two sides of a reference's gap have that reference's own residue numbers.

    Then they are one chain that a model has written as two, and the reference stays whole. Numbers that run on across
    a break say nothing: the strands of a duplex often have them.
    """
    if after.seam == BORDER or not before.wanted or not after.wanted or before.wanted is after.wanted:
        return False
    numbers = polymers.residue_number[[before.residues[before.segment.last], after.residues[after.segment.first]]]
    theirs = (
        before.wanted.sequence.numbers[before.segment.last_position],
        after.wanted.sequence.numbers[after.segment.first_position],
    )
    return bool((numbers == np.array(theirs) >> 8).all() and numbers[1] != numbers[0] + 1)


def _beside_unmatched_chains(atoms: Atoms, polymers: Polymers, piece: Piece) -> list[int]:
    """The residues after those doubtful breaks at which a sequence ends, with enough for another chain beyond.

    Otherwise a model would gain by leaving that chain out.
    """
    if not piece.wanted or not piece.is_whole:
        return []
    fewest = _FEWEST_IN_A_CHAIN[piece.wanted.sequence.nucleic]
    ends = (at for at in (piece.segment.first, piece.segment.last + 1) if fewest <= at <= len(piece.residues) - fewest)
    return [first for first in piece.residues[list(ends)] if atoms.follows_doubtful_break[polymers.residue_row[first]]]
