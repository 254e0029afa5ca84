"""What the ligands of an in-house structure are. A name proves nothing: LIG is another molecule in each file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import gemmi
import numpy as np
from rdkit import Chem, rdBase

from cameo_ops.domain.entries import Ligand
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ligands import ADDITIVES
from cameo_ops.inhouse.bond_orders import Orders, guessed_orders, skeleton, with_orders
from cameo_ops.inhouse.table import InhouseRow
from cameo_ops.scoring.graphs import Graph, correspondences, descriptor_graph
from cameo_ops.scoring.ligands.bonds import bond_graph, component_id, dictionary_entry, is_part_of_component
from cameo_ops.scoring.ligands.fragments import reference_fragments
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.components import component
from cameo_ops.structure.files import StructureFile
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import CARBON, Molecule
from cameo_ops.structure.ligands.residues import BOND_ORDERS
from cameo_ops.wwpdb.descriptors import describe_ligand
from cameo_ops.wwpdb.entries import REVISION_DATES

_LEAST_RESOLVED = 0.5  # of a compound's atoms, unless the table names the residue
_CONTACT, _CLASH, _TO_HYDROGEN, _SAME_ATOM = 6.0, 2.0, 1.25, 0.5  # Å
_MOST_CLASHING = 0.2  # of the atoms of a pose


@dataclass
class _Copy:
    """One molecule of the structure, and the compound that it is, once that is known."""

    molecule: Molecule
    graph: Graph
    ligand: Ligand | None = None
    is_stated: bool = False  # by the table

    @property
    def name(self) -> str:
        return (self.molecule.component or "LIG").upper()


def ligands_of(
    file: StructureFile, contents: FileContents, receptor: Floats, rows: Sequence[InhouseRow], warnings: list[str]
) -> tuple[dict[Ligand, int | None], bytes | None]:
    """Identify a structure's ligands, and add to `warnings`. `receptor` has the polymers' coordinates.

    Returns the table's ligands and then the file's others, each with its number of copies where a row states that.
    Where the table brings poses that the structure lacks, it also returns an SDF file of all the ligands.
    """
    present = [_Copy(molecule, bond_graph(molecule)) for molecule in contents.ligands if not molecule.fault]
    for copy in present:
        copy.ligand = _by_name(copy, file)
    beside: list[_Copy] = []
    for row in (row for row in rows if row.beside):
        beside += _read_beside(row, [*beside, *present], receptor, warnings)
    present = [*beside, *present]
    ligands, posed = _ligands_of_table([row for row in rows if not row.beside], present, receptor, warnings)
    _guess_unknown(present, file, contents, warnings)
    for copy in present:
        if copy.ligand:
            ligands.setdefault(copy.ligand, None)
        has_additives_name = (component_id(copy.molecule) or "").upper() in ADDITIVES
        if has_additives_name and len(copy.graph) > 1 and not _by_name(copy, file):
            warnings.append(
                f"{copy.name} is taken for the additive of that name, though its bonds differ. If the means"
                " should count it, rename it, or list it in relevant_ligands under [scoring]"
            )
    for row in (row for row in rows if row.ligand and not row.smiles and not row.sdf):
        if not (named := [copy.ligand for copy in present if copy.name == row.ligand and copy.ligand]):
            raise row.mismatch(f"the structure has no ligand named {row.ligand}")
        ligands |= dict.fromkeys(named, row.ligand_copies) if row.ligand_copies else {}
    return ligands, "".join(map(_sdf_record, [*posed, *present])).encode() if posed or beside else None


def _read_beside(row: InhouseRow, present: Sequence[_Copy], receptor: Floats, warnings: list[str]) -> list[_Copy]:
    """Take bond orders from a file beside the structure, and return the poses that only this file has.

    Nobody has vouched for the file, so the dictionary and the table go before it, and bad valences cost nothing.
    """
    is_inside = bool(row.beside and row.beside.has_ligands_inside)
    posed: list[_Copy] = []
    for record in row.sdf if is_inside else (part for whole in row.sdf for part in _parts(whole, (), row)):
        described = [copy for copy in present if is_inside or _lies_on(record, copy.molecule)]
        if not described and not is_inside:
            copy = _in_frame(record, row, receptor)
            name = copy.molecule.component or _free_name([*posed, *present])
            posed.append(replace(copy, molecule=replace(record, component=name)))
            described = posed[-1:]
        with suppress(InputError):
            smiles = _smiles_of(record, row, warnings)
            for copy in described:
                if not copy.ligand and _share(copy.graph, descriptor_graph(smiles)) == 1:
                    copy.ligand = _ligand(copy.name, _parsed(smiles))
    return posed


def _lies_on(record: Molecule, molecule: Molecule) -> bool:
    return bool(np.linalg.norm(record.xyz[:, None] - molecule.xyz, axis=2).min() < _SAME_ATOM)


def _free_name(copies: Sequence[_Copy]) -> str:
    taken = {copy.ligand.component_id if copy.ligand else copy.molecule.component for copy in copies}
    return next(free for n in count(1) if (free := f"LG{n}" if n > 1 else "LIG") not in taken)


def _ligands_of_table(
    rows: Sequence[InhouseRow], present: Sequence[_Copy], receptor: Floats, warnings: list[str]
) -> tuple[dict[Ligand, int | None], list[_Copy]]:
    """The compounds that the rows give, with their numbers of copies, and the poses that only their SDF files have."""
    ligands: dict[Ligand, int | None] = {}
    posed: list[_Copy] = []
    for row in rows:
        descriptors = [row.smiles] if row.smiles else []
        for record in (part for whole in row.sdf for part in _parts(whole, present, row)):
            descriptors.append(descriptor := row.smiles or _smiles_of(record, row, warnings))
            is_repeated = any(np.array_equal(copy.molecule.xyz, record.xyz) for copy in posed)
            if not _fitting(present, descriptor, row) and not is_repeated:
                posed.append(_pose(record, descriptor, row, receptor))
        for descriptor in dict.fromkeys(descriptors):
            ligand = _assign(descriptor, row, [*present, *posed], warnings)
            ligands[ligand] = row.ligand_copies or ligands.get(ligand)
    return ligands, posed


def _parts(record: Molecule, present: Sequence[_Copy], row: InhouseRow) -> list[Molecule]:
    """The ligands in a record, without counter-ions. A salt that only describes one of the structure's stays whole."""
    parts = reference_fragments(record)
    if len(parts) > 1 and _fitting(present, row.smiles or _smiles_of(record, row, []), row):
        return [record]
    return [part for part in parts if part.component not in ADDITIVES] or parts


def _guess_unknown(copies: Sequence[_Copy], file: StructureFile, contents: FileContents, warnings: list[str]) -> None:
    """Identify the remaining copies from their atoms, the most complete first."""
    guessed: list[Ligand] = []
    for copy in sorted((copy for copy in copies if not copy.ligand), key=lambda copy: -len(copy.graph)):
        # Copies of one compound must not become several, for a missing atom or a poor bond length.
        alike = (ligand for ligand in guessed if ligand.component_id == copy.name)
        same = (other for other in alike if _share(copy.graph, descriptor_graph(other.smiles or "")) > _LEAST_RESOLVED)
        copy.ligand = next(same, None) or _from_atoms(copy, file, contents, warnings)
        if copy.ligand and copy.ligand not in guessed:
            guessed.append(copy.ligand)


def _by_name(copy: _Copy, file: StructureFile) -> Ligand | None:
    """The component of that name, in the dictionary or in the entry, if these atoms are its atoms."""
    molecule, graph = copy.molecule, copy.graph
    is_from_wwpdb = bool(file.block and file.block.find_values(REVISION_DATES))
    if entry := dictionary_entry(molecule):
        whole, names = Graph.of(entry.atomic_numbers, entry.bonds), molecule.atom_names
        if len({*names} & {*entry.atom_names}) == len(names):
            slots = [entry.atom_names.index(name) for name in names]
            bonds = {frozenset((slots[a], slots[b])) for a, b in graph.bonds}
            is_part = bonds == {frozenset(bond) for bond in whole.bonds if {*bond} <= {*slots}}
            if is_part and tuple(whole.elements[slot] for slot in slots) == graph.elements:
                return describe_ligand(entry.id)
        share = _share(graph, whole)  # wwPDB's own entries may have the atom names of an older dictionary
        return describe_ligand(entry.id) if share == 1 or (share and is_from_wwpdb) else None
    if is_from_wwpdb and not component(copy.name):
        ligand = describe_ligand(molecule.component or "", file)  # newer than our dictionary
        return ligand if ligand.smiles else None
    return None


def _share(part: Graph, whole: Graph | None) -> float:
    """How much of the compound these atoms are; 0 if they are not of it."""
    if not whole or not part.is_connected:
        return 0
    ways = correspondences(part, whole)
    return len(part) / len(whole) if ways is None or len(ways) else 0


def _fitting(copies: Sequence[_Copy], descriptor: str, row: InhouseRow) -> list[_Copy]:
    """The whole copies of a compound, and those that lack atoms and are not known as something else."""
    whole = descriptor_graph(_largest_part(descriptor))
    shares = [
        (copy, _share(bond_graph(copy.molecule, (), [descriptor]), whole))
        for copy in copies
        if row.ligand in ("", copy.name) or not copy.molecule.component
    ]
    names = {copy.name for copy, share in shares if share == 1}
    least = 0 if row.ligand else _LEAST_RESOLVED
    return [
        copy
        for copy, share in shares
        if share == 1 or (share > least and (not names or copy.name in names) and (row.ligand or not copy.ligand))
    ]


def _assign(descriptor: str, row: InhouseRow, copies: Sequence[_Copy], warnings: list[str]) -> Ligand:
    """Identify the copies that fit a row's SMILES or InChI as that compound, and return it."""
    compound = _ligand("", _parsed(_largest_part(descriptor)))
    fitting = [copy for copy in _fitting(copies, descriptor, row) if not _is_stated_otherwise(copy, compound)]
    if not fitting:
        held = dict.fromkeys(f"{copy.name} ({len(copy.graph)})" for copy in copies if copy.name not in ADDITIVES)
        has = f"its ligands, with their heavy atoms, are {', '.join(held)}" if held else "it has none but additives"
        named = f" named {row.ligand}" if row.ligand else ""
        raise row.mismatch(
            f"{descriptor[:80]} ({_heavy_atoms(compound)} heavy atoms) fits no ligand{named} in the structure; {has}"
        )
    name = fitting[0].name
    if not fitting[0].molecule.component:
        name = row.ligand or _free_name(copies)
    known = fitting[0].ligand
    ligand = known if known and known.smiles == compound.smiles else Ligand(name, compound.inchi, compound.smiles)
    for copy in fitting:
        copy.ligand, copy.is_stated = ligand, True
    if "." in Chem.MolToSmiles(_parsed(descriptor)):
        warnings.append(f"of the salt or mixture given for {name}, only the largest part is taken")
    if (resolved := max(len(copy.graph) for copy in fitting)) < _heavy_atoms(ligand):
        warnings.append(f"{name} has only {resolved} of the {_heavy_atoms(ligand)} heavy atoms that the table gives it")
    return ligand


def _is_stated_otherwise(copy: _Copy, compound: Ligand) -> bool:
    """Whether an earlier row has said that this copy is the whole of another compound."""
    stated = copy.ligand if copy.is_stated else None
    return bool(stated and stated.smiles != compound.smiles and len(copy.graph) == _heavy_atoms(stated))


def _pose(record: Molecule, descriptor: str, row: InhouseRow, receptor: Floats) -> _Copy:
    """Take an SDF record that the structure lacks as a further copy of this compound."""
    copy = _in_frame(record, row, receptor)
    if not _fitting([copy], descriptor, row):
        raise row.mismatch(f"{record.name} is not the one molecule {descriptor[:80]}")
    return copy


def _in_frame(record: Molecule, row: InhouseRow, receptor: Floats) -> _Copy:
    """Take an SDF record as a copy. It has to lie in the structure's frame."""
    nearest = np.array([np.linalg.norm(receptor - atom, axis=1).min() for atom in record.xyz])
    is_drawing = len(record.xyz) > 1 and not record.xyz[:, 2].any()
    if is_drawing or nearest.min() > _CONTACT or np.mean(nearest < _CLASH) > _MOST_CLASHING:
        raise row.mismatch(f"{record.name} is none of the structure's ligands, and no pose in the structure's frame")
    copy, entry = _Copy(record, bond_graph(record)), dictionary_entry(record)
    if row.ligand or not entry or _share(copy.graph, Graph.of(entry.atomic_numbers, entry.bonds)) < 1:
        copy.molecule = replace(record, component=None)  # its title is no component id
    return copy


def _from_atoms(copy: _Copy, file: StructureFile, contents: FileContents, warnings: list[str]) -> Ligand | None:
    """Identify a copy from the file's SMILES, its element, its stated bond orders or, last, its geometry."""
    molecule, graph = copy.molecule, copy.graph
    if molecule.smiles and _share(graph, descriptor_graph(molecule.smiles)):
        return _ligand(copy.name, _parsed(molecule.smiles))
    if ion := _ion_smiles(molecule):  # under a program's name, such as SOD
        return _ligand(copy.name, _parsed(ion))
    if graph.is_connected and all(graph.elements):
        if (orders := _stated_orders(molecule, file)) and (stated := with_orders(graph, molecule.xyz, orders)):
            return _ligand(copy.name, stated)
        orders = guessed_orders(graph, molecule.xyz, _hydrogens(molecule, contents))
        if guessed := with_orders(graph, molecule.xyz, orders):
            ligand = _ligand(copy.name, guessed)
            warnings.append(f"the bond orders of {copy.name} are guessed from its atoms: {ligand.smiles}")
            return ligand
    warnings.append(f"{copy.name} is left out: its atoms make no sound molecule; give its SMILES in a table")
    return None


def _stated_orders(molecule: Molecule, file: StructureFile) -> Orders:
    """Bond orders from mmCIF's list of bonds, or from repeated CONECT records. Empty if all are single."""
    orders: dict[tuple[int, int], int] = {}
    if file.block:
        position = {name: index for index, name in enumerate(molecule.atom_names)}
        for row in file.block.find("_chem_comp_bond.", ["comp_id", "atom_id_1", "atom_id_2", "value_order"]):
            if row.str(0) == molecule.component and row.str(1) in position and row.str(2) in position:
                a, b = sorted((position[row.str(1)], position[row.str(2)]))
                orders[a, b] = BOND_ORDERS.get(row.str(3)[:4].lower(), 0)
    else:
        for (a, b), times in Counter(map(tuple, molecule.bonds.tolist())).items():
            orders[min(a, b), max(a, b)] = times
    return orders if {1} < {*orders.values()} <= {1, 2, 3} else {}


def _hydrogens(molecule: Molecule, contents: FileContents) -> list[int] | None:
    """The number of hydrogens on each atom, if the file has those of the carbons too."""
    atoms = contents.atoms
    is_its_hydrogen = (
        (atoms.element == 1) & (atoms.residue_name == (molecule.component or "").encode()) & ~atoms.is_alternate
    )
    counts = (np.linalg.norm(molecule.xyz[:, None] - atoms.xyz[is_its_hydrogen], axis=2) < _TO_HYDROGEN).sum(axis=1)
    return counts.tolist() if counts[molecule.elements == CARBON].any() else None


def _smiles_of(record: Molecule, row: InhouseRow, warnings: list[str]) -> str:
    if ion := _ion_smiles(record):
        return ion
    if record.molfile:
        with rdBase.BlockLogs():
            parsed = Chem.MolFromMolBlock(record.molfile, strictParsing=False)
    elif record.smiles and descriptor_graph(record.smiles):
        parsed = _parsed(record.smiles)
    elif is_part_of_component(record) and (smiles := describe_ligand(str(record.component)).smiles):
        parsed = _parsed(smiles)
    elif parsed := with_orders(graph := bond_graph(record), record.xyz, guessed_orders(graph, record.xyz)):
        warnings.append(f"the bond orders of {record.name} are guessed from its atoms: {Chem.MolToSmiles(parsed)}")
    if not parsed:
        raise row.mismatch(f"{record.name} has impossible valences; give its SMILES in the same row")
    return str(Chem.MolToSmiles(parsed))


def _ion_smiles(molecule: Molecule) -> str | None:
    """The SMILES of a single atom, with the charge that its element has in the dictionary."""
    symbol = gemmi.Element(int(molecule.elements[0])).name.upper()
    entry = component({"I": "IOD"}.get(symbol, symbol))
    is_ion = entry and len(molecule.xyz) == 1 and entry.atomic_numbers.tolist() == molecule.elements.tolist()
    return describe_ligand(entry.id).smiles if entry and is_ion else None


def _sdf_record(copy: _Copy) -> str:
    molecule = copy.molecule
    title = copy.ligand.component_id if copy.ligand else copy.name
    block = molecule.molfile or Chem.MolToMolBlock(skeleton(copy.graph, molecule.xyz, {}), kekulize=False)
    return f"{title}\n{block.partition(chr(10))[2].rstrip()}\n\n$$$$\n"


def _parsed(descriptor: str) -> Any:
    with rdBase.BlockLogs():
        return Chem.MolFromInchi(descriptor) if descriptor.startswith("InChI=") else Chem.MolFromSmiles(descriptor)


def _largest_part(descriptor: str) -> str:
    parts = Chem.GetMolFrags(_parsed(descriptor), asMols=True)
    return str(Chem.MolToSmiles(max(parts, key=lambda part: part.GetNumHeavyAtoms())))


def _heavy_atoms(ligand: Ligand) -> int:
    return len(descriptor_graph(ligand.smiles or "") or ())


def _ligand(name: str, molecule: Any) -> Ligand:
    with rdBase.BlockLogs():
        return Ligand(name, Chem.MolToInchi(molecule) or None, Chem.MolToSmiles(molecule))
