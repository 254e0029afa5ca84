"""The table in which any method can list its samples: path, target and ranking score."""

import math
import re
from collections import defaultdict
from pathlib import Path, PurePath

from cameo_ops.domain.words import counted, first_few
from cameo_ops.fileio.spreadsheets import TableRow, read_table
from cameo_ops.participants.programs.outputs.locations import Folder, Listings, Location
from cameo_ops.participants.programs.outputs.model_file import FolderOfModels, Listed, ModelFile

_PATH, _TARGET, _SCORE, _SEED, _IPTM = "path", "target", "ranking_score", "seed", "iptm"
# Of two that a table has, the first counts.
_OTHER_HEADINGS = {
    _PATH: "prediction_path model_path sample_path structure_path cif_path pdb_path file_path file file_name "
    "model_file prediction structure model",
    _TARGET: "target_id target_name pdb_id system_id entry_id entry reference pdb system job job_name name id",
    _SCORE: "sample_ranking_score rank_score ranking_confidence confidence_score aggregate_score confidence score",
    _SEED: "model_seed random_seed",
}
_SYNONYMS = {other: column for column, others in _OTHER_HEADINGS.items() for other in others.split()}
_THROUGH_ZIP = re.compile(r".*?\.zip(?=/)", re.IGNORECASE)

_NO_FILE = "without a file"


class SampleTable:
    """The models that one or more tables name."""

    def __init__(self, listings: Listings) -> None:
        self.models: list[ModelFile] = []
        self.warnings: list[str] = []
        self._listings = listings
        self._contents: dict[Folder, FolderOfModels] = {}
        self._scores: dict[tuple[str, str], float | None] = {}  # by target and path

    def read(self, path: Path, *, needs_scores: bool) -> None:
        """Add a table's rows. A bad row gets a warning, and a file that is no such table raises InputError."""
        required = (_PATH, _TARGET, _SCORE) if needs_scores else (_PATH, _TARGET)
        table = read_table(path, required, (_SCORE, _SEED, _IPTM), _SYNONYMS)
        has_scores = any(row.cells[_SCORE] for row in table.rows)
        if not has_scores:
            others = f"; its other columns are {first_few(table.ignored)}" if table.ignored else ""
            self.warnings.append(f"{path} gives no {_SCORE}{others}")
        left_out, missing = defaultdict(list), []
        for row in table.rows:
            if cause := self._add(row, path, has_scores):
                left_out[cause].append(f"line {row.line}" + (f" ({cell[:200]})" if (cell := row.cells[_PATH]) else ""))
                missing += [row] * (cause == _NO_FILE and bool(cell) and "\0" not in cell)
        answered = {model.label for model in self.models}
        for row in missing:  # it keeps its rank as a broken sample, or to delete a bad one would pay
            if (target := PurePath(row.cells[_TARGET])) in answered:
                location = Location.of(path.parent / row.cells[_PATH])
                self.models.append(ModelFile(location, target, listed=_listed(row, path, has_scores)))
        for cause, rows in left_out.items():
            self.warnings.append(f"{path}: could not use {counted(len(rows), 'row')} {cause}: {first_few(rows)}")

    def _add(self, row: TableRow, table: Path, has_scores: bool) -> str | None:
        """Add a row's model, or return why not."""
        if not (target := row.cells[_TARGET]):
            return "without a target"
        if not (location := self._locate(row.cells[_PATH], table)):
            return _NO_FILE
        listed = _listed(row, table, has_scores)
        if self._scores.setdefault((target, location.path), listed.ranking_score) != listed.ranking_score:
            return "with a second score for one file"
        folder = self._listings.of(location.parent)
        if folder not in self._contents:
            self._contents[folder] = FolderOfModels(folder)
        self.models.append(self._contents[folder].model(location.name, PurePath(target), listed))
        return None

    def _locate(self, cell: str, table: Path) -> Location | None:
        """The file that a cell names, from the table's folder or else from the working directory."""
        if not cell or "\0" in cell:
            return None
        written = Path(cell.replace("\\", "/"))
        if written.parts[:1] == ("~",):
            written = written.expanduser()
        for path in (table.parent / written, written):
            readings = [location := Location.of(path)]
            if archive := _THROUGH_ZIP.match(location.path):
                readings.append(Location(location.source, location.path, archive[0]))
            for reading in readings:
                if reading.name in self._listings.of(reading.parent).files:
                    return reading
        return None


def _listed(row: TableRow, table: Path, has_scores: bool) -> Listed:
    if row.has_surplus:  # as a decimal comma makes, which would turn 0,9 into 0
        return Listed(None, None, None, f"line {row.line} of {table} has more cells than the header", row.line)
    score, fault = _number(row.cells[_SCORE]), ""
    if score is None and has_scores:
        cause = f"{cell[:40]!r} for a" if (cell := row.cells[_SCORE]) else "no"
        fault = f"line {row.line} of {table} has {cause} ranking score"
    return Listed(score, row.cells[_SEED].removesuffix(".0") or None, _number(row.cells[_IPTM]), fault, row.line)


def _number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
