"""Cuts an entry down to the copies of one protein, for a target that is a single chain."""

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.parsing import TooManyPartsError, parse_mmcif
from cameo_ops.templates.alignment import align
from cameo_ops.templates.close import is_close


def copies_of(sequence: str, mmcif: bytes, name: str) -> bytes:
    """The file without the atoms of its other polymers. The released sequence may differ a little from this one."""
    try:
        document = parse_mmcif(mmcif)
    except TooManyPartsError as error:
        raise InputError(f"{name}: {error}", ScoreReason.TOO_LARGE) from error
    stated = document[0].find("_entity_poly.", ["entity_id", "pdbx_seq_one_letter_code_can"])
    entities = {row.str(0): "".join(row.str(1).upper().split()) for row in stated}
    kept = {entity for entity, own in entities.items() if own == sequence}
    if not kept:
        alignments = {entity: align(sequence, own) for entity, own in entities.items()}
        close = (entity for entity, found in alignments.items() if is_close(found.identity, found.coverage))
        kept = set(sorted(close, key=lambda entity: -alignments[entity].identical)[:1])
    if not kept:
        raise InputError(f"{name} was released without the target's sequence", ScoreReason.NO_MATCHING_CHAIN)
    atoms = document[0].get_mmcif_category("_atom_site.", raw=True)
    rows = [i for i, entity in enumerate(atoms["label_entity_id"]) if entity in kept or entity not in entities]
    atoms = {tag: [values[i] for i in rows] for tag, values in atoms.items()}
    document[0].set_mmcif_category("_atom_site.", atoms, raw=True)
    return document.as_string().encode()
