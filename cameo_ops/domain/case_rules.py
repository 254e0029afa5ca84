"""Which cases a target has when nobody lists them: one for each distinct thing in it, with all its copies.

Two chains have an interface if any of their heavy atoms are within 5 Å, however few. PXMeter counts the same way.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cameo_ops.domain.cases import Case, CaseKind, Part
from cameo_ops.domain.inventory import AssemblyInventory, ChainType, Inventory, ReferenceChain, ReferenceLigand
from cameo_ops.domain.ligands import LigandKind, Relevance

Side = tuple[ReferenceChain, ...]
Entities = tuple[tuple[int, ...], ...]

_WITH_PROTEIN = {
    ChainType.PROTEIN: CaseKind.PROTEIN_PROTEIN,
    ChainType.PEPTIDE: CaseKind.PROTEIN_PEPTIDE,
    ChainType.DNA: CaseKind.PROTEIN_DNA,
    ChainType.RNA: CaseKind.PROTEIN_RNA,
}
_NUCLEIC_MONOMERS = {ChainType.DNA: CaseKind.DNA_MONOMER, ChainType.RNA: CaseKind.RNA_MONOMER}


@dataclass(frozen=True)
class PolymerCopy:
    """A chain or an interface of one assembly."""

    part: Part
    sides: tuple[Side, ...]
    contacts: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        """What its scores are stored under."""
        return tuple("+".join(chain.name for chain in side) for side in self.sides)

    @property
    def entities(self) -> Entities:
        """What it has in common with its other copies."""
        return tuple(sorted(map(_entities, self.sides)))

    @property
    def words(self) -> str:
        """Its name for people, such as "H+L / A". Only a moved chain keeps its copy's number."""
        return " / ".join("+".join(chain.name.removeprefix("1.") for chain in side) for side in self.sides)

    @property
    def kind(self) -> CaseKind | None:
        """The kind that it counts as, or None for an interface without a protein."""
        if self.part is Part.CHAIN:
            return _NUCLEIC_MONOMERS.get(self.sides[0][0].type, CaseKind.PROTEIN_MONOMER)
        first, second = self.sides
        if is_antibody(first) != is_antibody(second):
            return CaseKind.ANTIBODY_ANTIGEN
        if self.part is Part.ANTIBODY_INTERFACE and _entities(first) != _entities(second):
            return CaseKind.ANTIBODY_ANTIGEN
        types = [first[0].type, second[0].type]
        if ChainType.PROTEIN not in types:
            return None
        types.remove(ChainType.PROTEIN)
        return _WITH_PROTEIN[types[0]]


def default_cases(inventory: Inventory, relevance: Relevance) -> list[Case]:
    """Return a target's cases: its chain if it is a monomer, each pair of entities that touch, and each compound."""
    fullest = [assembly for assembly in inventory.assemblies if assembly.is_fullest]
    is_monomer = any(len(assembly.chains) == 1 for assembly in fullest)
    groups: dict[tuple[Part, Entities], dict[str | None, list[PolymerCopy]]] = defaultdict(lambda: defaultdict(list))
    for assembly in fullest:
        for copy in _counted_copies(assembly, is_monomer):
            groups[copy.part, copy.entities][assembly.id].append(copy)
    # A model may be scored on any fullest assembly, so it cannot be asked for what one of them lacks.
    shared = [copies for copies in groups.values() if len(copies) == len(fullest)]
    return [*filter(None, map(_polymer_case, shared)), *_ligand_cases(inventory, relevance)]


def polymer_copies(assembly: AssemblyInventory, part: Part) -> list[PolymerCopy]:
    """Return an assembly's chains, or its interfaces of one part."""
    if part is Part.CHAIN:
        return [PolymerCopy(part, ((chain,),)) for chain in assembly.chains]
    chains = {chain.name: chain for chain in assembly.chains}
    return [
        PolymerCopy(part, tuple(tuple(chains[name] for name in side) for side in interface.sides), interface.contacts)
        for interface in (assembly.interfaces if part is Part.INTERFACE else assembly.antibody_interfaces)
    ]


def is_antibody(side: Side) -> bool:
    """Whether a partner is an antibody, or one of an antibody's chains."""
    return any(chain.antibody for chain in side)


def bound_ligands(assembly: AssemblyInventory) -> list[ReferenceLigand]:
    """Return the ligands that touch a protein."""
    proteins = {chain.name for chain in assembly.chains if chain.type is ChainType.PROTEIN}
    return [ligand for ligand in assembly.ligands if not proteins.isdisjoint(ligand.pocket)]


def ligand_case(name: str, copies: Sequence[tuple[AssemblyInventory, ReferenceLigand]]) -> Case:
    """Make one case of these copies of a ligand."""
    names: dict[str | None, list[tuple[str, ...]]] = defaultdict(list)
    for assembly, ligand in copies:
        names[assembly.id].append((ligand.name,))
    assembly, first = copies[0]
    pocket = tuple(chain for chain in assembly.chains if chain.name in first.pocket)
    by_assembly = {assembly_id: tuple(its_names) for assembly_id, its_names in names.items()}
    return Case(CaseKind.PROTEIN_LIGAND, Part.LIGAND, name, by_assembly, (pocket,), first)


def _entities(side: Iterable[ReferenceChain]) -> tuple[int, ...]:
    return tuple(sorted(chain.entity for chain in side))


def _counted_copies(assembly: AssemblyInventory, is_monomer: bool) -> Iterator[PolymerCopy]:
    """The chains and interfaces that count. Antibodies count against each other only if one has no antigen."""
    if is_monomer:
        yield from polymer_copies(assembly, Part.CHAIN)
    yield from (copy for copy in polymer_copies(assembly, Part.INTERFACE) if not any(map(is_antibody, copy.sides)))
    among_antibodies = []
    with_antigen: set[tuple[int, ...]] = set()
    for copy in polymer_copies(assembly, Part.ANTIBODY_INTERFACE):
        if all(map(is_antibody, copy.sides)):
            among_antibodies.append(copy)
        else:
            with_antigen.update(copy.entities)
            yield copy
    pairs = [copy for copy in among_antibodies if len({*copy.entities}) == 2 and {*copy.entities} - with_antigen]
    bound = with_antigen.union(*(copy.entities for copy in pairs))
    yield from pairs
    yield from (copy for copy in among_antibodies if bound.isdisjoint(copy.entities))


def _polymer_case(copies: Mapping[str | None, Sequence[PolymerCopy]]) -> Case | None:
    first, *others = next(iter(copies.values()))
    if not first.kind:
        return None
    name = f"{first.words} ({len(others) + 1} copies)" if others else first.words
    names = {assembly_id: tuple(copy.names for copy in its_copies) for assembly_id, its_copies in copies.items()}
    return Case(first.kind, first.part, name, names, first.sides)


def _ligand_cases(inventory: Inventory, relevance: Relevance) -> list[Case]:
    """A case for each compound. Short chains are ligands too, but they count as interfaces."""
    compounds: dict[str, list[tuple[AssemblyInventory, ReferenceLigand]]] = defaultdict(list)
    for assembly in inventory.assemblies:
        for ligand in bound_ligands(assembly):
            if ligand.kind == LigandKind.ORGANIC and relevance.holds(ligand.component, ligand.kind):
                compounds[ligand.component or ligand.smiles or ligand.name].append((assembly, ligand))
    return [ligand_case(copies[0][1].component or copies[0][1].name, copies) for copies in compounds.values()]
