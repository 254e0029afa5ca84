"""The checks that lDDT applies to model and reference: clashes, bad bonds and bad angles cost a residue its atoms."""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import close_pairs, distances
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, starts_of
from cameo_ops.structure.components import Component
from cameo_ops.structure.links import LINK_ATOMS
from cameo_ops.structure.polymers import Polymers, name_code

TOLERANCE = 12.0  # standard deviations
_RADII = {"C": 1.70, "N": 1.55, "O": 1.52, "P": 1.80, "S": 1.80}  # Å
_NEVER_CLASHES = -10.0  # as the radius of any other element
_OVERLAP = 1.5  # Å
_DISULFIDE = 1.03  # Å, the least distance of two cysteine sulfurs
_CIS = 1.57  # rad

_PEPTIDE_BACKBONE = ("N", "CA", "C", "O")
_NUCLEIC_BACKBONE = ("P", "OP1", "OP2", "OP3", "O5'", "C5'", "C4'", "O4'", "C3'", "O3'", "C2'", "O2'", "C1'")
_BACKBONES = np.array(
    [np.resize(list(map(name_code, names)), len(_NUCLEIC_BACKBONE)) for names in (_PEPTIDE_BACKBONE, _NUCLEIC_BACKBONE)]
)

# Mean and deviation across a link; "+" marks the second residue. For peptides that residue decides the column.
_GENERAL, _GLYCINE, _TRANS_PROLINE, _CIS_PROLINE = range(4)
_UNCHECKED = (0.0, np.inf)
_PEPTIDE_LINK = {
    "C +N": [(1.336, 0.023), (1.326, 0.018), (1.338, 0.019), (1.338, 0.019)],
    "CA C +N": [(117.2, 2.2), (116.2, 2.0), (117.1, 2.8), (117.1, 2.8)],
    "O C +N": [(122.7, 1.6), (123.2, 1.7), (121.1, 1.9), (121.1, 1.9)],
    "C +N +CA": [(121.7, 2.5), (122.3, 2.1), (119.3, 1.5), (127.0, 2.4)],
    "C +N +CD": [_UNCHECKED, _UNCHECKED, (128.4, 2.1), (120.6, 2.2)],
}
_NUCLEIC_LINK = {
    "O3' +P": [(1.607, 0.015)],
    "O3' +P +O5'": [(104.0, 1.5)],
    "O3' +P +OP1": [(108.0, 3.0)],
    "O3' +P +OP2": [(108.0, 3.0)],
    "C3' O3' +P": [(120.2, 1.5)],
}


class Faults(NamedTuple):
    """The clashes, the bad bonds or the bad angles of a structure."""

    atoms: Indices  # (faults, 2), or (faults, 3) for angles
    measured: Floats  # in Å or degrees
    expected: Floats  # the ideal value; for a clash, the least distance allowed


class StereoChecks(NamedTuple):
    """The outcome of the checks on one structure."""

    sound: Mask  # the atoms that survive
    faults: tuple[Faults, Faults, Faults]  # clashes, bonds and angles


@memoised
def run_checks(polymers: Polymers, breaks: tuple[int, ...]) -> StereoChecks:
    """Find the faults, and the atoms that they leave. `breaks` are the residues that lack a due bond to the next."""
    tables = _tables(polymers.components)
    slots = np.where(polymers.is_alias, ABSENT, polymers.atom_slot)
    layout = polymers.residue_start, polymers.residue_component, slots, tables.bonded.shape[1]
    fault_rows = [
        _faults_within_residues(polymers.xyz, *layout, tables.restraint_start, tables.restraints, tables.ideals)
    ]

    is_linked = bonded_to_next(polymers).copy()
    is_linked[list(breaks)] = True
    linked_to = np.full(len(polymers.xyz), ABSENT)
    is_linked &= polymers.residue_chain[1:] == polymers.residue_chain[:-1]
    fault_rows += [_check_links(polymers, nucleic, is_linked, linked_to) for nucleic in _kinds(polymers)]
    rows = np.concatenate(fault_rows)
    atoms, measured, expected = rows[:, :3].astype(np.int64), rows[:, 3], rows[:, 4]
    is_bond = atoms[:, 1] == atoms[:, 2]
    bonds = Faults(atoms[is_bond, :2], measured[is_bond], expected[is_bond])
    angles = Faults(atoms[~is_bond], measured[~is_bond], expected[~is_bond])
    faults = _clashes(polymers, tables, linked_to), bonds, angles
    return StereoChecks(_survivors(polymers, faults), faults)


@memoised
def bonded_to_next(polymers: Polymers) -> Mask:
    """For each residue but the last, whether the next is near enough for a peptide or phosphodiester bond."""
    is_bonded = np.zeros(polymers.n_residues - 1, bool)
    for nucleic in _kinds(polymers):
        tail, head = LINK_ATOMS[nucleic]
        tails, heads, radii = polymers.find(tail)[:-1], polymers.find(head)[1:], _RADII[tail[0]] + _RADII[head]
        length = distances(polymers.xyz, tails, heads)
        is_near = (np.minimum(tails, heads) >= 0) & (length >= 0.25 * radii) & (length <= np.sqrt(0.375) * radii)
        is_bonded |= is_near & (polymers.is_nucleotide[1:] == nucleic)
    return is_bonded


def _kinds(polymers: Polymers) -> list[bool]:
    """False if there are amino acids, and True if there are nucleotides."""
    n_nucleotides = np.count_nonzero(polymers.is_nucleotide)
    return [False] * int(n_nucleotides < polymers.n_residues) + [True] * int(n_nucleotides > 0)


def _survivors(polymers: Polymers, faults: tuple[Faults, ...]) -> Mask:
    """The atoms that are left. A fault in the backbone removes the residue; one elsewhere, its side chain."""
    flagged = np.concatenate([kind.atoms.ravel() for kind in faults])
    layout = polymers.atom_residue, polymers.residue_start, polymers.is_nucleotide
    return _without_flagged(flagged, polymers.atom_name, *layout, _BACKBONES)


@kernel
def _without_flagged(
    flagged: Indices, names: Indices, atom_residue: Indices, start: Indices, is_nucleotide: Mask, backbones: Indices
) -> Mask:
    sound = np.ones(len(names), np.bool_)
    for faulty in flagged:
        if sound[faulty]:  # or else all that it costs is gone already
            residue = atom_residue[faulty]
            backbone = backbones[int(is_nucleotide[residue])]
            loses_all = _is_among(names[faulty], backbone)
            for atom in range(start[residue], start[residue + 1]):
                sound[atom] &= not loses_all and _is_among(names[atom], backbone)
    return sound


@kernel
def _is_among(name: int, names: Indices) -> bool:
    is_found = False
    for other in names:
        is_found |= other == name
    return is_found


class _Tables(NamedTuple):
    """The chemistry of a structure's components. An atom's row is `atom_start[component] + slot`."""

    atom_start: Indices
    radii: Floats
    bonded: Mask  # by row, and the slot of the other atom
    restraint_start: Indices
    restraints: Indices  # three slots; the last is ABSENT for a bond
    ideals: Floats  # mean and deviation


@cache
def _ideal_geometry() -> dict[str, dict[str, list[float]]]:
    return json.loads((Path(__file__).parent / "data/ideal_geometry.json").read_bytes())["residues"]


@lru_cache(maxsize=4096)
def _restraints(component: Component) -> tuple[Indices, Floats]:
    figures = _ideal_geometry().get(component.id, {})
    slots = [[*map(component.atom_names.index, names.split()), ABSENT][:3] for names in figures]
    return np.array(slots, np.int64).reshape(-1, 3), np.array(list(figures.values())).reshape(-1, 2)


@lru_cache(maxsize=64)
def _tables(components: tuple[Component, ...]) -> _Tables:
    sizes = [len(component.atom_names) for component in components]
    atom_start = starts_of(sizes)
    bonded = np.zeros((atom_start[-1], max(sizes)), bool)
    for start, component in zip(atom_start, components, strict=False):
        bonded[start + component.bonds, component.bonds[:, ::-1]] = True
    radii = np.array(
        [_RADII.get(element, _NEVER_CLASHES) for component in components for element in component.elements]
    )
    slots, ideals = zip(*map(_restraints, components), strict=True)
    restraint_start = starts_of([len(rows) for rows in slots])
    return _Tables(atom_start, radii, bonded, restraint_start, np.concatenate(slots), np.concatenate(ideals))


class _LinkTable(NamedTuple):
    """The restraints across one kind of link, the bond first."""

    names: list[str]
    atoms: Indices  # (restraints, 3, 2): a place in `names`, and 1 in the second residue. A bond repeats its last.
    ideals: Floats  # (restraints, columns, 2)


@cache
def _link_table(nucleic: bool) -> _LinkTable:
    table = _NUCLEIC_LINK if nucleic else _PEPTIDE_LINK
    rows = [[*key.split(), key.split()[-1]][:3] for key in table]
    names = sorted({name.lstrip("+") for row in rows for name in row})
    atoms = [[(names.index(name.lstrip("+")), name.count("+")) for name in row] for row in rows]
    return _LinkTable(names, np.array(atoms), np.array(list(table.values())))


def _check_links(polymers: Polymers, nucleic: bool, is_linked: Mask, linked_to: Indices) -> Floats:
    """The faults across peptide or phosphodiester bonds. Enters the two atoms of each such bond in `linked_to`."""
    names, atoms, ideals = _link_table(nucleic)
    named = np.array([polymers.find(name) for name in names])
    tails, heads = named[atoms[0, 0, 0], :-1], named[atoms[0, 1, 0], 1:]
    is_kind = polymers.is_nucleotide == nucleic
    links = np.flatnonzero(is_linked & is_kind[:-1] & is_kind[1:] & (np.minimum(tails, heads) >= 0))
    linked_to[tails[links]] = heads[links]

    column = np.full(len(is_linked), _GENERAL)
    if not nucleic:
        column[polymers.residues_named("GLY")[1:]] = _GLYCINE
        prolines = np.flatnonzero(polymers.residues_named("PRO")[1:])
        is_cis = _is_cis(polymers.xyz, *(named[names.index(name)] for name in ("N", "CA", "C")), prolines)
        column[prolines] = np.where(is_cis, _CIS_PROLINE, _TRANS_PROLINE)
    return _faults_across(polymers.xyz, links, column, named, atoms, ideals)


@kernel
def _is_cis(xyz: Floats, n: Indices, ca: Indices, c: Indices, residues: Indices) -> Mask:
    """Whether the peptide bond after each of these residues has all four atoms, and a torsion under 90°."""
    is_cis = np.zeros(len(residues), np.bool_)
    for k, at in enumerate(residues):
        if min(ca[at], c[at], n[at + 1], ca[at + 1]) < 0:
            continue
        uu = vv = aa = ua = va = uv = 0.0
        for i in range(3):
            u, v = xyz[c[at], i] - xyz[ca[at], i], xyz[ca[at + 1], i] - xyz[n[at + 1], i]
            axis = xyz[n[at + 1], i] - xyz[c[at], i]
            uu, vv, aa, ua, va, uv = uu + u * u, vv + v * v, aa + axis * axis, ua + u * axis, va + v * axis, uv + u * v
        # The product of the two planes' normals, and their squared lengths, by Lagrange's identity.
        is_cis[k] = ua * va - uv * aa > np.cos(_CIS) * np.sqrt(max((uu * aa - ua * ua) * (vv * aa - va * va), 0.0))
    return is_cis


def _clashes(polymers: Polymers, tables: _Tables, linked_to: Indices) -> Faults:
    residue = polymers.atom_residue
    row = tables.atom_start[polymers.residue_component][residue] + polymers.atom_slot
    i, j = close_pairs(polymers.xyz, -_OVERLAP, radii=tables.radii[row])
    unbonded = _unbonded(i, j, residue, row, polymers.atom_slot, tables.bonded, linked_to)
    i, j = i[unbonded], j[unbonded]
    is_sulfur = (polymers.atom_name == name_code("SG")) & polymers.residues_named("CYS")[residue]
    is_disulfide, distance = is_sulfur[i] & is_sulfur[j], distances(polymers.xyz, i, j)
    least = np.where(is_disulfide, _DISULFIDE, tables.radii[row[i]] + tables.radii[row[j]] - _OVERLAP)
    is_clash = ~is_disulfide | (distance < _DISULFIDE)
    return Faults(np.column_stack([i, j])[is_clash], distance[is_clash], least[is_clash])


@kernel
def _unbonded(
    first: Indices, second: Indices, residue: Indices, row: Indices, slot: Indices, bonded: Mask, linked_to: Indices
) -> Mask:
    """For each pair of atoms, whether it is neither a bond of a residue nor a link."""
    unbonded = np.empty(len(first), np.bool_)
    for k in range(len(first)):
        i, j = first[k], second[k]
        unbonded[k] = not (linked_to[i] == j) | ((residue[i] == residue[j]) & bonded[row[i], slot[j]])
    return unbonded


@kernel
def _faults_within_residues(
    xyz: Floats,
    residue_start: Indices,
    component: Indices,
    slots: Indices,
    most_slots: int,
    restraint_start: Indices,
    restraints: Indices,
    ideals: Floats,
) -> Floats:
    """The bad bonds and angles inside residues, (faults, 5), as `_check` writes them. The tables are of `_Tables`."""
    capacity = count = 0
    for entry in component:
        capacity += restraint_start[entry + 1] - restraint_start[entry]
    faults = np.empty((capacity, 5))
    atom_at = np.empty(most_slots + 1, np.int64)  # the last place takes the atoms whose slot is ABSENT
    for residue in range(len(component)):
        for slot in range(most_slots):
            atom_at[slot] = ABSENT
        for atom in range(residue_start[residue], residue_start[residue + 1]):
            atom_at[slots[atom]] = atom
        for row in range(restraint_start[component[residue]], restraint_start[component[residue] + 1]):
            a, b, c = atom_at[restraints[row, 0]], atom_at[restraints[row, 1]], atom_at[restraints[row, 2]]
            count = _check(xyz, a, b, b if restraints[row, 2] < 0 else c, ideals[row, 0], ideals[row, 1], faults, count)
    return faults[:count]


@kernel
def _faults_across(
    xyz: Floats, links: Indices, column: Indices, named: Indices, atoms: Indices, ideals: Floats
) -> Floats:
    """The faults, (faults, 5), in the links after these residues. `named` has each residue's atom for each name."""
    faults, count = np.empty((len(atoms) * len(links), 5)), 0
    for row in range(len(atoms)):
        for at in links:
            a = named[atoms[row, 0, 0], at + atoms[row, 0, 1]]
            b = named[atoms[row, 1, 0], at + atoms[row, 1, 1]]
            c = named[atoms[row, 2, 0], at + atoms[row, 2, 1]]
            count = _check(xyz, a, b, c, ideals[row, column[at], 0], ideals[row, column[at], 1], faults, count)
    return faults[:count]


@kernel
def _check(xyz: Floats, a: int, b: int, c: int, mean: float, deviation: float, faults: Floats, count: int) -> int:
    """Check the angle a-b-c, in degrees, or the bond a-b, in Å, if c is b. Returns the new count of `faults`.

    A fault adds a row: a, b, c, the value and the mean.
    """
    if min(a, b, c) < 0:
        return count
    first = second = product = 0.0
    for axis in range(3):
        u, v = xyz[a, axis] - xyz[b, axis], xyz[c, axis] - xyz[b, axis]
        first, second, product = first + u * u, second + v * v, product + u * v
    value = np.sqrt(first) if c == b else np.degrees(np.arccos(min(1.0, max(-1.0, product / np.sqrt(first * second)))))
    if abs(value - mean) > TOLERANCE * deviation:
        faults[count, 0], faults[count, 1], faults[count, 2], faults[count, 3], faults[count, 4] = a, b, c, value, mean
        return count + 1
    return count
