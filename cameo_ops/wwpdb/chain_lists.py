"""Lists of PDB chains, as PISCES writes them or people type them."""

import re
from pathlib import Path

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id, short_pdb_id
from cameo_ops.fileio.reading import read_text
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import parse_structure
from cameo_ops.structure.polymers import Polymers
from cameo_ops.wwpdb.archive import Archive

# The chain is joined to the id, or is a short second column.
_ROW = re.compile(
    r"""["']?(pdb_[0-9a-z]{8}|[1-9][0-9a-z]{3})(?:[_.:]?(\w{1,4})|["']?[\s,;]+["']?([a-z]\w?|\d))?(?=["'\s,;]|$)""",
    re.IGNORECASE | re.ASCII,
)


def read_chain_list(path: Path) -> list[tuple[str, str | None]]:
    """Return each line's long id, with the author's name of the chain if given. Lines above the first are headings."""
    chains: dict[tuple[str, str | None], None] = {}
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if row := _ROW.match(line.strip()):
            chains[long_pdb_id(row[1]), row[2] or row[3]] = None
        elif chains and line.strip(' \t,;"') and not line.lstrip().startswith("#"):
            raise InputError(f"{path}, line {number}: {line.strip()[:30]!r} is not a chain such as 1abcA")
    if not chains:
        raise InputError(f"{path}: no line begins with a chain such as 1abcA")
    return list(chains)


def listed_chain(archive: Archive, pdb_id: str, chain: str | None) -> tuple[str, Polymers]:
    """Fetch a chain, and return its name, such as 1ABC_A, and its cleaned residues.

    With no `chain`, it is the entry's first protein.
    """
    name = short_pdb_id(pdb_id)
    if (data := archive.fetch(pdb_id)) is None:
        raise InputError(f"{name}: {archive.location} does not have it")
    atoms = read_atoms(parse_structure(data, name))
    polymers, _ = clean_polymers(name, atoms)
    authors = {found.name: min(found.author_ids) for found in atoms.chains}
    by_author: dict[str, int] = {}
    for index in np.flatnonzero(~polymers.chain_is_nucleic).tolist():
        by_author.setdefault(authors[polymers.chain_names[index]], index)
    if chain is None:
        chain = next(iter(by_author), "")
    if chain not in by_author and (chain := chain.upper()) not in by_author:
        raise InputError(f"{name}: it has no protein chain {chain}".strip())
    return f"{name}_{chain}", polymers.copy_chains([by_author[chain]], [chain])
