"""The copy of a model that others may see: what scoring reads, and no word on who made it or how.

It is written anew from the atoms as they were read, with the dictionary's names and an id for each chain. So neither
segment ids, block names, remarks and further models, nor a force field's names and hydrogens, can sign it.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import gemmi
import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies import writing
from cameo_ops.participants.replies.writing import Atom, Labels, Residue
from cameo_ops.structure.arrays import run_starts, spread
from cameo_ops.structure.atoms import Atoms, free_names, read_atoms
from cameo_ops.structure.components import ChainKind, component
from cameo_ops.structure.files import StructureFile, parse_structure
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.ligands.residues import BOND_ORDERS, StatedChemistry, ligand_residues
from cameo_ops.structure.names.readings import is_heavy
from cameo_ops.structure.records.table import text_of
from cameo_ops.structure.residues import is_standard

_LIGAND_NAME = re.compile(r".*\.(-?\d+)\.(.?)(#\d+)?", re.DOTALL)
_LOCATIONS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ORDER_NAMES = {order: name for name, order in BOND_ORDERS.items()}
_IN_SEQRES_LINE = 13  # residues
_MOST_FILLED = 10  # positions of a sequence, for each residue that has atoms


@dataclass(frozen=True)
class _Ligand:
    atoms: list[Atom]
    bonds: list[tuple[int, int]]  # those that its file states


@dataclass(frozen=True)
class _Model:
    """All that scoring goes by."""

    polymers: list[Atom]
    follows_doubtful_break: list[bool]
    declared: set[str]  # the chains whose sequence the file states
    ligands: list[_Ligand]
    stated: StatedChemistry = field(compare=False)


def anonymous_model(file: StructureFile, atoms: Atoms) -> bytes:
    """A model's polymers and ligands: in the PDB format if it came so and reads the same from it, or else as mmCIF."""
    model = _model_of(file, atoms)
    if file.block is None:
        lines = list(_pdb_lines(model))
        if max(map(len, lines)) <= writing.PDB_WIDTH:
            with suppress(InputError):
                copy = parse_structure(writing.as_file(lines), file.name)
                if _model_of(copy, read_atoms(copy)) == model:
                    return copy.text
    return writing.as_file(_mmcif_lines(model))


def _model_of(file: StructureFile, atoms: Atoms) -> _Model:
    b_factors = np.nan_to_num(atoms.b_factor.astype(float)).clip(-99.99, 999.99).round(2)
    polymers, is_doubtful, locations = [], [], Counter[tuple[int, bytes]]()
    starts, residue_of, element_of = run_starts(atoms.residue), cache(_residue), cache(_element)
    # Of alternate residues with different names, only the first is scored.
    rows = np.flatnonzero(atoms.is_polymer & (atoms.residue_name == spread(atoms.residue_name[starts[:-1]], starts)))
    columns: list[np.ndarray]
    columns = [atoms.chain, atoms.residue_name, atoms.number, atoms.insertion, atoms.is_hetero, atoms.residue]
    columns += [atoms.name, atoms.element, atoms.xyz, b_factors, atoms.is_alternate, atoms.follows_doubtful_break]
    for chain, *labels, index, name, guess, xyz, b_factor, is_alternate, follows_break in zip(
        *(column[rows].tolist() for column in columns), strict=True
    ):
        residue, location = residue_of(atoms.chain_names[chain], *labels), " "
        if (element := element_of(residue.name, name, guess)) == "H":
            continue
        if is_alternate:
            location = _LOCATIONS[locations[index, name] % len(_LOCATIONS)]
            locations[index, name] += 1
        polymers.append(Atom(residue, text_of(name), element, xyz, b_factor, location))
        is_doubtful.append(follows_break)

    stated = StatedChemistry.of(file, atoms.ligand_names)
    places = map(tuple, atoms.xyz[atoms.is_ligand].tolist())
    ligands = _ligands(ligand_residues(atoms, stated), dict(zip(places, b_factors[atoms.is_ligand], strict=True)))
    declared = {chain.name for chain in atoms.chains if chain.has_sequence}
    return _Model(polymers, is_doubtful, declared, list(ligands), stated)


def _residue(chain: str, name: bytes, number: int, insertion: int, is_hetero: bool) -> Residue:
    return Residue(chain, text_of(name), number, chr(insertion), is_hetero and not is_standard(text_of(name)))


def _element(residue_name: str, name: bytes, guess: int) -> str:
    """A polymer atom's element. Its name is believed before the element column, which may hold an AutoDock type."""
    entry = component(residue_name)
    if entry and text_of(name) in entry.atom_names:
        return entry.elements[entry.atom_names.index(text_of(name))].upper()
    return _symbol(guess) if is_heavy(text_of(name)) else "H"


def _symbol(atomic_number: int) -> str:
    return gemmi.Element(atomic_number).name.upper() * bool(atomic_number)


def _ligands(molecules: list[Molecule], b_factors: dict[tuple[float, ...], float]) -> Iterator[_Ligand]:
    """Yield the ligands under their chains and numbers. One that shares them with an earlier one gets a new number."""
    names = [found.groups() for molecule in molecules if (found := _LIGAND_NAME.fullmatch(molecule.name))]
    free = itertools.count(max((int(number) for number, _, _ in names), default=0) + 1)
    for molecule, (number, insertion, is_repeat) in zip(molecules, names, strict=True):
        position = (next(free), " ") if is_repeat else (int(number), insertion or " ")
        residue = Residue(molecule.chain or "", molecule.component or "UNL", *position, is_hetero=True)
        columns = molecule.atom_names, map(_symbol, molecule.elements.tolist()), molecule.xyz.tolist()
        atoms = [Atom(residue, *row, b_factors.get(tuple(row[2]), 0.0)) for row in zip(*columns, strict=True)]
        yield _Ligand(atoms, sorted({(min(pair), max(pair)) for pair in molecule.bonds.tolist()}))


def _chains(model: _Model) -> dict[str, list[Residue]]:
    """The residues of each polymer chain. Of alternate residues, the first."""
    chains: dict[str, dict[tuple[int, str], Residue]] = defaultdict(dict)
    for residue in dict.fromkeys(atom.residue for atom in model.polymers):
        chains[residue.chain].setdefault((residue.number, residue.insertion), residue)
    return {chain: list(residues.values()) for chain, residues in chains.items()}


def _pdb_lines(model: _Model) -> Iterator[str]:
    for chain, residues in _chains(model).items():
        for line, start in enumerate(range(0, len(residues), _IN_SEQRES_LINE) if chain in model.declared else (), 1):
            names = " ".join(f"{residue.name:>3}" for residue in residues[start : start + _IN_SEQRES_LINE])
            yield f"SEQRES{line:4} {chain}{len(residues):5}  {names}"
    yield from writing.pdb_chains(model.polymers)
    first, bonds = len(model.polymers) + 1, list[str]()
    for ligand in model.ligands:
        yield from itertools.starmap(writing.pdb_line, enumerate(ligand.atoms, first))
        pairs = sorted([*ligand.bonds, *(pair[::-1] for pair in ligand.bonds)])
        bonds += [f"CONECT{first + atom:5}{first + other:5}" for atom, other in pairs]
        first += len(ligand.atoms)
    yield from (*bonds, "END")


def _mmcif_lines(model: _Model) -> Iterator[str]:
    """Yield a file whose entities say what is a polymer and what a ligand, so that nothing is left to be guessed."""
    entities: dict[tuple[str, tuple[str, ...]], str] = {}  # by type, and by sequence or component
    labels, declared = {}, {}
    for chain, residues in _chains(model).items():
        is_declared = chain in model.declared and all(residue.insertion == " " for residue in residues)
        kind, sequence = _polymer_type(residues), _sequence(residues)
        entity = entities.setdefault((kind + "?" * (not is_declared), sequence), str(len(entities) + 1))
        is_plain = all(residue.insertion == " " and residue.number > 0 for residue in residues)
        labels[chain] = Labels(entity, is_declared or is_plain)
        if is_declared:
            declared[entity] = kind, sequence
    polymer_entities, atoms = set(entities.values()), list(model.polymers)
    free = free_names([*labels, *(ligand.atoms[0].residue.chain for ligand in model.ligands)])
    chain_of: dict[tuple[str, str], str] = {}
    for ligand in model.ligands:  # a chain has one entity
        residue = ligand.atoms[0].residue
        if residue[:2] not in chain_of:
            chain = chain_of[residue[:2]] = next(free) if residue.chain in labels else residue.chain
            labels[chain] = Labels(entities.setdefault(("", (residue.name,)), str(len(entities) + 1)), False)
        atoms += [atom._replace(residue=residue._replace(chain=chain_of[residue[:2]])) for atom in ligand.atoms]

    types = ((entity, "polymer" if entity in polymer_entities else "non-polymer") for entity in entities.values())
    monomers = ((entity, *monomer) for entity, (_, names) in declared.items() for monomer in enumerate(names, 1))
    components = {name for _, name in chain_of}
    yield "data_model"
    yield from writing.mmcif_loop("entity", "id type", types)
    yield from writing.mmcif_loop("entity_poly", "entity_id type", ((key, kind) for key, (kind, _) in declared.items()))
    yield from writing.mmcif_loop("entity_poly_seq", "entity_id num mon_id", monomers)
    yield from writing.mmcif_loop("struct_asym", "id entity_id", ((key, label.entity) for key, label in labels.items()))
    smiles = (row for row in model.stated.smiles.items() if row[0] in components)
    yield from writing.mmcif_loop("chem_comp", "id pdbx_smiles", smiles)
    yield from writing.mmcif_loop("chem_comp_bond", "comp_id atom_id_1 atom_id_2 value_order", _named_bonds(model))
    yield from writing.atom_site(atoms, labels)


def _polymer_type(residues: list[Residue]) -> str:
    entries = [entry for residue in residues if (entry := component(residue.name))]
    if 2 * sum(entry.kind is ChainKind.NUCLEIC for entry in entries) <= len(entries):
        return "polypeptide(L)"
    is_dna = 2 * sum("O2'" in entry.atom_names for entry in entries) < len(entries)
    return "polydeoxyribonucleotide" if is_dna else "polyribonucleotide"


def _sequence(residues: list[Residue]) -> tuple[str, ...]:
    """A chain's residue names, at the positions that their numbers give if that is possible."""
    names = {residue.number: residue.name for residue in residues}
    if not 0 < min(names) <= max(names) <= _MOST_FILLED * len(names):
        return tuple(names.values())
    unknown = "UNK" if _polymer_type(residues).startswith("polypeptide") else "N"
    return tuple(names.get(number, unknown) for number in range(1, max(names) + 1))


def _named_bonds(model: _Model) -> Iterator[tuple[str, str, str, str | None]]:
    """Yield the bonds of each component. CONECT records can be kept only where the atoms' names tell them apart."""
    copies = defaultdict(list)
    for ligand in model.ligands:
        copies[ligand.atoms[0].residue.name].append(ligand)
    for name, (first, *others) in copies.items():
        names = [atom.name for atom in first.atoms]
        if name in model.stated.named_bonds:
            present = {atom.name for ligand in copies[name] for atom in ligand.atoms}
            bonds = (bond for bond in model.stated.named_bonds[name] if present.issuperset(bond[:2]))
            yield from ((name, a, b, _ORDER_NAMES.get(order)) for a, b, order in bonds)
        elif len(set(names)) == len(names) and all([atom.name for atom in other.atoms] == names for other in others):
            yield from ((name, names[a], names[b], None) for a, b in first.bonds)
