"""The copy of a model that others may see: what scoring reads, and no word on who made it or how.

It is written anew from the atoms as they were read, with the dictionary's names and an id for each chain. So neither
segment ids, block names, remarks and further models, nor a force field's names and hydrogens, can sign it.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

import gemmi
import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies import writing
from cameo_ops.participants.replies.writing import AtomName, AtomRows, Labels, Residue
from cameo_ops.structure.arrays import Floats, Indices, run_starts, spread
from cameo_ops.structure.atoms import Atoms, free_names, read_atoms
from cameo_ops.structure.components import ChainKind, component
from cameo_ops.structure.files import StructureFile, parse_structure
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.ligands.residues import BOND_ORDERS, StatedChemistry, ligand_residues
from cameo_ops.structure.names.readings import is_heavy
from cameo_ops.structure.records.table import distinct_names, name_codes, text_of
from cameo_ops.structure.residues import is_standard

_LIGAND_NAME = re.compile(r".*\.(-?\d+)\.(.?)(#\d+)?", re.DOTALL)
_LOCATIONS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ORDER_NAMES = {order: name for name, order in BOND_ORDERS.items()}
_ELEMENTS = 256  # more than there are
_IN_SEQRES_LINE = 13  # residues
_MOST_FILLED = 10  # positions of a sequence, for each residue that has atoms


@dataclass(frozen=True)
class _Ligand:
    atoms: AtomRows
    bonds: list[tuple[int, int]]  # those that its file states

    @property
    def residue(self) -> Residue:
        return self.atoms.residues[0]

    @property
    def atom_names(self) -> list[str]:
        return [name.name for name in self.atoms.names]


@dataclass(frozen=True)
class _Model:
    """All that scoring goes by."""

    polymers: AtomRows
    follows_doubtful_break: list[bool]
    declared: set[str]  # the chains whose sequence the file states
    ligands: list[_Ligand]
    stated: StatedChemistry = field(compare=False)


def anonymous_model(file: StructureFile, contents: FileContents) -> bytes:
    """A model's polymers and ligands: in the PDB format if it came so and reads the same from it, or else as mmCIF."""
    atoms, stated = contents.atoms, contents.stated
    model = _model_of(atoms, stated, ligand_residues(atoms, stated) if contents.separate else contents.ligands)
    if file.block is None and writing.fits_pdb_format(text := _as_pdb(model)):
        with suppress(InputError):
            copy = parse_structure(text, file.name)
            atoms = read_atoms(copy)
            stated = StatedChemistry.of(copy, atoms.ligand_names)
            if _model_of(atoms, stated, ligand_residues(atoms, stated)) == model:
                return copy.text
    return _as_mmcif(model)


def _model_of(atoms: Atoms, stated: StatedChemistry, molecules: list[Molecule]) -> _Model:
    b_factors = np.nan_to_num(atoms.b_factor.astype(float)).clip(-99.99, 999.99).round(2)
    rows, polymers = _polymers(atoms, b_factors)
    places = map(tuple, atoms.xyz[atoms.is_ligand].tolist())
    ligands = _ligands(molecules, dict(zip(places, b_factors[atoms.is_ligand], strict=True)))
    declared = {chain.name for chain in atoms.chains if chain.has_sequence}
    return _Model(polymers, atoms.follows_doubtful_break[rows].tolist(), declared, list(ligands), stated)


def _polymers(atoms: Atoms, b_factors: Floats) -> tuple[Indices, AtomRows]:
    """The polymers' heavy atoms: their rows, and what is written of them."""
    starts, codes = run_starts(atoms.residue), name_codes(atoms.residue_name)
    # Of alternate residues with different names, only the first is scored.
    rows = np.flatnonzero(atoms.is_polymer & (codes == spread(codes[starts[:-1]], starts)))
    types, residue_type = distinct_names(atoms.residue_name[rows])
    residue_names = list(map(text_of, types.view("S8").tolist()))
    names, name = _atom_names(atoms, rows, residue_names, residue_type)
    is_kept = np.array([each.element != "H" for each in names], bool)[name]
    rows, name, residue_type = rows[is_kept], name[is_kept], residue_type[is_kept]

    seen = Counter[tuple[int, bytes]]()
    for at in np.flatnonzero(atoms.is_alternate[rows]).tolist():
        atom = atoms.residue[rows[at]], atoms.name[rows[at]]
        names.append(names[name[at]]._replace(location=_LOCATIONS[seen[atom] % len(_LOCATIONS)]))
        name[at] = len(names) - 1
        seen[atom] += 1

    is_hetero = atoms.is_hetero[rows] & ~np.array(list(map(is_standard, residue_names)), bool)[residue_type]
    labels = atoms.chain[rows], residue_type, atoms.number[rows], atoms.insertion[rows], is_hetero
    starts = run_starts(*labels)
    residues = [
        Residue(atoms.chain_names[chain], residue_names[kind], number, chr(code), hetero)
        for chain, kind, number, code, hetero in zip(*(column[starts[:-1]].tolist() for column in labels), strict=True)
    ]
    return rows, AtomRows(residues, np.diff(starts), names, name, atoms.xyz[rows], b_factors[rows])


def _atom_names(
    atoms: Atoms, rows: Indices, residue_names: list[str], residue_type: Indices
) -> tuple[list[AtomName], Indices]:
    """The names and elements that occur in these rows, and which of them each has."""
    codes, name = distinct_names(atoms.name[rows])
    written, shape = list(map(text_of, codes.view("S8").tolist())), (len(residue_names), len(codes), _ELEMENTS)
    kinds, kind = np.unique(np.ravel_multi_index((residue_type, name, atoms.element[rows]), shape), return_inverse=True)
    found = np.transpose(np.unravel_index(kinds, shape)).tolist()
    names = [_atom_name(residue_names[residue], written[at], guess) for residue, at, guess in found]
    position = {each: at for at, each in enumerate(dict.fromkeys(names))}  # residues share most of them
    return list(position), np.array([position[each] for each in names], np.int64)[kind]


@lru_cache(maxsize=4096)
def _atom_name(residue_name: str, name: str, guess: int) -> AtomName:
    """A polymer atom with its element. Its name is believed before that column, which may hold an AutoDock type."""
    entry = component(residue_name)
    if entry and name in entry.atom_names:
        return AtomName(name, entry.elements[entry.atom_names.index(name)].upper())
    return AtomName(name, _symbol(guess) if is_heavy(name) else "H")


def _symbol(atomic_number: int) -> str:
    return gemmi.Element(atomic_number).name.upper() * bool(atomic_number)


def _ligands(molecules: list[Molecule], b_factors: dict[tuple[float, ...], float]) -> Iterator[_Ligand]:
    """Yield the ligands under their chains and numbers. One that shares them with an earlier one gets a new number."""
    names = [found.groups() for molecule in molecules if (found := _LIGAND_NAME.fullmatch(molecule.name))]
    free = itertools.count(max((int(number) for number, _, _ in names), default=0) + 1)
    for molecule, (number, insertion, is_repeat) in zip(molecules, names, strict=True):
        position = (next(free), " ") if is_repeat else (int(number), insertion or " ")
        residue = Residue(molecule.chain or "", molecule.component or "UNL", *position, is_hetero=True)
        elements = map(_symbol, molecule.elements.tolist())
        atom_names = [AtomName(*pair) for pair in zip(molecule.atom_names, elements, strict=True)]
        size, own = len(atom_names), [b_factors.get(tuple(xyz), 0.0) for xyz in molecule.xyz.tolist()]
        atoms = AtomRows([residue], np.array([size]), atom_names, np.arange(size), molecule.xyz, np.array(own))
        yield _Ligand(atoms, sorted({(min(pair), max(pair)) for pair in molecule.bonds.tolist()}))


def _chains(model: _Model) -> dict[str, list[Residue]]:
    """The residues of each polymer chain. Of alternate residues, the first."""
    chains: dict[str, dict[tuple[int, str], Residue]] = defaultdict(dict)
    for residue in model.polymers.residues:
        chains[residue.chain].setdefault((residue.number, residue.insertion), residue)
    return {chain: list(residues.values()) for chain, residues in chains.items()}


def _as_pdb(model: _Model) -> bytes:
    sequences = []
    for chain, residues in _chains(model).items() if model.declared else ():
        for line, start in enumerate(range(0, len(residues), _IN_SEQRES_LINE) if chain in model.declared else (), 1):
            names = " ".join(f"{residue.name:>3}" for residue in residues[start : start + _IN_SEQRES_LINE])
            sequences.append(f"SEQRES{line:4} {chain}{len(residues):5}  {names}")
    parts, first = [writing.as_file(sequences), writing.pdb_atoms(model.polymers)], len(model.polymers) + 1
    if model.ligands:
        ligands = AtomRows.joined([ligand.atoms for ligand in model.ligands])
        parts.append(writing.pdb_atoms(ligands, first, ends_chains=False))
    bonds = []
    for ligand in model.ligands:
        pairs = sorted([*ligand.bonds, *(pair[::-1] for pair in ligand.bonds)])
        bonds += [f"CONECT{first + atom:5}{first + other:5}" for atom, other in pairs]
        first += len(ligand.atoms)
    return b"".join([*parts, writing.as_file([*bonds, "END"])])


def _as_mmcif(model: _Model) -> bytes:
    """A file whose entities say what is a polymer and what a ligand, so that nothing is left to be guessed."""
    entities: dict[tuple[str, tuple[str, ...]], str] = {}  # by type, and by sequence or component
    labels, declared = {}, {}
    for chain, residues in _chains(model).items():
        is_declared = chain in model.declared and all(residue.insertion == " " for residue in residues)
        kind = _polymer_type(residues)
        sequence = _sequence(residues, "UNK" if kind.startswith("polypeptide") else "N")
        entity = entities.setdefault((kind + "?" * (not is_declared), sequence), str(len(entities) + 1))
        is_plain = all(residue.insertion == " " and residue.number > 0 for residue in residues)
        labels[chain] = Labels(entity, is_declared or is_plain)
        if is_declared:
            declared[entity] = kind, sequence
    polymer_entities, atoms = set(entities.values()), [model.polymers]
    free = free_names([*labels, *(ligand.residue.chain for ligand in model.ligands)])
    chain_of: dict[tuple[str, str], str] = {}
    for ligand in model.ligands:  # a chain has one entity
        residue = ligand.residue
        if residue[:2] not in chain_of:
            chain = chain_of[residue[:2]] = next(free) if residue.chain in labels else residue.chain
            labels[chain] = Labels(entities.setdefault(("", (residue.name,)), str(len(entities) + 1)), False)
        atoms.append(replace(ligand.atoms, residues=[residue._replace(chain=chain_of[residue[:2]])]))

    types = ((entity, "polymer" if entity in polymer_entities else "non-polymer") for entity in entities.values())
    monomers = ((entity, *monomer) for entity, (_, names) in declared.items() for monomer in enumerate(names, 1))
    components = {name for _, name in chain_of}
    smiles = (row for row in model.stated.smiles.items() if row[0] in components)
    lines = [
        "data_model",
        *writing.mmcif_loop("entity", "id type", types),
        *writing.mmcif_loop("entity_poly", "entity_id type", ((key, kind) for key, (kind, _) in declared.items())),
        *writing.mmcif_loop("entity_poly_seq", "entity_id num mon_id", monomers),
        *writing.mmcif_loop("struct_asym", "id entity_id", ((key, label.entity) for key, label in labels.items())),
        *writing.mmcif_loop("chem_comp", "id pdbx_smiles", smiles),
        *writing.mmcif_loop("chem_comp_bond", "comp_id atom_id_1 atom_id_2 value_order", _named_bonds(model)),
    ]
    return writing.as_file(lines) + writing.atom_site(AtomRows.joined(atoms), labels)


def _polymer_type(residues: list[Residue]) -> str:
    counts = Counter([residue.name for residue in residues])
    entries = [(entry, count) for name, count in counts.items() if (entry := component(name))]
    known = sum(count for _, count in entries)
    if 2 * sum(count for entry, count in entries if entry.kind is ChainKind.NUCLEIC) <= known:
        return "polypeptide(L)"
    is_dna = 2 * sum(count for entry, count in entries if "O2'" in entry.atom_names) < known
    return "polydeoxyribonucleotide" if is_dna else "polyribonucleotide"


def _sequence(residues: list[Residue], unknown: str) -> tuple[str, ...]:
    """A chain's residue names, at the positions that their numbers give if that is possible."""
    names = {residue.number: residue.name for residue in residues}
    if not 0 < min(names) <= max(names) <= _MOST_FILLED * len(names):
        return tuple(names.values())
    return tuple(names.get(number, unknown) for number in range(1, max(names) + 1))


def _named_bonds(model: _Model) -> Iterator[tuple[str, str, str, str | None]]:
    """Yield the bonds of each component. CONECT records can be kept only where the atoms' names tell them apart."""
    copies = defaultdict(list)
    for ligand in model.ligands:
        copies[ligand.residue.name].append(ligand)
    for name, (first, *others) in copies.items():
        names = first.atom_names
        if name in model.stated.named_bonds:
            present = {atom for ligand in copies[name] for atom in ligand.atom_names}
            bonds = (bond for bond in model.stated.named_bonds[name] if present.issuperset(bond[:2]))
            yield from ((name, a, b, _ORDER_NAMES.get(order)) for a, b, order in bonds)
        elif len(set(names)) == len(names) and all(other.atom_names == names for other in others):
            yield from ((name, names[a], names[b], None) for a, b in first.bonds)
