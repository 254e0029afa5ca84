"""A draft as PDB, as mmCIF in the manner of several programs, and as BinaryCIF."""

import io
from itertools import count

import gemmi
import numpy as np
from biotite.structure.io import pdbx

_COLUMNS = (
    "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id label_seq_id "
    "pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_asym_id pdbx_PDB_model_num"
)
_MASKS = {".": pdbx.MaskValue.INAPPLICABLE, "?": pdbx.MaskValue.MISSING}


def save(draft, folder, stem):
    """Write the structure and its ligand files. Returns the path of the first, and a list of the others."""
    folder.mkdir(parents=True, exist_ok=True)
    if draft.format == "bcif":
        path, data = folder / f"{stem}.bcif", _binary_cif(draft)
    else:
        text = {"pdb": pdb_text, "gemmi": _converted_by_gemmi}.get(draft.format, _mmcif_text)(draft)
        for edit in draft.edits:
            text = edit(text)
        path, data = folder / f"{stem}.{'pdb' if draft.format == 'pdb' else 'cif'}", text.encode()
    path.write_bytes(data)
    poses = {folder / f"{stem}_{name}": text for name, text in draft.poses.items()}
    for pose, text in poses.items():
        pose.write_text(text)
    return path, list(poses)


def _frames(draft):
    return draft.frames or [draft.everything]


def pdb_text(draft):
    frames = ["".join(pdb_lines(frame, "type_symbol" not in draft.omitted)) for frame in _frames(draft)]
    if len(frames) == 1 or draft.separator == "END":
        return "".join(f"{frame}END\n" for frame in frames)
    return "".join(f"MODEL     {number:4}\n{frame}ENDMDL\n" for number, frame in enumerate(frames, 1)) + "END\n"


def pdb_lines(chains, has_elements=True):
    serials = count(1)
    for chain in chains:
        for residue in chain.residues:
            record = "HETATM" if residue.is_hetero else "ATOM"
            place = f"{residue.name.rjust(3):4}{chain.id:1}{residue.number:4}{residue.insertion:1}"
            for atom in residue.atoms:
                name = atom.name if len(atom.name) == 4 or len(atom.element) == 2 else f" {atom.name}"
                numbers = "{:8.3f}{:8.3f}{:8.3f}{:6.2f} 50.00".format(*atom.xyz, atom.occupancy)
                ending = f"{chain.segment:4}{atom.element if has_elements else '':>2}"
                yield f"{record:6}{next(serials):5} {name:4} {place}   {numbers}      {ending}".rstrip() + "\n"
        if chain.has_ter:
            yield "TER\n"


def _converted_by_gemmi(draft):
    """Without SEQRES, gemmi leaves label_seq_id empty."""
    structure = gemmi.read_pdb_string(pdb_text(draft))
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


def _archive_labels(chains):
    """A ligand has a label of its own and no number. A polymer counts from 1, and skips what is unresolved."""
    last = {}
    for index, chain in enumerate(chains):
        label = chain.segment or chain.id
        for residue in chain.residues:
            if chain.is_ligand:
                yield f"L{index}", "."
                continue
            position, number = last.get((label, chain.id), (0, residue.number))
            last[label, chain.id] = position + max(1, residue.number - number), residue.number
            yield label, last[label, chain.id][0]


def _biopython_labels(chains):
    """MMCIFIO starts a new label wherever ATOM and HETATM take turns, and counts only ATOM residues, without gaps."""
    label, previous, counters = -1, None, {}
    for chain in chains:
        for residue in chain.residues:
            kind = chain.id, residue.is_hetero and residue.name
            label, previous = label + (kind != previous), kind
            number = "." if residue.is_hetero else next(counters.setdefault(chain.id, count(1)))
            yield chr(65 + label % 26) + (chr(64 + label // 26) if label >= 26 else ""), number


def _pymol_labels(chains):
    """PyMOL writes the segment and the author's number."""
    return ((chain.segment or ".", residue.number) for chain in chains for residue in chain.residues)


def _atom_table(draft, frames):
    labeller = {"biopython": _biopython_labels, "pymol": _pymol_labels}.get(draft.format, _archive_labels)
    rows = []
    for model, chains in enumerate(frames, 1):
        residues = [(chain, residue) for chain in chains for residue in chain.residues]
        for (chain, residue), (label, position) in zip(residues, labeller(chains), strict=True):
            record = "HETATM" if residue.is_hetero else "ATOM"
            labels = residue.name, label, "?", position, residue.insertion or "?"
            for atom in residue.atoms:
                numbers = *atom.xyz, atom.occupancy, 50.0, residue.number
                rows.append((record, len(rows) + 1, atom.element, atom.name, ".", *labels, *numbers, chain.id, model))
    columns = zip(_COLUMNS.split(), zip(*rows, strict=True), strict=True)
    return {tag: values for tag, values in columns if tag not in draft.omitted}


def _mmcif_text(draft):
    blocks = [[frame] for frame in _frames(draft)] if draft.separator == "END" else [_frames(draft)]
    lines = []
    for number, frames in enumerate(blocks, 1):
        table = _atom_table(draft, frames)
        lines += [f"data_part{number}", "loop_", *(f"_atom_site.{tag}" for tag in table)]
        lines += [" ".join(map(_quoted, row)) for row in zip(*table.values(), strict=True)]
    return "\n".join([*lines, "#\n"])


def _quoted(value):
    return f'"{value}"' if "'" in str(value) or value == "_" else str(value)


def _binary_cif(draft):
    category = pdbx.BinaryCIFCategory()
    for tag, values in _atom_table(draft, _frames(draft)).items():
        mask = np.array([_MASKS.get(value, pdbx.MaskValue.PRESENT) for value in values], np.uint8)
        blank = next((type(value)() for value in values if value not in _MASKS), "")
        data = np.array([blank if value in _MASKS else value for value in values])
        category[tag] = pdbx.BinaryCIFColumn(data, mask if mask.any() else None)
    stream = io.BytesIO()
    pdbx.compress(pdbx.BinaryCIFFile({"model": pdbx.BinaryCIFBlock({"atom_site": category})}), atol=1e-4).write(stream)
    return stream.getvalue()
