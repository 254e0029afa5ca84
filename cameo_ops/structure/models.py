"""Reading a model. Intake and the scorer both do it here, so that they refuse the same files."""

from collections.abc import Iterable

from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import FilePath
from cameo_ops.structure.ligands.contents import FileContents, read_contents
from cameo_ops.structure.plausibility import check_size
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.records.objects import OpenedStructure


def read_model(file: OpenedStructure, ligands: Iterable[FilePath]) -> tuple[FileContents, Polymers, list[str]]:
    """Read and clean a model: all that its file holds, its polymers, and warnings about what was left out."""
    atoms = read_atoms(file)
    polymers, warnings = clean_polymers(file.name, atoms)
    check_size(file.name, polymers)
    return read_contents(file, atoms, ligands, warnings), polymers, warnings
