"""Ligands as docking programs write them: in files of their own, or in the model's file without their names."""

from collections import Counter
from typing import NamedTuple

from biotite.structure import BondType, info

from tests.support.disguises.numbering import renumber
from tests.support.disguises.records import Atom, Chain, Residue, require, residues_of
from tests.support.disguises.writers import pdb_lines

_METALS = {"FE", "MG", "ZN", "CO", "CA", "NA"}
_AROMATIC = {BondType.AROMATIC_SINGLE: 1, BondType.AROMATIC_DOUBLE: 2}


class Molecule(NamedTuple):
    atoms: list[Atom]
    charges: list[int]
    bonds: list[tuple[int, int, int, bool]]  # two atoms, the order, and whether it is aromatic

    def moved(self, distance):
        atoms = [atom._replace(xyz=(atom.xyz[0] + distance, *atom.xyz[1:])) for atom in self.atoms]
        return self._replace(atoms=atoms)

    def joined(self, other):
        bonds = [(a + len(self.atoms), b + len(self.atoms), *rest) for a, b, *rest in other.bonds]
        return Molecule(self.atoms + other.atoms, self.charges + other.charges, self.bonds + bonds)

    def is_aromatic(self, index):
        return any(aromatic for *ends, _, aromatic in self.bonds if index in ends)

    def orders(self, index):
        return [order for *ends, order, _ in self.bonds if index in ends]


def molecule_of(residue, random):
    """The residue's atoms in another order, with the dictionary's bonds and charges."""
    component, atoms = info.residue(residue.name), random.sample(residue.atoms, len(residue.atoms))
    charges = dict(zip(component.atom_name.tolist(), component.charge.tolist(), strict=True))
    index = {atom.name: at for at, atom in enumerate(atoms)}
    require(index.keys() <= charges.keys())
    bonds = [
        (index[a], index[b], _AROMATIC.get(kind, int(kind)), kind in _AROMATIC)
        for (a, b), kind in info.bonds_in_residue(residue.name).items()
        if a in index and b in index
    ]
    return Molecule(atoms, [charges[atom.name] for atom in atoms], bonds)


def _by_element(atoms):
    """Named C1, C2, N1 and so on."""
    seen = Counter()
    for atom in atoms:
        seen[atom.element] += 1
        yield atom._replace(name=f"{atom.element}{seen[atom.element]}")


def sdf(molecules):
    lines = []
    for atoms, charges, bonds in molecules:
        lines += [
            "pose",
            "  docking           3D",
            "",
            f"{len(atoms):3}{len(bonds):3}  0  0  0  0  0  0  0  0999 V2000",
        ]
        lines += [
            "{:10.4f}{:10.4f}{:10.4f} {:3} 0  0  0  0  0".format(*atom.xyz, atom.element.title()) for atom in atoms
        ]
        lines += [f"{a + 1:3}{b + 1:3}{order:3}  0" for a, b, order, _ in bonds]
        lines += [f"M  CHG  1{at:4}{charge:4}" for at, charge in enumerate(charges, 1) if charge]
        lines += ["M  END", "> <score>", "-9.1", "", "$$$$"]
    return "\n".join([*lines, ""])


def _sybyl_type(molecule, index):
    element = molecule.atoms[index].element.title()
    if element in "CN" and molecule.is_aromatic(index):
        return f"{element}.ar"
    if element in "CNO":
        return f"{element}.{4 - max(molecule.orders(index), default=1)}"
    return f"{element}.3" if element in "PS" else element


def mol2(molecules):
    lines = []
    for molecule in molecules:
        lines += ["@<TRIPOS>MOLECULE", "pose", f"{len(molecule.atoms)} {len(molecule.bonds)} 1 0 0", "SMALL"]
        lines += ["NO_CHARGES", "", "@<TRIPOS>ATOM"]
        for at, atom in enumerate(_by_element(molecule.atoms)):
            xyz = "{:10.4f}{:10.4f}{:10.4f}".format(*atom.xyz)
            lines.append(f"{at + 1:7} {atom.name:8}{xyz} {_sybyl_type(molecule, at):6} 1 UNL1 0.0000")
        lines.append("@<TRIPOS>BOND")
        for at, (a, b, order, is_aromatic) in enumerate(molecule.bonds, 1):
            lines.append(f"{at:6}{a + 1:6}{b + 1:6} {'ar' if is_aromatic else order}")
    return "\n".join([*lines, ""])


def _pose_lines(atoms, is_hetero):
    return pdb_lines([Chain("", [Residue("UNL", 1, list(atoms), is_hetero=is_hetero)], has_ter=False)])


def _as_models(texts):
    return "".join(f"MODEL {number}\n{text}ENDMDL\n" for number, text in enumerate(texts, 1))


def pdb(molecules):
    texts = ["".join(_pose_lines(_by_element(molecule.atoms), is_hetero=True)) for molecule in molecules]
    return (texts[0] if len(texts) == 1 else _as_models(texts)) + "END\n"


def _with_autodock_type(line, is_aromatic=False):
    element = line[76:78].strip().title()
    kind = {"C": "A" if is_aromatic else "C", "N": "NA" if is_aromatic else "N", "O": "OA", "S": "SA"}
    return f"{line[:66]}    +0.050 {kind.get(element, element):2}\n"


def _torsion_tree(molecule):
    lines = _pose_lines([atom._replace(name=atom.element) for atom in molecule.atoms], is_hetero=False)
    atoms = "".join(_with_autodock_type(line, molecule.is_aromatic(at)) for at, line in enumerate(lines))
    return f"ROOT\n{atoms}ENDROOT\nTORSDOF 0\n"


def pdbqt(molecules):
    return _as_models(f"REMARK VINA RESULT:    -9.1  0.000  0.000\n{_torsion_tree(pose)}" for pose in molecules)


def _taken_out(draft, random):
    """A reference keeps its ligands, as their ids decide which are relevant."""
    require(draft.ligands and not draft.is_reference)
    molecules = [molecule_of(ligand.residues[0], random) for ligand in draft.ligands]
    draft.ligands = []
    return molecules


def _a_file_for_each(draft, molecules, writer):
    draft.poses = {f"pose{n}.{writer.__name__}": writer([molecule]) for n, molecule in enumerate(molecules, 1)}


def poses_as_sdf(draft, random):
    draft.poses = {"poses.sdf": sdf(_taken_out(draft, random))}


def poses_as_mol2(draft, random):
    _a_file_for_each(draft, _taken_out(draft, random), mol2)


def poses_as_pdb(draft, random):
    _a_file_for_each(draft, _taken_out(draft, random), pdb)


def poses_as_pdbqt(draft, random):
    _a_file_for_each(draft, _taken_out(draft, random), pdbqt)


def poses_as_fragments(draft, random):
    require(len(draft.ligands) > 1)
    whole, *others = _taken_out(draft, random)
    for other in others:
        whole = whole.joined(other)
    _a_file_for_each(draft, [whole], random.choice([sdf, mol2]))


def poses_with_a_counter_ion(draft, random):
    molecules = _taken_out(draft, random)
    x = max(atom.xyz[0] for atom in molecules[0].atoms) + 4
    chloride = Molecule([Atom("CL", "CL", (x, *molecules[0].atoms[0].xyz[1:]))], [-1], [])
    _a_file_for_each(draft, [molecules[0].joined(chloride), *molecules[1:]], random.choice([sdf, mol2]))


def poses_with_an_unbonded_metal(draft, random):
    molecules, unbonded = _taken_out(draft, random), []
    for molecule in molecules:
        bonds = [bond for bond in molecule.bonds if not _METALS & {molecule.atoms[end].element for end in bond[:2]}]
        unbonded.append(molecule._replace(bonds=bonds))
    require(unbonded != molecules)
    _a_file_for_each(draft, unbonded, sdf)


def ranked_poses(draft, random):
    """Each ligand's file goes on with two further poses, of which the last may lie apart."""
    require(len({ligand.residues[0].name for ligand in draft.ligands}) == len(draft.ligands))
    writer, distances = random.choice([sdf, mol2, pdb, pdbqt]), (0, -0.7, random.choice([1.5, 20]))
    ranked = [[molecule.moved(distance) for distance in distances] for molecule in _taken_out(draft, random)]
    draft.poses = {f"poses{n}.{writer.__name__}": writer(poses) for n, poses in enumerate(ranked, 1)}


def complex_as_pdbqt(draft, random):
    """The receptor's file, and after it the pose's."""
    require(draft.format == "pdb" and len(draft.ligands) == 1)
    (pose,) = _taken_out(draft, random)

    def convert(text):
        lines = [line for line in text.splitlines(keepends=True) if line != "END\n"]
        typed = (_with_autodock_type(line) if line.startswith(("ATOM", "HETATM")) else line for line in lines)
        return "".join(typed) + _torsion_tree(pose)

    draft.edits.append(convert)


def nameless_ligands(draft, random):
    require(draft.ligands and not draft.is_reference)
    name = random.choice(["LIG", "UNL", "MOL"])
    for residue in (ligand.residues[0] for ligand in draft.ligands):
        residue.name, residue.atoms = name, list(_by_element(random.sample(residue.atoms, len(residue.atoms))))


def ligands_numbered_from_one(draft, random):
    """Under the receptor's chain id, whose first residues may have the same numbers."""
    require(draft.ligands and draft.format == "pdb")
    renumber(residues_of(draft.ligands), 1)


def ligands_as_unk(draft, random):
    """In ATOM records of the last chain, with no TER before them. UNK is also the unknown amino acid."""
    require(draft.ligands and not draft.is_reference)
    draft.chains[-1].has_ter = False
    for number, ligand in enumerate(draft.ligands, 9000):
        atoms = list(_by_element(ligand.residues[0].atoms))
        ligand.id, ligand.residues = draft.chains[-1].id, [Residue("UNK", number, atoms)]


def ligands_without_elements(draft, random):
    """All names start in column 14, where chlorine looks like carbon."""
    require(draft.format == "pdb")
    nameless_ligands(draft, random)
    for residue in (ligand.residues[0] for ligand in draft.ligands):
        residue.atoms = [atom._replace(element=atom.element[0]) for atom in residue.atoms]
    if random.random() < 0.5:  # or else the column has only the element's first letter
        draft.omitted.add("type_symbol")
