"""The PDB entries that ship with the package, for the demo, for trials of servers and for the tests.

Their `CREDITS.md` says where they come from, and `scripts/make_demo_data.py` rebuilds them.
"""

from pathlib import Path

FOLDER = Path(__file__).parent / "local" / "data"  # users' commands name this folder, so it must not move
TARGETS = FOLDER / "targets"
TEMPLATES = FOLDER / "templates"  # older relatives of the targets


def bundled_file(pdb_id: str) -> Path:
    """Return the gzipped PDB or mmCIF file of a target or template, by its id in lower case."""
    return next(FOLDER.glob(f"*/{pdb_id}.*.gz"))
