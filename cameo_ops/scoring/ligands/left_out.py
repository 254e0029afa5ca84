"""What becomes of a model's ligands that are not scored: a warning, or a refusal if the file may be to blame."""

from collections.abc import Iterable

from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.files import refusal
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import NO_ELEMENT, listing

NOT_IN_REFERENCE = "ligands that the reference does not have are not scored"
_NOT_FOUND = (ScoreReason.IDENTITY, ScoreReason.STOICHIOMETRY)


def warn_of_all(model: FileContents) -> list[str]:
    """The warning for a model's ligands, if it has any, against a reference that has none."""
    return [f"model: {NOT_IN_REFERENCE}: {listing(model.ligands)}"] if model.ligands else []


def refuse_doubtful_miss(model: FileContents, scored: Iterable[ScoredLigand]) -> None:
    """Raise if the model lacks a relevant ligand, and has one that could not be read in full and may be that one."""
    if not any(reason in _NOT_FOUND for ligand in scored if ligand.relevant for reason in ligand.unscored.values()):
        return
    for ligand in model.ligands:
        cause = ligand.unreadable
        if NO_ELEMENT in ligand.elements and ligand.component != "UNX":  # the PDB's unknown atom
            atom = ligand.elements.tolist().index(NO_ELEMENT)
            name = ligand.atom_names[atom] if ligand.atom_names else atom + 1
            cause = f"nothing says which element its atom {name} is"
        if cause:
            raise refusal(model.name, ScoreReason.BAD_LIGAND, f"ligand {ligand.name}: {cause}")
