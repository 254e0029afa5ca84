"""Ways to write pieces of chains, each a list of residues, into one file. Unlike a disguise, a way may hide a fault."""

from itertools import pairwise
from random import Random

from tests.support.disguises import chains
from tests.support.disguises.numbering import start_at
from tests.support.disguises.records import Chain, Draft


def under_ids_of_their_own(pieces):
    return Draft([Chain(chain_id, piece).copy() for chain_id, piece in zip("ABCDEFGH", pieces, strict=False)])


def with_ter_between(pieces):
    return Draft([Chain("A", piece).copy() for piece in pieces])


def with_nothing_between(pieces):
    return Draft([Chain("A", [residue for piece in pieces for residue in piece]).copy()])


def as_segments(pieces):
    return Draft([Chain("A", piece, f"SEG{n}", has_ter=False).copy() for n, piece in enumerate(pieces)])


def with_jumps_in_the_numbers(pieces, gap=200):
    draft = Draft([Chain("A", piece, has_ter=False).copy() for piece in pieces])
    for before, after in pairwise(draft.chains):
        start_at(after.residues, before.residues[-1].number + 1 + gap)
    return draft


def with_running_numbers(pieces):
    return with_jumps_in_the_numbers(pieces, gap=0)


def with_gaps_as_of_a_loop(pieces):
    return with_jumps_in_the_numbers(pieces, gap=40)


def with_insertion_codes(pieces):
    draft = with_ter_between(pieces)
    for code, chain in zip(["", *"ABCDEFG"], draft.chains, strict=False):
        chain.has_ter = False
        for residue in chain.residues:
            residue.insertion = code
    return draft


def with_linkers(pieces):
    draft = under_ids_of_their_own(pieces)
    chains.joined_by_a_linker(draft, Random(0))
    return draft


def _in_frames(draft, file_format, separator):
    draft.frames, draft.format, draft.separator = [[chain] for chain in draft.chains], file_format, separator
    return draft


def as_models(pieces):
    return _in_frames(with_ter_between(pieces), "pdb", "MODEL")


def as_models_with_other_ids(pieces):
    return _in_frames(under_ids_of_their_own(pieces), "pdb", "MODEL")


def after_end(pieces):
    return _in_frames(with_ter_between(pieces), "pdb", "END")


def as_data_blocks(pieces):
    return _in_frames(with_ter_between(pieces), "mmcif", "END")


def as_data_blocks_with_other_ids(pieces):
    return _in_frames(under_ids_of_their_own(pieces), "mmcif", "END")


AS_RANKED_MODELS = (as_models, after_end, as_data_blocks)
UNDER_ONE_ID = (with_ter_between, with_nothing_between, as_segments, with_jumps_in_the_numbers, with_running_numbers)
UNDER_ONE_ID += (with_gaps_as_of_a_loop,)
WAYS = (*UNDER_ONE_ID, *AS_RANKED_MODELS, under_ids_of_their_own, as_models_with_other_ids)
WAYS += (as_data_blocks_with_other_ids, with_insertion_codes)
