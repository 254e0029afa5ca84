"""Clean-up, the same for models and references, by OpenStructure's rules.

Hydrogens, OXT, unknown atoms and all but amino acids and nucleotides go. Of alternate locations the first stays.
"""

from dataclasses import replace

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, starts_of, unit
from cameo_ops.structure.atoms import Atoms, distinct_names
from cameo_ops.structure.files import refusal
from cameo_ops.structure.plausibility import check_coordinates
from cameo_ops.structure.polymers import Polymers, name_code
from cameo_ops.structure.residues import AtomRule, Cleanup, ResidueRule, residue_rule

_DROPPED = AtomRule(name=0, slot=ABSENT, is_alias=False)
_CB_BOND = 1.5  # Å
_CB_TILT = np.radians(54.0)  # out of the plane of N, CA and C


def clean_polymers(file_name: str, atoms: Atoms, cleanup: Cleanup = Cleanup.CANONICAL) -> tuple[Polymers, list[str]]:
    """The polymers of a file, and warnings about what was left out."""
    residue_names, residue_type = atoms.residue_types
    rules = [residue_rule(name, cleanup) for name in residue_names]
    is_residue = atoms.may_be_polymer & np.array([rule is not None for rule in rules])[residue_type]
    warnings = [*atoms.warnings, *_lost_residues(atoms, is_residue)]

    name, slot, is_alias = _apply_rules(atoms, rules, residue_type)
    kept = np.flatnonzero(is_residue & (slot >= 0))
    if not kept.size:
        raise refusal(file_name, ScoreReason.NO_POLYMER)
    rows, residue = _first_locations(atoms, kept, residue_type, name)
    if repeats := np.count_nonzero(~atoms.is_alternate[kept]) - np.count_nonzero(~atoms.is_alternate[rows]):
        warnings.append(f"{repeats} atoms repeat the chain, number or name of earlier ones and were left out")
    if aliases := np.count_nonzero(is_alias[rows]):
        warnings.append(f"{aliases} atoms have outdated names, such as O1P for OP1, and count as missing")
    xyz = atoms.xyz[rows]
    check_coordinates(file_name, xyz)

    residue_start = _run_starts(residue)
    first = rows[residue_start[:-1]]
    chain_start = _run_starts(atoms.chain[first])
    components = {rule.component.id: rule.component for rule in rules if rule}
    position = {component_id: index for index, component_id in enumerate(sorted(components))}
    component_of_type = np.array([position[rule.component.id] if rule else ABSENT for rule in rules])
    polymers = Polymers(
        chain_names=tuple(atoms.chain_names[chain] for chain in atoms.chain[first[chain_start[:-1]]]),
        chain_start=chain_start,
        components=tuple(components[component_id] for component_id in position),
        residue_component=component_of_type[residue_type[first]],
        residue_number=atoms.number[first],
        residue_insertion=atoms.insertion[first],
        residue_start=residue_start,
        xyz=xyz,
        atom_name=name[rows],
        atom_slot=slot[rows],
        is_alias=is_alias[rows] == 1,
    )
    is_converted = np.array([bool(rule and rule.is_converted) for rule in rules])[residue_type[first]]
    return (_with_beta_carbons(polymers, is_converted) if is_converted.any() else polymers), warnings


def ideal_beta_carbon(n: Floats, ca: Floats, c: Floats) -> Floats:
    """Where CB belongs on each backbone, from (n, 3) positions in Å; on CA itself where the backbone has no plane."""
    bisector = unit(unit(ca - n) + unit(ca - c))
    return ca + _CB_BOND * (bisector * np.cos(_CB_TILT) + unit(np.cross(n - ca, c - ca)) * np.sin(_CB_TILT))


def _run_starts(values: Indices) -> Indices:
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


def _apply_rules(atoms: Atoms, rules: list[ResidueRule | None], residue_type: Indices) -> Indices:
    """Each atom's clean name, slot and alias flag, looked up once for each residue and atom name that occur."""
    names, name_type = distinct_names(atoms.name)
    combinations, combination = np.unique(residue_type * len(names) + name_type, return_inverse=True)
    tables = [rule.atoms if rule else {} for rule in rules]
    wanted = zip((combinations // len(names)).tolist(), names[combinations % len(names)].tolist(), strict=True)
    return np.array([tables[residue].get(name, _DROPPED) for residue, name in wanted], np.int64).T[:, combination]


def _first_locations(atoms: Atoms, rows: Indices, residue_type: Indices, name: Indices) -> tuple[Indices, Indices]:
    """The rows that stay, in order of chain and residue, with a number that tells their residues apart."""
    chain = atoms.chain[rows]
    key = (chain << 40) + ((atoms.number[rows] + 2**31) << 8) + atoms.insertion[rows]
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    residue = chain * len(rows) + first[inverse]
    has_first_name = residue_type[rows] == residue_type[rows[first]][inverse]
    rows, residue = rows[has_first_name], residue[has_first_name]
    names, name_type = np.unique(name[rows], return_inverse=True)
    _, order = np.unique(residue * len(names) + name_type, return_index=True)
    return rows[order], residue[order]


def _lost_residues(atoms: Atoms, is_residue: Mask) -> list[str]:
    """A warning that names the residues which have a CA atom, but which the dictionary does not know."""
    looks_like_one = (
        atoms.may_be_polymer & ~is_residue & (atoms.name == b"CA") & ~np.isin(atoms.residue_name, [b"CA", b"ACE"])
    )
    if not looks_like_one.any():
        return []
    names = ", ".join(name.decode("ascii", "replace") for name in np.unique(atoms.residue_name[looks_like_one])[:10])
    return [f"residues that the component dictionary does not list as amino acids were left out: {names}"]


def _with_beta_carbons(polymers: Polymers, is_converted: Mask) -> Polymers:
    """Give CB to converted residues that have none, such as the alanine made of AIB."""
    backbone = np.array([polymers.find(name) for name in ("N", "CA", "C")])
    lacks_it = is_converted & ~polymers.residues_named("GLY") & (polymers.find("CB") < 0) & (backbone >= 0).all(axis=0)
    at = polymers.residue_start[1:][lacks_it]
    slots = [polymers.components[entry].atom_names.index("CB") for entry in polymers.residue_component[lacks_it]]
    return replace(
        polymers,
        residue_start=starts_of(np.diff(polymers.residue_start) + lacks_it),
        xyz=np.insert(polymers.xyz, at, ideal_beta_carbon(*polymers.xyz[backbone[:, lacks_it]]), axis=0),
        atom_name=np.insert(polymers.atom_name, at, name_code("CB")),
        atom_slot=np.insert(polymers.atom_slot, at, slots),
        is_alias=np.insert(polymers.is_alias, at, False),
    )
