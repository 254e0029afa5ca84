"""Clean-up, the same for models and references, by OpenStructure's rules.

Hydrogens, OXT, unknown atoms and all but amino acids and nucleotides go. Of alternate locations the first stays.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.words import counted
from cameo_ops.structure.arrays import Floats, Mask, rows_of_runs, run_starts, starts_of, unit
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import refusal
from cameo_ops.structure.losses import account_for_losses
from cameo_ops.structure.plausibility import check_coordinates
from cameo_ops.structure.polymers import Polymers, name_code
from cameo_ops.structure.records.table import names_in
from cameo_ops.structure.residues import Cleanup, ResidueRule, residue_rule

_CB_BOND = 1.5  # Å
_CB_TILT = np.radians(54.0)  # out of the plane of N, CA and C


class _Cleaned(NamedTuple):
    """What stays of a residue."""

    rule: ResidueRule | None  # None if nothing does
    size: int
    atoms: bytes  # four integers for each: its row within the residue, and its `AtomRule`
    has_beta: bool  # CB


def clean_polymers(file_name: str, atoms: Atoms, cleanup: Cleanup = Cleanup.CANONICAL) -> tuple[Polymers, list[str]]:
    """The polymers of a file, and warnings about what was left out."""
    starts, layouts, which = atoms.layouts
    cleaned = [_cleaned(layout, cleanup) for layout in layouts]
    layout_sizes = np.array([residue.size for residue in cleaned], np.int64)
    is_kept = atoms.is_polymer[starts[:-1]] & (layout_sizes[which] > 0)
    which = which[is_kept]
    sizes, table = layout_sizes[which], np.frombuffer(b"".join([residue.atoms for residue in cleaned]), np.int64)
    entries = rows_of_runs(starts_of(layout_sizes)[which], sizes)
    offset, name, slot, is_alias = table.reshape(-1, 4).T.take(entries, axis=1)
    rows = offset + starts[:-1][is_kept].repeat(sizes)
    warnings = [*atoms.warnings, *account_for_losses(file_name, atoms, rows)]
    if not rows.size:
        raise refusal(file_name, ScoreReason.NO_POLYMER)
    if aliases := int(np.count_nonzero(is_alias)):
        warnings.append(f"lDDT passes over {counted(aliases, 'atom')} of peptide-like residues, for outdated names")
    xyz = atoms.xyz.take(rows, axis=0)
    check_coordinates(file_name, xyz)

    residue_start = starts_of(sizes)
    first = rows[residue_start[:-1]]
    chain_start = run_starts(atoms.chain[first])
    rules = {layout: rule for layout in set(which.tolist()) if (rule := cleaned[layout].rule)}
    components = {rule.component.id: rule.component for rule in rules.values()}
    position = {component_id: index for index, component_id in enumerate(sorted(components))}
    layout_component = np.zeros(len(layouts), np.int64)
    layout_component[list(rules)] = [position[rule.component.id] for rule in rules.values()]
    polymers = Polymers(
        chain_names=tuple(atoms.chain_names[chain] for chain in atoms.chain[first[chain_start[:-1]]].tolist()),
        chain_start=chain_start,
        components=tuple(components[component_id] for component_id in position),
        residue_component=layout_component[which],
        residue_number=atoms.number[first],
        residue_insertion=atoms.insertion[first],
        residue_start=residue_start,
        residue_row=first,
        xyz=xyz,
        atom_name=name,
        atom_slot=slot,
        is_alias=is_alias == 1,
        keys_as_read=None if atoms.keys_as_read is None else atoms.keys_as_read[first],
    )
    if converted := [layout for layout, rule in rules.items() if rule.is_converted and not cleaned[layout].has_beta]:
        return _with_beta_carbons(polymers, np.isin(which, converted)), warnings
    return polymers, warnings


def ideal_beta_carbon(n: Floats, ca: Floats, c: Floats) -> Floats:
    """Where CB belongs on each backbone, from (n, 3) positions in Å; on CA itself where the backbone has no plane."""
    bisector = unit(unit(ca - n) + unit(ca - c))
    return ca + _CB_BOND * (bisector * np.cos(_CB_TILT) + unit(np.cross(n - ca, c - ca)) * np.sin(_CB_TILT))


@lru_cache(maxsize=4096)
def _cleaned(layout: bytes, cleanup: Cleanup) -> _Cleaned:
    """The first atom of each name that the residue has a place for, in the order of their names' codes."""
    residue_name, names = names_in(layout)
    rule, kept = residue_rule(residue_name, cleanup), dict[int, tuple[int, ...]]()
    for row, name in enumerate(names):
        if atom := rule and rule.atoms.get(int.from_bytes(name, "little")):
            kept.setdefault(atom.name, (row, *atom))
    atoms = np.array([kept[name] for name in sorted(kept)], np.int64)
    return _Cleaned(rule if kept else None, len(kept), atoms.tobytes(), name_code("CB") in kept)


def _with_beta_carbons(polymers: Polymers, is_bare: Mask) -> Polymers:
    """Give CB to these converted residues that have none, such as the alanine made of AIB."""
    backbone = np.array([polymers.find(name) for name in ("N", "CA", "C")])
    lacks_it = is_bare & ~polymers.residues_named("GLY") & (backbone >= 0).all(axis=0)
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
