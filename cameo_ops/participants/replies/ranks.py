"""Which model of a reply has which rank, and which ligands are whose."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cameo_ops.participants.replies.splitting import Piece

# A title ends in the server's number, which is no rank.
_TITLE_END = re.compile(r"_\d{8}_(full|model\d+|\d+)_\d+")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,4}$")
_LIGAND_NUMBER = re.compile(r"(?<![a-z])lig(and)?s?[_. -]?\d+")
_FROM_ZERO = re.compile(r"(?:ranked|model_idx)_(\d{1,3})(?!\d)")  # AlphaFold 2, Chai
_STATED = (
    re.compile(r"rank[_. -]?(\d{1,3})(?!\d)"),
    re.compile(r"(?:\d|_|^)(?:ts|lg)(?:\d{3}_)?(\d)$"),  # CASP
    # Not the number of one of AlphaFold's five networks.
    re.compile(r"(?:model|pose)[_. -]?(\d{1,3})(?![a-z\d]|_(?:pred|ptm|multimer|seed))"),
)
_LAST_DIGIT = re.compile(r"(?:^|[_. -])0{0,2}(\d)$")
_NO_RANK = re.compile(r"(?<![a-z])(seed|pred|version|v)[_. -]\d+$")


@dataclass
class RankedModel:
    """A model with its rank, from 1, and its ligands."""

    model: Piece
    rank: int
    ligands: list[Piece] = field(default_factory=list)


def assign_ranks(pieces: Sequence[Piece]) -> tuple[list[RankedModel], list[Piece]]:
    """A reply's models with their ranks and ligands, in the order of the reply, and the ligands that belong to none."""
    models = [piece for piece in pieces if not piece.is_ligand]
    ligands = [piece for piece in pieces if piece.is_ligand]
    stated = _from_one([_first(ligand.number, _rank_in_name(ligand)) for ligand in ligands])
    if len(models) == 1 and _first(models[0].number, _number_in_name(models[0])) is None and any(stated):
        # Several poses in one receptor.
        ranked = [RankedModel(models[0], rank) for rank in sorted({rank or 1 for rank in stated})]
    else:
        ranked = [RankedModel(model, rank) for model, rank in zip(models, _ranks(models), strict=True)]
    position = {id(piece): index for index, piece in enumerate(pieces)}
    take_turns = sum(left.is_ligand != right.is_ligand for left, right in itertools.pairwise(pieces)) > 1
    orphans = []
    for ligand, stated_rank in zip(ligands, stated, strict=True):
        if pieces[0].is_ligand:  # then ligands come before their model
            beside = [entry for entry in ranked if position[id(entry.model)] > position[id(ligand)]]
        else:
            beside = [entry for entry in reversed(ranked) if position[id(entry.model)] < position[id(ligand)]]
        rank = _rank_of_ligand(ligand, stated_rank, ranked, beside if take_turns else [])
        owners = [entry for entry in ranked if entry.rank == rank]
        for owner in owners:
            owner.ligands.append(ligand)
        if not owners:
            orphans.append(ligand)
    return ranked, orphans


def _ranks(models: Sequence[Piece]) -> list[int]:
    """Ranks by MODEL n, else by name, unless all say the same. Models without a number fill the free ranks in order.

    Numbers that all differ are believed first. Some repeat where a model comes in two formats, or relaxed as well.
    """
    named = _from_one([_number_in_name(model) for model in models])
    numbered = _from_one([model.number for model in models])
    stated = [number or name for number, name in zip(numbered, named, strict=True)]
    for may_repeat, numbers in itertools.product((False, True), (stated, named)):
        given = [number for number in numbers if number]
        distinct = len(set(given))
        if given and (distinct == len(given) or (may_repeat and distinct > 1)):
            free = (rank for rank in itertools.count(1) if rank not in given)
            return [number or next(free) for number in numbers]
    return list(range(1, len(models) + 1))


def _rank_of_ligand(
    ligand: Piece, stated: int | None, models: list[RankedModel], beside: list[RankedModel]
) -> int | None:
    """By the name of its model, else by the rank that it states, else by the nearest of the models `beside` it."""
    stem = _stem(ligand)
    beginnings = {stem, *(stem[: gap.start()] for gap in re.finditer(r"[_. -]", stem))}
    longest = max(beginnings.intersection(_stem(entry.model) for entry in models), key=len, default="")
    ranks_by_name = {entry.rank for entry in models if _stem(entry.model) == longest}
    if ligand.number is None and longest and len(ranks_by_name) == 1:
        return ranks_by_name.pop()
    if stated is not None:
        return stated
    if len(models) == 1:
        return models[0].rank
    if beside:
        return beside[0].rank
    return int(digit[1]) if (digit := _LAST_DIGIT.search(stem)) else None


def _stem(piece: Piece) -> str:
    return _EXTENSION.sub("", piece.file.name[-200:].lower().replace("\\", "/").rpartition("/")[2])


def _rank_in_name(piece: Piece) -> int | None:
    """The number that a file's name calls a rank, a model or a pose."""
    stem = _LIGAND_NUMBER.sub("", _TITLE_END.sub("x", _stem(piece)))
    if match := _FROM_ZERO.search(stem):
        return int(match[1]) + 1
    return next((int(match[1]) for pattern in _STATED if (match := pattern.search(stem))), None)


def _number_in_name(model: Piece) -> int | None:
    """The rank in a model's name, or else a lone digit at its end."""
    digit = _LAST_DIGIT.search(_NO_RANK.sub("", _TITLE_END.sub("x", _stem(model))))
    return _first(_rank_in_name(model), int(digit[1]) if digit else None)


def _first(*numbers: int | None) -> int | None:
    return next((number for number in numbers if number is not None), None)


def _from_one(numbers: Sequence[int | None]) -> list[int | None]:
    """The numbers, each raised by one if they count from zero."""
    return [None if number is None else number + (0 in numbers) for number in numbers]
