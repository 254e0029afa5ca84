"""Cut a run of residues into pieces, each of which has one of the sequences that are wanted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from cameo_ops.scoring.matching.alignment import ChainSequence
from cameo_ops.scoring.matching.groups import BEYOND_CHANCE
from cameo_ops.scoring.matching.segments import BOND, BORDER, DOUBTFUL_BREAK, GAP, Segment, best_segment, find_segments
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.regrouping import is_border

_WHOLE = 0.8  # of a sequence
BEYOND_MOTIF = 30  # matched residues, for tags and motifs that unrelated chains share
_MOST_SEARCHED = 10  # sequences; of any more, those that look unrelated to a chain are not searched for in it


@dataclass(frozen=True)
class WantedChain:
    """A sequence that chains are to match."""

    sequence: ChainSequence
    most_copies: float = math.inf  # the reference's, if the sequence may be all that it resolves of a chain's repeats
    is_in_pieces: bool = False  # whether its copies have different parts of it, so that a model's may too


@dataclass(frozen=True, eq=False)
class Piece:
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
        if self.wanted and (2 * matches > len(self.wanted.sequence) or matches >= BEYOND_MOTIF):
            return True
        return self.seam != BOND and matches >= max(0.8 * len(self.residues), BEYOND_CHANCE)


def pieces_of(atoms: Atoms, polymers: Polymers, residues: Indices, wanted: Sequence[WantedChain]) -> list[Piece]:
    """Cut a run of residues where another sequence convincingly starts."""
    own = ChainSequence.of(polymers, polymers.residue_chain[residues[0]], residues)
    if len(wanted) > _MOST_SEARCHED:
        wanted = [chain for chain in wanted if not own.looks_unrelated(chain.sequence)]
    # The shortest first, for a peptide that is also part of a protein.
    wanted = sorted(
        (chain for chain in wanted if chain.sequence.nucleic == own.nucleic), key=lambda chain: len(chain.sequence)
    )
    seams = seams_of(atoms, polymers, residues, own).tobytes()
    segments = find_segments(own.letters, seams, tuple(chain.sequence for chain in wanted))
    if not segments:
        return [Piece(residues, BORDER, None, Segment(0, 0, 0, 0, 0, 0, 0))]
    pieces: list[Piece] = []
    for segment, end in zip(segments, [*(segment.start for segment in segments[1:]), len(residues)], strict=True):
        start = segment.start
        seam = seams[start - 1] if start else BORDER
        piece = Piece(residues[start:end], seam, wanted[segment.sequence], segment.moved(-start))
        if not pieces:
            pieces.append(piece)
            continue
        before = pieces[-1]
        first = start - len(before.residues)
        if seam != BORDER and not (piece.is_convincing and replace(before, seam=seam).is_convincing):
            pieces[-1] = merged(before, piece, min(piece, before, key=attrgetter("segment.matches")))
        elif whole := _as_one_segment(before, piece, own.letters[first:end], seams[first : end - 1]):
            pieces[-1] = replace(before, residues=residues[first:end], segment=whole)
        else:
            pieces.append(piece)
    return pieces


def seams_of(atoms: Atoms, polymers: Polymers, residues: Indices, sequence: ChainSequence) -> np.ndarray:
    """What stands before each residue but the first, as bytes. The sequence is that of these residues."""
    numbers, seams = polymers.residue_number[residues], np.full(len(residues) - 1, BOND, np.uint8)
    seams[sequence.breaks | (np.abs(numbers[1:] - numbers[:-1]) > 1)] = GAP
    seams[atoms.follows_doubtful_break[polymers.residue_row[residues[1:]]]] = DOUBTFUL_BREAK
    seams[is_border(polymers, residues)] = BORDER
    return seams


def merged(before: Piece, after: Piece, weaker: Piece) -> Piece:
    """Two pieces as one, which is what the stronger of them is."""
    residues = np.concatenate([before.residues, after.residues])
    if weaker is after:
        return replace(before, residues=residues)
    return Piece(residues, before.seam, after.wanted, after.segment.moved(len(before.residues)))


def is_repeated_in(letters: str, sequence: ChainSequence) -> bool:
    """Whether these letters hold several whole copies of a sequence."""
    if len(letters) < 2 * _WHOLE * len(sequence):
        return False
    segments = find_segments(letters, bytes([BOND]) * (len(letters) - 1), (sequence,))
    return sum(segment.matches >= _WHOLE * len(sequence) for segment in segments) > 1


def _as_one_segment(before: Piece, after: Piece, letters: str, seams: bytes) -> Segment | None:
    """The segment of both pieces, if they are two parts of one copy that a few matches by chance have set apart.

    Those come from what the sequence lacks between the two, such as an unresolved loop or a fusion partner.
    """
    if before.wanted is None or before.wanted is not after.wanted:
        return None
    whole, apart = best_segment(letters, seams, before.wanted.sequence), (before.segment.matches, after.segment.matches)
    return whole if sum(apart) - whole.matches < min(min(apart) / 2, BEYOND_MOTIF) else None
