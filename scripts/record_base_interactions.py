"""Record how RNApolis annotates PDB entries, for `tests/scoring/test_base_interactions.py`.

RNApolis needs ViennaRNA, whose licence restricts its use, so run this in an environment of its own:

    uv run --no-project --with rnapolis==0.11.5 scripts/record_base_interactions.py ENTRY.cif.gz... > RECORD.json
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from rnapolis.annotator import extract_base_interactions
from rnapolis.parser import read_3d_structure


def annotate(path: Path) -> str:
    """Each interaction as `chain.number. chain.number. kind`, by label ids, joined by commas."""
    with tempfile.NamedTemporaryFile("w+", suffix=".cif") as file:
        file.write(gzip.decompress(path.read_bytes()).decode())
        file.seek(0)
        found = extract_base_interactions(read_3d_structure(file, 1))
    rows = [(pair, pair.lw.value) for pair in found.base_pairs] + [(stack, "stack") for stack in found.stackings]
    return ",".join(
        f"{pair.nt1.label.chain}.{pair.nt1.label.number}. {pair.nt2.label.chain}.{pair.nt2.label.number}. {kind}"
        for pair, kind in rows
        if pair.nt1.label and pair.nt2.label
    )


if __name__ == "__main__":
    print(json.dumps({Path(name).name.split(".")[0]: annotate(Path(name)) for name in sys.argv[1:]}, indent=1))
