"""Descriptors are typed as the PDB announces them, or as a chemist would, and not made by our code."""

import random

import pytest
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from cameo_ops.domain.entries import Ligand, Polymer, PolymerType
from cameo_ops.participants.profile import OptIn
from cameo_ops.participants.programs.acceptance import Accepts, fit, old_components
from cameo_ops.participants.query import Compound, make_query
from cameo_ops.wwpdb.descriptors import describe_ligand

BY_SMILES = Accepts.OLD_RESIDUES | Accepts.SMILES
BY_ID = BY_SMILES | Accepts.OLD_LIGANDS | Accepts.OLD_COMPLEXES
ASPIRIN = "CC(=O)Oc1ccccc1C(=O)O"
HEXAMMINE = "[NH3+][Co-3]([NH3+])([NH3+])([NH3+])([NH3+])[NH3+]"
HAEM = "Cc1c2n3c(c1CCC(=O)O)C=C4C(=C(C5=[N]4[Fe]36[N]7=C(C=C8N6C(=C5)C(=C8C)C=C)C(=C(C7=C2)C)C=C)C)CCC(=O)O"
MESOHAEM = HAEM.replace(")C=C)", ")CC)")


def fitted(*ligands, polymer=None, accepts=BY_ID):
    return fit(make_query("T", [polymer or Polymer("MKV")], ligands, tuple(OptIn)), accepts)


@pytest.mark.parametrize(
    ("ligand", "sent"),
    [
        (Ligand("AIN", smiles=ASPIRIN), "AIN"),
        (Ligand("AIN", smiles="CC(=O)Oc1ccccc1C(=O)[O-]"), "AIN"),
        (Ligand("EOH", "InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3"), "EOH"),
        (Ligand("ALA", smiles="C[C@H](N)C(=O)O"), "ALA"),
        (Ligand("ALA", smiles="CC(N)C(=O)O"), "ALA"),
        (Ligand("FUM", smiles="OC(=O)/C=C/C(=O)O"), "FUM"),
        (Ligand("HEM", smiles=HAEM), "HEM"),
        (Ligand("NCO", "InChI=1S/Co.6H3N/h;6*1H3/q+3;;;;;;", "N|[Co+3](|N)(|N)(|N)(|N)|N"), "NCO"),
        (Ligand("NCO", smiles=HEXAMMINE), "NCO"),
        (Ligand("OEX"), "OEX"),
        (Ligand("SOD", smiles="[Na+]"), "NA"),
        (Ligand("CLA", smiles="[Cl-]"), "CL"),
        (Ligand("FE", smiles="[Fe+2]"), "FE2"),
    ],
)
def test_an_old_component_goes_by_id(ligand, sent):
    query = fitted(ligand)
    assert ([(found.text, found.is_id) for found in query.ligands], query.changes) == ([(sent, True)], ())
    assert Compound(ligand).spelled("component") == sent


@pytest.mark.parametrize(
    ("name", "smiles"),
    [
        *((name, ASPIRIN) for name in ("LIG", "UNL", "UNX", "MOL", "ATP", "ZN")),
        ("AIN", "CC(=O)Oc1ccc(cc1)C(=O)O"),  # the para isomer
        ("ALA", "C[C@@H](N)C(=O)O"),  # D-alanine
        ("FUM", r"OC(=O)/C=C\C(=O)O"),  # maleic acid
        ("PLQ", "Oc1ccc(O)cc1"),  # the quinone's reduced form
        ("HEM", MESOHAEM),
    ],
)
def test_a_name_never_sends_another_molecule(name, smiles):
    ligand = Ligand(name, smiles=smiles)
    (sent,) = fitted(ligand).ligands
    assert not sent.is_id
    assert sent.text == smiles or name == "HEM"
    assert (Compound(ligand).spelled("component"), Compound(ligand).spelled("smiles")) == (None, smiles)


@pytest.mark.parametrize("name", ["A1AAA", "A1ZZZ", "YV6", "0IL", "LIG"])
def test_an_id_that_is_new_redefined_late_or_obsolete_is_not_sent(name):
    """Boltz built the former YV6, which had another ring. 0IL came out over ten years after its date."""
    assert fitted(Ligand(name)).changes == (
        f"the ligand {name} is left out, since it has no valid SMILES and cannot go by id",
    )
    assert Compound(Ligand(name)).spelled("component") == name


@pytest.mark.slow
def test_the_dictionarys_own_molecules_go_by_id_and_under_no_other():
    names = random.Random(0).sample(sorted(old_components()), 60)
    ligands = [describe_ligand(name) for name in [*names, "HEM", "CLA", "B12", "SF4"]]
    assert [sent.text for sent in fitted(*ligands).ligands] == [ligand.component_id for ligand in ligands]
    swapped = [Ligand(name, smiles=ligand.smiles) for name, ligand in zip(names[1:], ligands, strict=False)]
    assert not any(sent.is_id for sent in fitted(*(ligand for ligand in swapped if ligand.smiles)).ligands)


@pytest.mark.parametrize("ligand", [Ligand("UNL"), Ligand("UNX"), Ligand("UNX", smiles="*")])
def test_unknown_chemistry_is_not_sent(ligand):
    query = fitted(ligand)
    assert (query.ligands, len(query.changes)) == ((), 1)
    assert [Compound(ligand).spelled(form) for form in ("component", "smiles", "inchi")] == [None] * 3


def test_a_smiles_that_no_program_reads_gives_way_to_the_inchi():
    (sent,) = fitted(Ligand("A1ZZZ", "InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3", "C|C|O")).ligands
    assert sent.text == "CCO"


@pytest.mark.parametrize(
    ("smiles", "formula", "ion"), [(HEXAMMINE, "H18CoN6+3", "[Co+3]"), (HAEM, "C34H32FeN4O4", "[Fe+2]")]
)
def test_a_complex_that_goes_as_smiles_has_its_metal_apart(smiles, formula, ion):
    query = fitted(Ligand("A1ZZZ", smiles=smiles))
    text = query.ligands[0].text
    assert (CalcMolFormula(Chem.MolFromSmiles(text)), ion in text.split(".")) == (formula, True)
    assert "as a free ion" in query.changes[0]


@pytest.mark.parametrize("smiles", ["[O-][V](=O)([O-])[O-]", "S1[Fe]S[Fe]1"])
def test_anions_and_clusters_stay_whole(smiles):
    query = fitted(Ligand("A1ZZZ", smiles=smiles), accepts=BY_SMILES)
    assert (query.ligands[0].text, query.changes) == (smiles, ())


@pytest.mark.parametrize(
    ("kind", "canonical", "announced", "sent", "change"),
    [
        ("protein", "MSSV", "M(SEP)(A1ZZZ)V", "M(SEP)SV", "A1ZZZ is sent as its parent S"),
        ("protein", "MXV", "M(A1ZZZ)V", "MXV", "A1ZZZ is sent as an unknown residue"),
        ("protein", "MNV", "M(A1ZZZ)V", "MNV", "A1ZZZ is sent as its parent N"),
        ("protein", "MKV", "M(ATP)V", "MKV", "another molecule of that name"),
        ("protein", "XKX", "(ACE)K(NH2)", "(ACE)K(NH2)", None),
        ("protein", "KMTYGV", "K(MSE)(CRO)V", "K(MSE)(CRO)V", None),
        ("protein", "KMTYGVS", "K(MSE)(A1ZZZ)V(SEP)", "K(MSE)TYGV(SEP)", "its parent TYG"),
        ("protein", "KSTYGV", "K(A1ZZZ)(CRO)V", "KS(CRO)V", "its parent S"),
        ("protein", "KTYGV", "A(A1ZZZ)V", "AXV", "an unknown residue"),
        ("protein", "MUV", None, "MCV", "the letter U is sent as C"),
        ("protein", "MUV", "M(SEC)V", "M(SEC)V", None),
        ("dna", "ACU", "(DA)(A1ZZZ)(DU)", "AC(DU)", "its parent C"),
        ("rna", "ANG", "A(N)G", "ANG", "N is sent as an unknown residue"),
        ("rna", "ATG", "A(DT)G", "AUG", "the letter T is sent as U"),
    ],
)
def test_a_residue_that_a_program_may_lack_goes_as_its_parent(kind, canonical, announced, sent, change):
    query = fitted(polymer=Polymer(canonical, PolymerType(kind), announced))
    assert query.chains[0].bracketed == sent
    assert [change in said for said in query.changes] == ([True] if change else [])


def test_a_program_without_modified_residues_gets_the_canonical_sequence():
    query = fitted(Ligand("ATP"), polymer=Polymer("KMTYGV", bracketed="K(MSE)(CRO)V"), accepts=Accepts(0))
    assert (query.chains[0].bracketed, query.ligands, query.changes) == ("KMTYGV", (), ())
