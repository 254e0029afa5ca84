"""Make molecules of a PDB or mmCIF file's residues, with the bonds that the file states for them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from cameo_ops.structure.arrays import Indices
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import StructureFile
from cameo_ops.structure.ligands.elements import infer_elements
from cameo_ops.structure.ligands.molecules import HYDROGEN, VIRTUAL, Molecule
from cameo_ops.structure.limits import MAX_LIGAND_ATOMS, MAX_LIGANDS
from cameo_ops.structure.records.objects import StructureObject
from cameo_ops.structure.records.pdb import connections
from cameo_ops.structure.records.table import AtomTable, text_of
from cameo_ops.structure.residues import residue_rule

BOND_ORDERS = {"sing": 1, "doub": 2, "trip": 3}
# Of an atom and of a component. No molecule has as many, and each copy of a ligand would go through them all.
_MOST_PARTNERS, _MOST_BONDS = 32, 4 * MAX_LIGAND_ATOMS
_UNKNOWN_ORDER = 0
_SAME_PLACE, _APART = 1.0, 2.5  # Å, between the centres of two molecules, and between their nearest atoms

_Bond = tuple[str, str, int]  # two atom names, and the order


@dataclass(frozen=True)
class StatedChemistry:
    """What a file says of its components' bonds."""

    named_bonds: dict[str, list[_Bond]]  # by component
    smiles: dict[str, str]  # likewise
    connected: dict[int, list[int]]  # the CONECT records, by serial number
    orders: dict[tuple[int, int], int] = field(default_factory=dict)  # of those, where an object has them

    @classmethod
    def of_object(cls, opened: StructureObject, atoms: Atoms) -> "StatedChemistry":
        """Take the bonds that an object lists for its ligands' atoms."""
        connected, orders = defaultdict(list), {}
        for atom, other, order in opened.bonds[np.isin(opened.bonds[:, 0], atoms.serial[atoms.is_ligand])].tolist():
            connected[atom].append(other)
            orders[atom, other] = order
        return cls({}, {}, dict(connected), orders)

    @classmethod
    def of(cls, file: StructureFile, residue_names: Collection[str]) -> "StatedChemistry":
        """Read it for these components, but for the usual residues."""
        if not residue_names:
            return cls({}, {}, {})
        if not file.block:
            return cls({}, {}, connections(file))
        components = {name for name in residue_names if residue_rule(name) is None} - {"HOH"}
        bonds = defaultdict(list)
        table = file.block.find("_chem_comp_bond.", ["comp_id", "atom_id_1", "atom_id_2", "?value_order"])
        for index, component in enumerate(table.column(0) if table and components else ()):
            if component in components:
                row = table[index]
                order = BOND_ORDERS.get(row.str(3).lower() if row.has(3) else "", _UNKNOWN_ORDER)
                bonds[component].append((row.str(1), row.str(2), order))
        distinct = {component: list(dict.fromkeys(listed))[:_MOST_BONDS] for component, listed in bonds.items()}
        described = file.block.find("_chem_comp.", ["id", "pdbx_smiles"])
        # What follows a SMILES after a blank is a title, which may name its author.
        return cls(distinct, {row.str(0): words[0] for row in described if (words := row.str(1).split())}, {})


def ligand_residues(atoms: Atoms, stated: StatedChemistry) -> list[Molecule]:
    """The residues that are neither water nor part of a chain: at most one more than the limit."""
    starts, molecules = atoms.layouts.starts, dict[str, Molecule]()
    for residue in np.flatnonzero(atoms.is_ligand[starts[:-1]])[: MAX_LIGANDS + 1].tolist():
        at = starts[residue]
        chain = atoms.chain_names[atoms.chain[at]]
        name = f"{chain}.{atoms.number[at]}.{chr(atoms.insertion[at]).strip()}"
        for rows in _copies(atoms, np.arange(at, starts[residue + 1])):
            molecule = molecule_of(atoms, rows, stated)
            if len(molecule.xyz) and not (name in molecules and atoms.is_alternate[at]):
                free = name + f"#{len(molecules) + 1}" * (name in molecules)
                molecules[free] = replace(molecule, name=free, chain=chain)
        if len(molecules) > MAX_LIGANDS:
            break
    return list(molecules.values())[: MAX_LIGANDS + 1]


def _copies(atoms: AtomTable, rows: Indices) -> list[Indices]:
    """The rows of each molecule in a residue that has every name several times.

    Those lie apart if ligands share a number, and in one place if alternate locations have lost their labels, of which
    the first stays. The units of a peptide or a sugar do neither.
    """
    heavy = rows[atoms.element[rows] != HYDROGEN]
    counts = Counter(atoms.name[heavy].tolist())
    are_names_telling = len({name[:1] for name in counts}) < len(counts)  # and not just C, N and O
    is_repeated = len(set(counts.values())) == 1 and len(counts) < len(heavy) <= MAX_LIGAND_ATOMS
    if not (is_repeated and are_names_telling) or atoms.is_alternate[rows].any():
        return [rows]
    copies = np.sort(heavy[np.argsort(atoms.name[heavy], kind="stable")].reshape(len(counts), -1).T)
    xyz = atoms.xyz[copies]
    if np.linalg.norm(xyz.mean(axis=1) - xyz[0].mean(axis=0), axis=1).max() < _SAME_PLACE:
        return [copies[0]]
    nearest = np.linalg.norm(xyz[1:].reshape(-1, 1, 3) - xyz[0], axis=2).min()
    return list(copies) if nearest > _APART else [rows]


def molecule_of(atoms: AtomTable, rows: Indices, stated: StatedChemistry) -> Molecule:
    """The heavy atoms among these rows, at their first locations, as a molecule that has no name yet."""
    components = set(atoms.residue_name[rows].tolist())
    component = text_of(components.pop()) if len(components) == 1 else None
    rows = _first_locations(atoms, rows)
    names, symbols = (list(map(text_of, column[rows].tolist())) for column in (atoms.name, atoms.symbol))
    elements = infer_elements(names, symbols, atoms.xyz[rows], component)
    heavy = np.flatnonzero((elements != HYDROGEN) & (elements != VIRTUAL))
    names, rows = [names[atom] for atom in heavy.tolist()], rows[heavy]
    if component in stated.named_bonds:
        bonds = _bonds(names, stated.named_bonds[component])
    else:
        serials = atoms.serial[rows].tolist()
        partners = {serial: stated.connected.get(serial, [])[:_MOST_PARTNERS] for serial in serials}
        pairs = ((serial, other) for serial in partners for other in partners[serial])
        bonds = _bonds(serials, [(*pair, stated.orders.get(pair, _UNKNOWN_ORDER)) for pair in pairs])
    orders = tuple(bonds[:, 2].tolist()) if (bonds[:, 2] != _UNKNOWN_ORDER).all() else ()
    smiles = stated.smiles.get(component or "")
    return Molecule(
        "", component, None, tuple(names), elements[heavy], atoms.xyz[rows], bonds[:, :2], orders, smiles=smiles
    )


def _first_locations(atoms: AtomTable, rows: Indices) -> Indices:
    """Names that repeat without being alternates are kept: docking programs call every carbon C."""
    if not atoms.is_alternate[rows].any():
        return rows
    kept: dict[tuple[int, bytes] | int, int] = {}
    keys = zip(atoms.number[rows].tolist(), atoms.name[rows].tolist(), strict=True)
    for row, key, is_alternate in zip(rows.tolist(), keys, atoms.is_alternate[rows].tolist(), strict=True):
        kept.setdefault(row if key in kept and not is_alternate else key, row)
    return np.array(list(kept.values()), np.int64)


def _bonds(labels: list[str] | list[int], listed: list[_Bond] | list[tuple[int, int, int]]) -> Indices:
    """The listed bonds among the atoms with these labels, (bonds, 3): two positions and the order."""
    position = {label: index for index, label in enumerate(labels)}
    bonds = [(position[a], position[b], order) for a, b, order in listed if a in position and b in position]
    return np.array(bonds, np.int64).reshape(-1, 3)
