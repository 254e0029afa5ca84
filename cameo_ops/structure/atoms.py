"""The atoms of a file's first model, with the names, residues and chains that scoring goes by."""

import itertools
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import gemmi
import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.words import atoms_left_out
from cameo_ops.structure.arrays import Indices, Mask, run_starts, spread, starts_of, steps_of
from cameo_ops.structure.chains.backbones import Backbones
from cameo_ops.structure.chains.evidence import FoundChain, find_chains, open_breaks
from cameo_ops.structure.chains.grouping import group_residues
from cameo_ops.structure.chains.roles import residue_roles
from cameo_ops.structure.components import component
from cameo_ops.structure.files import no_atoms, parsing_errors, refusal
from cameo_ops.structure.limits import MAX_COORDINATE
from cameo_ops.structure.names.renaming import are_standard, standard_names
from cameo_ops.structure.records.objects import OpenedStructure, StructureObject
from cameo_ops.structure.records.sections import first_model
from cameo_ops.structure.records.table import (
    NO_INSERTION,
    AtomTable,
    Layouts,
    Records,
    Span,
    distinct_names,
    joined,
    name_codes,
    numbering,
    text_of,
)


class Chain(NamedTuple):
    """A chain's name in results, and the ids that its file has for it."""

    name: str
    chain_ids: frozenset[str]  # several where it was written in pieces; `label_asym_id` in mmCIF
    author_ids: frozenset[str]
    has_sequence: bool  # whether the file declares it


@dataclass(frozen=True, eq=False)
class Atoms(AtomTable):
    """One row for each atom record, before any clean-up.

    A residue's atoms are together. Those of polymers are in the order of their chains, and within one no two residues
    have the same number and insertion code.
    """

    chain: Indices
    residue: Indices  # counts up from 0, though not always by 1
    is_polymer: Mask
    is_ligand: Mask  # water, caps and branched sugars are neither
    follows_doubtful_break: Mask  # whether another chain may start with the atom's residue
    follows_marked_break: Mask  # the same by TER or a segment id alone, which only a reference is asked about
    layouts: Layouts
    chains: tuple[Chain, ...]
    is_one_section: bool  # if not, the file's assemblies do not describe these atoms
    warnings: tuple[str, ...]
    keys_as_read: np.ndarray | None = None  # of each atom's residue, once sequences have changed the chains

    def take(self, rows: Indices | Mask) -> Self:
        taken = super().take(rows)
        return replace(taken, layouts=Layouts.of(taken, run_starts(taken.residue)))

    @cached_property
    def chain_names(self) -> tuple[str, ...]:
        return tuple(chain.name for chain in self.chains)

    @property
    def ligand_names(self) -> set[str]:
        return {text_of(name).upper() for name in set(self.residue_name[self.is_ligand].tolist())}

    @cached_property
    def residue_types(self) -> tuple[list[str], Indices]:
        """The residue names that occur, in upper case, and which of them each atom has."""
        codes, types = distinct_names(self.residue_name)
        return [text_of(name).upper() for name in codes.view("S8").tolist()], types


def read_atoms(file: OpenedStructure) -> Atoms:
    """Read the first model of a file or an object. Raises InputError, whose `reason` names the cause."""
    sections, warnings = first_model(file)
    records = joined(sections)
    if isinstance(file, StructureObject):
        records = _without_masked(file.name, records, warnings)
    records = _without_unplaced(records, warnings)
    if not len(records.xyz):
        raise no_atoms(file.name)
    records, starts = group_residues(records)
    residue = spread(np.arange(len(starts) - 1), starts)
    layouts, named = Layouts.of(records, starts), records
    if not are_standard(layouts.distinct):
        named = _renamed(file.name, records, residue)
        layouts = Layouts.of(named, starts)
    residues = Backbones.of(named, layouts)

    is_polymer, is_ligand = residue_roles(residues)
    found, repeats = find_chains(residues, is_polymer)
    is_polymer[repeats] = False
    if repeats.size:
        count = int(np.count_nonzero(np.isin(residue, repeats) & (records.element != 1)))
        warnings.append(atoms_left_out(count, "as a repeat of a chain, under its id and in its place"))
    for lone in (chain.last for chain in found if _is_lone(chain)):
        is_polymer[lone], is_ligand[lone] = False, True
    found = [chain for chain in found if not _is_lone(chain)]

    chains, chain = _named_chains(residues, found, is_polymer, warnings)
    number, insertion = _numbers(residues, found, is_ligand)
    if renumbered := dict.fromkeys(chains[at].name for at in chain[is_polymer & (number != residues.number)].tolist()):
        warnings.append(f"residue numbers repeat in chain {', '.join(renumbered)}, so they were made to rise")
    is_doubtful, is_marked = open_breaks(residues, found)
    by_residue = {"chain": chain, "number": number, "insertion": insertion, "follows_doubtful_break": is_doubtful}
    by_residue |= {"follows_marked_break": is_marked, "is_polymer": is_polymer, "is_ligand": is_ligand}
    columns = {field: getattr(residues.records, field) for field in AtomTable.__annotations__}
    columns |= {field: values[residue] for field, values in by_residue.items()}
    columns["residue"] = residue
    atoms = Atoms(
        **columns, layouts=layouts, chains=chains, is_one_section=len(sections) == 1, warnings=tuple(warnings)
    )
    return in_order(atoms, np.concatenate([np.empty(0, np.int64), *(chain.residues for chain in found)]))


def in_order(atoms: Atoms, polymer_residues: Indices) -> Atoms:
    """The atoms with their polymers' residues in this order."""
    if (steps_of(polymer_residues) > 0).all():
        return atoms
    rank = np.arange(atoms.residue[-1] + 1) + len(polymer_residues)
    rank[polymer_residues] = np.arange(len(polymer_residues))
    return replace(atoms, residue=rank[atoms.residue]).take(np.argsort(rank[atoms.residue], kind="stable"))


def distinct_numbers(number: Indices, insertion: Indices) -> tuple[Indices, Indices]:
    """One chain's residue numbers and insertion codes. If some repeat, they are made to rise, with their gaps kept."""
    keys = numbering(number, insertion)
    if steps_of(np.sort(keys)).all():
        return number, insertion
    return number[0] + starts_of(np.diff(number).clip(min=1)), np.full(len(number), NO_INSERTION)


def free_names(taken: Iterable[str]) -> Iterator[str]:
    """Yield names for further chains."""
    taken = set(taken)
    names = itertools.chain(string.ascii_uppercase, map(str, itertools.count(1)))
    return (name for name in names if name not in taken)


def _is_lone(chain: FoundChain) -> bool:
    """Whether it is a free amino acid or nucleotide."""
    return len(chain.residues) == 1 and not chain.span.has_sequence


def _renamed(file_name: str, records: Records, residue: Indices) -> Records:
    """The records under the dictionary's names. A renamed ion gets its element too: programs take SOD for sulfur."""
    is_declared = np.array([span.entity_type == gemmi.EntityType.NonPolymer for span in records.spans])[records.span]
    is_declared &= any(span.has_sequence for span in records.spans)
    with parsing_errors(file_name):
        residue_name, name = standard_names(residue, records.residue_name, records.name, records.xyz, is_declared)
    symbol, element = records.symbol.copy(), records.element.copy()
    renamed = np.flatnonzero(name_codes(residue_name) != name_codes(records.residue_name))
    for entry in (component(text_of(new)) for new in set(residue_name[renamed].tolist())):
        if entry and len(entry.elements) == 1:
            is_ion = (residue_name[renamed] == entry.id.encode()) & (name[renamed] == entry.atom_names[0].encode())
            rows = renamed[is_ion]
            symbol[rows], element[rows] = entry.elements[0].upper(), entry.atomic_numbers[0]
    return replace(records, residue_name=residue_name, name=name, symbol=symbol, element=element)


def _without_masked(name: str, records: Records, warnings: list[str]) -> Records:
    """Leave out the atoms that have NaN for all three coordinates, which is how arrays mark the unresolved ones."""
    rows = np.flatnonzero(np.isnan(records.xyz[:, 0]))
    if not (masked := rows[np.isnan(records.xyz[rows]).all(axis=1)]).size:
        return records
    if len(masked) == len(records.xyz):
        raise refusal(name, ScoreReason.BAD_COORDINATES, "none of its coordinates is a finite number")
    warnings.append(atoms_left_out(len(masked), "as unresolved, for coordinates that are not finite numbers"))
    return records.take(np.delete(np.arange(len(records.xyz)), masked))


def _without_unplaced(records: Records, warnings: list[str]) -> Records:
    """Leave out the atoms that programs park at the origin, or at 9999, because nobody knows where they are."""
    x = records.xyz[:, 0]
    rows = ((x == 0) | (x >= MAX_COORDINATE)).nonzero()[0]
    if not rows.size:
        return records
    at_origin = rows[~records.xyz[rows].any(axis=1)]
    if len(at_origin) == 1 and (records.is_vacant.all() or not records.is_vacant[at_origin[0]]):
        at_origin = at_origin[:0]  # a builder may have started there
    unplaced = np.append(at_origin, rows[(np.floor(records.xyz[rows]) == MAX_COORDINATE).all(axis=1)])
    if not 0 < len(unplaced) < len(x):
        return records
    warnings.append(atoms_left_out(len(unplaced), "as unresolved, for lying at the origin or at 9999 Å"))
    return records.take(np.delete(np.arange(len(x)), unplaced))


def _named_chains(
    residues: Backbones, found: list[FoundChain], is_polymer: Mask, warnings: list[str]
) -> tuple[tuple[Chain, ...], Indices]:
    """The polymer chains and then the chains of all else, with the chain of each residue."""
    spans = residues.records.spans
    authors: dict[str, set[str]] = {}
    for span in spans:
        authors.setdefault(span.chain_id, set()).add(span.author_id)

    def label(span: Span) -> str:
        """The id that is to name its chain; empty if it has none."""
        if span.chain_id and len(authors[span.chain_id]) == 1:
            return span.chain_id
        return span.author_id or span.chain_id or (span.segment if len(span.segment) == 1 else "")

    labels = [label(span) for span in spans]
    free, chains, position = free_names(labels), list[Chain](), dict[str, int]()
    chain_of, renamed = np.zeros(len(is_polymer), np.int64), []
    for chain in found:
        name = label(chain.span)
        is_taken = position.setdefault(name, len(chains)) != len(chains)
        if is_taken or not name:
            renamed.append(name := next(free))
        chain_of[chain.residues] = len(chains)
        ids = frozenset(spans[span].chain_id for span in set(residues.span[chain.residues].tolist()))
        chains.append(Chain(name, ids, frozenset([chain.span.author_id]), chain.span.has_sequence))
    if renamed:
        warnings.append(f"chains without an id of their own were named from {renamed[0]} on")

    others = (~is_polymer).nonzero()[0]
    chain_of_span = np.zeros(len(spans), np.int64)
    for index in sorted(set(residues.span[others].tolist())):
        chain_of_span[index] = position.setdefault(labels[index], len(chains))
        if chain_of_span[index] == len(chains):
            ids, author_ids = frozenset([spans[index].chain_id]), frozenset([spans[index].author_id])
            chains.append(Chain(labels[index] or next(free), ids, author_ids, has_sequence=False))
    chain_of[others] = chain_of_span[residues.span[others]]
    return tuple(chains), chain_of


def _numbers(residues: Backbones, found: list[FoundChain], is_ligand: Mask) -> tuple[Indices, Indices]:
    """Each residue's number and insertion code. The ligands that mmCIF declares count from 1 in each chain."""
    number, insertion = residues.number.copy(), residues.records.insertion[residues.first]
    for members in (chain.residues for chain in found):
        if not (steps_of(residues.key[members]) > 0).all():
            number[members], insertion[members] = distinct_numbers(number[members], insertion[members])
    is_declared = np.array([span.entity_type == gemmi.EntityType.NonPolymer for span in residues.records.spans])
    if (ligands := (is_ligand & is_declared[residues.span]).nonzero()[0]).size:
        starts = run_starts(residues.span[ligands])
        number[ligands], insertion[ligands] = np.arange(len(ligands)) - spread(starts[:-1], starts) + 1, NO_INSERTION
    return number, insertion
