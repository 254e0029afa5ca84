"""Formats other than PDB, the columns that they may lack, and the ways in which PDB text strays from its format."""

import re

from tests.support.disguises.records import require

_OPTIONAL = ["group_PDB", "id", "type_symbol", "label_alt_id", "label_entity_id", "B_iso_or_equiv"]
_SCORE_LINES = """\
# All scores below are weighted scores, not raw scores.
#BEGIN_POSE_ENERGIES_TABLE model
label fa_atr fa_rep total
pose -512.3 61.2 -210.4
#END_POSE_ENERGIES_TABLE model
atom_pair_constraint 0.312
hetero_contacts 14
model_rank 1
"""


def mmcif(draft, random):
    draft.format = "mmcif"


def binary_cif(draft, random):
    draft.format = "bcif"


def mmcif_of_biopython(draft, random):
    draft.format = "biopython"


def mmcif_of_gemmi(draft, random):
    draft.format = "gemmi"


def mmcif_of_pymol(draft, random):
    draft.format = "pymol"
    draft.omitted.add("auth_seq_id")


def missing_columns(draft, random):
    """Some of those that say nothing about this structure."""
    require(draft.format not in ("pdb", "gemmi"))
    optional = list(_OPTIONAL)
    if not draft.frames:
        optional.append("pdbx_PDB_model_num")
    if not any(residue.insertion for residue in draft.residues):
        optional.append("pdbx_PDB_ins_code")
    if all(atom.occupancy for residue in draft.residues for atom in residue.atoms):
        optional.append("occupancy")
    draft.omitted.update(random.sample(optional, 3))


def _edit(draft, pattern, replacement):
    require(draft.format == "pdb")
    draft.edits.append(lambda text: re.sub(pattern, replacement, text, flags=re.MULTILINE))


def no_element_column(draft, random):
    require(draft.format == "pdb" and not draft.edits)
    draft.omitted.add("type_symbol")


def lines_that_end_with_the_coordinates(draft, random):
    require(not draft.edits and not any(chain.segment for chain in draft.everything))
    require(all(atom.occupancy for residue in draft.residues for atom in residue.atoms))
    _edit(draft, r"^((?:ATOM  |HETATM).{48}).*", r"\1")


def names_from_column_13(draft, random):
    """As scripts often write them. The element column still tells CA from calcium."""
    require(not draft.edits and not draft.omitted)
    _edit(draft, r"^((?:ATOM  |HETATM).{6}) (.{3})", r"\1\2 ")


def trailing_score_lines(draft, random):
    """Rosetta's, with no END before them."""
    _edit(draft, r"^END\n\Z", _SCORE_LINES)


def windows_line_ends(draft, random):
    require(draft.format != "bcif")
    draft.edits.append(lambda text: text.replace("\n", "\r\n"))


def starred_serials(draft, random):
    """As VMD writes those past 99,999."""
    _edit(draft, r"^(ATOM  |HETATM)  [ 1-9]\d\d|^(ATOM  |HETATM) \d{4}", lambda match: match[0][:6] + "*****")


def shifted_columns(draft, random):
    """A long chain name pushes the rest of each line to the right."""
    require(all(chain.id for chain in draft.everything))
    _edit(draft, r"^((?:ATOM  |HETATM).{16})", r"\g<1>" + random.choice(["X", "XY"]))
