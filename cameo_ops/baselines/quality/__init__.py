"""The baselines of quality estimation. Like any participant they see the model and its sequences, no more.

`conservation` goes by sequence profiles. `potential` goes by `pair_energies`, and is made by `fitting`.
"""

from dataclasses import dataclass

CONSERVATION = "naive-conservation"
POTENTIAL = "baseline-potential"


@dataclass(frozen=True)
class Estimator:
    """The facts that an estimator is registered by as a server."""

    version: str  # raised with any change to the estimates
    confidence: str
    takes: tuple[str, ...] = ("protein", "peptide", "heteromer")


ESTIMATORS = {
    CONSERVATION: Estimator(version="1", confidence="error-angstrom"),
    POTENTIAL: Estimator(version="1", confidence="plddt-100"),
}
