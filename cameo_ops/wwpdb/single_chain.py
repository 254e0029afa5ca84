"""Cuts an entry down to the copies of one protein, for a target that is a single chain."""

import gemmi

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.parsing import TooManyPartsError, parse_mmcif
from cameo_ops.structure.residues import sequence_letter
from cameo_ops.templates.alignment import align
from cameo_ops.templates.close import is_close
from cameo_ops.wwpdb.entries import SEQUENCE_ITEM, read_structure, stated_sequences


def copies_of(sequence: str, mmcif: bytes, name: str) -> bytes:
    """Return the file without the atoms of its other polymers.

    The released sequence may differ a little from this one. The file must state its sequences: see `with_sequences`.
    """
    try:
        document = parse_mmcif(mmcif)
    except TooManyPartsError as error:
        raise InputError(f"{name}: {error}", ScoreReason.TOO_LARGE) from error
    entities = stated_sequences(document[0])
    kept = {entity for entity, stated in entities.items() if stated == sequence}
    if not kept:
        alignments = {entity: align(sequence, stated) for entity, stated in entities.items()}
        close = (entity for entity, alignment in alignments.items() if is_close(alignment.identity, alignment.coverage))
        kept = set(sorted(close, key=lambda entity: -alignments[entity].identical)[:1])
    if not kept:
        raise InputError(f"{name} was released without the target's sequence", ScoreReason.NO_MATCHING_CHAIN)
    atoms = document[0].get_mmcif_category("_atom_site.", raw=True)
    rows = [i for i, entity in enumerate(atoms["label_entity_id"]) if entity in kept or entity not in entities]
    atoms = {tag: [values[i] for i in rows] for tag, values in atoms.items()}
    document[0].set_mmcif_category("_atom_site.", atoms, raw=True)
    return document.as_string().encode()


def with_sequences(data: bytes, name: str) -> bytes:
    """Return a structure's file as mmCIF that states its sequences. One that does already is unchanged."""
    if SEQUENCE_ITEM.encode() in data:
        return data
    structure = read_structure(data, name)
    for index in reversed(range(len(structure.entities))):
        if not structure.entities[index].subchains:
            del structure.entities[index]
    structure.assign_label_seq_id(force=True)
    document = structure.make_mmcif_document()
    polymers = document[0].get_mmcif_category("_entity_poly.")
    residues = {entity.name: entity.full_sequence for entity in structure.entities}
    polymers[SEQUENCE_ITEM] = [
        "".join(sequence_letter(gemmi.Entity.first_mon(residue)) for residue in residues[entity])
        for entity in polymers["entity_id"]
    ]
    document[0].set_mmcif_category("_entity_poly.", polymers)
    return document.as_string().encode()
