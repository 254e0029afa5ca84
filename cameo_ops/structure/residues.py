"""What clean-up makes of a residue of each name: modified amino acids become their parents."""

from dataclasses import dataclass
from enum import StrEnum, auto
from functools import lru_cache
from typing import NamedTuple

import gemmi

from cameo_ops.structure.components import ChainKind, Component, component
from cameo_ops.structure.names.force_fields import AMINO_ACIDS
from cameo_ops.structure.polymers import name_code

_PARENTS = dict(zip("ARNDCQEGHILKMFPSTWYV", AMINO_ACIDS, strict=True))
_STUMP = ("N", "CA", "C", "O", "CB")


class Cleanup(StrEnum):
    """How much of modified amino acids is kept."""

    CANONICAL = auto()  # they become their parents
    NONCANONICAL = auto()  # modified amino acids stay as they are, but for selenomethionine
    RECEPTOR = auto()  # all of them stay, and so does OXT: a ligand may touch any atom


class AtomRule(NamedTuple):
    """What an atom of one name becomes."""

    name: int  # see `name_code`
    slot: int  # its position in the component
    is_alias: bool  # whether the file has it under an outdated name, which only an inhibitor's atoms keep


@dataclass(frozen=True, eq=False)
class ResidueRule:
    """What clean-up makes of the residues of one name."""

    component: Component  # what the residue becomes
    atoms: dict[int, AtomRule]  # by the name in the file; any other atom is dropped
    is_converted: bool  # to its parent


@lru_cache(maxsize=4096)
def residue_rule(name: str, cleanup: Cleanup = Cleanup.CANONICAL) -> ResidueRule | None:
    """The rule for a residue name; None for whatever is not an amino acid or a nucleotide of the dictionary."""
    entry = component(name)
    if entry is None or entry.kind is None:
        return None
    is_kept = cleanup is Cleanup.RECEPTOR or (cleanup is Cleanup.NONCANONICAL and name != "MSE")
    parent = None if is_kept else _parent(entry)
    if parent is None:
        # A proper name wins over an alternative that is spelt the same.
        outdated = entry.alternative_names if entry.is_inhibitor_part else ()
        atoms = _slots(outdated, is_alias=True) | _slots(entry.atom_names)
    else:
        atoms = _slots(parent.atom_names)
        if name == "MSE":
            atoms[name_code("SE")] = atoms[name_code("SD")]
        elif not set(parent.atom_names) <= set(entry.atom_names):
            atoms = {code: atoms[code] for code in map(name_code, _STUMP) if code in atoms}
    if cleanup is not Cleanup.RECEPTOR:
        atoms.pop(name_code("OXT"), None)
    return ResidueRule(parent or entry, atoms, parent is not None)


def is_standard(name: str) -> bool:
    """Whether it is one of the usual residues of proteins, DNA and RNA, or stands for an unknown one."""
    return residue_rule(name) is not None and gemmi.find_tabulated_residue(name).is_standard()


def is_modified(name: str) -> bool:
    """Whether the canonical clean-up changes a residue of this name by more than selenium."""
    rule = residue_rule(name)
    return rule is not None and rule.is_converted and name != "MSE"


def sequence_letter(name: str) -> str:
    """The letter of a residue in an entity's sequence."""
    entry = component(name)
    return entry.letter if entry else "X"


def _parent(entry: Component) -> Component | None:
    """The standard amino acid that a modified L-amino acid stands for."""
    is_l_peptide = entry.kind is ChainKind.PROTEIN and not entry.type.startswith("d-")
    parent = _PARENTS.get(entry.one_letter_code, entry.id)
    return component(parent) if is_l_peptide and parent != entry.id else None


def _slots(names: tuple[str, ...], is_alias: bool = False) -> dict[int, AtomRule]:
    return {name_code(name): AtomRule(name_code(name), slot, is_alias) for slot, name in enumerate(names)}
