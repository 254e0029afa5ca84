"""Reading the per-residue values in a model's file: its B-factor column, or ModelCIF's local metrics."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import gemmi
import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import EstimateReason
from cameo_ops.ranking.quality.levels import ERROR_SCALE, scale_mismatch
from cameo_ops.structure.arrays import ABSENT, Floats, Indices
from cameo_ops.structure.atoms import Atoms, read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import StructureFile, add_atom_columns, parse_structure
from cameo_ops.structure.names.renaming import is_hydrogen_or_virtual
from cameo_ops.structure.plausibility import check_size
from cameo_ops.structure.polymers import Polymers

_B_COLUMN = "_atom_site.B_iso_or_equiv"
_ABSENT_VALUES = frozenset("?.")
_METRIC_TAGS = ["metric_id", "label_asym_id", "label_seq_id", "metric_value", "?model_id"]


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model with its atom records, which keep the values that cleaning drops."""

    file: StructureFile
    atoms: Atoms
    polymers: Polymers

    @classmethod
    def read(cls, data: bytes, name: str = "the model") -> Self:
        """Parse a file's content, or raise an InputError that calls it by `name`."""
        file = parse_structure(data, name)
        for block in file.blocks:
            _mark_absent_b_factors(block)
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
        """For each atom record, the index of its cleaned residue, or ABSENT."""
        cleaned = np.full(self.atoms.residue[-1] + 1, ABSENT)
        cleaned[self.atoms.residue[self.polymers.residue_row]] = np.arange(self.polymers.n_residues)
        return cleaned[self.atoms.residue]

    def b_factors(self) -> Floats:
        """Return each residue's mean B-factor, or NaN. It is of the heavy atoms, or of CA if only those have values."""
        atoms, polymers = self.atoms, self.polymers
        values, residue = np.asarray(atoms.b_factor, np.float64), self._atom_residue
        is_used = (residue >= 0) & ~is_hydrogen_or_virtual(atoms.name) & np.isfinite(values) & (values >= 0)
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
        """Yield ModelCIF's metrics of that scale, if they name each residue beyond doubt."""
        block, atoms, rows = self.file.block, self.atoms, self.polymers.residue_row
        labels = [atoms.chains[chain].chain_ids for chain in atoms.chain[rows].tolist()]
        if block is None or not atoms.is_one_section or any(len(ids) != 1 for ids in labels):
            return
        names = [(min(ids), str(number)) for ids, number in zip(labels, atoms.number[rows].tolist(), strict=True)]
        table, number = list(block.find("_ma_qa_metric_local.", _METRIC_TAGS)), str(self.file.structure[0].num)
        by_metric = defaultdict(list)
        for row in [row for row in table if row.has(4) and row.str(4) == number] or table:
            by_metric[row.str(0)].append(((row.str(1), row.str(2)), gemmi.cif.as_number(row[3])))
        for row in block.find("_ma_qa_metric.", ["id", "type"]):
            kind, values = row.str(1).lower(), dict(listed := by_metric[row.str(0)])
            is_of_scale = kind == "distance" if scale == ERROR_SCALE else kind.startswith("plddt")
            if is_of_scale and len(values) == len(listed) and len(set(names)) == len(names):
                yield np.array([values.get(name, np.nan) for name in names])


def _mark_absent_b_factors(block: gemmi.cif.Block) -> None:
    """Set them to -1, before gemmi makes up a value of 20."""
    if not (column := block.find_values(_B_COLUMN)):
        add_atom_columns(block, [_B_COLUMN], "-1")
        return
    values = list(column)
    if not _ABSENT_VALUES.isdisjoint(values):
        for row in (row for row, value in enumerate(values) if value in _ABSENT_VALUES):
            column[row] = "-1"
