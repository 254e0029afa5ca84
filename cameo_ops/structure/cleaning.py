"""Clean-up, the same for models and references, by OpenStructure's rules.

Hydrogens, OXT, unknown atoms and all but amino acids and nucleotides go. Of alternate locations the first stays.
"""

from dataclasses import replace

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, run_starts, spread, starts_of, unit
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import refusal
from cameo_ops.structure.losses import account_for_losses
from cameo_ops.structure.plausibility import check_coordinates
from cameo_ops.structure.polymers import Polymers, name_code
from cameo_ops.structure.records import distinct_names
from cameo_ops.structure.residues import AtomRule, Cleanup, ResidueRule, residue_rule

_DROPPED = AtomRule(name=0, slot=ABSENT, is_alias=False)
_CB_BOND = 1.5  # Å
_CB_TILT = np.radians(54.0)  # out of the plane of N, CA and C


def clean_polymers(file_name: str, atoms: Atoms, cleanup: Cleanup = Cleanup.CANONICAL) -> tuple[Polymers, list[str]]:
    """The polymers of a file, and warnings about what was left out."""
    residue_names, residue_type = atoms.residue_types
    rules = [residue_rule(name, cleanup) for name in residue_names]
    is_residue = atoms.is_polymer & np.array([rule is not None for rule in rules])[residue_type]

    name, slot, is_alias = _apply_rules(atoms, rules, residue_type)
    is_known = is_residue & (slot >= 0)
    rows = _first_locations(atoms, np.flatnonzero(is_known), residue_type, name)
    warnings = [*atoms.warnings, *account_for_losses(file_name, atoms, is_known, rows)]
    if not rows.size:
        raise refusal(file_name, ScoreReason.NO_POLYMER)
    if aliases := np.count_nonzero(is_alias[rows]):
        warnings.append(f"{aliases:,} atoms of peptide-like residues have outdated names, and count as missing")
    xyz = atoms.xyz[rows]
    check_coordinates(file_name, xyz)

    residue_start = run_starts(atoms.residue[rows])
    first = rows[residue_start[:-1]]
    chain_start = run_starts(atoms.chain[first])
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
        residue_row=first,
        xyz=xyz,
        atom_name=name[rows],
        atom_slot=slot[rows],
        is_alias=is_alias[rows] == 1,
        keys_as_read=None if atoms.keys_as_read is None else atoms.keys_as_read[first],
    )
    is_converted = np.array([bool(rule and rule.is_converted) for rule in rules])[residue_type[first]]
    return (_with_beta_carbons(polymers, is_converted) if is_converted.any() else polymers), warnings


def ideal_beta_carbon(n: Floats, ca: Floats, c: Floats) -> Floats:
    """Where CB belongs on each backbone, from (n, 3) positions in Å; on CA itself where the backbone has no plane."""
    bisector = unit(unit(ca - n) + unit(ca - c))
    return ca + _CB_BOND * (bisector * np.cos(_CB_TILT) + unit(np.cross(n - ca, c - ca)) * np.sin(_CB_TILT))


def _apply_rules(atoms: Atoms, rules: list[ResidueRule | None], residue_type: Indices) -> Indices:
    """Each atom's clean name, slot and alias flag, looked up once for each residue and atom name that occur."""
    names, name_type = distinct_names(atoms.name)
    combinations, combination = np.unique(residue_type * len(names) + name_type, return_inverse=True)
    tables = [rule.atoms if rule else {} for rule in rules]
    wanted = zip((combinations // len(names)).tolist(), names[combinations % len(names)].tolist(), strict=True)
    return np.array([tables[residue].get(name, _DROPPED) for residue, name in wanted], np.int64).T[:, combination]


def _first_locations(atoms: Atoms, rows: Indices, residue_type: Indices, name: Indices) -> Indices:
    """Of these rows, the first of each name in its residue. Of alternate residues, the first stays."""
    if not rows.size:
        return rows
    starts = run_starts(atoms.residue[rows])
    rows = rows[residue_type[rows] == spread(residue_type[rows[starts[:-1]]], starts)]
    names, name_type = distinct_names(name[rows].view("S8"))
    return rows[np.unique(atoms.residue[rows] * len(names) + name_type, return_index=True)[1]]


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
