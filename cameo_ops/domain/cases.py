"""The cases that a co-folding paper counts: a chain, an interface or a ligand of a target, each of one kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from cameo_ops.domain.inventory import ReferenceChain, ReferenceLigand


class Part(StrEnum):
    """Which of a model's rows hold a case's scores."""

    CHAIN = "chain"
    INTERFACE = "interface"
    ANTIBODY_INTERFACE = "antibody_interface"
    LIGAND = "ligand"


class CaseKind(StrEnum):
    PROTEIN_PROTEIN = "protein_protein"
    ANTIBODY_ANTIGEN = "antibody_antigen"
    PROTEIN_PEPTIDE = "protein_peptide"
    PROTEIN_DNA = "protein_dna"
    PROTEIN_RNA = "protein_rna"
    PROTEIN_LIGAND = "protein_ligand"
    PROTEIN_MONOMER = "protein_monomer"
    DNA_MONOMER = "dna_monomer"
    RNA_MONOMER = "rna_monomer"

    @property
    def is_monomer(self) -> bool:
        return self.endswith("_monomer")

    @property
    def words(self) -> str:
        """The kind for people, such as "protein-DNA"."""
        return self.replace("_", " " if self.is_monomer else "-").replace("dna", "DNA").replace("rna", "RNA")


@dataclass(frozen=True)
class Case:
    """One thing to predict in a target. Where it has several copies, a sample's value is the mean over them."""

    kind: CaseKind
    part: Part
    name: str  # for people, such as "A", "H+L / A" or "ATP"; the same name in one target means the same case
    # For each assembly's id, the copies in it. A chain or ligand is `(name,)`, and an interface its two `names`.
    copies: Mapping[str | None, tuple[tuple[str, ...], ...]]
    sides: tuple[tuple[ReferenceChain, ...], ...]  # of its first copy: a chain, two partners, or a pocket's chains
    ligand: ReferenceLigand | None = None  # the first copy
    columns: Mapping[str, str] = field(default_factory=dict)  # the cells of its row in the user's table
