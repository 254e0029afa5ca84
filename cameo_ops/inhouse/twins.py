"""Finds the twins of an in-house structure: the templates that are the same structure, whatever it is called.

It goes by sequence and coordinates. Cα atoms cannot tell: in two soaks of one crystal form they differ by as little as
0.04 Å. Side chains and ligands can.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from zlib import crc32

import gemmi
import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.words import first_few
from cameo_ops.scoring.reference import settled_atoms
from cameo_ops.scoring.superposition import superpose, transformed
from cameo_ops.structure.arrays import Floats, Indices, Mask
from cameo_ops.templates.alignment import align
from cameo_ops.templates.library import Template, TemplatePolymer, TemplateView
from cameo_ops.templates.words import WORD, sharing_words
from cameo_ops.wwpdb.coordinates import as_structure
from cameo_ops.wwpdb.entries import open_entry

_COPIED_ANGSTROM = 0.01  # the median deviation of a copy's heavy atoms, some of which may have been rebuilt
_REFINED_ANGSTROM = 0.3  # their RMSD after another refinement or a minimisation
_COVERAGE = 0.8  # of a chain's residues, and of a ligand's atoms
_IDENTITY = 0.97
_SHARED_WORDS = 0.3  # generous, since a table may add residues that the entry lacks; the atoms' own sequence decides
_MISALIGNED_ANGSTROM, _LIGAND_ANGSTROM = 3, 1
_LIGAND_ATOMS = 7  # ions and most buffers have fewer
_ANCHORS = ("CA", "C1'", "C1*")
_NAME_BITS = 32


@dataclass(frozen=True)
class _Chain:
    sequence: str  # of the residues that have atoms
    keys: Indices  # an atom's residue in the high bits and a hash of its name in the low, so one sort pairs atoms
    is_anchor: Mask  # the atoms to superpose on: CA and C1'
    xyz: Floats


@dataclass(frozen=True)
class _Model:
    chains: list[_Chain]
    ligands: list[Floats]


@dataclass(frozen=True)
class _Fit:
    deviations: Floats  # of the atoms that both chains have
    transform: Floats
    is_mutant: bool


def find_twins(
    polymers: Sequence[Sequence[str]], read: Callable[[int], bytes], templates: TemplateView
) -> list[list[Template]]:
    """Return the twins of each structure. It may have been moved, renamed, trimmed or assembled.

    `polymers` has each one's sequences. `read` gives the file of one by its index, and is called only where some
    template has a similar sequence.
    """
    sequences = [max(of_structure, key=_known_residues) for of_structure in polymers]
    known = [TemplatePolymer(sequence, False) for sequence in templates.proteins]
    known += [TemplatePolymer(sequence, True) for sequence in templates.nucleic_acids]
    distinct = list(dict.fromkeys(sequences))
    needed = [_SHARED_WORDS * len(_words(sequence)) for sequence in distinct]
    similar = dict(zip(distinct, sharing_words(distinct, [polymer.sequence for polymer in known], needed), strict=True))
    for short in (sequence for sequence in distinct if len(sequence) < WORD):
        similar[short] = [i for i, polymer in enumerate(known) if polymer.sequence == short]

    @lru_cache(2000)  # soaks of one protein are all held against the same entries
    def models_of(template: Template) -> list[_Model]:
        structure = templates.structure(template)
        return _models(structure) if structure else []

    twins: list[list[Template]] = [[] for _ in sequences]
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        if not similar[sequences[index]] or not (given := _given_model(read(index), polymers[index])).chains:
            continue
        words = _words(sequences[index])
        resolved = max((chain.sequence for chain in given.chains), key=lambda chain: len(_words(chain) & words))
        alike = (known[i] for i in similar[sequences[index]] if _may_be_part(resolved, known[i].sequence))
        candidates = dict.fromkeys(template for polymer in alike for template in templates.holding(polymer))
        twins[index] = [
            template for template in candidates if any(_is_same(given, model) for model in models_of(template))
        ]
    return twins


def first_released(twins: Collection[Template]) -> Template:
    """Return the twin as which the structure was first released."""
    return min(twins, key=lambda twin: (twin.release_date or date.max, twin.name))


def twin_warning(twins: Collection[Template]) -> str:
    """Tell the user under which names the archive has a structure."""
    day = first_released(twins).release_date
    released = f", released on {day}" if day else ""
    return f"the archive has it as {first_few(sorted(twin.label for twin in twins))}{released}, which is no template"


def _words(sequence: str) -> set[str]:
    return {sequence[i : i + WORD] for i in range(len(sequence) - WORD + 1)}


def _may_be_part(resolved: str, declared: str) -> bool:
    """Whether the resolved residues may be of the declared sequence. Words pass over a long unresolved loop."""
    words = _words(resolved)
    return len(words & _words(declared)) >= _COVERAGE * len(words) or _pairing(resolved, declared) is not None


def _known_residues(sequence: str) -> int:
    return len(sequence) - sequence.count("X")


def _given_model(data: bytes, sequences: Sequence[str]) -> _Model:
    """A structure with the chains that scoring sees; without any if it was stored once, and is refused by now."""
    try:
        file = open_entry(data, "the structure")
        return _models(as_structure(file, settled_atoms(file, sequences)))[0]
    except InputError:
        return _Model([], [])


def _models(structure: gemmi.Structure) -> list[_Model]:
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    structure.remove_waters()
    models = []
    for model in structure:
        polymers = (chain.get_polymer() for chain in model)
        chains = [_chain(polymer) for polymer in polymers if len(polymer)]
        others = (residue for chain in model for residue in chain if residue.entity_type != gemmi.EntityType.Polymer)
        ligands = [_xyz(residue) for residue in others if len(residue)]
        models.append(_Model([chain for chain in chains if chain.is_anchor.sum() >= 3], ligands))
    return models


def _chain(polymer: gemmi.ResidueSpan) -> _Chain:
    letters = (gemmi.find_tabulated_residue(residue.name).one_letter_code.strip().upper() or "X" for residue in polymer)
    atoms = [(place, atom) for place, residue in enumerate(polymer) for atom in residue]
    keys = np.array([place << _NAME_BITS | crc32(atom.name.replace("*", "'").encode()) for place, atom in atoms])
    is_anchor = np.array([atom.name in _ANCHORS for _, atom in atoms])
    return _Chain("".join(letters), keys, is_anchor, _xyz(atom for _, atom in atoms))


def _xyz(atoms: Iterable[gemmi.Atom]) -> Floats:
    return np.array([atom.pos.tolist() for atom in atoms])


@lru_cache(20_000)
def _pairing(sequence: str, other: str) -> Indices | None:
    """For each residue its place in the other sequence, or -1. None if they are different molecules."""
    if (start := other.find(sequence)) >= 0:  # which also pairs what is too short or too unknown to be aligned
        return np.arange(start, start + len(sequence))
    # The aligner knows only the amino acids' letters.
    sequence, other = sequence.replace("U", "T"), other.replace("U", "T")
    pairs = align(sequence, other).pairs
    differing = sum(sequence[i] != other[j] and "X" not in (sequence[i], other[j]) for i, j in pairs)
    if len(pairs) < _COVERAGE * len(sequence) or differing > (1 - _IDENTITY) * len(pairs):
        return None
    places = np.full(len(sequence), -1)
    places[[i for i, _ in pairs]] = [j for _, j in pairs]
    return places


def _is_same(given: _Model, other: _Model) -> bool:
    """Compare two structures chain by chain, since the entry may hold fewer or more copies.

    A soak or a mutant that was refined from an older entry stays close to it, and is told from it by what is new.
    """
    fits = []
    for chain in given.chains:
        possible = [fit for partner in other.chains if (fit := _fit(chain, partner))]
        best = min(possible, key=lambda fit: _rms(fit.deviations), default=None)
        if not best or np.median(best.deviations) > _REFINED_ANGSTROM:  # spares a large complex its other chains
            return False
        fits.append(best)
    if max(np.median(fit.deviations) for fit in fits) <= _COPIED_ANGSTROM:
        return True
    return (
        _rms(np.concatenate([fit.deviations for fit in fits])) <= _REFINED_ANGSTROM
        and not any(fit.is_mutant for fit in fits)
        and all(_has_ligand_there(other, xyz, fits) for xyz in given.ligands if len(xyz) >= _LIGAND_ATOMS)
    )


def _fit(chain: _Chain, other: _Chain) -> _Fit | None:
    """Superpose two chains. It is done again without the residues that the alignment paired across a gap."""
    if (places := _pairing(chain.sequence, other.sequence)) is None:
        return None
    residues = chain.keys >> _NAME_BITS
    keys = chain.keys + ((places[residues] - residues) << _NAME_BITS)
    _, ours, theirs = np.intersect1d(keys, other.keys, return_indices=True)
    for _ in range(2):
        anchors = chain.is_anchor[ours]
        if anchors.sum() < max(3, _COVERAGE * chain.is_anchor.sum()):
            return None
        transform = superpose(chain.xyz[ours[anchors]], other.xyz[theirs[anchors]])
        deviations = np.linalg.norm(transformed(chain.xyz[ours], transform) - other.xyz[theirs], axis=1)
        kept = ~np.isin(residues[ours], residues[ours[anchors & (deviations > _MISALIGNED_ANGSTROM)]])
        ours, theirs = ours[kept], theirs[kept]
    letters = ((chain.sequence[i], other.sequence[places[i]]) for i in np.unique(residues[ours]))
    return _Fit(deviations, transform, any(first != second and "X" not in (first, second) for first, second in letters))


def _has_ligand_there(model: _Model, ligand: Floats, fits: Sequence[_Fit]) -> bool:
    """Whether the model has ligand atoms where this ligand comes to lie, under any chain's superposition."""
    if not model.ligands:
        return False
    theirs = np.concatenate(model.ligands)
    nearest = (np.linalg.norm(transformed(ligand, fit.transform)[:, None] - theirs, axis=2).min(axis=1) for fit in fits)
    return any(np.mean(distances <= _LIGAND_ANGSTROM) >= _COVERAGE for distances in nearest)


def _rms(deviations: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(deviations))))
