"""Bring the chains of a model and its reference into agreement, before they are compared."""

from collections.abc import Sequence
from dataclasses import replace

from cameo_ops.scoring.matching.recutting import WantedChain, fitted_to_sequences
from cameo_ops.scoring.reference import Reference, settled_by, wanted_chains
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.plausibility import check_size
from cameo_ops.structure.polymers import Polymers


def fit_chains(
    contents: FileContents, polymers: Polymers, reference: Reference
) -> tuple[FileContents, Polymers, Reference, list[str]]:
    """The model with the chains that the reference's sequences show, that reference, and what has changed."""
    reference = settled_by(reference, polymers)
    contents, polymers, changes = fit_model(contents, polymers, wanted_chains(reference))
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
