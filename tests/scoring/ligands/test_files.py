"""One pose in each format of ligand files, as programs write them, and files that cannot be read."""

import gzip

import gemmi
import numpy as np
import pytest
from pytest import approx
from rdkit import Chem

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.replies.anonymous_ligands import anonymous_ligands
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.steps.workers.job_types import ReferenceFiles
from cameo_ops.steps.workers.scoring_jobs import score_model
from cameo_ops.structure.ligands.files import is_ligand_file, read_ligand_files
from tests.scoring.ligands.complexes import (
    add_ligand,
    as_sdf,
    bound,
    ligand_of,
    molecule,
    pdb,
    shifted,
    without_ligands,
)
from tests.scoring.structures import assemble, writer

NATIVE = bound("1cet")
RIGHT = molecule(ligand_of(NATIVE))
POSE = shifted(RIGHT, (0.6, 0, 0.8))  # 1 Å off
SCORES = ["bisyrmsd", "ligand_success"]


def mol2(pose, type_of=lambda atom: atom.GetSymbol() + ".ar" * atom.GetIsAromatic(), order_of=None, extra=()):
    points = pose.GetConformer().GetPositions()
    atoms = [
        "{} {}{} {:.4f} {:.4f} {:.4f} {} 1 UNL1 0.0".format(n, atom.GetSymbol(), n, *points[n - 1], type_of(atom))
        for n, atom in enumerate(pose.GetAtoms(), 1)
    ] + list(extra)
    order_of = order_of or (lambda bond: "ar" if bond.GetIsAromatic() else int(bond.GetBondTypeAsDouble()))
    bonds = [
        f"{n} {b.GetBeginAtomIdx() + 1} {b.GetEndAtomIdx() + 1} {order_of(b)}" for n, b in enumerate(pose.GetBonds())
    ]
    head = ["# Name: maker", "@<TRIPOS>MOLECULE", "maker", f"{len(atoms)} {len(bonds)}", "SMALL", "NO_CHARGES", ""]
    return "\n".join([*head, "@<TRIPOS>ATOM", *atoms, "@<TRIPOS>BOND", *bonds])


def gaff(atom):
    return {"C": "ca" if atom.GetIsAromatic() else "c3", "N": "nb", "H": "ho"}.get(atom.GetSymbol(), "cl")


def atom_line(serial, name, point, kind):
    return "ATOM  {:5}  {:3} UNL     1    {:8.3f}{:8.3f}{:8.3f}  1.00  0.00    +0.100 {}\n".format(
        serial, name, *point, kind
    )


def tree(pose):
    """As Meeko writes it, with the two atoms that stand for an opened ring."""
    smiles, points = Chem.MolToSmiles(pose), pose.GetConformer().GetPositions()
    order = pose.GetSubstructMatch(Chem.MolFromSmiles(smiles))
    indices = [f" {at} {atom + 1}" for at, atom in enumerate(order, 1)]
    kinds = [{"N": "NA"}.get(a.GetSymbol(), "A" if a.GetIsAromatic() else a.GetSymbol()) for a in pose.GetAtoms()]
    kinds[kinds.index("C")] = "CG0"
    lines = [atom_line(a.GetIdx() + 1, a.GetSymbol(), points[a.GetIdx()], kinds[a.GetIdx()]) for a in pose.GetAtoms()]
    lines += [atom_line(90, "G", points[3], "G0"), atom_line(91, "H", points[0] + (0, 0, 1), "HD")]
    remarks = [f"SMILES {smiles}", "SMILES IDX" + "".join(indices[:9]), "SMILES IDX" + "".join(indices[9:])]
    body = ["ROOT\n", *lines[:5], "ENDROOT\nBRANCH   1   6\n", *lines[5:], "ENDBRANCH   1   6\nTORSDOF 1\n"]
    return "".join([*(f"REMARK {remark}\n" for remark in remarks), *body])


def vina(*texts):
    result = "REMARK VINA RESULT:    -7.0      0.000      0.000\nREMARK  Name = maker\n"
    return "".join(f"MODEL {n}\n{result}{text}ENDMDL\n" for n, text in enumerate(texts, 1))


def bare_pdb(pose):
    """No bonds, no element column, and every name in column 14."""
    points = pose.GetConformer().GetPositions()
    lines = (
        atom_line(n, f"{atom.GetSymbol().upper()}{n % 9}", points[n], "") for n, atom in enumerate(pose.GetAtoms())
    )
    return "".join(line[:66] + "\n" for line in lines)


def without_bonds(pose):
    edited = Chem.RWMol(pose)
    for bond in pose.GetBonds():
        edited.RemoveBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())
    return edited


SIDE_CHAIN = f"BEGIN_RES SER A  9\nROOT\n{atom_line(1, 'OG', (9, 9, 9), 'OA')}ENDROOT\nEND_RES SER A  9\n"
FORMS = {
    "mol2": lambda: mol2(POSE),
    "mol2 of Amber": lambda: mol2(Chem.AddHs(POSE, addCoords=True), gaff).replace("\n", "\r\n"),
    "mol2 with a lone pair": lambda: mol2(POSE, order_of=lambda _: "un", extra=["99 **** 1.0 2.0 3.0 LP"]),
    "mol2, ranked": lambda: f"{mol2(POSE)}\n{mol2(RIGHT)}\n",
    "pdbqt": lambda: tree(POSE),
    "pdbqt without remarks": lambda: tree(POSE).partition("\nROOT")[1] + tree(POSE).partition("\nROOT")[2],
    "vina": lambda: vina(tree(POSE) + SIDE_CHAIN, tree(RIGHT) + SIDE_CHAIN),
    "pdb": lambda: Chem.MolToPDBBlock(Chem.AddHs(POSE, addCoords=True)),
    "pdb without elements": lambda: bare_pdb(POSE),
    "pdb, ranked": lambda: f"MODEL 1\n{bare_pdb(POSE)}ENDMDL\nMODEL 2\n{bare_pdb(RIGHT)}ENDMDL\nEND\n",
    "mmcif": lambda: gemmi.read_pdb_string(Chem.MolToPDBBlock(POSE)).make_mmcif_document().as_string(),
    "sdf without bonds": lambda: "maker" + as_sdf(without_bonds(POSE)),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    write = writer(tmp_path_factory.mktemp("files"))
    receptor, reference = write(pdb(without_ligands(NATIVE))), prepare_reference(write(pdb(NATIVE)))
    return lambda *texts: score(receptor, reference, model_ligands=list(map(write, texts)), scores=SCORES)


@pytest.mark.parametrize("form", FORMS)
def test_a_pose_scores_alike_in_any_format_and_as_its_anonymous_copy(run, write, form):
    text = FORMS[form]().encode()
    copy = anonymous_ligands(read_ligand_files([write(text)], []))
    for content in (text, gzip.compress(text), copy):
        assert run(content).scores == approx({"bisyrmsd": 1, "ligand_success": 1}, abs=0.002)
    assert is_ligand_file(text)
    assert not [word for word in (b"maker", b"RDKit", b"VINA") if word in copy]


@pytest.mark.parametrize("form", ["mol2", "mol2 of Amber", "pdbqt"])
def test_a_reference_in_these_formats_brings_its_bond_orders(write, form):
    path = write(pdb(NATIVE))
    found, expected = (
        score(path, path, reference_ligands=[write(text)], scores=["pose_valid"]).ligands[0]
        for text in (FORMS[form](), as_sdf(POSE))
    )
    assert (found.scores, found.failed_checks) == (expected.scores, expected.failed_checks)
    assert "pose_valid" in found.scores


@pytest.mark.parametrize(
    "smiles", ["OCc1c[nH]c2ccccc12", "C[n+]1cccc(C(N)=O)c1", "Cc1ccc(cc1)[N+](=O)[O-]", "CC(=O)O", "C[N+](C)(C)CCO"]
)
@pytest.mark.parametrize("hydrogens", [True, False])
def test_a_mol2_record_is_the_molecule_that_it_was_written_from(write, smiles, hydrogens):
    """With SYBYL's "aromatic" bonds in acids and nitro groups."""
    compound = Chem.AddHs(Chem.MolFromSmiles(smiles)) if hydrogens else Chem.MolFromSmiles(smiles)
    Chem.rdDepictor.Compute2DCoords(compound)
    shared = [
        {centre, end}
        for first, centre, second in compound.GetSubstructMatches(Chem.MolFromSmarts("O=[C,N]O"))
        for end in (first, second)
    ]

    def order_of(bond):
        is_aromatic = bond.GetIsAromatic() or {bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()} in shared
        return "ar" if is_aromatic else int(bond.GetBondTypeAsDouble())

    (found,) = read_ligand_files([write(mol2(compound, order_of=order_of))], [])
    assert Chem.MolToSmiles(Chem.MolFromMolBlock(found.molfile)) == Chem.CanonSmiles(smiles)


def test_meekos_remarks_keep_a_bond_that_docking_has_stretched(write):
    torn = Chem.Mol(RIGHT)
    (chlorine,) = torn.GetSubstructMatch(Chem.MolFromSmarts("Cl"))
    torn.GetConformer().SetAtomPosition(chlorine, (torn.GetConformer().GetPositions()[chlorine] + 3).tolist())
    (found,) = read_ligand_files([write(tree(torn))], [])
    assert len(found.bonds) == RIGHT.GetNumBonds()


def test_what_vina_ranks_lower_is_left_out_wherever_it_lies(write):
    warnings = []
    text = vina(tree(POSE) + tree(shifted(POSE, (30, 0, 0))) + SIDE_CHAIN, tree(shifted(POSE, (60, 0, 0))))
    assert len(read_ligand_files([write(text)], warnings)) == 2
    assert ["1 heavy atom in" in warnings[0], "22 heavy atoms in" in warnings[1]] == [True, True]


def test_a_peptide_in_a_file_of_ligands_is_one_molecule_and_a_receptor_is_none(run, write):
    peptide, receptor = pdb(assemble({"A": list(NATIVE[0]["A"])[:3]})), pdb(NATIVE)
    assert [len(found.xyz) for found in read_ligand_files([write(peptide)], [])] == [peptide.count("\nATOM")]
    assert not any(is_ligand_file(text.encode()) for text in (peptide, receptor, "Dear all"))
    with pytest.raises(InputError, match="heavy atoms, and a ligand has"):
        run(receptor)


BROKEN = {
    "the file is empty": lambda: b"",
    "no ligand in the": lambda: b"Segmentation fault\n",
    "breaks off before": lambda: gzip.compress(as_sdf(POSE).encode())[:100],
    "not a valid molfile": lambda: (as_sdf(POSE) + as_sdf(POSE)[:400]).encode(),
    "not a valid MOL2": lambda: mol2(POSE).rsplit("\n", 3)[0].encode(),
    "torsions breaks off": lambda: "".join(tree(POSE).splitlines(True)[:-5]).encode(),
    "not a number": lambda: bare_pdb(POSE).replace(bare_pdb(POSE)[30:38], "     nan").encode(),
    "coordinates are 0": lambda: as_sdf(shifted(POSE, -POSE.GetConformer().GetPositions())).encode(),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_file_that_cannot_be_read_is_an_error_on_either_side(run, write, cause):
    text = BROKEN[cause]()
    for attempt in (lambda: run(text), lambda: prepare_reference(write(pdb(NATIVE)), ligands=[write(text)])):
        with pytest.raises(InputError, match=cause) as refusal:
            attempt()
        assert refusal.value.reason == "bad_ligand"


@pytest.mark.slow
def test_in_a_round_a_model_counts_without_its_broken_file():
    receptor, reference = (pdb(structure).encode() for structure in (without_ligands(NATIVE), NATIVE))
    with_file, without = (
        score_model(files, ReferenceFiles((reference,), ())) for files in ((receptor, b"junk"), (receptor,))
    )
    assert with_file.scores["lddt"] == without.scores["lddt"] > 0.99
    assert with_file.scores["ligand_success"] == 0
    assert "model_ligand_1.sdf was left out" in with_file.warnings[-1]


def test_an_atom_of_no_known_element_is_an_error_only_if_a_ligand_is_missed(run, write):
    with pytest.raises(InputError, match="which element its atom QQ"):
        run(bare_pdb(POSE).replace(" CL", " QQ"))
    model = write(pdb(add_ligand(NATIVE.clone(), "LIG", [("X", np.ones(3))])))
    assert score(model, write(pdb(NATIVE)), scores=SCORES).scores["ligand_success"] == 1
