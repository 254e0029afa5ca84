"""A reference, read and cleaned once for all its models."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.matching.alignment import Alignment, ChainSequence
from cameo_ops.scoring.matching.groups import group_reference
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.scoring.matching.open_seams import cut_at_open_seams, has_open_seams, with_open_gaps
from cameo_ops.scoring.matching.pieces import WantedChain, is_repeated_in
from cameo_ops.scoring.matching.recutting import describe_changes
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.options import listed
from cameo_ops.structure.arrays import ABSENT
from cameo_ops.structure.assemblies import AssemblyPlan, assembly_plans
from cameo_ops.structure.atoms import Atoms, read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.entities import entity_sequences
from cameo_ops.structure.files import FilePath, StructureFile, refusal
from cameo_ops.structure.ligands.contents import FileContents, read_contents
from cameo_ops.structure.ligands.files import require_readable
from cameo_ops.structure.limits import MAX_ATOMS
from cameo_ops.structure.plausibility import check_coordinates, check_size, excess
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.records.objects import OpenedStructure, StructureInput, open_input
from cameo_ops.structure.regrouping import regrouped
from cameo_ops.structure.residues import Cleanup

BEST, NONE = "best", "none"
_ATOMS_IN_ALL = 2 * MAX_ATOMS  # of the assemblies that are compared


@dataclass(frozen=True, eq=False)
class Assembly:
    """One form of the reference that a model can be compared with: a biological assembly, or the file as it stands."""

    id: str | None  # None for the coordinates as they stand
    polymers: Polymers
    sources: tuple[int, ...]  # the deposited chain that each chain is a copy of
    entities: tuple[str, ...] | None  # the full sequence of each chain, where the file gives them
    plan: AssemblyPlan | None
    contents: FileContents  # of the whole file

    @memoised
    def recleaned(self, cleanup: Cleanup) -> "Assembly":
        """Build the assembly again from its file's atoms, for the scores that see modified residues as they are."""
        deposited = cleaned_receptor(self.contents, cleanup)
        polymers, sources = self.plan.build(deposited) if self.plan else (deposited, range(deposited.n_chains))
        declared = dict(zip(self.polymers.chain_names, self.entities or (), strict=False))
        is_declared = declared.keys() >= set(polymers.chain_names)
        entities = tuple(declared[name] for name in polymers.chain_names) if is_declared else None
        return replace(self, polymers=polymers, sources=tuple(sources), entities=entities)


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """What `prepare_reference` returns. Its attributes are private.

    Neighbour lists, checks and contacts are computed when a score first needs them, and kept for later models.
    """

    name: str
    assemblies: tuple[Assembly, ...]
    fullest: tuple[Assembly, ...]  # those with the most entities
    warnings: tuple[str, ...]
    sequences: tuple[str, ...]  # the target's, if they were given
    source: "_Source | None" = None  # kept where a model's chains may still settle where the reference's end

    def __repr__(self) -> str:
        return f"<Reference {self.name}>"


@dataclass(frozen=True, eq=False)
class _Source:
    """A reference's file as it was read, before its chains are settled."""

    file: OpenedStructure
    contents: FileContents
    polymers: Polymers
    warnings: tuple[str, ...]
    assembly: str
    sequences: tuple[str, ...]


def prepare_reference(
    path: "StructureInput | OpenedStructure",
    *,
    assembly: str = BEST,
    ligands: Iterable[FilePath] = (),
    sequences: Iterable[str] | None = None,
) -> Reference:
    """Read a reference, to score any number of models against.

    path : a PDB or mmCIF file, gzipped or not; or a `gemmi.Structure` or a Biotite `AtomArray`, which is copied.
    assembly : "best" to score each model against the biological assembly that suits it best, "none" for the
        coordinates as they stand, or an assembly's id. A file that describes no assembly is taken as it stands.
    ligands : SDF, MOL2, PDBQT, PDB or mmCIF files, which take the place of the ligands inside the file.
    sequences : the target's, in one-letter codes. They settle where a chain ends, if the file leaves that open. By
        default each model's chains do, so give them, or an empty list, where models compete.

    Raises InputError, whose `reason` names the cause.
    """
    file = open_input(path, "reference")
    atoms = read_atoms(file)
    polymers, warnings = clean_polymers(file.name, atoms)
    targets = _distinct(sequences or ())
    atoms = with_open_gaps(atoms, polymers) if targets else atoms
    contents = read_contents(file, atoms, ligands, warnings)
    require_readable(contents.separate if ligands else ())
    source = _Source(file, contents, polymers, tuple(warnings), str(assembly), targets)
    if not has_open_seams(atoms, polymers):
        return _built(source, contents, polymers, [])
    if sequences is None:
        return replace(_settled(source, ()), source=source)
    return _settled(source, _as_chains(source.sequences))


def settled_atoms(file: StructureFile, sequences: Iterable[str]) -> Atoms:
    """A reference's atoms, with the chains that `prepare_reference` gives them for these sequences."""
    atoms = read_atoms(file)
    polymers, _ = clean_polymers(file.name, atoms)
    atoms = with_open_gaps(atoms, polymers)
    if not has_open_seams(atoms, polymers):
        return atoms
    return regrouped(atoms, polymers, cut_at_open_seams(atoms, polymers, _as_chains(_distinct(sequences))))


def _distinct(sequences: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({text.upper() for text in listed(sequences) if text}))


def _as_chains(sequences: Iterable[str]) -> list[ChainSequence]:
    """Each sequence as a protein and as a nucleic acid, since its letters may be either's."""
    return [ChainSequence.numbered_from_one(text, nucleic) for text in sequences for nucleic in (False, True)]


def settled_by(reference: Reference, chains: Iterable[ChainSequence]) -> Reference:
    """The reference with the chains that a model's sequences show, where its file leaves them open."""
    if reference.source is None:
        return reference
    return _settled(reference.source, list({sequence.letters: sequence for sequence in chains}.values()))


@memoised
def wanted_chains(reference: Reference) -> list[WantedChain]:
    """The sequences that a model's chains are to match: those of all the reference's assemblies."""
    wanted: dict[tuple[str, bool], WantedChain] = {}
    for assembly in reference.assemblies:
        alignment = Alignment.RESIDUE_NUMBER if assembly.entities else Alignment.AUTO
        groups = group_reference(mappable(assembly.polymers, True), assembly.entities, alignment)
        for sequence, chains in zip(groups.representatives, groups.members, strict=True):
            columns = [groups.column[groups.chains.residues[chain]] for chain in chains]
            placed = [column[column >= 0] for column in columns if (column >= 0).any()]
            is_in_pieces = max(map(np.min, placed), default=0) > min(map(np.max, placed), default=0)
            copies = math.inf if assembly.entities or _is_no_repeat(sequence, reference.sequences) else len(chains)
            known = wanted.get(key := (sequence.letters, sequence.nucleic), WantedChain(sequence, 0))
            copies, is_in_pieces = max(known.most_copies, copies), bool(known.is_in_pieces or is_in_pieces)
            wanted[key] = WantedChain(sequence, copies, is_in_pieces)
    return list(wanted.values())


def _is_no_repeat(resolved: ChainSequence, targets: Sequence[str]) -> bool:
    """Whether the target's sequences show that what a reference resolves of a chain is not one of several repeats."""
    return bool(targets) and not any(is_repeated_in(letters, resolved) for letters in targets)


def _settled(source: _Source, sequences: Sequence[ChainSequence]) -> Reference:
    chains = cut_at_open_seams(source.contents.atoms, source.polymers, sequences)
    return _with_chains(source, tuple(tuple(residues.tolist()) for residues in chains))


@memoised
def _with_chains(source: _Source, residues: tuple[tuple[int, ...], ...]) -> Reference:
    chains = [np.array(chain) for chain in residues]
    atoms = replace(regrouped(source.contents.atoms, source.polymers, chains), keys_as_read=None)
    polymers, _ = clean_polymers(source.file.name, atoms)
    return _built(source, replace(source.contents, atoms=atoms), polymers, describe_changes(source.polymers, chains))


def _built(source: _Source, contents: FileContents, polymers: Polymers, changes: list[str]) -> Reference:
    """Build the assemblies of a reference whose chains are settled."""
    file, atoms, assembly, warnings = source.file, contents.atoms, source.assembly, [*source.warnings, *changes]
    entities = entity_sequences(file, polymers)
    plans: list[AssemblyPlan] = []
    if assembly != NONE:
        plans, broken = assembly_plans(file, atoms, polymers)
        plans, too_large = _within_limits(file.name, _asked_for(file.name, plans, assembly))
        warnings += broken + too_large
    if unnamed := [name for name in polymers.chain_names if plans and name not in plans[0].named_anywhere]:
        warnings.append(f"chain {', '.join(unnamed)} is in no assembly, and was left out; assembly {NONE!r} has it")

    assemblies = []
    for plan in plans:
        built, sources = plan.build(polymers)
        check_coordinates(f"{file.name}, assembly {plan.id}", built.xyz - built.xyz[0])
        built_entities = entities and tuple(entities[chain] for chain in sources)
        assemblies.append(Assembly(plan.id, built, tuple(sources), built_entities, plan, contents))
    assemblies = assemblies or [Assembly(None, polymers, tuple(range(polymers.n_chains)), entities, None, contents)]
    for candidate in assemblies:
        check_size(file.name, candidate.polymers)
    fullest = _fullest(assemblies, polymers, entities)
    return Reference(file.name, tuple(assemblies), fullest, tuple(warnings), source.sequences)


@memoised
def cleaned_receptor(contents: FileContents, cleanup: Cleanup) -> Polymers:
    """The polymers of a file without its ligands, cleaned in this way."""
    return clean_polymers(contents.name, contents.atoms, cleanup)[0]


def _fullest(assemblies: list[Assembly], deposited: Polymers, entities: tuple[str, ...] | None) -> tuple[Assembly, ...]:
    """The assemblies that a model may be held against. Among all, it could pick one that lacks the hard partner."""
    if len(assemblies) == 1:
        return tuple(assemblies)
    group_of = group_reference(mappable(deposited, True), entities, Alignment.AUTO).group_of
    counts = [len({*group_of[list(assembly.sources)].tolist()} - {ABSENT}) for assembly in assemblies]
    return tuple(assembly for assembly, count in zip(assemblies, counts, strict=True) if count == max(counts))


def _asked_for(name: str, plans: list[AssemblyPlan], assembly: str) -> list[AssemblyPlan]:
    chosen = [plan for plan in plans if assembly in (BEST, plan.id)]
    if assembly != BEST and not chosen:
        known = ", ".join([BEST, NONE, *(plan.id for plan in plans[:20])])
        raise refusal(name, ScoreReason.UNKNOWN_ASSEMBLY, f"it has no assembly {assembly!r}; choose from {known}")
    return chosen


def _within_limits(name: str, plans: list[AssemblyPlan]) -> tuple[list[AssemblyPlan], list[str]]:
    """The plans that are small enough to build, and a warning for each of the others."""
    kept, refused, atoms_so_far = [], [], 0
    for plan in plans:
        chains, atoms = plan.size()
        if too_much := excess(chains, atoms):
            refused.append(f"assembly {plan.id} has {too_much}")
        elif atoms_so_far + atoms > _ATOMS_IN_ALL:
            refused.append(f"assembly {plan.id} brings the assemblies to over {_ATOMS_IN_ALL:,} atoms")
        else:
            kept.append(plan)
            atoms_so_far += atoms
    if refused and not kept:
        raise refusal(name, ScoreReason.TOO_LARGE, f"{refused[0]}; assembly {NONE!r} scores the chains as deposited")
    return kept, [f"{text}, so it was left out" for text in refused]
