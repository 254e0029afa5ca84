"""Cut and join a structure's chains so that they are those of the sequences that they are to match.

Only sequences and the structure's own geometry have a say. So the result is a file that its author could have written,
and no model gains by leaving its chains open.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, permutations
from operator import attrgetter

import numpy as np

from cameo_ops.domain.words import atoms_left_out, first_few
from cameo_ops.scoring.matching.alignment import ChainSequence
from cameo_ops.scoring.matching.groups import BEYOND_CHANCE
from cameo_ops.scoring.matching.segments import BOND, BORDER, DOUBTFUL_BREAK, GAP, Segment, best_segment, find_segments
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.limits import MAX_CHAINS
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.regrouping import bonded_chains, is_border, linked, regrouped

_LINKER = re.compile(r"[GSX]{6,}(?:.{1,3}?[GSX]{2,})*")
_WHOLE = 0.8  # of a sequence
_FEWEST_IN_A_CHAIN = {False: 30, True: 8}  # amino acids or nucleotides, which are then more than a tail
_BEYOND_MOTIF = 30  # matched residues, for tags and motifs that unrelated chains share
_MOST_SEARCHED = 10  # sequences; of any more, those that look unrelated to a chain are not searched for in it


@dataclass(frozen=True)
class WantedChain:
    """A sequence that chains are to match."""

    sequence: ChainSequence
    most_copies: float = math.inf  # the reference's, if the sequence may be all that it resolves of a chain's repeats
    is_in_pieces: bool = False  # whether its copies have different parts of it, so that a model's may too


@dataclass(frozen=True, eq=False)
class _Piece:
    """The residues that one segment accounts for."""

    residues: Indices
    seam: int  # what stands before it; BORDER at the start of a chain
    wanted: WantedChain | None  # None if nothing matches
    segment: Segment  # with `first` and `last` counted within the piece

    @property
    def is_whole(self) -> bool:
        return self.wanted is not None and self.segment.matches >= _WHOLE * len(self.wanted.sequence)

    @property
    def is_convincing(self) -> bool:
        """Whether it matches too well for a mere part of its neighbour."""
        matches = self.segment.matches
        if self.wanted and (2 * matches > len(self.wanted.sequence) or matches >= _BEYOND_MOTIF):
            return True
        return self.seam != BOND and matches >= max(0.8 * len(self.residues), BEYOND_CHANCE)


def fitted_to_sequences(atoms: Atoms, polymers: Polymers, wanted: Sequence[WantedChain]) -> tuple[Atoms, list[str]]:
    """A model's atoms with the chains that the sequences show, and warnings; the same object if nothing changes."""
    runs = [_pieces(atoms, polymers, residues, wanted) for residues in bonded_chains(atoms, polymers)]
    copies = Counter(piece.wanted for run in runs for piece in run)
    pieces, in_linkers = list[_Piece](), 0
    for run in runs:
        run, dropped = _without_linkers(polymers, run)
        pieces += _without_repeats(run, copies)
        in_linkers += dropped
    chains = linked([piece.residues for piece in pieces], _continuations(polymers, pieces))
    fitted = regrouped(atoms, polymers, chains)
    if fitted is atoms:
        return atoms, []
    warnings = describe_changes(polymers, chains)
    if in_linkers:
        warnings.append(atoms_left_out(in_linkers, "as a linker between chains"))
    return fitted, warnings


def with_open_gaps(atoms: Atoms, polymers: Polymers) -> Atoms:
    """A reference's atoms, where any gap of an undeclared chain may be cut. The target's own sequences may do that."""
    after = polymers.residue_row[1:][polymers.breaks(slice(None)) & (np.diff(polymers.residue_chain) == 0)]
    is_declared = np.array([chain.has_sequence for chain in atoms.chains])[atoms.chain[after]]
    follows_gap = np.isin(atoms.residue, atoms.residue[after[~is_declared]])
    return replace(atoms, follows_marked_break=atoms.follows_marked_break | follows_gap)


def has_open_seams(atoms: Atoms, polymers: Polymers) -> bool:
    """Whether a reference leaves it open where its chains end: it has a doubtful break, or bonds between chain ids."""
    has_doubt = bool((atoms.follows_doubtful_break | atoms.follows_marked_break).any())
    return has_doubt or len(bonded_chains(atoms, polymers)) < polymers.n_chains


def cut_at_open_seams(atoms: Atoms, polymers: Polymers, sequences: Sequence[ChainSequence]) -> list[Indices]:
    """The residues of a reference's chains, cut at those open seams where one of these sequences follows another."""
    atoms = replace(atoms, follows_doubtful_break=atoms.follows_doubtful_break | atoms.follows_marked_break)
    wanted, chains = [WantedChain(sequence) for sequence in sequences], []
    for residues in bonded_chains(atoms, polymers):
        is_open = (_seams(atoms, polymers, residues) <= DOUBTFUL_BREAK).any()
        pieces = _pieces(atoms, polymers, residues, wanted) if is_open else []
        firsts = [
            after.residues[0]
            for before, after in pairwise(pieces)
            if after.seam <= DOUBTFUL_BREAK and not _is_one_numbering(polymers, before, after)
        ]
        firsts += [first for piece in pieces for first in _beside_unmatched_chains(atoms, polymers, piece)]
        chains += np.split(residues, np.flatnonzero(np.isin(residues, firsts)))
    return chains


def _beside_unmatched_chains(atoms: Atoms, polymers: Polymers, piece: _Piece) -> list[int]:
    """The residues after those doubtful breaks at which a sequence ends, with enough for another chain beyond.

    Otherwise a model would gain by leaving that chain out.
    """
    if not piece.wanted or not piece.is_whole:
        return []
    fewest = _FEWEST_IN_A_CHAIN[piece.wanted.sequence.nucleic]
    ends = (at for at in (piece.segment.first, piece.segment.last + 1) if fewest <= at <= len(piece.residues) - fewest)
    return [first for first in piece.residues[list(ends)] if atoms.follows_doubtful_break[polymers.residue_row[first]]]


def is_repeated_in(letters: str, sequence: ChainSequence) -> bool:
    """Whether these letters hold several whole copies of a sequence."""
    if len(letters) < 2 * _WHOLE * len(sequence):
        return False
    segments = find_segments(letters, bytes([BOND]) * (len(letters) - 1), (sequence,))
    return sum(segment.matches >= _WHOLE * len(sequence) for segment in segments) > 1


def describe_changes(polymers: Polymers, chains: Sequence[Indices]) -> list[str]:
    """Say where these chains differ from those of the file."""
    joined = [list(dict.fromkeys(polymers.residue_chain[residues].tolist())) for residues in chains]
    said = [
        f"chains {first_few([polymers.chain_names[chain] for chain in parts])} are parts of one, and were joined"
        for parts in joined
        if len(parts) > 1
    ]
    sources = Counter(chain for parts in joined for chain in parts)
    return said + [
        f"chain {polymers.chain_names[chain]} holds {count} chains by its sequence, and was cut"
        for chain, count in sources.items()
        if count > 1
    ]


def _seams(atoms: Atoms, polymers: Polymers, residues: Indices) -> Indices:
    """What stands before each residue but the first."""
    is_doubtful = atoms.follows_doubtful_break[polymers.residue_row[residues[1:]]]
    is_gap = polymers.breaks(residues) | (np.abs(np.diff(polymers.residue_number[residues])) > 1)
    return np.select([is_border(polymers, residues), is_doubtful, is_gap], [BORDER, DOUBTFUL_BREAK, GAP], BOND)


def _pieces(atoms: Atoms, polymers: Polymers, residues: Indices, wanted: Sequence[WantedChain]) -> list[_Piece]:
    """Cut a run of residues where another sequence convincingly starts."""
    own = ChainSequence.of(polymers, polymers.residue_chain[residues[0]], residues)
    if len(wanted) > _MOST_SEARCHED:
        wanted = [chain for chain in wanted if not own.looks_unrelated(chain.sequence)]
    # The shortest first, for a peptide that is also part of a protein.
    wanted = sorted(
        (chain for chain in wanted if chain.sequence.nucleic == own.nucleic), key=lambda chain: len(chain.sequence)
    )
    seams = _seams(atoms, polymers, residues).astype(np.uint8).tobytes()
    segments = find_segments(own.letters, seams, tuple(chain.sequence for chain in wanted))
    if not segments:
        return [_Piece(residues, BORDER, None, Segment(0, 0, 0, 0, 0, 0, 0))]
    pieces: list[_Piece] = []
    for segment, end in zip(segments, [*(segment.start for segment in segments[1:]), len(residues)], strict=True):
        start = segment.start
        seam = seams[start - 1] if start else BORDER
        piece = _Piece(residues[start:end], seam, wanted[segment.sequence], segment.moved(-start))
        if not pieces:
            pieces.append(piece)
            continue
        before = pieces[-1]
        first = start - len(before.residues)
        if seam != BORDER and not (piece.is_convincing and replace(before, seam=seam).is_convincing):
            pieces[-1] = _merged(before, piece, min(piece, before, key=attrgetter("segment.matches")))
        elif whole := _as_one_segment(before, piece, own.letters[first:end], seams[first : end - 1]):
            pieces[-1] = replace(before, residues=residues[first:end], segment=whole)
        else:
            pieces.append(piece)
    return pieces


def _as_one_segment(before: _Piece, after: _Piece, letters: str, seams: bytes) -> Segment | None:
    """The segment of both pieces, if they are two parts of one copy that a few matches by chance have set apart.

    Those come from what the sequence lacks between the two, such as an unresolved loop or a fusion partner.
    """
    if before.wanted is None or before.wanted is not after.wanted:
        return None
    whole, apart = best_segment(letters, seams, before.wanted.sequence), (before.segment.matches, after.segment.matches)
    return whole if sum(apart) - whole.matches < min(min(apart) / 2, _BEYOND_MOTIF) else None


def _merged(before: _Piece, after: _Piece, weaker: _Piece) -> _Piece:
    """Two pieces as one, which is what the stronger of them is."""
    residues = np.concatenate([before.residues, after.residues])
    if weaker is after:
        return replace(before, residues=residues)
    return _Piece(residues, before.seam, after.wanted, after.segment.moved(len(before.residues)))


def _without_repeats(run: list[_Piece], copies: Counter[WantedChain | None]) -> list[_Piece]:
    """Undo the cuts at a bond that give a further copy which may be a repeat or a similar domain. Updates `copies`.

    The reference's number of copies has as little say as it can, or one file would be a monomer and a dimer at once.
    """

    def may_be_repeat(piece: _Piece, other: _Piece) -> bool:
        is_motif = piece.wanted is not other.wanted and piece.segment.matches < _BEYOND_MOTIF
        is_copy = piece.is_whole and not is_motif  # a protein may bind a peptide of its own tail
        return copies[piece.wanted] > (piece.wanted.most_copies if piece.wanted and is_copy else 1)

    kept = run[:1]
    for piece in run[1:]:
        repeats = [pair[0] for pair in permutations((piece, kept[-1])) if may_be_repeat(*pair)]
        if piece.seam == BOND and repeats:
            weaker = min(repeats, key=attrgetter("segment.matches"))
            copies[weaker.wanted] -= 1
            kept[-1] = _merged(kept[-1], piece, weaker)
        else:
            kept.append(piece)
    return kept


def _without_linkers(polymers: Polymers, run: list[_Piece]) -> tuple[list[_Piece], int]:
    """Leave out the glycines and serines between two pieces, and count their atoms. All else stays as chain ends."""
    kept, dropped = run[:1], 0
    for after in run[1:]:
        before, start = kept[-1], kept[-1].segment.last + 1
        residues = np.concatenate([before.residues, after.residues])
        between = _LINKER.finditer(
            polymers.letters[residues].tobytes().decode(), start, len(before.residues) + after.segment.first
        )
        linker = max(between, key=lambda found: len(found[0]), default=None)
        if linker and after.seam != BORDER:
            dropped += len(polymers.atoms_in(residues[linker.start() : linker.end()]))
            kept[-1] = replace(before, residues=residues[: linker.start()])
            segment = after.segment.moved(len(before.residues) - linker.end())
            after = _Piece(residues[linker.end() :], DOUBTFUL_BREAK, after.wanted, segment)
        kept.append(after)
    return kept, dropped


def _continuations(polymers: Polymers, pieces: Sequence[_Piece]) -> list[tuple[int, int]]:
    """The pairs of pieces of which the second goes on where the first ends in one sequence, the likeliest first."""
    placed: dict[WantedChain, list[int]] = {}
    for index, piece in enumerate(pieces[: 2 * MAX_CHAINS]):
        is_placed = piece.segment.matches >= min(len(piece.residues), BEYOND_CHANCE)
        if is_placed and piece.wanted and not piece.wanted.is_in_pieces:
            placed.setdefault(piece.wanted, []).append(index)
    candidates = []
    for index, other in (pair for indices in placed.values() for pair in permutations(indices, 2)):
        before, after = pieces[index], pieces[other]
        if (skipped := after.segment.first_position - before.segment.last_position) > 0:
            ends = polymers.xyz[polymers.residue_start[[before.residues[-1], after.residues[0]]]]
            distance = float(np.linalg.norm(ends[0] - ends[1]))
            weight = 0.5 if other == index + 1 else 1  # files keep the parts of a chain together
            candidates.append((weight * distance + skipped, index, other))
    return [(index, other) for _, index, other in sorted(candidates)]


def _is_one_numbering(polymers: Polymers, before: _Piece, after: _Piece) -> bool:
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
