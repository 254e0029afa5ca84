"""How many copies of a target's polymers and ligands its reference holds."""

from collections import Counter
from collections.abc import Mapping, Sequence

import gemmi

from cameo_ops.domain.entries import Ligand, Polymer
from cameo_ops.fileio.temporary import temporary_file
from cameo_ops.structure.assemblies import assembly_plans
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import open_structure
from cameo_ops.wwpdb.entries import read_structure

_WORD = 3


def reference_copies(
    reference: bytes, polymers: Sequence[Polymer], ligands: Sequence[Ligand]
) -> tuple[list[int], list[int]]:
    """Count the copies of each polymer and of each ligand in a reference's file.

    They are those of the first assembly with the most of these polymers or, without assemblies, of the coordinates as
    they stand. A ligand that the coordinates do not name, or whose name stands for several, counts once.
    """
    structure = read_structure(reference, "the reference")
    assemblies, by_subchain = _assemblies(reference)
    matches = {name: _closest_polymer(entity, polymers) for entity in structure.entities for name in entity.subchains}
    members: list[tuple[str, int | str]] = []  # a chain's name, with a polymer's index or a ligand's id
    for chain in structure[0]:
        for part in chain.subchains():
            name = part.subchain_id() if by_subchain else chain.name
            if part[0].entity_type != gemmi.EntityType.Polymer:
                members += [(name, residue.name) for residue in part]
            elif (index := matches.get(part.subchain_id())) is not None:
                members.append((name, index))
    deposited = Counter(member for _, member in members)
    counts = max(
        (_count(members, assembly) for assembly in assemblies),
        key=lambda copies: sum(index in copies for index in range(len(polymers))),
        default=deposited,
    )
    names = [ligand.component_id for ligand in ligands]
    return (
        [counts[index] for index in range(len(polymers))],
        [counts[name] if deposited[name] and names.count(name) == 1 else 1 for name in names],
    )


def _assemblies(reference: bytes) -> tuple[list[Counter[str]], bool]:
    """The copies of each chain in each assembly that scoring knows, and whether chains go by mmCIF's labels."""
    with temporary_file(reference, "the reference") as path:
        file = open_structure(path)
    atoms = read_atoms(file)
    plans = assembly_plans(file, atoms, clean_polymers(file.name, atoms)[0])[0]
    assemblies = [
        sum((Counter(dict.fromkeys(part.names, part.count)) for part in plan.copies), Counter()) for plan in plans
    ]
    return assemblies, file.block is not None


def _count(members: Sequence[tuple[str, int | str]], assembly: Mapping[str, int]) -> Counter[int | str]:
    counts: Counter[int | str] = Counter()
    for chain, member in members:
        counts[member] += assembly[chain]
    return +counts


def _closest_polymer(entity: gemmi.Entity, polymers: Sequence[Polymer]) -> int | None:
    """The most similar polymer: a released sequence may differ from the announced one, or lack unresolved residues."""
    residues = [gemmi.Entity.first_mon(name) for name in entity.full_sequence]
    words = _words(gemmi.one_letter_code(residues).upper())
    modified = {name for name in residues if not gemmi.find_tabulated_residue(name).is_standard()}

    def likeness(index: int) -> tuple[float, int]:
        other, spelling = _words(polymers[index].sequence), polymers[index].bracketed or ""
        shared = sum(f"({name})" in spelling for name in modified)
        return (words & other).total() / (words | other).total(), 2 * shared - spelling.count("(")

    return max(range(len(polymers)), key=likeness) if residues else None


def _words(sequence: str) -> Counter[str]:
    return Counter(sequence[start : start + _WORD] for start in range(len(sequence)))
