"""Small pairs of a model and its reference, made from the bundled entries and the dictionary's ideal components."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from biotite.structure import info
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from cameo_ops.bundled import bundled_file
from tests.support.disguises.records import (
    Atom,
    Chain,
    Draft,
    Residue,
    bend,
    place,
    points,
    read_draft,
    residues_of,
)

_CONTACT = 3.2  # Å


@dataclass(frozen=True, eq=False)
class Subject:
    """Tests share these drafts, so they change only copies."""

    name: str
    model: Draft
    reference: Draft


@cache
def _entry(name):
    return read_draft(bundled_file(name))


def cut(entry, **stretches):
    """These slices of a bundled entry's chains, with the ligands that still touch them."""
    source = _entry(entry)
    chains = [
        chain.copy(residues=chain.residues[stretches[chain.id]]) for chain in source.chains if chain.id in stretches
    ]
    tree = KDTree(points(residues_of(chains)))
    return Draft(
        chains, [ligand.copy() for ligand in source.ligands if tree.query(points(ligand.residues))[0].min() < 4]
    )


def ideal(name, number, without=()):
    atoms = [atom for atom in info.residue(name) if atom.element != "H" and atom.atom_name not in without]
    return Residue(name, number, [Atom(str(a.atom_name), str(a.element), tuple(a.coord.tolist())) for a in atoms])


def strand(names):
    """Ideal nucleotides, each bonded to the one before and turned about that bond to where it has most room."""
    residues = [ideal(names[0], 1, ("OP3", "P", "OP1", "OP2"))]
    for number, name in enumerate(names[1:], 2):
        last, residue = residues[-1], ideal(name, number, ("OP3",))
        bond, aside = last.find("O3'") - last.find("C3'"), last.find("C3'") - last.find("C4'")
        bond /= np.linalg.norm(bond)
        aside -= aside @ bond * bond
        direction = 0.5 * bond + np.sqrt(0.75) * aside / np.linalg.norm(aside)  # trans, at 120°
        leaving = ideal(name, 0).find("OP3")
        aligned = Rotation.align_vectors(direction, residue.find("P") - leaving)[0].apply(points([residue]) - leaving)
        turns = [Rotation.from_rotvec(angle * direction).apply(aligned) + last.find("O3'") for angle in range(6)]
        tree = KDTree(points(residues))
        place([residue], max(turns, key=lambda xyz: np.sort(tree.query(xyz)[0])[4:12].sum()))
        residues.append(residue)
    return residues


def dock(draft, residues, direction):
    """Slide these residues towards the draft's centre from one side, until they touch it."""
    fixed = points(residues_of(draft.everything))
    tree, step = KDTree(fixed), np.array(direction) / np.linalg.norm(direction) / 10
    xyz = points(residues) - points(residues).mean(axis=0) + fixed.mean(axis=0) + 600 * step
    while tree.query(xyz, distance_upper_bound=_CONTACT)[0].min() > _CONTACT:
        xyz -= step
    place(residues, xyz)
    return residues


def _with_ligands(draft, **directions):
    for number, (name, direction) in enumerate(directions.items(), 501):
        (residue,) = dock(draft, [ideal(name, number)], direction)
        residue.is_hetero = True
        draft.ligands.append(Chain(draft.chains[0].id, [residue], has_ter=False, is_ligand=True))
    return draft


def _selenomethionines():
    draft = cut("1lfm", A=slice(None))
    for residue in (residue for residue in draft.residues if residue.name == "MET"):
        residue.name, residue.is_hetero = "MSE", True
        residue.atoms = [
            atom._replace(name="SE", element="SE") if atom.name == "SD" else atom for atom in residue.atoms
        ]
    return draft


def _symmetric_dimer():
    """The second chain is an exact copy of the first, as in an assembly that crystal symmetry makes."""
    draft = cut("3d5t", A=slice(70), B=slice(70))
    first, second = (np.array([residue.find("CA") for residue in chain.residues]) for chain in draft.chains)
    turn, _ = Rotation.align_vectors(second - second.mean(axis=0), first - first.mean(axis=0))
    copy = draft.chains[0].copy(id="B")
    place(copy.residues, turn.apply(points(copy.residues) - first.mean(axis=0)) + second.mean(axis=0))
    return Draft([draft.chains[0], copy])


def _nucleoprotein():
    draft = cut("1lfm", A=slice(None))
    draft.chains.append(Chain("D", dock(draft, strand([f"D{base}" for base in "GATTCAGCTC"]), (1, 0, 0))))
    draft.chains.append(Chain("R", dock(draft, strand("GGCUAACUGU"), (-1, 0, 0))))
    return draft


def _with_unresolved_loops(draft):
    """The model is whole, and each chain of the reference lacks a loop of its own."""
    model, reference = pair_of(draft)
    for index, chain in enumerate(reference.chains):
        del chain.residues[25 + 9 * index : 31 + 10 * index]
    return model, reference


def pair_of(draft):
    """A bent copy as the model, and the draft as its reference. Each lacks the ends of some lysines."""
    model, reference = draft.copy(), draft.copy()
    reference.is_reference = True
    bend(residues_of(model.everything), 1.0, seed=0)
    for start, side in enumerate((model, reference)):
        for lysine in [residue for residue in side.residues if residue.name == "LYS"][start::4]:
            lysine.atoms = [atom for atom in lysine.atoms if atom.name not in ("CD", "CE", "NZ")]
    return model, reference


def _symmetric_pair():
    model, _ = pair_of(reference := _symmetric_dimer())
    reference.is_reference = True
    return model, reference


_RECIPES = {
    "monomer": lambda: pair_of(_selenomethionines()),
    "monomer with insertion codes and a gap": lambda: pair_of(cut("1npm", A=slice(150))),
    "symmetric dimer": _symmetric_pair,
    "dimer with unresolved loops": lambda: _with_unresolved_loops(cut("1bmd", A=slice(70), B=slice(70))),
    "tetramer": lambda: pair_of(cut("1guz", **dict.fromkeys("ABCD", slice(135, 185)))),
    "protease and peptide": lambda: pair_of(cut("4zhl", U=slice(None), P=slice(None))),
    "heteromer with unresolved loops": lambda: _with_unresolved_loops(
        cut("1ldn", A=slice(70), B=slice(150, 250), C=slice(150, 250))
    ),
    "protein, DNA and RNA": lambda: pair_of(_nucleoprotein()),
    "drug": lambda: pair_of(cut("1cet", A=slice(110))),
    "haem, nucleotide and ion": lambda: pair_of(
        _with_ligands(cut("1lfm", A=slice(None)), HEM=(1, 0, 0), GDP=(-1, 0, 0), CA=(0, 1, 0))
    ),
}


@cache
def bundled_subjects():
    return [Subject(name, *recipe()) for name, recipe in _RECIPES.items()]
