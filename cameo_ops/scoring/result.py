"""What scoring returns: plain values that can be pickled and written as JSON."""

from dataclasses import dataclass, field

from cameo_ops.domain.ligands import ScoredLigand
from cameo_ops.domain.violations import Violation


@dataclass(frozen=True)
class Interface:
    """Two chains of the reference that touch. A partner of several chains is written `H+L`."""

    reference_chains: tuple[str, str]
    model_chains: tuple[str | None, str | None]  # None for a side that the model lacks
    kind: str  # two of "protein", "peptide" and "nucleic", in that order, as in "protein-peptide"
    contacts: int  # pairs of residues within 5 Å in the reference
    scores: dict[str, float]
    unscored: dict[str, str]
    capri_class: str | None  # "high", "medium", "acceptable" or "incorrect"


@dataclass(frozen=True)
class ScoredChain:
    """One chain of the reference, scored on its own."""

    reference_chain: str
    model_chain: str | None  # None if the model lacks it
    scores: dict[str, float]
    unscored: dict[str, str]


@dataclass(frozen=True)
class Result:
    """The scores of one model. Each that was asked for is in `scores`, or in `unscored` with the name of a reason."""

    scores: dict[str, float]
    unscored: dict[str, str]
    local_lddt: dict[str, float | None] = field(default_factory=dict)  # by `chain.number.insertion` of the model
    mapped_local_lddt: dict[str, float | None] = field(default_factory=dict)  # the same among mapped chains
    chain_mapping: dict[str, str] = field(default_factory=dict)  # reference chain -> model chain
    assembly: str | None = None  # None for the coordinates as they stand
    alignment: str | None = None  # the one used: "residue-number" or "sequence"
    interfaces: tuple[Interface, ...] = ()
    interface_kinds: dict[str, dict[str, float]] = field(default_factory=dict)  # kind -> score -> value
    ligands: tuple[ScoredLigand, ...] = ()  # the reference's small molecules
    chain_ligands: tuple[ScoredLigand, ...] = ()  # its chains of 2 to 10 residues, which have only `lddt_bs`
    warnings: tuple[str, ...] = ()
    versions: dict[str, int] = field(default_factory=dict)
    violations: tuple[Violation, ...] = ()  # that cost lDDT: the worst of each kind first, up to a limit
    violation_counts: dict[str, int] = field(default_factory=dict)  # by kind; empty where nothing was checked
    chains: tuple[ScoredChain, ...] = ()  # each chain of the assembly
    # Between an antibody, with its heavy and light chain as one partner, and any other chain or antibody.
    antibody_interfaces: tuple[Interface, ...] = ()
    local_cad_lt: dict[str, float | None] = field(default_factory=dict)  # by the keys of `local_lddt`
