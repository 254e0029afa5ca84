"""The ligands inside a PDB or mmCIF file: every residue that is neither water nor part of a chain."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Indices, run_starts
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import FilePath, StructureFile
from cameo_ops.structure.limits import MAX_LIGAND_ATOMS, MAX_LIGANDS
from cameo_ops.structure.molecules import Molecule
from cameo_ops.structure.molfiles import lg_ligands, read_ligand_files
from cameo_ops.structure.pdb_records import connections
from cameo_ops.structure.residues import residue_rule

BOND_ORDERS = {"sing": 1, "doub": 2, "trip": 3}
# Of an atom and of a component. No molecule has as many, and each copy of a ligand would go through them all.
_MOST_PARTNERS, _MOST_BONDS = 32, 4 * MAX_LIGAND_ATOMS
_UNKNOWN_ORDER = 0

_Bond = tuple[str, str, int]  # two atom names, and the order


@dataclass(frozen=True, eq=False)
class FileContents:
    """A file's ligands, which are built when first needed, and all its atoms."""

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
    def _residues(self) -> list[slice]:
        starts = run_starts(self.atoms.residue)
        chosen = np.flatnonzero(self.atoms.is_ligand[starts[:-1]])
        return list(map(slice, starts[chosen].tolist(), starts[chosen + 1].tolist()))


def read_contents(file: StructureFile, atoms: Atoms, ligand_files: Iterable[FilePath] = ()) -> FileContents:
    """Collect what a file, and any molfiles beside it, say about its ligands."""
    separate = read_ligand_files(ligand_files) or lg_ligands(file.text)
    named_bonds, smiles = _described(file.block, atoms) if file.block else ({}, {})
    return FileContents(file.name, atoms, separate, named_bonds, smiles, {} if file.block else connections(file))


def _text(name: bytes) -> str:
    return name.decode("ascii", "replace")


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
        if element != 1:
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
    for index, component in enumerate(table.column(0) if table and components - {"HOH"} else ()):
        if component in components:
            row = table[index]
            order = BOND_ORDERS.get(row.str(3).lower() if row.has(3) else "", _UNKNOWN_ORDER)
            bonds[component].append((row.str(1), row.str(2), order))
    distinct = {component: list(dict.fromkeys(listed))[:_MOST_BONDS] for component, listed in bonds.items()}
    return distinct, {row.str(0): row.str(1) for row in block.find("_chem_comp.", ["id", "pdbx_smiles"]) if row.str(1)}
