"""The distinct polymers of a file: with the sequences that it declares, or else with those of its atoms."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

import gemmi

from cameo_ops.structure.arrays import run_starts
from cameo_ops.structure.atoms import Atoms, Chain
from cameo_ops.structure.components import ChainKind, component
from cameo_ops.structure.files import StructureFile
from cameo_ops.structure.names.force_fields import AMINO_ACIDS, DEOXY, RESIDUES

_WORD = 5  # residues; copies of one molecule share over half of their words
_MOSTLY = 0.8  # of a chain's words are in its sequence; a few span its gaps


@dataclass
class Entity:
    """One polymer, and the chains that are copies of it."""

    residues: list[str]
    type: gemmi.PolymerType
    chains: list[str]
    declared_as: str | None = None  # the file's id for it; None if its residues are those of the atoms


def declared_entities(structure: gemmi.Structure) -> list[Entity]:
    """The polymers whose sequences a file's header gives."""
    return [
        Entity(
            list(map(gemmi.Entity.first_mon, entity.full_sequence)), entity.polymer_type, entity.subchains, entity.name
        )
        for entity in structure.entities
        if entity.entity_type == gemmi.EntityType.Polymer and entity.full_sequence
    ]


def entities_of(file: StructureFile, atoms: Atoms) -> list[Entity]:
    """The polymers of the chains that were read. Chains that differ only in their missing residues are one."""
    declared = {
        chain_id: entity
        for entity in declared_entities(file.structure)
        for chain_id in (entity.chains if file.block else [(entity.declared_as or "").strip()])
    }
    entities: list[Entity] = []
    for chain, residues in _chains(atoms):
        new = Entity(residues, _type(residues), [chain.name])
        for stated in (declared[chain_id] for chain_id in sorted(chain.chain_ids) if chain_id in declared):
            present = set(residues)
            whole = [_as_read(name, present) for name in stated.residues]
            if (chain.has_sequence and chain.chain_ids == {chain.name}) or _is_part(residues, whole):
                new.residues, new.declared_as = whole, stated.declared_as
        for entity in entities:
            if both := _same_molecule(entity, new):
                entity.residues = both
                entity.chains.append(chain.name)
                break
        else:
            entities.append(new)
    return entities


def _chains(atoms: Atoms) -> Iterator[tuple[Chain, list[str]]]:
    """Yield each polymer chain with the names of its residues."""
    first, (names, name_of) = run_starts(atoms.residue)[:-1], atoms.residue_types
    first = first[atoms.is_polymer[first]]
    residues: dict[int, list[str]] = {}
    for chain, name in zip(atoms.chain[first].tolist(), name_of[first].tolist(), strict=True):
        residues.setdefault(chain, []).append(names[name])
    return ((atoms.chains[chain], residues[chain]) for chain in residues)


def _type(residues: list[str]) -> gemmi.PolymerType:
    kinds = Counter(entry.kind for entry in map(component, residues) if entry)
    if kinds[ChainKind.NUCLEIC] <= kinds[ChainKind.PROTEIN]:
        return gemmi.PolymerType.PeptideL
    is_dna = 2 * sum(name.startswith("D") for name in residues) > len(residues)
    return gemmi.PolymerType.Dna if is_dna else gemmi.PolymerType.Rna


def _as_read(name: str, present: set[str]) -> str:
    """A declared residue under the name that its atoms have got, such as HIS for HID, or DA for format 2's A."""
    meanings = () if name in AMINO_ACIDS else (name, *RESIDUES.get(name, ()), DEOXY.get(name, name))
    return next((meaning for meaning in meanings if meaning in present), name)


def _words(residues: list[str], length: int = _WORD) -> set[tuple[str, ...]]:
    return {tuple(residues[start : start + length]) for start in range(len(residues) - length + 1)}


def _is_part(residues: list[str], whole: list[str]) -> bool:
    """Whether a chain is of this sequence. A header may be left over from before the chains were changed."""
    length = min(_WORD, len(residues))
    words = _words(residues, length)
    return len(words & _words(whole, length)) >= _MOSTLY * len(words)


def _same_molecule(first: Entity, second: Entity) -> list[str] | None:
    """All residues of two copies of a molecule, which may lack different ones; None if the molecules differ."""
    if first.residues == second.residues:
        return first.residues
    if first.declared_as is not None or second.declared_as is not None:
        return None
    words = _words(first.residues), _words(second.residues)
    if 2 * len(words[0] & words[1]) <= max(map(len, words)):
        return None
    both: list[str] = []
    for change, i, i_end, j, j_end in SequenceMatcher(None, first.residues, second.residues, False).get_opcodes():
        if change == "replace":
            return None
        both += second.residues[j:j_end] if change == "insert" else first.residues[i:i_end]
    return both
