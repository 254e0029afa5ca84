"""Cuts an entry down to the copies of one protein, for a target that is a single chain."""

from collections.abc import Sequence

import gemmi

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.reference import settled_atoms
from cameo_ops.structure.files import StructureFile
from cameo_ops.structure.residues import sequence_letter
from cameo_ops.templates.alignment import align
from cameo_ops.templates.close import is_close
from cameo_ops.wwpdb.coordinates import as_structure
from cameo_ops.wwpdb.entries import SEQUENCE_ITEM, declares_all_chains, open_entry, stated_sequences


def copies_of(sequence: str, data: bytes, name: str, entry_sequences: Sequence[str] = ()) -> bytes:
    """Return a structure's file as mmCIF, without the atoms of its other polymers.

    The released sequence may differ a little from this one. `entry_sequences` settle where the file's chains end.
    """
    block = _with_sequences(open_entry(data, name), entry_sequences)
    entities = stated_sequences(block)
    kept = {entity for entity, stated in entities.items() if stated == sequence}
    if not kept:
        alignments = {entity: align(sequence, stated) for entity, stated in entities.items()}
        close = (entity for entity, alignment in alignments.items() if is_close(alignment.identity, alignment.coverage))
        kept = set(sorted(close, key=lambda entity: -alignments[entity].identical)[:1])
    if not kept:
        raise InputError(f"{name} was released without the target's sequence", ScoreReason.NO_MATCHING_CHAIN)
    atoms = block.get_mmcif_category("_atom_site.", raw=True)
    rows = [i for i, entity in enumerate(atoms["label_entity_id"]) if entity in kept or entity not in entities]
    atoms = {tag: [values[i] for i in rows] for tag, values in atoms.items()}
    block.set_mmcif_category("_atom_site.", atoms, raw=True)
    return block.as_string().encode()


def _with_sequences(file: StructureFile, sequences: Sequence[str]) -> gemmi.cif.Block:
    """The file as mmCIF that states the entity of each atom, and its sequence. One that does already is unchanged."""
    block = file.block
    if (
        block
        and stated_sequences(block)
        and block.find_values("_atom_site.label_entity_id")
        and declares_all_chains(file)
    ):
        return block
    structure = as_structure(file, settled_atoms(file, sequences))
    structure.assign_label_seq_id(force=True)
    block = structure.make_mmcif_block()
    polymers = block.get_mmcif_category("_entity_poly.")
    residues = {entity.name: entity.full_sequence for entity in structure.entities}
    polymers[SEQUENCE_ITEM] = ["".join(map(sequence_letter, residues[name])) for name in polymers.get("entity_id", ())]
    block.set_mmcif_category("_entity_poly.", polymers)
    return block
