"""Files of ligands: SDF, molfile, CASP's LG, MOL2, PDBQT, PDB or mmCIF, gzipped or not. The content decides."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.files import FilePath, read_bytes, refusal
from cameo_ops.structure.formats import MOLFILE, is_casp
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.ligands.molfiles import read_lg, read_sdf
from cameo_ops.structure.ligands.pose_files import has_only_ligands, read_poses

# These take seconds on a large file, so a plain search for a word comes first.
_MOL2 = re.compile(rb"^@<TRIPOS>MOLECULE", re.MULTILINE | re.IGNORECASE)
_ATOM = re.compile(rb"^(?:ATOM[ \d]{7}|HETATM|[ \t]*_atom_site\.)", re.MULTILINE)


def read_ligand_files(paths: FilePath | Iterable[FilePath], warnings: list[str]) -> list[Molecule]:
    """Every record of these files. One that cannot be read is kept, marked; only a missing file raises."""
    listed = [str(path) for path in (paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths])]
    listed = list(dict.fromkeys(listed))
    names = [Path(path).name for path in listed]
    molecules = []
    for path, name in zip(listed, names if len(set(names)) == len(names) else listed, strict=True):
        try:
            molecules += _read(name, read_bytes(path).removeprefix(codecs.BOM_UTF8), warnings)
        except InputError as error:
            if error.reason == ScoreReason.MISSING_FILE:
                raise
            cause = error.without_reason.removeprefix(f"{path}: ").removeprefix(f"{name}: ")
            molecules.append(Molecule(name, unreadable=cause))
    return molecules


def require_readable(molecules: Iterable[Molecule]) -> None:
    """Raise InputError for the first molecule of a ligand file that cannot be scored."""
    for molecule in molecules:
        if molecule.fault:
            raise refusal(molecule.name, ScoreReason.BAD_LIGAND, molecule.fault)


def is_ligand_file(text: bytes) -> bool:
    """Whether unpacked bytes are ligands without a receptor, in any format but CASP's LG. They may yet be broken."""
    text = text.removeprefix(codecs.BOM_UTF8)
    if is_casp(text):
        return False
    return _is_mol2(text) or (has_only_ligands(text) if _has_atoms(text) else _is_molfile(text))


def _has_atoms(text: bytes) -> bool:
    return any(word in text for word in (b"ATOM", b"HETATM", b"_atom_site.")) and bool(_ATOM.search(text))


def _is_molfile(text: bytes) -> bool:
    return any(word in text for word in (b"M  END", b"2000", b"3000")) and bool(MOLFILE.search(text))


def _is_mol2(text: bytes) -> bool:
    return b"@<" in text and bool(_MOL2.search(text))


def _read(name: str, text: bytes, warnings: list[str]) -> list[Molecule]:
    decoded = text.decode("utf-8", "replace")
    if molecules := read_lg(decoded, f"{name}#"):
        return molecules
    if _is_molfile(text):
        return read_sdf(decoded, name)
    if _is_mol2(text):
        from cameo_ops.structure.ligands.mol2 import read_mol2  # RDKit is slow to import

        return read_mol2(decoded, name)
    if _has_atoms(text):
        return read_poses(name, text, warnings)
    cause = "it has no ligand in the SDF, MOL2, PDBQT, PDB or mmCIF format" if text.strip() else "the file is empty"
    return [Molecule(name, unreadable=cause)]
