"""A reference ligand with its scores, which ligands count, and the means over those that do."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import inf

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import COUNTED_AS_ZERO, LIGAND_MEANS, LIGAND_MISSES, LIGAND_SUCCESS, Score

SUCCESS_RMSD = 2.0  # Å
_STORED_AS_FAILURE = SUCCESS_RMSD - 2**-24  # from here on, single precision stores 2.0, and both must agree

# Components of the PDB's dictionary that mostly come from the crystallisation drop. The list is model-labelled.
_ADDITIVES = {
    "salts": "NA K LI RB CS CL BR IOD F NH4 SO4 PO4 PI 2HP NO3 SCN AZI CO3 BCT BO3 BO4 OH",
    "heavy atoms for phasing": "CD HG PT AU PB BA SR YB SM GD EU TB HO LU PR OS IR IRI NCO XE KR I3C",
    "buffers": "TRS MES EPE MPO BTB B3P CXS NHE PIN BCN TAM 144 CAC IMD",
    "small acids": "ACT ACY FMT CIT FLC TLA TAR SRT MLI MLA MLT LMR SIN OXL PPI",
    "cryoprotectants": "GOL EDO MPD MRD PGO PGR PDO BU1 BU2 BU3 HEZ",
    "polyethylene glycols": "PEG PGE PG0 PG4 PG5 PG6 1PE 2PE P6G P33 P4G PE3 PE4 PE5 PE8 7PE 12P 15P 1PG XPE ETX",
    "solvents": "DMS DMF EOH MOH IPA POL TBU ACN CCN DIO URE GAI",
    "reducing agents": "BME DTT DTU DTV DTD TCE",
    "detergents and host lipids": "BOG BNG LMT LMU DMU LMN LDA C8E CPS SDS HTG OLC OLB OLA LFA D10 D12 OCT HEX",
    "unknown": "UNX",
}
ADDITIVES = frozenset(component for listed in _ADDITIVES.values() for component in listed.split())


class LigandKind(StrEnum):
    ION = "ion"
    ORGANIC = "organic"
    NUCLEOTIDE = "nucleotide"  # a chain of 2 to 10
    PEPTIDE = "peptide"  # likewise


@dataclass(frozen=True)
class Relevance:
    """Which ligands count in the means: all but the additives, with these changes by component id."""

    relevant: Sequence[str] = ()
    irrelevant: Sequence[str] = ()

    def holds(self, component: str | None, kind: str) -> bool:
        """Whether a ligand of this component and kind counts."""
        name = (component or "").upper()
        if kind in (LigandKind.NUCLEOTIDE, LigandKind.PEPTIDE) or name in map(str.upper, self.relevant):
            return True
        return name not in ADDITIVES and name not in map(str.upper, self.irrelevant)


@dataclass(frozen=True)
class ScoredLigand:
    """A ligand of the reference. Each score that was asked for is in `scores`, or in `unscored` with a reason."""

    reference: str  # `chain.number.insertion code`, the name of an SDF file, or a short chain's name
    component: str | None  # the component id, or a short chain's sequence
    kind: str  # "ion", "organic", "nucleotide" or "peptide"
    relevant: bool
    assemblies: tuple[str, ...]  # those that hold it; none for the coordinates as they stand
    scores: dict[str, float] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)
    model: str | None = None  # the model's ligand that `bisyrmsd` assigned
    contact_model: str | None = None  # the one that `lddt_pli` assigned, which may be another
    coverage: float | None = None  # the share of the model ligand's atoms that the reference resolves
    binding_site: tuple[str, ...] = ()  # the residues of `lddt_bs`
    failed_checks: tuple[str, ...] = ()  # behind a `pose_valid` of 0


def ligand_means(
    ligands: Sequence[ScoredLigand], wanted: Iterable[Score] = LIGAND_MEANS
) -> tuple[dict[str, float], dict[str, str]]:
    """Average each score over a model's ligands. Returns the values, and a reason for each score without one.

    Every relevant compound weighs the same, by its copies' mean in its best assembly.
    """
    if not ligands:
        return {}, dict.fromkeys((score.name for score in wanted), ScoreReason.NO_REFERENCE_LIGAND.value)
    scores, unscored = {}, {}
    for score in wanted:
        basis, of_kind = score.basis, [ligand for ligand in ligands if score.kind in (None, ligand.kind)]
        present = [ligand for ligand in of_kind if basis in ligand.scores or basis in ligand.unscored]
        counted = [ligand for ligand in present if ligand.relevant]
        compounds: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for ligand in counted:
            if (value := _value(ligand, score)) is not None:
                for assembly in ligand.assemblies or ("",):
                    compounds[ligand.kind, ligand.component or ligand.reference][assembly].append(value)
        if compounds:
            best = max if score.higher_is_better else min
            scores[score.name] = _mean([best(map(_mean, copies.values())) for copies in compounds.values()])
        elif counted:
            reasons = [ligand.unscored[score.basis] for ligand in counted]
            unscored[score.name] = next((reason for reason in reasons if reason in LIGAND_MISSES), reasons[0])
        else:
            unscored[score.name] = (
                ScoreReason.NO_RELEVANT_LIGAND if present else ScoreReason.NO_REFERENCE_LIGAND
            ).value
    return scores, unscored


def valid_success(ligands: Sequence[ScoredLigand]) -> float | None:
    """`ligand_success`, where a pose that fails a check, or that the model keeps from being checked, is no success."""
    if any(ligand.unscored.get("pose_valid") == ScoreReason.NOT_INSTALLED for ligand in ligands if ligand.relevant):
        return None
    checked = [replace(ligand, scores={"bisyrmsd": inf}) if _is_invalid(ligand) else ligand for ligand in ligands]
    return ligand_means(checked, [LIGAND_SUCCESS])[0].get(LIGAND_SUCCESS.name)


def _is_invalid(ligand: ScoredLigand) -> bool:
    is_placed = "bisyrmsd" in ligand.scores
    return is_placed and (ligand.scores.get("pose_valid") == 0 or ligand.unscored.get("pose_valid") in LIGAND_MISSES)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)  # the statistics module would add to every start-up


def _value(ligand: ScoredLigand, score: Score) -> float | None:
    """What one ligand adds to a mean. A score that ignores what a model lacks counts no missed ligand."""
    if (value := ligand.scores.get(score.basis)) is not None:
        return float(value < _STORED_AS_FAILURE) if score is LIGAND_SUCCESS else value
    return 0.0 if ligand.unscored[score.basis] in COUNTED_AS_ZERO and not score.coverage else None
