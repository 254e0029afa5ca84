"""Cut and join a model's chains so that they are those of the sequences that they are to match.

Only sequences and the model's own geometry have a say. So the result is a file that its author could have written, and
no model gains by leaving its chains open.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations, product
from operator import attrgetter

import numpy as np

from cameo_ops.domain.words import atoms_left_out, first_few
from cameo_ops.scoring.matching.groups import BEYOND_CHANCE
from cameo_ops.scoring.matching.pieces import BEYOND_MOTIF, Piece, WantedChain, merged, pieces_of
from cameo_ops.scoring.matching.segments import BOND, BORDER, DOUBTFUL_BREAK
from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.limits import MAX_CHAINS
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.regrouping import bonded_chains, linked, regrouped

_LINKER = re.compile(r"[GSX]{6,}(?:.{1,3}?[GSX]{2,})*")


def fitted_to_sequences(atoms: Atoms, polymers: Polymers, wanted: Sequence[WantedChain]) -> tuple[Atoms, list[str]]:
    """A model's atoms with the chains that the sequences show, and warnings; the same object if nothing changes."""
    runs = [pieces_of(atoms, polymers, residues, wanted) for residues in bonded_chains(atoms, polymers)]
    copies = Counter(piece.wanted for run in runs for piece in run)
    pieces, in_linkers = list[Piece](), 0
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


def _without_linkers(polymers: Polymers, run: list[Piece]) -> tuple[list[Piece], int]:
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
            after = Piece(residues[linker.end() :], DOUBTFUL_BREAK, after.wanted, segment)
        kept.append(after)
    return kept, dropped


def _without_repeats(run: list[Piece], copies: Counter[WantedChain | None]) -> list[Piece]:
    """Undo the cuts at a bond that give a further copy which may be a repeat or a similar domain. Updates `copies`.

    The reference's number of copies has as little say as it can, or one file would be a monomer and a dimer at once.
    """

    def may_be_repeat(piece: Piece, other: Piece) -> bool:
        is_motif = piece.wanted is not other.wanted and piece.segment.matches < BEYOND_MOTIF
        is_copy = piece.is_whole and not is_motif  # a protein may bind a peptide of its own tail
        return copies[piece.wanted] > (piece.wanted.most_copies if piece.wanted and is_copy else 1)

    kept = run[:1]
    for piece in run[1:]:
        repeats = [pair[0] for pair in permutations((piece, kept[-1])) if may_be_repeat(*pair)]
        if piece.seam == BOND and repeats:
            weaker = min(repeats, key=attrgetter("segment.matches"))
            copies[weaker.wanted] -= 1
            kept[-1] = merged(kept[-1], piece, weaker)
        else:
            kept.append(piece)
    return kept


def _continuations(polymers: Polymers, pieces: Sequence[Piece]) -> list[tuple[int, int]]:
    """The pairs of pieces of which the second goes on where the first ends in one sequence, the likeliest first."""
    placed: dict[WantedChain, list[int]] = {}
    for index, piece in enumerate(pieces[: 2 * MAX_CHAINS]):
        is_placed = piece.segment.matches >= min(len(piece.residues), BEYOND_CHANCE)
        if is_placed and piece.wanted and not piece.wanted.is_in_pieces:
            placed.setdefault(piece.wanted, []).append(index)
    candidates = []
    for indices in placed.values():
        latest_start = max(pieces[index].segment.first_position for index in indices)
        early = (index for index in indices if pieces[index].segment.last_position < latest_start)
        for index, other in product(early, indices):
            before, after = pieces[index], pieces[other]
            if index == other or (skipped := after.segment.first_position - before.segment.last_position) <= 0:
                continue
            ends = polymers.xyz[polymers.residue_start[[before.residues[-1], after.residues[0]]]]
            distance = float(np.linalg.norm(ends[0] - ends[1]))
            weight = 0.5 if other == index + 1 else 1  # files keep the parts of a chain together
            candidates.append((weight * distance + skipped, index, other))
    return [(index, other) for _, index, other in sorted(candidates)]
