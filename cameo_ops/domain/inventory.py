"""What there is to predict in a reference: its chains, interfaces and ligands, under the names that results use."""

from dataclasses import dataclass
from enum import StrEnum


class ChainType(StrEnum):
    PROTEIN = "protein"
    PEPTIDE = "peptide"
    DNA = "dna"
    RNA = "rna"


class AntibodyChain(StrEnum):
    """Which variable domains a chain has."""

    HEAVY = "heavy"  # also a nanobody, which is a heavy domain without a light one
    LIGHT = "light"
    BOTH = "both"  # as an scFv has


@dataclass(frozen=True)
class ReferenceChain:
    """A polymer chain of one assembly."""

    name: str
    label_id: str  # the file's `label_asym_id`, or a PDB file's chain id
    author_id: str
    type: ChainType
    entity: int  # chains of one sequence share it, in every assembly of the reference
    sequence: str  # the full one where the file gives it, and else what is resolved
    antibody: AntibodyChain | None = None


@dataclass(frozen=True)
class ReferenceInterface:
    """Two partners that touch, each named by its chains."""

    sides: tuple[tuple[str, ...], tuple[str, ...]]
    contacts: int  # pairs of residues within 5 Å

    @property
    def names(self) -> tuple[str, str]:
        """The `reference_chains` of its scores."""
        return "+".join(self.sides[0]), "+".join(self.sides[1])


@dataclass(frozen=True)
class ReferenceLigand:
    """A small molecule of one assembly."""

    name: str  # the `reference` of its scores
    label_id: str  # of its own chain; empty for one from a ligand file
    author_id: str
    component: str | None
    kind: str  # a LigandKind
    smiles: str | None
    pocket: dict[str, tuple[int, ...]]  # for each chain around it, the positions in that chain's `sequence`, from 0


@dataclass(frozen=True)
class AssemblyInventory:
    id: str | None  # None for the coordinates as they stand
    is_fullest: bool  # only such an assembly can be the one that a model's chains and interfaces are scored on
    chains: tuple[ReferenceChain, ...]
    interfaces: tuple[ReferenceInterface, ...]  # between single chains
    # Between an antibody, with its heavy and light chain as one partner, and any other chain or antibody.
    antibody_interfaces: tuple[ReferenceInterface, ...]
    ligands: tuple[ReferenceLigand, ...]


@dataclass(frozen=True)
class Inventory:
    """All that a reference holds. It depends on no model, so every method has the same cases."""

    assemblies: tuple[AssemblyInventory, ...]
