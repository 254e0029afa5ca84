"""Build the scorer's caches ahead of its first use."""

import numpy as np

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.fileio.temporary import temporary_files
from cameo_ops.scoring.evaluation import score
from cameo_ops.scoring.kernels import report_compiling

_CHAINS = "ABCDEFGHI"  # enough for both greedy searches
_SEQUENCE = ("ALA", "ASP", "SER", "LEU", "PRO", "VAL", "LYS", "THR", "GLU", "ILE")
_ATOMS = {"N": (0, 0, 0), "CA": (1.2, 0.8, 0), "C": (2.5, 0, 0), "O": (2.5, -1.2, 0), "CB": (1.2, 1.7, 1.2)}
_ION = "HETATM 9999 ZN    ZN Z   1      10.000   2.000   2.500  1.00  0.00          ZN\n"


def warm_up() -> None:
    """Index the component dictionary and compile every kernel, by scoring a small made-up sheet."""
    report_compiling()
    files = {
        "model.pdb": _sheet((*_SEQUENCE[1:], "GLN"), spacing=11.0),
        "reference.pdb": _sheet(_SEQUENCE, spacing=5.0),
        "dimer.pdb": _sheet(_SEQUENCE, spacing=30.0, chains=_CHAINS[:2]),  # its mappings are all tried, and tie
    }
    with temporary_files(files) as (model, reference, dimer):
        score(dimer, dimer, scores=["qs_global"])
        result = score(model, reference)
    if ScoreReason.SCORE_FAILED in result.unscored.values():
        raise CameoError(f"the scorer does not work on this machine: {'; '.join(result.warnings)}")


def _sheet(sequence: tuple[str, ...], spacing: float, chains: str = _CHAINS) -> bytes:
    """A PDB file of straight, parallel chains that lie `spacing` Å apart, with one ion."""
    lines: list[str] = []
    for row, chain in enumerate(chains):
        # Copies of unequal length call for one more search.
        for number, residue in enumerate(sequence if row else sequence[:-1], 1):
            for name, offset in _ATOMS.items():
                x, y, z = np.add(offset, (3.6 * number, spacing * row, 0))
                lines.append(
                    f"ATOM  {len(lines) + 1:5}  {name:<3} {residue} {chain}{number:4}    {x:8.3f}{y:8.3f}{z:8.3f}\n"
                )
    return "".join([*lines, _ION]).encode()
