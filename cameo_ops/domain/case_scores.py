"""The scores of each kind of case, and the published senses of success."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import ge, gt, lt

from cameo_ops.domain.cases import CaseKind
from cameo_ops.domain.ligands import SUCCESS_RMSD
from cameo_ops.domain.scores import CATALOGUE, Score


@dataclass(frozen=True, kw_only=True)
class Success(Score):
    """1 if a chain's, interface's or ligand's stored scores meet all the conditions, and else 0."""

    conditions: tuple[tuple[str, Callable[[float, float], bool], float], ...]


def _success(
    name: str, label: str, description: str, *conditions: tuple[str, Callable[[float, float], bool], float]
) -> Success:
    basis = CATALOGUE[conditions[0][0]]
    return Success(
        name, label, basis.version, None, description, None, True, 0.0, derived_from=basis.name, conditions=conditions
    )


def _stored(*names: str) -> tuple[Score, ...]:
    return tuple(CATALOGUE[name] for name in names)


_IS_NEAR = ("bisyrmsd", lt, SUCCESS_RMSD)
# The first of each list leads its table.
_OF_INTERFACES = (
    _success("success", "success", "DockQ is 0.23 or more.", ("dockq", ge, 0.23)),
    _success("success_medium", "medium or better", "DockQ is 0.49 or more.", ("dockq", ge, 0.49)),
    _success("success_high", "high", "DockQ is 0.80 or more.", ("dockq", ge, 0.8)),
    *_stored("dockq", "ilddt", "lddt", "irmsd", "lrmsd"),  # lddt is that of the whole model
)
_OF_LIGANDS = (
    _success("success", "success", "BiSyRMSD is under 2 Å.", _IS_NEAR),
    _success(
        "success_valid",
        "and valid",
        "BiSyRMSD is under 2 Å, and the pose passes PoseBusters' checks.",
        _IS_NEAR,
        ("pose_valid", gt, 0),
    ),
    _success(
        "success_lddt_pli",
        "and lDDT-PLI",
        "BiSyRMSD is under 2 Å and lDDT-PLI over 0.8, as in Runs N' Poses.",
        _IS_NEAR,
        ("lddt_pli", gt, 0.8),
    ),
    _success(
        "success_foldbench",
        "as in FoldBench",
        "BiSyRMSD is under 2 Å, and FoldBench's lDDT-PLI is over 0.8.",
        _IS_NEAR,
        ("lddt_pli_foldbench", gt, 0.8),
    ),
    *_stored("bisyrmsd", "lddt_pli", "lddt_pli_foldbench", "lddt_lp", "lddt"),
)
_OF_MONOMERS = _stored("lddt", "tm_score", "gdt_ts", "rmsd")

# What a program's confidence may be, with a label for each. The first three are of the whole model.
CONFIDENCES = {
    "ranking_score": "ranking score",
    "iptm": "ipTM",
    "ptm": "pTM",
    "pair_iptm": "ipTM of the pair",
    "ipsae": "ipSAE",
    "pdockq": "pDockQ",
    "pdockq2": "pDockQ2",
    "lis": "LIS",
}


def scores_of(kind: CaseKind) -> tuple[Score, ...]:
    """Return what the table of a kind shows. The first is `success`, or for monomers lDDT."""
    return _OF_MONOMERS if kind.is_monomer else _OF_LIGANDS if kind is CaseKind.PROTEIN_LIGAND else _OF_INTERFACES


def truth_of(kind: CaseKind) -> Score:
    """Return the score that a confidence is held against: DockQ, BiSyRMSD or lDDT."""
    return next(score for score in scores_of(kind) if not isinstance(score, Success))
