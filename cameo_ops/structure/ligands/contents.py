"""The ligands of a structure: those of its own file, or those of the ligand files that take their place."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import FilePath
from cameo_ops.structure.ligands.files import read_ligand_files
from cameo_ops.structure.ligands.molecules import Molecule, listing
from cameo_ops.structure.ligands.molfiles import lg_ligands
from cameo_ops.structure.ligands.residues import StatedChemistry, ligand_residues
from cameo_ops.structure.limits import MAX_LIGANDS
from cameo_ops.structure.records.objects import OpenedStructure, StructureObject


@dataclass(frozen=True, eq=False)
class FileContents:
    """A file's ligands, which are built when first needed, and all its atoms."""

    name: str
    atoms: Atoms
    separate: list[Molecule]  # from ligand files, or from the molfiles of CASP's LG format
    stated: StatedChemistry

    @property
    def has_separate(self) -> bool:
        """Whether any separate ligand can be read. If so, they take the place of those among the atoms."""
        return any(not molecule.fault for molecule in self.separate)

    @cached_property
    def ligands(self) -> list[Molecule]:
        """The small molecules: at most one more than the limit, so that an excess shows."""
        own = [] if self.has_separate else ligand_residues(self.atoms, self.stated)
        return [*self.separate, *own][: MAX_LIGANDS + 1]


def read_contents(
    file: OpenedStructure, atoms: Atoms, ligand_files: Iterable[FilePath], warnings: list[str]
) -> FileContents:
    """Collect what a file, and any ligand files beside it, say about its ligands. Adds to `warnings` what is lost."""
    separate = read_ligand_files(ligand_files, warnings)
    if isinstance(file, StructureObject):
        stated = StatedChemistry.of_object(file, atoms)
    else:
        separate, stated = separate or lg_ligands(file.text), StatedChemistry.of(file, atoms.ligand_names)
    contents = FileContents(file.name, atoms, separate, stated)
    if contents.has_separate and (own := ligand_residues(atoms, contents.stated)):
        warnings.append(f"the separate ligands take the place of those among its atoms: {listing(own)}")
    return contents
