"""What chains a model holds: the check of a file on arrival, by the reader that scoring uses."""

from dataclasses import dataclass

from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.components import ChainKind
from cameo_ops.structure.files import FilePath, open_structure
from cameo_ops.structure.plausibility import check_size


@dataclass(frozen=True)
class ChainSummary:
    name: str
    sequence: str  # of the residues that have atoms, modified ones under their parent's letter
    kind: ChainKind


@dataclass(frozen=True)
class Summary:
    chains: tuple[ChainSummary, ...]
    warnings: tuple[str, ...] = ()


def summarise(path: FilePath) -> Summary:
    """List a model's chains. Raises the InputError that scoring would raise for it."""
    file = open_structure(path)
    polymers, warnings = clean_polymers(file.name, read_atoms(file))
    check_size(file.name, polymers)
    kinds = [ChainKind.NUCLEIC if nucleic else ChainKind.PROTEIN for nucleic in polymers.chain_is_nucleic]
    chains = (ChainSummary(name, polymers.sequence(i), kinds[i]) for i, name in enumerate(polymers.chain_names))
    return Summary(tuple(chains), tuple(warnings))
