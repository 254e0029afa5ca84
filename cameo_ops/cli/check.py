"""`cameo check`: what intake would make of a model, or of a whole mail."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.common.output import print_json
from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.prerelease import BRACKETED_RESIDUE
from cameo_ops.domain.reasons import explain, spell_out
from cameo_ops.fileio.reading import read_file
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.participants.replies.headers import header_of
from cameo_ops.participants.replies.parts import Part
from cameo_ops.settings import Scoring
from cameo_ops.steps.tasks.models import check_reply
from cameo_ops.steps.workers.isolation import Worker
from cameo_ops.structure.limits import MAX_FILE_BYTES


def command(
    files: Annotated[list[Path], typer.Argument(help="A saved mail, or the files that one would have attached.")],
    sequence: Annotated[
        list[str] | None, typer.Option(help="A target sequence, to test the chains against. May be repeated.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check a model or a reply mail as the service would.

    Needs no service. Exits with 2 if no model is accepted.
    """
    polymers = [polymer for text in sequence or () for polymer in _polymers(text)]
    reply = _as_stored(files)
    with Worker(Scoring().time_limit_seconds) as checker:
        try:
            parts = check_reply(reply, polymers, checker.call)
        except InputError as error:
            parts = [Part(files[0].name, reason=error.reason, detail=error.message)]
    if as_json:
        print_json(map(_record, parts))
    else:
        print("\n".join(_printable(spell_out(line)) for part in parts for line in _lines(part)))
    if all(part.reason for part in parts):
        cause = _printable(parts[0].detail) or explain(str(parts[0].reason))
        raise InputError(f"{', '.join(map(str, files))}: no model is accepted ({parts[0].reason}): {cause}")


def _polymers(text: str) -> list[Polymer]:
    """Read sequences as a request spells them: bare or as FASTA, with residues such as (SEP), and perhaps joined."""
    records = ("".join(record.split()).upper() for record in re.split(r"(?m)^\s*>.*|[,:;/]", text))
    sequences = [BRACKETED_RESIDUE.sub("X", record) for record in records if record]
    if not sequences or not all(re.fullmatch(r"[A-Z]+", letters) for letters in sequences):
        raise InputError(f"--sequence takes one-letter codes or FASTA text, not {text[:40]!r}")
    return [Polymer(letters) for letters in sequences]


def _as_stored(files: Sequence[Path]) -> bytes:
    """A saved mail as it is, or else the files as a bundle."""
    contents = {}
    for path in files:
        data = read_file(path, MAX_FILE_BYTES, may_be_pipe=True)
        text = data.removeprefix(b"\xef\xbb\xbf").lstrip()
        if any(name in header_of(text) for name in ("From", "To", "Subject", "Content-Type", "Received")):
            if len(files) > 1:
                raise InputError(f"{path} is a whole mail; check it by itself")
            return text
        contents[str(path) if path.name in contents else path.name] = data
    return Bundle(contents).to_bytes()


def _record(part: Part) -> dict[str, Any]:
    return {
        "file": part.file_name,
        "model": part.rank,
        "accepted": not part.reason,
        "reason": part.reason,
        "detail": part.detail,
        "warnings": part.warnings,
        "chains": [{"name": name, "sequence": sequence} for name, sequence in part.chains],
        "ligands": part.ligands,
    }


def _lines(part: Part) -> list[str]:
    name = (part.file_name or "the body") + (f", model {part.rank}" if part.rank else "")
    if part.reason:
        return [f"{name}: refused. {explain(part.reason)}", *([f"  {part.detail}"] if part.detail else [])]
    return [
        f"{name}: accepted",
        *(f"  chain {chain}: {len(sequence)} residues, {sequence[:20]}…" for chain, sequence in part.chains),
        *([f"  ligands: {', '.join(part.ligands)}"] if part.ligands else []),
        *(f"  warning: {warning}" for warning in part.warnings),
    ]


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
