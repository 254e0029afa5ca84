"""CASP's QA format, QMODE 2: a model's name, its global score, and a value or X for each residue of the target."""

import math
import re
from collections.abc import Sequence

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import EstimateReason
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.polymers import Polymers

IS_QA = re.compile(rb"^(\xef\xbb\xbf)?[ \t]*PFRMAT[ \t]+QA\b", re.MULTILINE | re.IGNORECASE)

_RECORDS = {"PFRMAT", "TARGET", "AUTHOR", "REMARK", "METHOD", "QMODE"}
_VALUE = re.compile(r"[-+]?((\d++\.?\d*+|\.\d+)(e[-+]?\d+)?|nan|inf)|x", re.IGNORECASE | re.ASCII)
_TITLE = re.compile(r"\S+_\d{8}(_\S+)?")


def read_qa(data: bytes, sent: Polymers, sequences: Sequence[str], title: str) -> Floats:
    """Read a QA file's value for each residue of the model that was `sent`, with NaN where it has none.

    `sequences` are the target's, and `title` is the request's. Raises InputError if the file is about another model.
    """
    header = IS_QA.search(data)
    rows: list[list[str]] = []
    for line in data[header.start() if header else 0 :].splitlines():
        words = line.decode("utf-8-sig", "replace").split()
        record = words[0].upper() if words else "REMARK"
        if record == "END":
            break
        if record == "TARGET" and len(words) > 1 and _names_another_request(words[1], title):
            raise InputError(f"its TARGET is {words[1][:80]}, and the request was {title}", EstimateReason.OTHER_MODEL)
        if record in _RECORDS or (record == "MODEL" and len(words) <= 2 and "".join(words[1:] or "1").isdigit()):
            continue
        if rows and _VALUE.fullmatch(words[0]):  # a long row may go on in the next line
            rows[-1] += words
        else:
            rows.append(words)
    local = _row_of_sent_model(rows, title)[2:]  # after the name and the global score
    if len(local) < 2 or any(":" in word for word in local):
        raise InputError("only QMODE 2 with a value for each residue can be judged", EstimateReason.NO_ESTIMATES)
    values = np.array([float(word) if _VALUE.fullmatch(word) and word not in "xX" else math.nan for word in local])
    return _by_residue(values, sent, sequences)


def _names_another_request(name: str, title: str) -> bool:
    """Whether a TARGET record holds the title of another request. A name such as T0XXX says nothing."""
    return bool(_TITLE.fullmatch(name)) and not f"{title}_".lower().startswith(f"{name}_".lower())


def _row_of_sent_model(rows: list[list[str]], title: str) -> list[str]:
    if len(rows) > 1:
        sent_name = re.compile(rf"(.*/)?(model|{re.escape(title)})(\.pdb|\.cif)?", re.IGNORECASE)
        named = [row for row in rows if sent_name.fullmatch(row[0])]
        if not named:
            raise InputError(f"none of its {len(rows)} models is named as the one sent", EstimateReason.OTHER_MODEL)
        return named[-1]
    return rows[0] if rows else []


def _by_residue(values: Floats, sent: Polymers, sequences: Sequence[str]) -> Floats:
    """Assign values to the model's residues: in order if they are as many, or else by a single chain's numbers."""
    if len(values) == sent.n_residues:
        return values
    numbers = sent.residue_number
    is_plain = sent.n_chains == 1 and numbers[0] > 0 and (np.diff(numbers) > 0).all()
    if is_plain and numbers[-1] <= len(values) <= max(numbers[-1], *map(len, sequences)):
        return values[numbers - 1]
    detail = f"it has {len(values)} values, and the model has {sent.n_residues} residues"
    raise InputError(detail, EstimateReason.OTHER_MODEL)
