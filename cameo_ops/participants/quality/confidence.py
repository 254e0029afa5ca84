"""Reading the per-residue values in a model's file: its B-factor column, or ModelCIF's local metrics."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import gemmi
import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import EstimateReason
from cameo_ops.fileio.temporary import temporary_file
from cameo_ops.ranking.quality.levels import ERROR_SCALE, scale_mismatch
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.atoms import Atoms, read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import StructureFile, open_structure
from cameo_ops.structure.plausibility import check_size
from cameo_ops.structure.polymers import Polymers

_ATOM_ROW = re.compile(rb"^((?:ATOM  |HETATM).{48})([^\r\n]{0,6})([^\r\n]{0,6})", re.MULTILINE)
_NUMBER = re.compile(rb" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *")
_B_COLUMN = "_atom_site.B_iso_or_equiv"
_HYDROGEN_NAME = re.compile(rb"\d?[HD]")


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model with its atom records, which keep the values that cleaning drops."""

    file: StructureFile
    atoms: Atoms
    polymers: Polymers

    @classmethod
    def read(cls, data: bytes, name: str = "the model") -> Self:
        """Parse a PDB or mmCIF file, or raise an InputError that calls it by `name`."""
        with temporary_file(data, name) as path:
            file = open_structure(path)
            if (marked := _with_gaps_marked(file)) != file.text:
                path.write_bytes(marked)
                file = open_structure(path)
            atoms = read_atoms(file)
            polymers, _ = clean_polymers(name, atoms)
            check_size(name, polymers)
        return cls(file, atoms, polymers)

    @cached_property
    def keys(self) -> list[str]:
        """The residues' names: chain, number and insertion code."""
        return self.polymers.residue_keys()

    @cached_property
    def _atom_residue(self) -> Indices:
        """For each atom record, the index of its cleaned residue, or -1."""
        atoms, polymers = self.atoms, self.polymers
        chain = np.array([atoms.chain_names.index(name) for name in polymers.chain_names])[polymers.residue_chain]
        columns = chain, polymers.residue_number, polymers.residue_insertion
        index = {key: i for i, key in enumerate(zip(*(column.tolist() for column in columns), strict=True))}
        rows = zip(atoms.chain.tolist(), atoms.number.tolist(), atoms.insertion.tolist(), strict=True)
        return np.array([index.get(key, -1) for key in rows])

    def b_factors(self) -> Floats:
        """Return each residue's mean B-factor, or NaN. It is of the heavy atoms, or of CA if only those have values."""
        atoms, polymers = self.atoms, self.polymers
        values = np.asarray(atoms.b_factor, np.float64)
        if self.file.block is not None and not self.file.block.find_values(_B_COLUMN):
            return np.full(polymers.n_residues, np.nan)
        residue = self._atom_residue
        hydrogens = [name for name in np.unique(atoms.name).tolist() if _HYDROGEN_NAME.match(name)]
        is_used = (residue >= 0) & atoms.is_polymer & ~np.isin(atoms.name, hydrogens)
        is_used &= np.isfinite(values) & (values >= 0)
        is_alpha = atoms.name == b"CA"
        if values[is_used & is_alpha].any() and not values[is_used & ~is_alpha].any():  # zeros would dilute it
            is_used &= is_alpha
        sums = np.bincount(residue[is_used], values[is_used], polymers.n_residues)
        sizes = np.bincount(residue[is_used], minlength=polymers.n_residues)
        return np.divide(sums, sizes, out=np.full(len(sums), np.nan), where=sizes > 0)

    def estimates(self, scale: str) -> Floats:
        """Return each residue's estimate from the first source that fits the scale: ModelCIF's metrics, B-factors.

        Raises InputError if none does.
        """
        # A ligand such as GDP passes for a residue, and may have kept the B-factors of its template.
        is_standard = np.isin(np.arange(self.polymers.n_residues), self._atom_residue[~self.atoms.is_hetero])
        faults = []
        for values in (*self._local_metrics(scale), self.b_factors()):
            if (values >= 0).any():
                if not (fault := scale_mismatch(values[is_standard] if is_standard.any() else values, scale)):
                    return values
                faults.append(fault)
        if faults:
            raise InputError(faults[-1], EstimateReason.OFF_SCALE)
        raise InputError("every B-factor is negative or no number", EstimateReason.NO_ESTIMATES)

    def _local_metrics(self, scale: str) -> Iterator[Floats]:
        block = self.file.block
        if block is None:
            return
        by_metric: dict[str, dict[str, float]] = defaultdict(dict)
        for row in block.find("_ma_qa_metric_local.", ["metric_id", "label_asym_id", "label_seq_id", "metric_value"]):
            by_metric[row.str(0)][f"{row.str(1)}.{row.str(2)}."] = gemmi.cif.as_number(row[3])
        for row in block.find("_ma_qa_metric.", ["id", "type"]):
            kind = row.str(1).lower()
            if kind == "distance" if scale == ERROR_SCALE else kind.startswith("plddt"):
                yield np.array([by_metric[row.str(0)].get(key, np.nan) for key in self.keys])


def _with_gaps_marked(file: StructureFile) -> bytes:
    """Return the file with -1 for each absent B-factor. gemmi would make one up: 0 for PDB, 20 for mmCIF."""
    if file.block is None:
        return _ATOM_ROW.sub(_marked, file.text)
    column = file.block.find_values(_B_COLUMN)
    gaps = [row for row, value in enumerate(column) if gemmi.cif.is_null(value)]
    for row in gaps:
        column[row] = "-1"
    return file.block.as_string().encode() if gaps else file.text


def _marked(row: re.Match[bytes]) -> bytes:
    start, occupancy, b_factor = row.groups()
    return row[0] if _NUMBER.fullmatch(b_factor) else start + occupancy.ljust(6) + b" -1.00"
