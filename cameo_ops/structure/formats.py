"""How structure files are told by their names and first bytes. It imports little, since the sensors need it."""

import re

MMCIF_START = re.compile(rb"(?:\s++|#[^\n]*+)*+data_", re.IGNORECASE)
# Only for choosing among the files of a folder. How a file is read never depends on its name.
STRUCTURE_SUFFIX = re.compile(r"\.(cif|mmcif|bcif|pdb\d*|ent|pdbqt|pqr)(\.gz)?$", re.IGNORECASE)
