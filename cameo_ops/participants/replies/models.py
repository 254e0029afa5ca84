"""From the bytes of a mail to its models, each accepted or refused with a reason. Runs in a child process."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar, TypeVarTuple

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.domain.rounds import MAX_MODELS
from cameo_ops.fileio.temporary import temporary_files
from cameo_ops.participants.replies import envelopes, unpacking
from cameo_ops.participants.replies.anonymous import anonymous_ligands, anonymous_model
from cameo_ops.participants.replies.checking import Part
from cameo_ops.participants.replies.ranks import Ranked, ranked
from cameo_ops.participants.replies.splitting import MAX_BLOCKS, Piece, split
from cameo_ops.participants.replies.unpacking import Attachment, unpack
from cameo_ops.scoring.matching.groups import fits_sequence
from cameo_ops.structure.atoms import Atoms, read_atoms
from cameo_ops.structure.files import open_structure
from cameo_ops.structure.ligands import read_contents
from cameo_ops.structure.summary import ChainSummary, summarise

Arguments = TypeVarTuple("Arguments")
Contents = TypeVar("Contents")

_TITLE = re.compile(rb"_\d{8}_(?:full|model\d{1,18})_\d{1,9}(?!\d)", re.IGNORECASE)
_COORDINATES = re.compile(rb"(\.\d{1,20}\s{0,20}-?\d{1,5}){2}\.\d")
_MOST_TITLES = 200
_MOST_PIECES = 1_000


def read_reply(
    mail: bytes, reader: Callable[[list[Attachment], *Arguments], Contents | None], *arguments: *Arguments
) -> Contents:
    """Open a reply, and return what a task's `reader` finds in its files. Raises InputError if that is nothing."""
    files = reply_files(mail)
    if contents := reader(files, *arguments):
        return contents
    raise no_model(mail, files)


def read_models(files: Sequence[Attachment]) -> list[Part]:
    """Return the models in a reply's files, with their ranks and ligands, not yet checked."""
    pieces = _pieces([file for file in files if not file.is_html]) or _pieces([file for file in files if file.is_html])
    models, orphans = ranked(pieces)
    models.sort(key=lambda model: model.rank)
    parts = [_part(model) for model in models[:MAX_BLOCKS]]
    detail = "send it with its model, and name it after that, as in model_1_ligand_1.sdf"
    return parts + [Part(each.file.name, reason=ReplyReason.LIGAND_WITHOUT_MODEL, detail=detail) for each in orphans]


def reply_files(mail: bytes) -> list[Attachment]:
    """Raises InputError for a mail that cannot be opened, and for a bounce, whatever that returns."""
    if verdict := envelopes.verdict_of(mail):
        raise InputError(verdict[1], verdict[0])
    if envelopes.is_bounce(envelopes.header_of(mail)):
        raise no_model(mail, [])
    return unpack(mail)


def no_model(mail: bytes, files: Sequence[Attachment]) -> InputError:
    body = next((file.data for file in files if file.is_body), b"")
    reason, words = envelopes.why_no_model(envelopes.header_of(mail), body[:2000].decode(errors="replace"))
    if names := ", ".join(file.name for file in files if file.name):
        words = f"no atoms in PDB or mmCIF format in {names[:200]}. {words}".removesuffix(". ")
    return InputError(words, reason)


def titles_in(mail: bytes) -> list[str]:
    """Whatever ends like a title, in lower case and with the text before it: the subject's if it has any, else all."""
    subject = envelopes.decoded(envelopes.header_of(mail)["Subject"]).encode(errors="replace")
    texts = [subject]
    if not _TITLE.search(subject):
        texts = [mail[: envelopes.MAX_HEADER_BYTES]]
        texts += [text for file in unpack(mail) for text in (file.name.encode(errors="replace"), file.data)]
    found = (
        text[max(0, title.start() - 100) : title.end()].decode(errors="replace").lower()
        for text in texts
        for title, _ in zip(_TITLE.finditer(text), range(_MOST_TITLES), strict=False)
    )
    return list(dict.fromkeys(found))[:_MOST_TITLES]


def _pieces(files: Sequence[Attachment]) -> list[Piece]:
    """A model counts once though the body, or an LG file, repeats it."""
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
    if not any(piece.file.is_body or piece.has_lg_ligands for piece in pieces):
        return pieces
    atoms = [hash(tuple(re.findall(rb"(?m)^ATOM [^\r\n]{0,49}", piece.file.data))) for piece in pieces]
    worth = [(piece.has_lg_ligands, not piece.file.is_body) for piece in pieces]
    best = dict(sorted(zip(atoms, worth, strict=True)))
    return [each for each, own, key in zip(pieces, worth, atoms, strict=True) if each.is_ligand or own == best[key]]


def _is_only_words(piece: Piece) -> bool:
    """As CASP's header in the body, above an attached model whose rank it would take."""
    return piece.file.is_body and not piece.is_ligand and not _COORDINATES.search(piece.file.data)


def _part(found: Ranked) -> Part:
    file = found.model.file
    if found.rank > MAX_MODELS:
        return Part(
            file.name,
            reason=ReplyReason.TOO_MANY_MODELS,
            detail=f"its number, name or place makes it model {found.rank}",
        )
    if file.fault:
        return Part(file.name, rank=found.rank, reason=file.fault.reason, detail=file.fault.message)
    return Part(file.name, file.data, found.rank, tuple((each.file.name, each.file.data) for each in found.ligands))


def check_model(part: Part, polymers: Sequence[Polymer]) -> list[Part]:
    """The model with its verdict, then any ligands that cannot be read. With no polymers, any sequence will do."""
    ligand_files = {f"ligand{n}": data for n, (_, data) in enumerate(part.ligand_files)}
    with temporary_files({"model": part.data or b"", **ligand_files}) as (path, *ligands):
        try:
            summary, file = summarise(path), open_structure(path)
            contents = read_contents(file, read_atoms(file), ligands)
            chains = _without_ligands(summary.chains, contents.receptor)
            part = replace(part, chains=tuple((chain.name, chain.sequence) for chain in chains))
            warnings = [*summary.warnings, *_compare(chains, polymers)]
        except InputError as error:
            detail = error.without_reason.replace(str(path), part.file_name or "the body")
            return [replace(part, reason=error.reason or ReplyReason.UNREADABLE_MAIL, detail=detail)]
    names = {ours: name or "the body" for ours, (name, _) in zip(ligand_files, part.ligand_files, strict=True)}
    good, refused = [], []
    for molecule in contents.ligands:
        own, mark, record = molecule.name.partition("#")
        name = names.get(own, own) + mark + record
        if molecule.fault:
            warnings.append(f"ligand {name}: {molecule.fault}")
            refused.append(Part(name, reason=ReplyReason.UNREADABLE_LIGAND, detail=molecule.fault))
        else:
            good.append(molecule.component or name)
    separate = [data for _, data in part.ligand_files] or ([file.text] if contents.separate else [])
    part = replace(part, anonymous=anonymous_model(file), anonymous_ligands=anonymous_ligands(separate) or None)
    return [replace(part, ligands=tuple(good), warnings=tuple(warnings[:MAX_BLOCKS])), *refused[:MAX_BLOCKS]]


def _without_ligands(chains: Sequence[ChainSummary], receptor: Atoms) -> Sequence[ChainSummary]:
    """Free nucleotides or amino acids under a chain id of their own pass for a chain."""
    names = {receptor.chain_names[index] for index in set(receptor.chain[receptor.may_be_polymer].tolist())}
    return [chain for chain in chains if chain.name in names] or chains


def _compare(chains: Sequence[ChainSummary], polymers: Sequence[Polymer]) -> list[str]:
    """Raises InputError unless some chain is of the target. Returns warnings."""
    if not polymers:
        return []
    fitting = {
        (sequence, kind): {n for n, polymer in enumerate(polymers, 1) if _fits(sequence, kind == "nucleic", polymer)}
        for sequence, kind in {(chain.sequence, chain.kind) for chain in chains}
    }
    found = set().union(*fitting.values())
    if not found:
        seen = ", ".join(f"{chain.sequence[:15]}… ({len(chain.sequence)} residues)" for chain in chains[:3])
        raise InputError(f"its chains begin {seen}", ReplyReason.WRONG_TARGET)
    foreign = [chain.name for chain in chains if not fitting[chain.sequence, chain.kind]]
    return [
        *(f"chain {name} has no sequence of the target" for name in foreign),
        *(f"sequence {n} of the target has no chain" for n in range(1, len(polymers) + 1) if n not in found),
    ]


def _fits(sequence: str, nucleic: bool, polymer: Polymer) -> bool:
    if polymer.type and nucleic != (polymer.type in (PolymerType.DNA, PolymerType.RNA)):
        return False
    return fits_sequence(sequence, polymer.sequence, nucleic)
