"""Reading a quality server's reply: one estimate for each residue of the model that it was sent."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import EstimateReason
from cameo_ops.participants.quality.casp_qa import IS_QA, read_qa
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.participants.replies.unpacking import ReplyFile
from cameo_ops.ranking.quality.levels import NO_ESTIMATE, Levels, scale_mismatch, to_levels
from cameo_ops.scoring.matching.atoms import match_atoms
from cameo_ops.structure.arrays import Floats

_HAS_ATOMS = re.compile(rb"^(ATOM |HETATM|[ \t]*_atom_site\.)", re.MULTILINE)
_ROUNDING = 0.0015  # Å; one step of the third decimal


@dataclass(frozen=True)
class Estimates:
    """A reply's values, in the order of the residues of the model that was sent."""

    levels: Levels
    warning: str  # what was left out


def read_estimates(
    files: Iterable[ReplyFile], sent: bytes, sequences: Sequence[str], scale: str, title: str
) -> Estimates | None:
    """Read the estimates for the model `sent` from the first file that has any, and is not just that model again.

    `sequences` are the target's, `scale` is the one that the server declared, and `title` is the request's. Returns
    None if no file is a model or CASP QA, and raises InputError if those that are cannot be used.
    """
    model = ModelFile.read(sent)
    faults: list[InputError] = []
    notes: list[str]
    unchanged = None
    for file in sorted(files, key=lambda file: file.is_body):
        try:
            if file.fault:
                raise file.fault
            if IS_QA.search(file.data):
                values, notes = read_qa(file.data, model.polymers, sequences, title), []
                if fault := scale_mismatch(values, scale):
                    raise InputError(fault, EstimateReason.OFF_SCALE)
            elif _HAS_ATOMS.search(file.data):
                values, notes = _from_model(ModelFile.read(file.data, file.name or "the body"), model, scale)
            else:
                continue
            estimates = _with_warning(to_levels(values, scale), notes)
        except InputError as error:
            faults.append(error)
            continue
        if (values > 0).any():
            return estimates
        unchanged = estimates
    if faults:
        raise faults[0]
    return unchanged


def _with_warning(levels: Levels, notes: list[str]) -> Estimates:
    lacking = np.count_nonzero(levels == NO_ESTIMATE)
    if lacking == len(levels):
        raise InputError("every value is negative, X or no number", EstimateReason.NO_ESTIMATES)
    if lacking:
        notes = [f"{lacking} of {len(levels)} residues have no estimate", *notes]
    return Estimates(levels, "; ".join(notes))


def _from_model(reply: ModelFile, sent: ModelFile, scale: str) -> tuple[Floats, list[str]]:
    """Return a returned model's values for the residues that were sent, and notes on how the two models differ."""
    ours, theirs = sent.polymers, reply.polymers
    keys = reply.keys
    if ours.n_chains == theirs.n_chains == 1:  # programs for single chains rename them
        keys = [ours.chain_names[0] + key.removeprefix(theirs.chain_names[0]) for key in keys]
    index = {key: residue for residue, key in enumerate(keys)}
    partner = np.array([index.get(key, -1) for key in sent.keys])
    shared = partner >= 0
    if not shared.any():
        raise InputError("no residue has the chain and number of one that was sent", EstimateReason.OTHER_MODEL)
    if others := np.count_nonzero(ours.letters[shared] != theirs.letters[partner[shared]]):
        raise InputError(f"{others} of {shared.sum()} residues are of another kind", EstimateReason.OTHER_MODEL)
    atom = match_atoms(ours, theirs, partner, ours.atom_name)
    if not (atom >= 0).any():
        raise InputError("no atom has the name of one that was sent", EstimateReason.OTHER_MODEL)
    shifts = np.abs(ours.xyz[atom >= 0] - theirs.xyz[atom[atom >= 0]]).max(axis=1)
    if moved := np.count_nonzero(shifts > _ROUNDING):
        detail = f"{moved} of {len(shifts)} atoms have moved, by up to {shifts.max():.3f} Å along an axis"
        raise InputError(detail, EstimateReason.MOVED_ATOMS)
    notes = []
    if missing := np.count_nonzero(~shared):
        notes.append(f"{missing} residues are not in the reply")
    if added := len(theirs.xyz) - len(shifts):
        notes.append(f"{added} atoms of the reply were not in the model")
    return np.where(shared, reply.estimates(scale)[partner], np.nan), notes
