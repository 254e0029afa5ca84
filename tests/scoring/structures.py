"""Models and references for tests, made from the bundled PDB entries with gemmi alone."""

import gemmi
import numpy as np
from biotite.structure import info
from scipy.spatial.transform import Rotation

from cameo_ops import bundled

DATA = bundled.FOLDER


def entry(name, chains=None, residues=None):
    """The amino acids of a bundled entry: all, or these chains, or a slice of each."""
    source = gemmi.read_structure(str(bundled.bundled_file(name)))
    source.remove_alternative_conformations()
    source.remove_hydrogens()
    kept = {}
    for chain in source[0]:
        if chains is None or chain.name in chains:
            kept[chain.name] = [residue for residue in chain if residue.het_flag == "A"][residues or slice(None)]
    return assemble(kept)


def assemble(chains):
    """A structure from names and their residues, which are copied."""
    model = gemmi.Model(1)
    for name, residues in chains.items():
        chain = gemmi.Chain(name)
        for residue in residues:
            chain.add_residue(residue)
        model.add_chain(chain)
    structure = gemmi.Structure()
    structure.add_model(model)
    return structure


def atoms(part):
    if isinstance(part, gemmi.Atom):
        return [part]
    return [atom for child in part for atom in atoms(child)]


def xyz(part):
    return np.array([atom.pos.tolist() for atom in atoms(part)])


def place(part, points):
    for atom, point in zip(atoms(part), points, strict=True):
        atom.pos = gemmi.Position(*point)


def move(part, degrees=(0, 0, 0), shift=(0, 0, 0)):
    """Turn about the part's own centre, then shift."""
    points = xyz(part)
    centre = points.mean(axis=0)
    place(part, Rotation.from_rotvec(degrees, degrees=True).apply(points - centre) + centre + shift)


def bend(structure, amplitude, seed=0):
    """A smooth distortion, which leaves bonds and angles nearly intact."""
    points, random = xyz(structure), np.random.default_rng(seed)
    place(structure, points + amplitude * np.sin(points @ random.normal(0, 0.05, (3, 3)) + random.uniform(0, 6, 3)))
    return structure


def keep_atoms(structure, names):
    for chain in structure[0]:
        for residue in chain:
            for index in reversed(range(len(residue))):
                if residue[index].name not in names:
                    del residue[index]
    return structure


def ring(copies, residues=slice(20)):
    """Copies of a short chain that touch their neighbours around a circle."""
    piece = entry("1lfm", residues=residues)[0][0]
    structure = assemble({f"C{copy}": piece for copy in range(copies)})
    points = xyz(piece) - xyz(piece).mean(axis=0) + (2.8 * copies, 0, 0)
    for copy, chain in enumerate(structure[0]):
        place(chain, Rotation.from_euler("z", 360 * copy / copies, degrees=True).apply(points))
    return structure


def shuffled(structure, seed=0):
    order = np.random.default_rng(seed).permutation(len(structure[0])).tolist()
    return assemble({f"M{position}": structure[0][chain] for position, chain in enumerate(order)})


def strands(places, names=("DA", "DC", "DG", "DT", "DG", "DA")):
    """Copies of a made-up strand, from the dictionary's ideal nucleotides."""
    lines = []
    for chain, (y, z) in places.items():
        for number, name in enumerate(names, 1):
            for atom in info.residue(name):
                position = "".join(f"{value:8.3f}" for value in atom.coord + np.array([11 * number, y, z]))
                lines.append(f"ATOM  {len(lines):5} {atom.atom_name:<4} {name:>3} {chain}{number:4}    {position}\n")
    return "".join(lines)


def as_mmcif(structure):
    """With the author's chain names and numbers in the label columns, and coordinates in full."""
    columns = "id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id auth_seq_id"
    lines = [
        "data_test",
        "loop_",
        *(f"_atom_site.{tag}" for tag in [*columns.split(), "Cartn_x", "Cartn_y", "Cartn_z"]),
    ]
    for serial, site in enumerate(structure[0].all()):
        atom, number = site.atom, site.residue.seqid.num
        names = f'{atom.element.name} "{atom.name}" . {site.residue.name} {site.chain.name} {number} {number}'
        lines.append(f"{serial} {names} {atom.pos.x!r} {atom.pos.y!r} {atom.pos.z!r}")
    return "\n".join([*lines, ""])


def with_assemblies(structure, assemblies, shifts):
    """mmCIF text. `assemblies` holds (id, operator expression, chains); operator N shifts by `shifts[N - 1]`."""
    lines = [
        "loop_",
        *(f"_pdbx_struct_assembly_gen.{tag}" for tag in ("assembly_id", "oper_expression", "asym_id_list")),
    ]
    lines += [" ".join(row) for row in assemblies]
    lines += ["loop_", "_pdbx_struct_oper_list.id"]
    lines += [f"_pdbx_struct_oper_list.matrix[{i}][{j}]" for i in "123" for j in "123"]
    lines += [f"_pdbx_struct_oper_list.vector[{i}]" for i in "123"]
    lines += [f"{number} 1 0 0 0 1 0 0 0 1 {x} {y} {z}" for number, (x, y, z) in enumerate(shifts, 1)]
    return as_mmcif(structure) + "\n".join([*lines, ""])


def writer(folder):
    """A function that saves a structure, text or bytes under a name with no suffix."""

    def write(content):
        if isinstance(content, gemmi.Structure):
            content = as_mmcif(content)
        path = folder / f"file{len(list(folder.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def docked_dimer():
    """A model of the dimer 3d5t, distorted and with its second chain out of place; and that dimer."""
    reference = entry("3d5t")
    del reference[0]["B"][-5:]  # programs differ on which of two equally long chains is the receptor
    model = bend(reference.clone(), 1.0)
    move(model[0]["B"], degrees=(0, 8, 4), shift=(1.0, 1.5, 0))
    return model, reference
