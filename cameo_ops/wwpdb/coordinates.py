"""The atoms that were read from a file as a gemmi.Structure, for the templates and for writing mmCIF."""

from collections.abc import Iterator
from itertools import pairwise

import gemmi
import numpy as np

from cameo_ops.structure.arrays import run_starts
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import StructureFile
from cameo_ops.structure.records.table import text_of
from cameo_ops.wwpdb.entities import entities_of

_ELEMENTS = [gemmi.Element(number) for number in range(119)]


def as_structure(file: StructureFile, atoms: Atoms) -> gemmi.Structure:
    """The heavy atoms of the polymers and ligands at their first locations, with the file's header.

    Each polymer chain is a subchain of its own name, and has an entity with a sequence. Each ligand is a subchain too.
    """
    chains: dict[int, gemmi.Chain] = {}
    polymers = atoms.take(atoms.is_polymer & (atoms.element != 1))
    for index, residue in _residues(polymers):
        chain = atoms.chains[index]
        residue.entity_type, residue.subchain = gemmi.EntityType.Polymer, chain.name
        residue.label_seq = residue.seqid.num if file.block and chain.has_sequence else None
        chains.setdefault(index, gemmi.Chain(chain.name)).add_residue(residue)
    for number, (index, residue) in enumerate(_residues(atoms.take(atoms.is_ligand & (atoms.element != 1))), 1):
        residue.entity_type, residue.subchain = gemmi.EntityType.NonPolymer, f"{atoms.chain_names[index]}x{number}"
        chains.setdefault(index, gemmi.Chain(atoms.chain_names[index])).add_residue(residue)

    structure, model = file.structure.clone(), gemmi.Model(1)
    for index in sorted(chains):
        model.add_chain(chains[index])
    del structure[:]
    structure.add_model(model)
    structure.entities = gemmi.EntityList(_entities(file, atoms))
    structure.ensure_entities()
    structure.add_entity_ids(overwrite=True)
    _rename_in_assemblies(structure, atoms)
    return structure


def _residues(atoms: Atoms) -> Iterator[tuple[int, gemmi.Residue]]:
    """Yield each residue with the index of its chain."""
    names, xyz, elements = list(map(text_of, atoms.name.tolist())), atoms.xyz.tolist(), atoms.element.tolist()
    residue_names, is_alternate = atoms.residue_name.tolist(), atoms.is_alternate.tolist()
    b_factors, atom = np.nan_to_num(atoms.b_factor).tolist(), gemmi.Atom()
    for start, end in pairwise(run_starts(atoms.residue).tolist()):
        residue, seen = gemmi.Residue(), set()
        residue.name, residue.het_flag = text_of(residue_names[start]), "H" if atoms.is_hetero[start] else "A"
        residue.seqid = gemmi.SeqId(int(atoms.number[start]), chr(atoms.insertion[start]))
        for row in range(start, end):
            if residue_names[row] == residue_names[start] and not (is_alternate[row] and names[row] in seen):
                seen.add(names[row])
                atom.name, atom.element, atom.b_iso = names[row], _ELEMENTS[elements[row]], b_factors[row]
                atom.pos = gemmi.Position(*xyz[row])
                residue.add_atom(atom)
        yield int(atoms.chain[start]), residue


def _entities(file: StructureFile, atoms: Atoms) -> Iterator[gemmi.Entity]:
    for number, found in enumerate(entities_of(file, atoms), 1):
        entity = gemmi.Entity(str(number))
        entity.entity_type, entity.polymer_type = gemmi.EntityType.Polymer, found.type
        entity.full_sequence, entity.subchains = found.residues, found.chains
        yield entity


def _rename_in_assemblies(structure: gemmi.Structure, atoms: Atoms) -> None:
    """Have the assemblies list subchains, in place of the ids that the file has for them."""
    if not atoms.is_one_section:
        structure.assemblies.clear()
    chain_ids = {chain.name: chain.chain_ids for chain in atoms.chains}
    members = [(part.subchain_id(), chain_ids[chain.name]) for chain in structure[0] for part in chain.subchains()]
    for generator in (generator for assembly in structure.assemblies for generator in assembly.generators):
        listed = {*generator.chains, *generator.subchains}
        generator.chains, generator.subchains = [], [name for name, ids in members if ids & listed]
