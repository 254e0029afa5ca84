"""Other numbers for the same residues."""

from itertools import pairwise

from tests.support.disguises.records import require


def renumber(residues, first):
    for number, residue in enumerate(residues, first):
        residue.number, residue.insertion = number, ""


def start_at(residues, first):
    """Move all numbers alike, which keeps their gaps."""
    offset = first - residues[0].number
    for residue in residues:
        residue.number += offset


def _plain_stretch(chain, random, length):
    """The start of so many residues with consecutive numbers, which no neighbour shares."""
    residues = chain.residues
    steps = [b.number - a.number == 1 and not a.insertion + b.insertion for a, b in pairwise(residues)]
    starts = [start for start in range(3, len(steps) - length - 3) if all(steps[start - 1 : start + length])]
    require(starts)
    return random.choice(starts)


def _longest(draft):
    return max(draft.chains, key=lambda chain: len(chain.residues))


def numbers_from_one(draft, random):
    """Gaps and insertion codes go."""
    for chain in draft.chains:
        renumber(chain.residues, 1)


def numbers_with_an_offset(draft, random):
    for chain in draft.chains:
        start_at(chain.residues, random.choice([-12, 0, 3, 101]))


def antibody_numbers(draft, random):
    """As in Kabat's scheme: 52, 52A, 52B, 52C, 53."""
    chain = _longest(draft)
    start = _plain_stretch(chain, random, 4)
    for residue, code in zip(chain.residues[start + 1 :], "ABC", strict=False):
        residue.number, residue.insertion = chain.residues[start].number, code
    for residue in chain.residues[start + 4 :]:
        residue.number -= 3


def imgt_numbers(draft, random):
    """A short loop skips numbers, and the codes of a long one count up and then down: 111, 111A, 112B, 112A, 112."""
    chain = _longest(draft)
    start = _plain_stretch(chain, random, 5)
    first = chain.residues[start].number
    for residue, (step, code) in zip(chain.residues[start + 1 :], [(0, "A"), (1, "B"), (1, "A")], strict=False):
        residue.number, residue.insertion = first + step, code
    for residue in chain.residues[start + 4 :]:
        residue.number -= 3
    for residue in chain.residues[_plain_stretch(chain, random, 2) + 1 :]:
        residue.number += 4


def shifted_insertion_codes(draft, random):
    """29, 29A, 29B, 32, and all other numbers as they were."""
    chain = _longest(draft)
    start = _plain_stretch(chain, random, 3)
    for residue, code in zip(chain.residues[start + 1 :], "AB", strict=False):
        residue.number, residue.insertion = chain.residues[start].number, code


def stripped_insertion_codes(draft, random):
    require(draft.format != "gemmi")  # it would merge neighbours of one name
    require(any(residue.insertion for residue in draft.residues))
    for residue in draft.residues:
        residue.insertion = ""
