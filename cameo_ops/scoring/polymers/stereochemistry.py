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
    for nucleic in np.unique(polymers.is_nucleotide):
        fault_rows += _check_links(polymers, bool(nucleic), is_linked, linked_to)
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
    for nucleic in np.unique(polymers.is_nucleotide):
        tail, head = LINK_ATOMS[nucleic]
        tails, heads, radii = polymers.find(tail)[:-1], polymers.find(head)[1:], _RADII[tail[0]] + _RADII[head]
        length = distances(polymers.xyz, tails, heads)
        is_near = (np.minimum(tails, heads) >= 0) & (length >= 0.25 * radii) & (length <= np.sqrt(0.375) * radii)
        is_bonded |= is_near & (polymers.is_nucleotide[1:] == nucleic)
    return is_bonded


def _survivors(polymers: Polymers, faults: tuple[Faults, ...]) -> Mask:
    """The atoms that are left. A fault in the backbone removes the residue; one elsewhere, its side chain."""
    flagged = np.zeros(len(polymers.xyz), bool)
    for kind in faults:
        flagged[kind.atoms] = True
    if not flagged.any():
        return ~flagged
    residue, starts = polymers.atom_residue, polymers.residue_start[:-1]
    is_backbone = np.where(
        polymers.is_nucleotide[residue],
        polymers.atoms_named(_NUCLEIC_BACKBONE),
        polymers.atoms_named(_PEPTIDE_BACKBONE),
    )
    loses_all = np.logical_or.reduceat(flagged & is_backbone, starts)[residue]
    return ~loses_all & (is_backbone | ~np.logical_or.reduceat(flagged, starts)[residue])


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


def _check_links(polymers: Polymers, nucleic: bool, is_linked: Mask, linked_to: Indices) -> list[Floats]:
    """The faults across peptide or phosphodiester bonds. Enters the two atoms of each such bond in `linked_to`."""
    table = _NUCLEIC_LINK if nucleic else _PEPTIDE_LINK
    named = {name: polymers.find(name) for name in {name.lstrip("+") for names in table for name in names.split()}}
    atoms = {name: at[:-1] for name, at in named.items()} | {f"+{name}": at[1:] for name, at in named.items()}
    tail, head = next(iter(table)).split()

    is_kind = polymers.is_nucleotide == nucleic
    is_linked = is_linked & is_kind[:-1] & is_kind[1:] & (np.diff(polymers.residue_chain) == 0)
    is_linked &= (atoms[tail] >= 0) & (atoms[head] >= 0)
    linked_to[atoms[tail][is_linked]] = atoms[head][is_linked]

    column = np.full(len(is_linked), _GENERAL)
    if not nucleic:
        column[polymers.residues_named("GLY")[1:]] = _GLYCINE
        prolines = np.flatnonzero(polymers.residues_named("PRO")[1:])
        omega = np.array([atoms[name][prolines] for name in ("CA", "C", "+N", "+CA")])
        is_cis = _is_cis(polymers.xyz[omega]) & (omega >= 0).all(axis=0)
        column[prolines] = np.where(is_cis, _CIS_PROLINE, _TRANS_PROLINE)
    faults = []
    for names, ideals in table.items():
        restraints = np.column_stack([atoms[name][is_linked] for name in names.split()])
        faults.append(_faults_among(polymers.xyz, restraints, np.array(ideals)[column[is_linked]]))
    return faults


def _is_cis(points: Floats) -> Mask:
    """Whether the torsion through four points, (4, n, 3), is under 90°."""

    def dot(a: Floats, b: Floats) -> Floats:
        return (a * b).sum(axis=1)

    u, axis, v = np.diff(points, axis=0)
    # The product of the two planes' normals, and their squared lengths, by Lagrange's identity.
    ua, va, aa = dot(u, axis), dot(v, axis), dot(axis, axis)
    lengths = (dot(u, u) * aa - ua * ua) * (dot(v, v) * aa - va * va)
    return ua * va - dot(u, v) * aa > np.cos(_CIS) * np.sqrt(lengths.clip(min=0))


def _clashes(polymers: Polymers, tables: _Tables, linked_to: Indices) -> Faults:
    residue = polymers.atom_residue
    row = tables.atom_start[polymers.residue_component][residue] + polymers.atom_slot
    i, j = close_pairs(polymers.xyz, -_OVERLAP, radii=tables.radii[row])
    is_bond = (linked_to[i] == j) | ((residue[i] == residue[j]) & tables.bonded[row[i], polymers.atom_slot[j]])
    i, j = i[~is_bond], j[~is_bond]
    is_sulfur = (polymers.atom_name == name_code("SG")) & polymers.residues_named("CYS")[residue]
    is_disulfide, distance = is_sulfur[i] & is_sulfur[j], distances(polymers.xyz, i, j)
    least = np.where(is_disulfide, _DISULFIDE, tables.radii[row[i]] + tables.radii[row[j]] - _OVERLAP)
    is_clash = ~is_disulfide | (distance < _DISULFIDE)
    return Faults(np.column_stack([i, j])[is_clash], distance[is_clash], least[is_clash])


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
def _faults_among(xyz: Floats, atoms: Indices, ideals: Floats) -> Floats:
    """The bad ones, (faults, 5), of these bonds, (n, 2), or angles, (n, 3), with their mean and deviation, (n, 2)."""
    faults, count = np.empty((len(atoms), 5)), 0
    for row in range(len(atoms)):
        count = _check(xyz, atoms[row, 0], atoms[row, 1], atoms[row, -1], ideals[row, 0], ideals[row, 1], faults, count)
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
