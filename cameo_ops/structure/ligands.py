"""The ligands inside a PDB or mmCIF file: every residue that is neither water nor part of a chain."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import gemmi
import numpy as np

from cameo_ops.structure.arrays import ABSENT, Indices, Mask
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import FilePath, StructureFile
from cameo_ops.structure.limits import MAX_LIGAND_ATOMS, MAX_LIGANDS
from cameo_ops.structure.molecules import Molecule
from cameo_ops.structure.molfiles import lg_ligands, read_ligand_files
from cameo_ops.structure.residues import residue_rule

_WATERS = frozenset({"HOH", "DOD", "H2O", "OH2", "SOL", "SPC", "T3P", "T4P", "TIP", "TIP3", "TIP4", "TP3", "WAT"})
_CAPS = frozenset({"ACE", "NH2", "NME"})
_LINKS = ((b"C", b"N"), (b"O3'", b"P"))
_LONGEST_LINK = 2.0  # Å
_HYDROGENS = (gemmi.Element("H").atomic_number, 119)  # gemmi's code for deuterium follows the last element
BOND_ORDERS = {"sing": 1, "doub": 2, "trip": 3}
# Of an atom and of a component. No molecule has as many, and each copy of a ligand would go through them all.
_MOST_PARTNERS, _MOST_BONDS = 32, 4 * MAX_LIGAND_ATOMS
_UNKNOWN_ORDER = 0

_Bond = tuple[str, str, int]  # two atom names, and the order


@dataclass(frozen=True, eq=False)
class FileContents:
    """A file's ligands, and the atoms that its receptor is cleaned from. They are told apart when first needed."""

    name: str
    atoms: Atoms
    separate: list[Molecule]  # from molfiles, which take the place of those among the atoms
    named_bonds: dict[str, list[_Bond]]  # by component
    smiles: dict[str, str]  # likewise
    connected: dict[int, list[int]]  # the CONECT records, by serial number

    @cached_property
    def ligands(self) -> list[Molecule]:
        """The small molecules: at most one more than the limit, so that an excess shows."""
        return (self.separate or _molecules(self, self._residues[: MAX_LIGANDS + 1]))[: MAX_LIGANDS + 1]

    @cached_property
    def receptor(self) -> Atoms:
        """The atoms, with those of ligands barred from the polymers."""
        may_be_polymer = self.atoms.may_be_polymer.copy()
        for rows in self._residues:
            may_be_polymer[rows] = False
        return replace(self.atoms, may_be_polymer=may_be_polymer) if self._residues else self.atoms

    @cached_property
    def _residues(self) -> list[slice]:
        return _ligand_residues(self.atoms)


def read_contents(file: StructureFile, atoms: Atoms, ligand_files: Iterable[FilePath] = ()) -> FileContents:
    """Collect what a file, and any molfiles beside it, say about its ligands."""
    separate = read_ligand_files(ligand_files) or lg_ligands(file.text)
    named_bonds, smiles = _described(file.block, atoms) if file.block else ({}, {})
    return FileContents(file.name, atoms, separate, named_bonds, smiles, file.structure.conect_map)


def _text(name: bytes) -> str:
    return name.decode("ascii", "replace")


def _ligand_residues(atoms: Atoms) -> list[slice]:
    """The atoms of each ligand. mmCIF's entities decide where there are any; otherwise it must be free of its chain."""
    is_undeclared = atoms.entity_type == gemmi.EntityType.Unknown.value
    is_declared = atoms.entity_type == gemmi.EntityType.NonPolymer.value
    if not (is_undeclared | is_declared).any():
        return []
    is_first = np.zeros(len(is_undeclared), bool)
    is_first[0] = True
    names, kind = atoms.residue_types
    for column in (atoms.chain, atoms.number, atoms.insertion, kind):
        is_first[1:] |= column[1:] != column[:-1]
    first = np.flatnonzero(is_first)
    kind = kind[first]
    is_monomer = np.array([residue_rule(name) is not None for name in names])[kind]
    is_water, is_cap = (np.array([name in listed for name in names])[kind] for listed in (_WATERS, _CAPS))

    chain, is_hetero = atoms.chain[first], atoms.is_hetero[first]
    is_inside = _inside_chain(chain, is_monomer & ~is_hetero) & (is_monomer | ~is_hetero)
    may_be_free = is_undeclared[first] & ~is_inside & ~is_cap
    bounds = [*first.tolist(), len(is_first)]

    def is_linked(before: int) -> bool:
        in_one_chain = 0 <= before < len(first) - 1 and chain[before] == chain[before + 1]
        return in_one_chain and _is_linked(atoms, *bounds[before : before + 3])

    return [
        slice(bounds[residue], bounds[residue + 1])
        for residue in np.flatnonzero((is_declared[first] | may_be_free) & ~is_water).tolist()
        if not may_be_free[residue] or not (is_linked(residue - 1) or is_linked(residue))
    ]


def _inside_chain(chain: Indices, is_standard: Mask) -> Mask:
    """The residues from the first to the last standard one of each chain that has several."""
    position = np.arange(len(chain))
    start, end = np.full(chain.max() + 1, len(chain)), np.full(chain.max() + 1, ABSENT)
    np.minimum.at(start, chain[is_standard], position[is_standard])
    np.maximum.at(end, chain[is_standard], position[is_standard])
    return (start[chain] <= position) & (position <= end[chain]) & (start < end)[chain]


def _is_linked(atoms: Atoms, start: int, middle: int, end: int) -> bool:
    """Whether a peptide or phosphodiester bond joins the atoms before `middle` to those from it on."""
    before, after = atoms.name[start:middle].tolist(), atoms.name[middle:end].tolist()
    return any(
        np.linalg.norm(atoms.xyz[start + before.index(tail)] - atoms.xyz[middle + after.index(head)]) < _LONGEST_LINK
        for tail, head in _LINKS
        if tail in before and head in after
    )


def _molecules(contents: FileContents, residues: list[slice]) -> list[Molecule]:
    atoms, named_bonds, connected = contents.atoms, contents.named_bonds, contents.connected
    molecules: dict[str, Molecule] = {}
    for residue in residues:
        at = residue.start
        chain, component = atoms.chain_names[atoms.chain[at]], _text(atoms.residue_name[at])
        name = f"{chain}.{atoms.number[at]}.{chr(atoms.insertion[at]).strip()}"
        rows = _first_locations(atoms, residue)
        if not rows or (name in molecules and atoms.is_alternate[at]):
            continue
        names, serials = [_text(name) for name in atoms.name[rows].tolist()], atoms.serial[rows].tolist()
        if component in named_bonds:
            bonds = _bonds(names, named_bonds[component])
        else:
            partners = {serial: connected.get(serial, [])[:_MOST_PARTNERS] for serial in serials}
            bonds = _bonds(
                serials, [(serial, other, _UNKNOWN_ORDER) for serial in partners for other in partners[serial]]
            )
        orders = tuple(bonds[:, 2].tolist()) if (bonds[:, 2] != _UNKNOWN_ORDER).all() else ()
        name += f"#{len(molecules) + 1}" * (name in molecules)
        elements, xyz = atoms.element[rows].astype(np.int64), atoms.xyz[rows]
        smiles = contents.smiles.get(component)
        molecules[name] = Molecule(
            name, component, chain, tuple(names), elements, xyz, bonds[:, :2], orders, smiles=smiles
        )
    return list(molecules.values())


def _first_locations(atoms: Atoms, residue: slice) -> list[int]:
    """A residue's heavy atoms at their first locations.

    Names that repeat without being alternates are kept: docking programs call every carbon C.
    """
    rows: dict[bytes | int, int] = {}
    columns = (column[residue].tolist() for column in (atoms.name, atoms.element, atoms.is_alternate))
    for row, (name, element, is_alternate) in enumerate(zip(*columns, strict=True), residue.start):
        if element not in _HYDROGENS:
            rows.setdefault(row if name in rows and not is_alternate else name, row)
    return list(rows.values())


def _bonds(labels: list[str] | list[int], listed: list[_Bond] | list[tuple[int, int, int]]) -> Indices:
    """The listed bonds among the atoms with these labels, (bonds, 3): two positions and the order."""
    position = {label: index for index, label in enumerate(labels)}
    bonds = [(position[a], position[b], order) for a, b, order in listed if a in position and b in position]
    return np.array(bonds, np.int64).reshape(-1, 3)


def _described(block: gemmi.cif.Block, atoms: Atoms) -> tuple[dict[str, list[_Bond]], dict[str, str]]:
    """The bonds and the SMILES that an mmCIF file gives for its components, but for those of the usual residues."""
    components = {name for name in atoms.residue_types[0] if residue_rule(name) is None}
    bonds = defaultdict(list)
    table = block.find("_chem_comp_bond.", ["comp_id", "atom_id_1", "atom_id_2", "?value_order"])
    for index, component in enumerate(table.column(0) if table and components - _WATERS else ()):
        if component in components:
            row = table[index]
            order = BOND_ORDERS.get(row.str(3).lower() if row.has(3) else "", _UNKNOWN_ORDER)
            bonds[component].append((row.str(1), row.str(2), order))
    distinct = {component: list(dict.fromkeys(listed))[:_MOST_BONDS] for component, listed in bonds.items()}
    return distinct, {row.str(0): row.str(1) for row in block.find("_chem_comp.", ["id", "pdbx_smiles"]) if row.str(1)}
