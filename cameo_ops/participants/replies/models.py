"""From a reply's files to its models, each accepted or refused with a reason. Runs in a worker."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.domain.rounds import MAX_MODELS
from cameo_ops.fileio.temporary import temporary_files
from cameo_ops.participants.replies import unpacking
from cameo_ops.participants.replies.anonymous import anonymous_model
from cameo_ops.participants.replies.anonymous_ligands import anonymous_ligands
from cameo_ops.participants.replies.cutting import MAX_BLOCKS
from cameo_ops.participants.replies.parts import Part
from cameo_ops.participants.replies.ranks import RankedModel, assign_ranks
from cameo_ops.participants.replies.splitting import Piece, split
from cameo_ops.participants.replies.unpacking import ReplyFile
from cameo_ops.scoring.fitting import fit_model
from cameo_ops.scoring.matching.alignment import ChainSequence
from cameo_ops.scoring.matching.groups import fits_sequence
from cameo_ops.scoring.matching.pieces import WantedChain
from cameo_ops.structure.files import open_bytes
from cameo_ops.structure.models import read_model
from cameo_ops.structure.polymers import Polymers

_COORDINATES = re.compile(rb"(\.\d{1,20}\s{0,20}-?\d{1,5}){2}\.\d")
_MOST_PIECES = 1_000
_OUR_NAME = "<the model>"  # in errors, until they have been shortened: a sender's name may look like any part of them


def read_models(files: Sequence[ReplyFile], last_rank: int = MAX_MODELS) -> list[Part]:
    """Return the models in a reply's files, with their ranks and ligands, not yet checked."""
    pieces = _pieces([file for file in files if not file.is_html]) or _pieces([file for file in files if file.is_html])
    models, orphans = assign_ranks(pieces)
    models.sort(key=lambda model: model.rank)
    parts = [_part(model, last_rank) for model in models[:MAX_BLOCKS]]
    reason = ReplyReason.LIGAND_WITHOUT_MODEL
    detail = "send it with its model, and name it after that, as in model_1_ligand_1.sdf"
    return parts + [Part(ligand.file.name, reason=reason, detail=detail) for ligand in orphans]


def _pieces(files: Sequence[ReplyFile]) -> list[Piece]:
    """Split the files into models and ligands. Raises InputError if those pass a limit."""
    pieces, size = [], 0
    for piece in (piece for file in files for piece in split(file)):
        pieces.append(piece)
        size += len(piece.file.data)
        if size > unpacking.MAX_UNPACKED_BYTES:
            limit = unpacking.MAX_UNPACKED_BYTES // 10**6
            raise InputError(f"its models, each with its file's header, are over {limit} MB", ReplyReason.TOO_LARGE)
        if len(pieces) > _MOST_PIECES:
            raise InputError(f"it has over {_MOST_PIECES:,} models and ligand files", ReplyReason.UNREADABLE_MAIL)
    if any(not (piece.file.is_body or piece.is_ligand) for piece in pieces):
        pieces = [piece for piece in pieces if not _is_only_words(piece)]
    return _without_repeats(pieces) if any(piece.file.is_body or piece.has_lg_ligands for piece in pieces) else pieces


def _without_repeats(pieces: Sequence[Piece]) -> list[Piece]:
    """Of models with the same atoms, keep those with LG ligands, and an attached one before that in the body."""
    atoms = [hash(tuple(re.findall(rb"(?m)^ATOM [^\r\n]{0,49}", piece.file.data))) for piece in pieces]
    merits = [(piece.has_lg_ligands, not piece.file.is_body) for piece in pieces]
    best = dict(sorted(zip(atoms, merits, strict=True)))
    return [
        piece for piece, merit, key in zip(pieces, merits, atoms, strict=True) if piece.is_ligand or merit == best[key]
    ]


def _is_only_words(piece: Piece) -> bool:
    """Whether a body has no coordinates, as with CASP's header above an attached model, whose rank it would take."""
    return piece.file.is_body and not piece.is_ligand and not _COORDINATES.search(piece.file.data)


def _part(ranked: RankedModel, last_rank: int) -> Part:
    file, rank = ranked.model.file, ranked.rank
    if rank > last_rank:
        detail = f"its number, name or place makes it model {rank}"
        return Part(file.name, reason=ReplyReason.TOO_MANY_MODELS, detail=detail)
    if file.fault:
        return Part(file.name, rank=rank, reason=file.fault.reason, detail=file.fault.message)
    return Part(file.name, file.data, rank, tuple(ligand.file for ligand in ranked.ligands))


def check_model(part: Part, polymers: Sequence[Polymer]) -> list[Part]:
    """Parse a model and compare its chains with the target's `polymers`. If there are none, any sequence will do.

    Returns the model with its verdict and anonymous copy, and then any of its ligands that cannot be read.
    """
    ligand_files = {f"ligand{n}": ligand.data for n, ligand in enumerate(part.ligand_files)}
    with temporary_files(ligand_files) as ligands:
        try:
            file = open_bytes(part.data or b"", _OUR_NAME)
            contents, cleaned, warnings = read_model(file, ligands)
            targets = _target_sequences(polymers, cleaned)
            wanted = list(map(WantedChain, targets))
            _, cleaned, changes = fit_model(contents, cleaned, wanted) if wanted else (contents, cleaned, [])
            chains = tuple((name, cleaned.sequence(n)) for n, name in enumerate(cleaned.chain_names))
            part = replace(part, chains=chains)
            warnings += changes + _compare_chains(cleaned, targets)
        except InputError as error:
            detail = error.without_reason.replace(_OUR_NAME, part.file_name or "the body")
            return [replace(part, reason=error.reason or ReplyReason.UNREADABLE_MAIL, detail=detail)]
    names = {ours: ligand.name or "the body" for ours, ligand in zip(ligand_files, part.ligand_files, strict=True)}
    with_own_names = partial(re.compile(r"\bligand\d+\b").sub, lambda ours: names.get(ours[0], ours[0]))
    warnings, readable, refused = list(map(with_own_names, warnings)), [], []
    for molecule in contents.ligands:
        name = with_own_names(molecule.name)
        if molecule.fault:
            warnings.append(f"ligand {name}: {molecule.fault}")
            refused.append(Part(name, reason=ReplyReason.UNREADABLE_LIGAND, detail=molecule.fault))
        else:
            readable.append(molecule.component or name)
    copy, ligands_copy = anonymous_model(file, contents), anonymous_ligands(contents.separate)
    part = replace(part, anonymous=copy, anonymous_ligands=ligands_copy or None)
    return [replace(part, ligands=tuple(readable), warnings=tuple(warnings[:MAX_BLOCKS])), *refused[:MAX_BLOCKS]]


def _target_sequences(polymers: Sequence[Polymer], model: Polymers) -> dict[ChainSequence, int]:
    """The target's sequences with their numbers, from 1. One of no stated type may be of any that the model has."""
    kinds = np.unique(model.is_nucleotide).tolist()
    return {
        ChainSequence.numbered_from_one(polymer.sequence.upper(), nucleic): number
        for number, polymer in enumerate(polymers, 1)
        for nucleic in ([polymer.type in (PolymerType.DNA, PolymerType.RNA)] if polymer.type else kinds)
    }


def _compare_chains(model: Polymers, targets: dict[ChainSequence, int]) -> list[str]:
    """Warnings about foreign chains and missing sequences. Raises InputError if no chain is of the target."""
    if not targets:
        return []
    chains = [ChainSequence.of(model, chain, model.residues_of(chain)) for chain in range(model.n_chains)]
    fitting = [{number for target, number in targets.items() if fits_sequence(chain, target)} for chain in chains]
    if not any(fitting):
        seen = ", ".join(f"{chain.letters[:15]}… ({len(chain)} residues)" for chain in chains[:3])
        raise InputError(f"its chains begin {seen}", ReplyReason.WRONG_TARGET)
    foreign = [name for name, numbers in zip(model.chain_names, fitting, strict=True) if not numbers]
    return [
        *(f"chain {name} has no sequence of the target" for name in foreign),
        *(f"sequence {n} of the target has no chain" for n in sorted(set(targets.values()).difference(*fitting))),
    ]
