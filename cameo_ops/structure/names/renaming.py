"""Gives residues and atoms the names that the PDB's component dictionary has for them, whatever program wrote the file.

Residues of the same name and atoms are read once, by `readings`. What names leave open, the coordinates decide here.
"""

import itertools
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, Names, run_starts
from cameo_ops.structure.components import ChainKind
from cameo_ops.structure.limits import MAX_RESIDUE_KINDS
from cameo_ops.structure.links import LINK_ATOMS, LONGEST_BOND
from cameo_ops.structure.names.force_fields import DEOXY
from cameo_ops.structure.names.readings import BACKBONE, Reading, is_heavy, read_residue, read_solvent, spelling
from cameo_ops.structure.names.skeletons import Skeleton, names_by_bonds
from cameo_ops.structure.parsing import TooManyPartsError

_WIDTH = 8  # bytes of a name
_NEXT_NUCLEOTIDE = 9.0  # Å, at most, from whichever backbone atom a nucleotide has to that of the next
_SAYS_DNA = {"DT": 1, "DA": 1, "DC": 1, "DG": 1, "DU": 1, "U": -1}


@dataclass(frozen=True, eq=False)
class _Kind:
    """What holds for all residues that have the same name and the same atoms."""

    given: Reading
    reading: Reading
    is_tidy: bool  # whether its names stay, whatever its coordinates
    may_be_dna: bool  # it is read as RNA, but has no O2' to show for it
    rows: bytes  # for each atom, the reading's two names


def standard_names(
    residue: Indices, residue_name: Names, name: Names, xyz: Floats, is_declared: Mask
) -> tuple[Names, Names]:
    """Each atom's residue name and atom name, as the dictionary has them. May raise TooManyPartsError.

    The arguments have a row for each atom record, in the file's order.
    residue : a number that changes from one residue to the next.
    is_declared : whether an mmCIF file declares the atom to be no polymer. Then only water and ions are renamed.
    """
    residue_name, name = np.ascontiguousarray(residue_name, "S8"), np.ascontiguousarray(name, "S8")
    if not len(name):
        return residue_name, name
    start = run_starts(residue, residue_name.view("<i8"))
    text = name.tobytes()
    atoms = [text[first:last] for first, last in itertools.pairwise((_WIDTH * start).tolist())]
    names = residue_name[start[:-1]].tolist()
    if len(names) > MAX_RESIDUE_KINDS and len(set(zip(names, atoms, strict=True))) > MAX_RESIDUE_KINDS:
        raise TooManyPartsError(f"it has over {MAX_RESIDUE_KINDS:,} residues that all differ in their names")
    kinds = list(map(_kind, names, atoms, is_declared[start[:-1]].tolist()))
    if all(kind.is_tidy for kind in set(kinds)):
        return residue_name, name

    for at, kind in enumerate(kinds):
        if kind.reading.skeleton:
            kinds[at] = _by_bonds(kind, kind.reading.skeleton, xyz[start[at] : start[at + 1]])
    rows = [kind.rows for kind in kinds]
    for at, kind in enumerate(kinds):
        if kind.reading.needs_link and not any(_is_linked(kinds, start, xyz, before) for before in (at - 1, at)):
            rows[at] = _rows(kind.given)
    if any(kind.may_be_dna for kind in set(kinds)):
        for at in _deoxynucleotides(kinds, start, xyz):
            rows[at] = _rows(Reading(DEOXY[kinds[at].reading.name], kinds[at].reading.atoms))
    table = np.frombuffer(b"".join(rows), "S8").reshape(-1, 2)
    return table[:, 0].copy(), table[:, 1].copy()


def are_standard(layouts: list[bytes]) -> bool:
    """Whether `standard_names` leaves residues of these layouts alone, wherever they lie and however declared."""
    return len(layouts) <= MAX_RESIDUE_KINDS and all(map(_is_standard, layouts))


@lru_cache(maxsize=4096)
def _is_standard(layout: bytes) -> bool:
    residue_names, names = np.frombuffer(layout, "S8").reshape(-1, 2).T
    starts = run_starts(residue_names).tolist()
    runs = ((bytes(residue_names[first]), names[first:last].tobytes()) for first, last in itertools.pairwise(starts))
    return all(_kind(*run, False).is_tidy for run in runs)


def is_hydrogen_or_virtual(name: Names) -> Mask:
    """For atoms of amino acids and nucleotides, whether the name is that of a hydrogen or of a site without mass.

    Ask only about atoms that their component does not have: HG may be mercury.
    """
    distinct, position = np.unique(name, return_inverse=True)
    return np.array([not is_heavy(_text(atom)) for atom in distinct.tolist()], bool)[position]


def _text(name: bytes) -> str:
    return name.decode("latin-1")


@lru_cache(maxsize=4096)
def _kind(residue_name: bytes, names: bytes, is_declared: bool) -> _Kind:
    written = Reading(_text(residue_name), tuple(map(_text, np.frombuffer(names, "S8").tolist())))
    name, atoms = _text(residue_name.strip().upper()), tuple(atom.strip() for atom in written.atoms)
    given = Reading(written.name.strip() if is_declared else name, atoms)
    reading = read_solvent(name, atoms) or (given if is_declared else read_residue(name, atoms))
    may_be_dna = reading.name in DEOXY and "O2'" not in reading.atoms and not is_declared and not name.startswith("R")
    return _Kind(given, reading, reading == written and not may_be_dna, may_be_dna, _rows(reading))


@lru_cache(maxsize=4096)
def _rows(reading: Reading) -> bytes:
    names = [name.encode("latin-1", "replace") for atom in reading.atoms for name in (reading.name, atom)]
    return np.array(names, "S8").tobytes()


def _by_bonds(kind: _Kind, skeleton: Skeleton, xyz: Floats) -> _Kind:
    """The residue with its heavy atoms named by their bonds, if those are the skeleton's."""
    atoms = [spelling(atom) for atom in kind.reading.atoms]
    heavy = [at for at, atom in enumerate(atoms) if is_heavy(atom)]
    names = names_by_bonds(skeleton, [atoms[at] for at in heavy], xyz[heavy])
    if names is None:
        return kind
    for at, name in zip(heavy, names, strict=True):
        atoms[at] = name
    reading = Reading(skeleton.component, tuple(atoms))
    return _Kind(kind.given, reading, is_tidy=False, may_be_dna=False, rows=_rows(reading))


def _is_linked(kinds: list[_Kind], start: Indices, xyz: Floats, before: int) -> bool:
    """Whether a peptide or phosphodiester bond joins this residue to the next."""
    if not 0 <= before < len(kinds) - 1:
        return False
    tails, heads = kinds[before].reading.atoms, kinds[before + 1].reading.atoms
    return any(
        np.linalg.norm(xyz[start[before] + tails.index(tail)] - xyz[start[before + 1] + heads.index(head)])
        < LONGEST_BOND
        for tail, head in LINK_ATOMS.values()
        if tail in tails and head in heads
    )


def _deoxynucleotides(kinds: list[_Kind], start: Indices, xyz: Floats) -> list[int]:
    """The residues that are DNA under a name that serves for RNA too.

    Each stretch of a strand without O2' is judged as a whole: by its thymines against its uracils, and failing that
    by whether it has several sugars that are complete but for that atom.
    """
    described = {kind: _sugar(kind.reading) for kind in set(kinds)}
    anchor, vote, is_bare = np.array([described[kind] for kind in kinds]).T
    steps = np.linalg.norm(np.diff(xyz[start[:-1] + anchor], axis=0), axis=1)
    goes_on = (anchor[:-1] >= 0) & (anchor[1:] >= 0) & (steps < _NEXT_NUCLEOTIDE)
    stretch = np.concatenate([[0], np.cumsum(~goes_on)])
    votes, sugars = np.bincount(stretch, vote), np.bincount(stretch, is_bare)
    is_dna = (votes > 0) | ((votes == 0) & (sugars > 1))
    return [at for at in np.flatnonzero(is_dna[stretch]).tolist() if kinds[at].may_be_dna]


def _sugar(reading: Reading) -> tuple[int, int, bool]:
    """A backbone atom of a nucleotide without O2', or ABSENT; its base's vote for DNA; and whether it has C2'."""
    atoms = () if "O2'" in reading.atoms else reading.atoms
    anchor = next((atoms.index(atom) for atom in BACKBONE[ChainKind.NUCLEIC] if atom in atoms), ABSENT)
    return anchor, _SAYS_DNA.get(reading.name, 0), "C2'" in atoms
