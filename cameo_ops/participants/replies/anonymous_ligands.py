"""The copy of a model's ligand files that others may see."""

import re
from collections.abc import Iterable

_MOLFILE = re.compile(rb"^[ \d]{6,40}[Vv][23]000", re.MULTILINE)


def anonymous_ligands(texts: Iterable[bytes]) -> bytes:
    """The molfiles of SDF or LG texts as one SDF, without titles, program lines and data items."""
    records = []
    for text in texts:
        for part in re.split(rb"(?m)^LIGAND[ \t].*$" if b"PFRMAT" in text else rb"\$\$\$\$", text):
            if (counts := _MOLFILE.search(part)) and (end := part.find(b"\nM  END", counts.start())) > 0:
                records.append(b"\n\n\n" + part[counts.start() : end].replace(b"\r", b"") + b"\nM  END\n$$$$\n")
    return b"".join(records)
