"""Gives sequences to the chains of a file that declares none."""

from difflib import SequenceMatcher

import gemmi

_WORD = 5  # residues; copies of one molecule share over half of their words


def infer_entities(structure: gemmi.Structure) -> None:
    """Fill each empty entity from its atoms. Chains that differ only in their missing residues become one entity."""
    inferred: list[gemmi.Entity] = []
    for entity in structure.entities:
        if entity.entity_type != gemmi.EntityType.Polymer or entity.full_sequence:
            continue
        chains = [structure[0].get_subchain(name).extract_sequence() for name in entity.subchains]
        residues = max(chains, key=len, default=[])
        for other in inferred:
            if both := merged_residues(other.full_sequence, residues):
                other.full_sequence = both
                other.subchains += entity.subchains
                entity.subchains = []
                break
        else:
            entity.full_sequence = residues
            inferred.append(entity)


def merged_residues(first: list[str], second: list[str]) -> list[str] | None:
    """Return all residues of two copies of a molecule that lack different ones, or None if the molecules differ."""
    if first == second:
        return first
    words = [{tuple(chain[i : i + _WORD]) for i in range(len(chain) - _WORD + 1)} for chain in (first, second)]
    if 2 * len(words[0] & words[1]) <= max(map(len, words)):
        return None
    both: list[str] = []
    for change, i, i_end, j, j_end in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        if change == "replace":
            return None
        both += second[j:j_end] if change == "insert" else first[i:i_end]
    return both
