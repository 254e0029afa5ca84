"""The benchmark sets that spread one complex over several files: PLINDER's, PoseBusters' and PDBbind's."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cameo_ops.structure.formats import STRUCTURE_SUFFIX

PLINDER_SYSTEM = re.compile(r"(\w+?)__\d+__\d+\..+__\d+\..+")  # the entry, its assembly, its chains and its ligands
PLINDER_EXTRAS = ("sequences.fasta", "chain_mapping.json", "water_mapping.json")  # system.cif says the same

_PLINDER_SIGNS = ("receptor.cif", "receptor.pdb", "ligand_files")
_PART_OF_COMPLEX = re.compile(r"(.+)_(?:protein|pocket|ligands?)(?:_.+)?")


@dataclass(frozen=True)
class Complex:
    """One target whose files lie side by side."""

    named_as: Path  # the path that it would have as one file, without a suffix
    structure: Path
    ligand_files: tuple[Path, ...]
    has_ligands_inside: bool  # if so, the ligand files only give their bonds


def complex_of(path: Path) -> Complex | None:
    """Return the complex whose main file this is: a `system.cif`, or an `ID_protein.pdb` with its `ID_ligand.sdf`."""
    folder, stem = _folder_and_stem(path)
    if stem == "system" and (
        PLINDER_SYSTEM.fullmatch(folder.name) or any((folder / name).exists() for name in _PLINDER_SIGNS)
    ):
        return Complex(folder, path, tuple(sorted(path.parent.glob("ligand_files/[!.]*.sdf"))), has_ligands_inside=True)
    if (name := stem.removesuffix("_protein")) != stem:
        poses = (path.with_name(f"{name}_ligand{suffix}") for suffix in (".sdf", ".mol2"))
        if pose := next(filter(os.path.isfile, poses), None):
            return Complex(_named_as(folder, name), path, (pose,), has_ligands_inside=False)
    return None


def without_parts(paths: Iterable[Path], complexes: Iterable[Complex]) -> list[Path]:
    """Leave out the files that repeat part of one of these complexes, such as `receptor.pdb` or `ID_pocket.pdb`."""
    main_files = {whole.named_as: whole.structure for whole in complexes}
    return [path for path in paths if main_files.get(_whole_of(path), path) == path]


def _whole_of(path: Path) -> Path:
    folder, stem = _folder_and_stem(path)
    if stem in ("system", "receptor"):
        return folder
    part = _PART_OF_COMPLEX.fullmatch(stem)
    return _named_as(folder, part[1]) if part else folder / path.name


def _named_as(folder: Path, name: str) -> Path:
    return folder if folder.name == name else folder / name


def _folder_and_stem(path: Path) -> tuple[Path, str]:
    return path.parent.resolve(), STRUCTURE_SUFFIX.sub("", path.name)
