"""How structure files are told by their names and first bytes. It imports little, since the sensors need it."""

import re

MMCIF_START = re.compile(rb"(?:\s++|#[^\n]*+)*+data_", re.IGNORECASE)
MOLFILE = re.compile(rb"^(?:M  END|[ \d]{6,40}[Vv][23]000)", re.MULTILINE)  # its last line, or that of its counts
CONECT_LINE = re.compile(rb"^CONECT.*\n", re.MULTILINE)
END_LINE = re.compile(rb"\nEND[ \t]*(?=\n|ATOM |HETATM)")  # from the line break before it, which is faster to find
# Only for choosing among the files of a folder. How a file is read never depends on its name.
STRUCTURE_SUFFIX = re.compile(r"\.(cif|mmcif|bcif|pdb\d*|ent|pdbqt|pqr)(\.gz)?$", re.IGNORECASE)


def is_casp(text: bytes) -> bool:
    """Whether a text starts with the header of one of CASP's formats."""
    return b"PFRMAT" in text[:4096]
