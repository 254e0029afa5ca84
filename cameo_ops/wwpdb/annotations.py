"""What other databases say of entries and ligands: CATH's domains, and which components are drugs."""

import re
from collections import defaultdict

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.wwpdb.archive import read_location
from cameo_ops.wwpdb.download import DownloadError
from cameo_ops.wwpdb.rows import read_rows

# As `101mA00 v4_3_0 1.10.490.10 0-153:A`: the domain, CATH's version, the superfamily, the residues.
_DOMAIN = re.compile(rb"^(pdb_[a-z0-9]{8}|[1-9][a-z0-9]{3})\S+ +\S+ +(\d+\.\d+\.\d+\.\d+)\s", re.MULTILINE)
_DRUG_COLUMNS = ("drugbank(id)?", "(het|component)(id)?")


def cath_superfamilies(location: str, timeout_seconds: float) -> dict[str, list[str]]:
    """Return each entry's superfamilies by its long id, from CATH-B's list of domains."""
    by_entry = defaultdict(set)
    for pdb_id, superfamily in _DOMAIN.findall(read_location(location, timeout_seconds) or b""):
        by_entry[long_pdb_id(pdb_id.decode())].add(superfamily.decode())
    if not by_entry:
        raise DownloadError(f"{location} is missing, or is not CATH-B's list of domains")
    return {pdb_id: sorted(superfamilies) for pdb_id, superfamilies in by_entry.items()}


def drug_ids(location: str, timeout_seconds: float = 60) -> dict[str, str]:
    """Return the DrugBank id of each component that is a drug, from the operator's table. Raises InputError."""
    try:
        data = read_location(location, timeout_seconds)
    except DownloadError as error:
        raise InputError(str(error)) from error
    if data is None:
        raise InputError(f"{location}: there is no such file")
    drugs: dict[str, str] = {}
    for row in read_rows(location, data, _DRUG_COLUMNS, by_place=0):
        drug, component = (cell.upper() for cell in row.cells)
        if re.fullmatch(r"DB\d+", drug) and re.fullmatch("[A-Z0-9]{1,5}", component) and not row.fault:
            drugs.setdefault(component, drug)
    if not drugs:
        raise InputError(f"{location} names no drug; expected a UTF-8 table with the columns DrugBank ID and HET ID")
    return drugs
