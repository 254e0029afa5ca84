"""Several ligands in one record, counter-ions, metals however they are bonded, and ranked poses.

Each pose lies where the reference has it, so a ligand that is matched has an RMSD of 0.
"""

from functools import reduce

import numpy as np
import pytest
from pytest import approx
from rdkit import Chem

from cameo_ops.participants.replies.anonymous_ligands import anonymous_ligands
from cameo_ops.scoring import score
from cameo_ops.structure.ligands.files import read_ligand_files
from tests.scoring.ligands.complexes import (
    CHLOROQUINE,
    add_ligand,
    anonymised,
    as_sdf,
    bound,
    from_dictionary,
    ligand_of,
    molecule,
    pdb,
    shifted,
    without_ligands,
)
from tests.scoring.structures import assemble, xyz

NATIVE = bound("1cet")
SITE = xyz(ligand_of(NATIVE)).mean(axis=0)
METALS = Chem.MolFromSmarts("[Fe,Co,Mg]")


@pytest.fixture
def run(write):
    """Each list of molecules is one SDF file."""

    def run(*files, model=None, reference=NATIVE, truths=(), **options):
        structures = write(pdb(model or without_ligands(reference))), write(pdb(reference))
        poses = [write(file if isinstance(file, bytes) else as_sdf(*file)) for file in files]
        options |= {"model_ligands": poses, "reference_ligands": [write(as_sdf(*truths))] if truths else ()}
        return score(*structures, **{"scores": ["bisyrmsd", "ligand_success"], **options})

    return run


def atoms_of(pose):
    return list(zip((atom.GetSymbol() for atom in pose.GetAtoms()), pose.GetConformer().GetPositions(), strict=True))


def holding(**named):
    """The receptor with components of the dictionary, each a molecule and its atoms' names."""
    structure = without_ligands(NATIVE)
    for name, (pose, names) in named.items():
        for atom, atom_name in zip(add_ligand(structure, name, atoms_of(pose))[0]["Z"][-1], names, strict=True):
            atom.name = atom_name
    return structure


def one_record(*poses):
    return reduce(Chem.CombineMols, poses)


def rebonded(pose, keeps, kind=Chem.BondType.SINGLE):
    """With only some of each metal's bonds, by their number."""
    edited = Chem.RWMol(pose)
    for (metal,) in pose.GetSubstructMatches(METALS):
        for number, donor in enumerate(pose.GetAtomWithIdx(metal).GetNeighbors()):
            edited.RemoveBond(metal, donor.GetIdx())
            if keeps(number):
                edited.AddBond(donor.GetIdx(), metal, kind)
    return edited.GetMol()


def assert_all_placed(result, n_ligands):
    found = [(ligand.scores.get("bisyrmsd"), ligand.coverage) for ligand in result.ligands]
    assert found == [(approx(0, abs=0.002), 1)] * n_ligands, result.warnings


@pytest.mark.parametrize("name", ["HEM", "CLA", "B12", "CNC", "SF4", "FES"])
def test_a_complex_matches_however_its_metals_are_bonded(run, name):
    bonded, names = from_dictionary(name, SITE)
    unbonded, dative = rebonded(bonded, lambda _: False), rebonded(bonded, lambda _: True, Chem.BondType.DATIVE)
    for pose in (unbonded, dative, rebonded(bonded, lambda number: number % 2)):
        assert_all_placed(run([pose], reference=holding(**{name: (bonded, names)})), 1)
    found = run([bonded], truths=[unbonded])
    assert_all_placed(found, len(found.ligands))
    assert len(found.ligands) == 1 + (name == "CNC")  # its cyanide could be a ligand of its own


def test_an_iron_apart_from_its_haem_is_scored_where_it_is(run):
    haem, names = from_dictionary("HEM", SITE)
    reference = holding(HEM=(haem, names))
    ring, iron = Chem.GetMolFrags(rebonded(haem, lambda _: False), asMols=True, sanitizeFrags=False)
    assert_all_placed(run([iron, ring], reference=reference), 1)
    astray = run([one_record(ring, shifted(iron, (0, 0, 6)))], reference=reference)
    assert astray.scores["bisyrmsd"] == approx(6 / np.sqrt(43), abs=0.002)


@pytest.mark.parametrize("form", ["apart", "one record", "bonded", "one residue"])
def test_an_ion_that_is_a_ligand_of_its_own_stays_one(run, form):
    atp, names = from_dictionary("ATP", xyz(NATIVE).mean(axis=0))
    points, oxygen = atp.GetConformer().GetPositions(), names.index("O2G")
    ion = from_dictionary("MG", points[oxygen] + 1.4 * (points[oxygen] - points[names.index("PG")]))
    reference, both = holding(ATP=(atp, names), MG=ion), Chem.RWMol(one_record(atp, ion[0]))
    if form == "bonded":
        both.AddBond(oxygen, len(names), Chem.BondType.SINGLE)
    if form == "one residue":
        model = add_ligand(without_ligands(NATIVE), "LIG", atoms_of(both))
        assert_all_placed(run(model=model, reference=reference), 2)
    else:
        poses = [atp, ion[0]] if form == "apart" else [both]
        assert_all_placed(run(poses, reference=reference), 2)
        assert_all_placed(run(model=reference, truths=poses), 2)


def test_a_counter_ion_spoils_nothing(run):
    drug, chloride = molecule(ligand_of(NATIVE)), from_dictionary("CL", SITE + 7)[0]
    salt = one_record(chloride, drug)
    for result in (run([salt]), run(model=add_ligand(without_ligands(NATIVE), "LIG", atoms_of(salt)))):
        assert_all_placed(result, 1)
        assert ["1 heavy atom in" in warning and "(Cl)" in warning for warning in result.warnings] == [True]

    as_reference = run([drug], truths=[one_record(salt, from_dictionary("SO4", SITE - 7)[0])])
    assert [(each.component, each.relevant) for each in as_reference.ligands] == [
        ("CL", False),
        (None, True),
        ("SO4", False),
    ]
    assert as_reference.scores["ligand_success"] == 1
    assert run([drug], reference=add_ligand(without_ligands(NATIVE), "LIG", atoms_of(salt))).scores == approx(
        {"bisyrmsd": 0, "ligand_success": 1}, abs=0.002
    )


def test_the_parts_of_a_salt_describe_compounds(run):
    unnamed, salt = anonymised(NATIVE), f"{CHLOROQUINE}.OP(=O)(O)O"
    for text in (salt, Chem.MolToInchi(Chem.MolFromSmiles(salt))):
        assert "pose_valid" in run(model=unnamed, reference=unnamed, scores=["pose_valid"], compounds=[text]).scores


@pytest.fixture(scope="module")
def dimer():
    """Two chains with one oxamate each, and those as poses."""
    structure = bound("1i0z", "AB")
    poses = [Chem.MolFromPDBBlock(pdb(assemble({"A": [ligand_of(structure, "OXM", chain)]}))) for chain in "AB"]
    reference = without_ligands(structure)
    for pose in poses:
        add_ligand(reference, "OXM", atoms_of(pose))
    return reference, *poses


def test_fragments_of_one_record_are_separate_ligands(run, dimer):
    reference, first, second = dimer
    assert_all_placed(run([one_record(first, second)], reference=reference), 2)
    assert_all_placed(run([second, first], reference=reference, truths=[one_record(first, second)]), 2)


@pytest.mark.parametrize("shift", [(2.5, 0, 0), (0, 7, 0), (0, 0, -14)], ids=["overlaps", "beside", "same chain"])
@pytest.mark.parametrize("chains", ["A", "AB"])
def test_ranked_poses_are_no_further_chances_where_the_reference_has_two_copies(run, dimer, shift, chains):
    reference, right, other_site = dimer
    model, wrong = assemble({name: reference[0][name] for name in chains}), shifted(right, shift)
    alone, ranked = (run(poses, model=model, reference=reference) for poses in ([wrong], [wrong, right]))
    assert ranked.scores == alone.scores
    assert ranked.scores["ligand_success"] == 0
    assert "copies of OXM were left out" in ranked.warnings[-1]
    if chains == "AB":
        assert run([wrong, right, other_site], reference=reference).scores["ligand_success"] == 0.5


def test_the_anonymous_copy_keeps_which_poses_shared_a_file(run, dimer, write):
    reference, right, _ = dimer
    wrong = shifted(right, (0, 7, 0))
    for files, expected in (([[wrong, right]], 0), ([[wrong], [right]], 0.5)):
        copy = anonymous_ligands(read_ligand_files([write(as_sdf(*file)) for file in files], []))
        found = [run(*form, reference=reference).scores["ligand_success"] for form in (files, [copy])]
        assert found == [expected] * 2


def test_every_atom_that_is_not_scored_is_counted(run):
    drug, glycerol = molecule(ligand_of(NATIVE)), from_dictionary("GOL", SITE + 9)[0]
    replaced, stranger = run([drug, glycerol], model=NATIVE).warnings
    assert "22 heavy atoms in A.1001. (C18ClN3)" in replaced
    assert "the reference does not have" in stranger
    assert "6 heavy atoms" in stranger
    (without,) = run([drug], reference=without_ligands(NATIVE)).warnings
    assert "22 heavy atoms" in without
