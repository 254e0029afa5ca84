"""The table that `cameo score --pairs` reads."""

from dataclasses import dataclass
from pathlib import Path

from cameo_ops.fileio.spreadsheets import TableRow, read_table

_REQUIRED = ("model", "reference")
_OPTIONAL = ("alignment", "assembly", "model_ligands", "reference_ligands", "compounds", "target_sequences", "partner")


@dataclass(frozen=True)
class Pair:
    """A model and its reference, with what a row of the table says about them."""

    model: str  # as written, relative to `folder`
    reference: str
    folder: Path = Path()
    alignment: str = ""  # empty where the command line decides
    assembly: str = ""
    model_ligands: tuple[str, ...] = ()
    reference_ligands: tuple[str, ...] = ()
    compounds: tuple[str, ...] = ()  # InChI or SMILES
    target_sequences: tuple[str, ...] = ()  # see `prepare_reference`
    partners: tuple[tuple[str, ...], ...] = ()
    fault: str | None = None  # why the row cannot be scored


def read_pairs(path: Path) -> list[Pair]:
    return [_pair(path, row) for row in read_table(path, _REQUIRED, _OPTIONAL, {"partners": "partner"}).rows]


def split_names(text: str) -> tuple[str, ...]:
    """The names in a list such as `H,L` or `H L`."""
    return tuple(text.replace(",", " ").split())


def _pair(path: Path, row: TableRow) -> Pair:
    model, reference, alignment, assembly, *lists = (row.cells[name] for name in (*_REQUIRED, *_OPTIONAL))
    assembly = assembly.lower() if assembly.lower() in ("best", "none") else assembly  # an id keeps its case
    fault = None
    if row.has_surplus:
        fault = f"{path}, line {row.line}: more cells than the header has; quote a cell that holds the separator"
    elif not model or not reference:
        fault = f"{path}, line {row.line}: the {'reference' if model else 'model'} is missing"
    of_model, of_reference, compounds, sequences, groups = map(_values, lists)
    listed = of_model, of_reference, compounds, sequences, tuple(map(split_names, groups))
    return Pair(model, reference, path.parent, alignment.lower(), assembly, *listed, fault)


def _values(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cell.split("|"))))
