"""Finds the cases that a table lists in the inventories of a round's references."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cameo_ops.domain.case_rules import PolymerCopy, Side, bound_ligands, default_cases, ligand_case, polymer_copies
from cameo_ops.domain.cases import Case, CaseKind, Part
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.inventory import AssemblyInventory, Inventory, ReferenceChain, ReferenceLigand
from cameo_ops.domain.ligands import LigandKind, Relevance
from cameo_ops.domain.words import first_few
from cameo_ops.inhouse.case_table import AUTHOR, LABEL, NAME, ListedCase
from cameo_ops.inhouse.sources import as_id, assembly_file_id, bare_name

_ID_WORDS = {LABEL: "label id", AUTHOR: "author id", NAME: "name", "": "id"}


@dataclass(frozen=True)
class UnmatchedRow:
    """A row that gives no case."""

    where: str  # its file and line
    target: str  # as the row spells it
    kind: CaseKind | None  # if the table states it
    reason: str


@dataclass(frozen=True)
class MatchedCases:
    cases: dict[str, list[Case]] = field(default_factory=dict)  # by entry name; only entries that have some
    unmatched: list[UnmatchedRow] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)  # the file and line of each row that only repeats another


def match_cases(
    listed: Iterable[ListedCase], inventories: Mapping[str, Inventory], relevance: Relevance
) -> MatchedCases:
    """Turn each row into its case, or into a reason. `inventories` has the round's entries by name.

    A row that repeats another in every cell counts once, as it does in FoldBench's rates.
    """
    entries, matched, seen = _EntryNames(inventories), MatchedCases(), set()
    for row in listed:
        if (said := (row.kind, frozenset(row.columns.items()), row.fault)) in seen:
            matched.repeated.append(row.where)
            continue
        seen.add(said)
        try:
            if row.fault:
                raise InputError(row.fault)
            name = entries.find(row.target)
            cases = _cases_of(row, inventories[name], relevance)
        except InputError as error:
            matched.unmatched.append(UnmatchedRow(row.where, row.target, row.kind, error.message))
        else:
            matched.cases.setdefault(name, []).extend(replace(case, columns=row.columns) for case in cases)
    return matched


class _EntryNames:
    """A round's entries by the names that a table may give them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._loose: dict[str | None, list[str]] = defaultdict(list)
        self._assembly_files: dict[str | None, list[str]] = defaultdict(list)
        for name in sorted(self._exact):
            for end in {_spelled(name), _spelled(name.rpartition("/")[2])}:
                self._loose[end].append(name)
            if of_file := assembly_file_id(name):
                self._assembly_files[of_file.pdb_id].append(name)

    def find(self, target: str) -> str:
        """The entry that a row means. `7abc-assembly1` and `7abc` stand in for each other."""
        if target in self._exact:
            return target
        of_file = assembly_file_id(bare_name(target))
        named = (
            self._loose[_spelled(target)]
            or [name for name in self._loose[_spelled(target.rpartition("/")[2])] if "/" not in name]
            or (self._loose[of_file.pdb_id] if of_file else self._assembly_files[as_id(target)])
        )
        if len(named) != 1:
            raise InputError(f"it may be any of {first_few(named)}" if named else "no usable reference has that name")
        return named[0]


def _spelled(name: str) -> str:
    return as_id(bare_name(name)) or bare_name(name).lower()


def _cases_of(row: ListedCase, inventory: Inventory, relevance: Relevance) -> list[Case]:
    if not row.sides and not row.ligand:
        cases = [case for case in default_cases(inventory, relevance) if row.kind in (None, case.kind)]
        if not cases:
            raise InputError(f"the reference has no {f'{row.kind.words} ' if row.kind else ''}case")
        return cases
    assemblies = _assemblies_meant(row.target, inventory)
    if row.kind is CaseKind.PROTEIN_LIGAND or (row.ligand and not row.kind):
        return [_ligand_case(row, assemblies)]
    if not row.sides or (row.kind and row.kind.is_monomer != (len(row.sides) == 1)):
        assert row.kind
        raise InputError(f"a {row.kind.words} case needs {'one chain' if row.kind.is_monomer else 'two partners'}")
    return [_polymer_case(row, _named_copy(row.sides, assemblies), inventory)]


def _assemblies_meant(target: str, inventory: Inventory) -> list[AssemblyInventory]:
    """Where a row's ids are looked for: in the assembly that its target names, or else in all, the fullest first."""
    of_file = assembly_file_id(bare_name(target))
    if not of_file or inventory.assemblies[0].id is None:
        return sorted(inventory.assemblies, key=lambda assembly: not assembly.is_fullest)
    if named := [assembly for assembly in inventory.assemblies if assembly.id == of_file.assembly]:
        return named
    raise InputError(f"the reference has no assembly {of_file.assembly}")


def _has_id(member: ReferenceChain | ReferenceLigand, text: str, scheme: str, assembly: AssemblyInventory) -> bool:
    """Whether a chain or ligand has this id. The second copy of A is `A-2`, as in wwPDB's files, or `2.A`."""
    copy, _, name = member.name.partition(".") if assembly.id else ("", "", member.name)
    own = {LABEL: member.label_id, AUTHOR: member.author_id, NAME: name}[scheme]
    if not copy.isdecimal():
        return text == own
    return text in (own if copy == "1" else f"{own}-{copy}", f"{copy}.{own}")


def _split_id(text: str) -> tuple[str, str]:
    """The kind of id that a cell states, or an empty string, and the id."""
    prefix, _, chain_id = text.partition(":")
    return (prefix.lower(), chain_id) if chain_id and prefix.lower() in (LABEL, AUTHOR, NAME) else ("", text)


def _chains_named(text: str, scheme: str, assembly: AssemblyInventory) -> Side:
    stated, chain_id = _split_id(text)
    return tuple(chain for chain in assembly.chains if _has_id(chain, chain_id, stated or scheme, assembly))


def _scheme_of(sides: Sequence[Sequence[str]], assemblies: Sequence[AssemblyInventory]) -> str:
    """The kind of id under which all of a row's chains exist. Raises InputError if there is none, or a doubt."""
    ids = [text for side in sides for text in side]

    def meant(text: str, scheme: str) -> frozenset[str]:
        return frozenset(chain.name for assembly in assemblies for chain in _chains_named(text, scheme, assembly))

    readings = {
        scheme: {frozenset().union(*(meant(text, scheme) for text in side)) for side in sides}
        for scheme in (LABEL, AUTHOR, NAME)
        if all(meant(text, scheme) for text in ids)
    }
    if LABEL in readings and AUTHOR in readings and readings[LABEL] != readings[AUTHOR]:
        text = next(text for text in ids if meant(text, LABEL) != meant(text, AUTHOR))
        raise InputError(f"{text} is one chain's label id and another's author id; write label:{text} or auth:{text}")
    if readings:
        return next(iter(readings))
    if absent := next((text for text in ids if not any(meant(text, way) for way in (LABEL, AUTHOR, NAME))), None):
        scheme, chain_id = _split_id(absent)
        hint = f"; for the author's id, write auth:{chain_id}" if meant(chain_id, AUTHOR) else ""
        raise InputError(f"no chain has the {_ID_WORDS[scheme]} {chain_id[:20]}{hint}")
    raise InputError("it mixes label ids and author ids; write each as label:A or auth:A")


def _named_copy(sides: Sequence[Sequence[str]], assemblies: Sequence[AssemblyInventory]) -> PolymerCopy:
    """The chain or interface that these ids name, in the first assembly that has it."""
    scheme, are_whole = _scheme_of(sides, assemblies), any(len(side) > 1 for side in sides)
    if are_whole and len(sides) == 1:
        raise InputError("it names several chains as one; the partners of an interface go under chain_1 and chain_2")
    part = Part.CHAIN if len(sides) == 1 else Part.ANTIBODY_INTERFACE if are_whole else Part.INTERFACE
    for assembly in assemblies:
        named = [[_chains_named(text, scheme, assembly) for text in side] for side in sides]
        if several := next((chains for side in named for chains in side if len(chains) > 1), None):
            choices = first_few([f"{NAME}:{chain.name}" for chain in several])
            raise InputError(f"one id stands for several chains; write one of {choices}")
        if all(map(all, named)):
            wanted = {frozenset(chains[0] for chains in side) for side in named}
            for copy in polymer_copies(assembly, part):
                if set(map(frozenset, copy.sides)) == wanted:
                    return copy
    if are_whole:
        raise InputError("these are not an antibody's heavy and light chain, and a partner that they touch")
    raise InputError("the two chains do not touch in the reference")


def _polymer_case(row: ListedCase, named: PolymerCopy, inventory: Inventory) -> Case:
    """The case of one chain or interface, with its equivalent in each assembly that lacks it."""
    if not (kind := row.kind or named.kind):
        raise InputError("an interface without a protein is of no kind that the tables have")
    copies = {}
    for assembly in (assembly for assembly in inventory.assemblies if assembly.is_fullest):
        alike = [copy for copy in polymer_copies(assembly, named.part) if copy.entities == named.entities]
        if not alike:
            raise InputError(f"assembly {assembly.id}, which a model may be scored on, has nothing like {named.words}")
        nearest = min(alike, key=lambda copy: ({*copy.names} != {*named.names}, abs(copy.contacts - named.contacts)))
        copies[assembly.id] = (nearest.names,)
    return Case(kind, named.part, named.words, copies, named.sides)


def _ligand_case(row: ListedCase, assemblies: Sequence[AssemblyInventory]) -> Case:
    """The case of the ligand that a row names. With two chains, the second is the ligand's own, as in FoldBench."""
    if not row.ligand and len(row.sides) < 2:
        raise InputError("a protein-ligand case needs a ligand")
    copies = [
        (assembly, ligand)
        for assembly in assemblies
        for ligand in assembly.ligands
        if ligand.kind in (LigandKind.ORGANIC, LigandKind.ION)
    ]
    held = first_few(list(dict.fromkeys(ligand.component or ligand.name for _, ligand in copies))) or "none"
    copies = [(assembly, ligand) for assembly, ligand in copies if not row.ligand or _is_called(ligand, row.ligand)]
    if not copies:
        raise InputError(f"the reference has no ligand {row.ligand[:40]}; it has {held}")
    if len(row.sides) == 2:
        copies = _in_own_chain(copies, row.sides[1][0], row.ligand)
    elif row.sides:
        scheme = _scheme_of(row.sides, assemblies)
        copies = [
            (assembly, ligand)
            for assembly, ligand in copies
            if any(
                chain.name in ligand.pocket for id_ in row.sides[0] for chain in _chains_named(id_, scheme, assembly)
            )
        ]
        if not copies:
            raise InputError(f"no {row.ligand} touches that chain")
    else:
        bound = {(assembly.id, ligand.name) for assembly in assemblies for ligand in bound_ligands(assembly)}
        copies = [(assembly, ligand) for assembly, ligand in copies if (assembly.id, ligand.name) in bound] or copies
    names, first = list(dict.fromkeys(ligand.name for _, ligand in copies)), copies[0][1]
    if len(names) == 1 and not row.sides and _is_compound(first, row.ligand):
        return ligand_case(str(first.component), copies)
    return ligand_case(f"{first.component or ''} {first_few(names)}".strip(), copies)


def _is_compound(ligand: ReferenceLigand, text: str) -> bool:
    """Whether a cell has the ligand's component id. FoldBench writes it as `(ATP)`."""
    return (ligand.component or "").upper() in (re.findall(r"\((\w+)\)", text.upper()) or [text.upper()])


def _is_called(ligand: ReferenceLigand, text: str) -> bool:
    return _is_compound(ligand, text) or text in (ligand.name, ligand.name.removeprefix("1."))


def _in_own_chain(
    copies: Sequence[tuple[AssemblyInventory, ReferenceLigand]], text: str, compound: str
) -> list[tuple[AssemblyInventory, ReferenceLigand]]:
    """The copies in the chain with this label id, unless it is marked as the author's."""
    scheme, chain_id = _split_id(text)
    if own := [copy for copy in copies if _has_id(copy[1], chain_id, scheme or LABEL, copy[0])]:
        return own
    if compound and len({ligand.name for _, ligand in copies}) == 1 and not copies[0][1].label_id:
        return list(copies)  # a ligand file has no chains, and leaves no doubt
    raise InputError(f"no {compound[:40] or 'ligand'} has the {_ID_WORDS[scheme or LABEL]} {chain_id[:20]}")
