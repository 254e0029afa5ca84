"""Bring the chains of a model and its reference into agreement, before they are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cameo_ops.scoring.matching.alignment import ChainSequence
from cameo_ops.scoring.matching.pieces import WantedChain
from cameo_ops.scoring.matching.recutting import fitted_to_sequences
from cameo_ops.scoring.reference import Reference, settled_by, wanted_chains
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.plausibility import check_size
from cameo_ops.structure.polymers import Polymers

_MOST_BROKEN = 0.1  # of its bonds; in a model that is broken all along, a break says nothing


def fit_chains(
    contents: FileContents, polymers: Polymers, reference: Reference
) -> tuple[FileContents, Polymers, Reference, list[str]]:
    """The model with the chains that the reference's sequences show, that reference, and what has changed."""
    is_open = reference.source is not None
    reference = settled_by(reference, _sequences(contents, polymers))
    contents, polymers, changes = fit_model(contents, polymers, wanted_chains(reference))
    deposited = reference.assemblies[0]
    breaks = _open_breaks(contents, polymers) if is_open else []
    if 0 < len(breaks) < _MOST_BROKEN * polymers.n_residues and _open_breaks(deposited.contents, deposited.polymers):
        changes.append(
            f"it has a break before residue {polymers.residue_keys()[breaks[0]]} and the reference has one too; if"
            " another chain starts there, give that an id of its own in either file"
        )
    return contents, polymers, reference, changes


def fit_model(
    contents: FileContents, polymers: Polymers, wanted: Sequence[WantedChain]
) -> tuple[FileContents, Polymers, list[str]]:
    """The model with the chains that these sequences show, and what has changed."""
    atoms, changes = fitted_to_sequences(contents.atoms, polymers, wanted)
    if atoms is not contents.atoms:
        contents, (polymers, _) = replace(contents, atoms=atoms), clean_polymers(contents.name, atoms)
        check_size(contents.name, polymers)
    return contents, polymers, changes


def _open_breaks(contents: FileContents, polymers: Polymers) -> list[int]:
    """The residues that follow a doubtful break within their chain."""
    is_open = contents.atoms.follows_doubtful_break[polymers.residue_row]
    is_open[polymers.chain_start[:-1]] = False
    return np.flatnonzero(is_open).tolist()


def _sequences(contents: FileContents, polymers: Polymers) -> Iterator[ChainSequence]:
    """Yield the sequence of each chain, or of its first copy if it starts all over again at doubtful breaks."""
    breaks = _open_breaks(contents, polymers)
    for chain, (start, end) in enumerate(pairwise(polymers.chain_start.tolist())):
        letters = polymers.letters[start:end].tobytes()
        lengths = (at - start for at in breaks if start < at < end and (end - start) % (at - start) == 0)
        length = next((n for n in lengths if letters[n:] == letters[:-n]), end - start)
        yield ChainSequence.of(polymers, chain, slice(start, start + length))
