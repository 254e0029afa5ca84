"""Write a model's files."""

import math
import string
from collections.abc import Sequence
from itertools import count, product

import gemmi
import numpy as np

from cameo_ops.baselines.builder import Model
from cameo_ops.baselines.confidence import confidences
from cameo_ops.baselines.residues import Chain

_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits
_PDB_ATOMS, _PDB_NUMBER, _PDB_LOWEST, _PDB_HIGHEST = 99_999, 9_999, -999.0, 9_999.0  # what its columns hold


def model_files(model: Model, template: str) -> dict[str, bytes]:
    """By name: the polymers, then an SDF file for each compound that was placed."""
    files = dict([_coordinate_file(model.chains, f"TEMPLATE {template}")])
    for number, placement in enumerate((placement for placement in model.ligands if placement.poses), 1):
        records = (f"{placement.compound.molfile(pose.xyz)}$$$$\n" for pose in placement.poses)
        files[f"model_1_ligand_{number}.sdf"] = "".join(records).encode()
    return files


def _coordinate_file(chains: Sequence[Chain], remark: str) -> tuple[str, bytes]:
    """The name and the content: PDB format where its columns suffice, and else mmCIF. B is the confidence."""
    model = gemmi.Model(1)
    names = ("".join(letters) for length in count(1) for letters in product(_LETTERS, repeat=length))
    for chain, name in zip(chains, names, strict=False):
        model.add_chain(_chain(chain, name))
    structure = gemmi.Structure()
    structure.name = "model"
    structure.add_model(model)
    structure.setup_entities()
    xyz = np.concatenate([residue.xyz for chain in chains for residue in chain])
    remark = ascii(remark)[1:-1][:69]
    if (
        len(chains) <= len(_LETTERS)
        and len(xyz) + len(chains) <= _PDB_ATOMS  # a TER record takes a serial number too
        and max(chain[-1].number for chain in chains) <= _PDB_NUMBER
        and _PDB_LOWEST < np.nanmin(xyz) <= np.nanmax(xyz) < _PDB_HIGHEST
    ):
        options = gemmi.PdbWriteOptions(minimal=True, cryst1_record=False, end_record=True)
        return "model_1.pdb", f"REMARK  99 {remark}\n{structure.make_pdb_string(options)}".encode()
    groups = gemmi.MmcifOutputGroups(False, block_name=True, atoms=True, group_pdb=True)
    return "model_1.cif", f"{structure.make_mmcif_document(groups).as_string()}# {remark}\n#\n".encode()


def _chain(residues: Chain, name: str) -> gemmi.Chain:
    chain = gemmi.Chain(name)
    for built, confidence in zip(residues, confidences(residues).tolist(), strict=True):
        residue = gemmi.Residue()
        residue.name, residue.seqid, residue.het_flag = built.type.name, gemmi.SeqId(built.number, " "), "A"
        residue.label_seq = built.number
        for atom_name, (x, y, z) in zip(built.type.atoms, built.xyz.round(3).tolist(), strict=True):
            if not math.isnan(x):
                atom = gemmi.Atom()
                atom.name, atom.element, atom.pos = atom_name, gemmi.Element(atom_name[0]), gemmi.Position(x, y, z)
                atom.occ, atom.b_iso = 1, confidence
                residue.add_atom(atom)
        chain.add_residue(residue)
    return chain
