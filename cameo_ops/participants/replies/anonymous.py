"""The copy of a model that others may see: what scoring reads, and no word on who made it or how."""

import re

import gemmi

from cameo_ops.structure.files import StructureFile

_RECORDS = re.compile(rb"^(?:ATOM  |ATOM \d|HETATM|CONECT)[^\r\n]{0,74}|^TER(?=\s)", re.MULTILINE)
_ELEMENT_AND_CHARGE = re.compile(rb"(?: [A-Za-z]|[A-Za-z]{2}|[A-Za-z](?: |$))(?:\d[+-])?")
_CATEGORIES = {
    "_entity.": "id type",
    "_entity_poly.": "entity_id type pdbx_strand_id pdbx_seq_one_letter_code pdbx_seq_one_letter_code_can",
    "_entity_poly_seq.": "entity_id num mon_id hetero",
    "_struct_asym.": "id entity_id",
    "_chem_comp.": "id type pdbx_smiles",
    "_chem_comp_bond.": "comp_id atom_id_1 atom_id_2 value_order pdbx_aromatic_flag",
    "_atom_site.": "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id "
    "label_seq_id pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv pdbx_formal_charge auth_seq_id "
    "auth_comp_id auth_asym_id auth_atom_id pdbx_PDB_model_num",
}


def anonymous_model(file: StructureFile) -> bytes:
    """A model's atoms, sequences and bonds, in the format that it came in."""
    if file.block is None:
        return b"\n".join([*map(_bare, _RECORDS.findall(file.text)), b"END\n"])
    document = gemmi.cif.Document()
    block = document.add_new_block("model")
    for category, tags in _CATEGORIES.items():
        columns = {tag: list(values) for tag in tags.split() if (values := file.block.find_values(category + tag))}
        if columns and len({len(values) for values in columns.values()}) == 1:
            block.set_mmcif_category(category, columns, raw=True)
    return document.as_string().encode()


def _bare(record: bytes) -> bytes:
    """A PDB record without the signature that some programs put where segment, element and charge belong."""
    element = _ELEMENT_AND_CHARGE.match(record, 76)
    return (record[:72].ljust(76) + (element[0] if element else b"")).rstrip()
