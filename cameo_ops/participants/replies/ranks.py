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
class Ranked:
    model: Piece
    rank: int
    ligands: list[Piece] = field(default_factory=list)


def ranked(pieces: Sequence[Piece]) -> tuple[list[Ranked], list[Piece]]:
    """The models in their order, and the ligands that belong to none."""
    models, ligands = [p for p in pieces if not p.is_ligand], [p for p in pieces if p.is_ligand]
    stated = _from_one([_first(ligand.number, _named(ligand)) for ligand in ligands])
    if len(models) == 1 and _first(models[0].number, _model_named(models[0])) is None and any(stated):
        found = [Ranked(models[0], rank) for rank in sorted({rank or 1 for rank in stated})]  # poses in one receptor
    else:
        found = [Ranked(model, rank) for model, rank in zip(models, _ranks(models), strict=True)]
    position = {id(piece): index for index, piece in enumerate(pieces)}
    are_apart = sum(one.is_ligand != other.is_ligand for one, other in itertools.pairwise(pieces)) < 2
    starts_with_model = bool(pieces) and not pieces[0].is_ligand
    orphans = []
    for ligand, rank in zip(ligands, stated, strict=True):
        if starts_with_model:
            beside = [each for each in reversed(found) if position[id(each.model)] < position[id(ligand)]]
        else:
            beside = [each for each in found if position[id(each.model)] > position[id(ligand)]]
        its_rank = _owner(ligand, rank, found, [] if are_apart else beside)
        owners = [each for each in found if each.rank == its_rank]
        for owner in owners:
            owner.ligands.append(ligand)
        if not owners:
            orphans.append(ligand)
    return found, orphans


def _ranks(models: Sequence[Piece]) -> list[int]:
    """By MODEL n, else by name, unless all say the same. Models without a number fill the free ranks in order.

    Numbers that all differ are believed first. Some repeat where a model comes in two formats, or relaxed as well.
    """
    named = _from_one([_model_named(model) for model in models])
    stated = [own or name for own, name in zip(_from_one([model.number for model in models]), named, strict=True)]
    for may_repeat, numbers in itertools.product((False, True), (stated, named)):
        given = [number for number in numbers if number]
        if len(set(given)) > 1 if may_repeat else len(set(given)) == len(given) > 0:
            free = (rank for rank in itertools.count(1) if rank not in given)
            return [number or next(free) for number in numbers]
    return list(range(1, len(models) + 1))


def _owner(ligand: Piece, rank: int | None, models: list[Ranked], beside: list[Ranked]) -> int | None:
    """The rank of its model: by the model's name, else by rank, else by place where models and ligands take turns."""
    own = _stem(ligand)
    beginnings = {own, *(own[: gap.start()] for gap in re.finditer(r"[_. -]", own))}
    best = max(beginnings.intersection(_stem(each.model) for each in models), key=len, default="")
    by_stem = [each for each in models if _stem(each.model) == best]
    if ligand.number is None and best and len({each.rank for each in by_stem}) == 1:
        return by_stem[0].rank
    if rank is None and len(models) == 1:
        return models[0].rank
    if rank is None and beside:
        return beside[0].rank
    if rank is None and (digit := _LAST_DIGIT.search(_stem(ligand))):
        rank = int(digit[1])
    return rank


def _stem(piece: Piece) -> str:
    return _EXTENSION.sub("", piece.file.name[-200:].lower().replace("\\", "/").rpartition("/")[2])


def _named(piece: Piece) -> int | None:
    stem = _LIGAND_NUMBER.sub("", _TITLE_END.sub("x", _stem(piece)))
    if found := _FROM_ZERO.search(stem):
        return int(found[1]) + 1
    return next((int(found[1]) for pattern in _STATED if (found := pattern.search(stem))), None)


def _model_named(piece: Piece) -> int | None:
    digit = _LAST_DIGIT.search(_NO_RANK.sub("", _TITLE_END.sub("x", _stem(piece))))
    return _first(_named(piece), int(digit[1]) if digit else None)


def _first(*numbers: int | None) -> int | None:
    return next((number for number in numbers if number is not None), None)


def _from_one(numbers: Sequence[int | None]) -> list[int | None]:
    return [None if number is None else number + (0 in numbers) for number in numbers]
