"""lDDT-BS, and the means over relevant ligands."""

import pytest
from pytest import approx
from scipy.spatial.distance import cdist

from cameo_ops.domain.ligands import ADDITIVES, ScoredLigand, ligand_means
from cameo_ops.scoring import score
from cameo_ops.structure.components import component
from tests.scoring.ligands.complexes import add_ligand, bound, pdb, without_ligands
from tests.scoring.structures import DATA, assemble, bend, entry, ring, xyz

BY_CLASS = ["lddt_bs", "lddt_bs_ion", "lddt_bs_organic", "lddt_bs_peptide", "lddt_bs_nucleotide"]


@pytest.fixture
def sites(write):
    return lambda model, reference, **more: score(write(pdb(model)), write(pdb(reference)), scores=BY_CLASS, **more)


@pytest.mark.parametrize(
    ("model", "chain", "reference", "ligand", "residues", "expected"),
    [
        ("1ceq", "A", "1cet", "CLQ", 10, 0.9394),
        ("1i0z", "B", "1i0z", "NAI", 23, 0.9636),
        ("1i0z", "B", "1i0z", "OXM", 8, 0.9495),
        ("3gvh", "B", "3gvh", "NAD", 19, 0.9866),
    ],
)
def test_it_is_the_mean_of_openstructures_local_lddt(sites, model, chain, reference, ligand, residues, expected):
    """From `scripts/record_binding_sites.py`, with OpenStructure 2.3.1, which paired residues by number."""
    result = sites(without_ligands(bound(model, chain)), bound(reference), alignment="residue-number")
    (found,) = (scored for scored in result.ligands if scored.component == ligand)
    assert (len(found.binding_site), found.scores["lddt_bs"]) == (residues, approx(expected, abs=0.001))


def test_the_best_chain_counts_and_an_unmodelled_residue_scores_zero(sites):
    reference = bound("1cet")
    chain = without_ligands(reference)[0]["A"]
    model = assemble({"A": chain, "B": chain})
    bend(model[0]["A"], 3.0)
    for atom in (atom for residue in model[0]["A"] for atom in residue):
        atom.pos.x += 100
    whole = sites(model, reference)
    assert whole.scores["lddt_bs"] == 1
    site = whole.ligands[0].binding_site
    holed = assemble({"A": [residue for residue in chain if f"A.{residue.seqid.num}." != site[0]]})
    assert 0.8 < sites(holed, reference).scores["lddt_bs"] < 1 - 1 / len(site)


def test_an_ion_has_a_radius_of_three_and_additives_are_left_out_of_the_means(sites):
    reference = bound("2x0i")
    model = bend(without_ligands(reference), 2.0)
    result = sites(model, reference)
    nad, sulfate, _ = result.ligands
    kinds = [(ligand.kind, ligand.relevant) for ligand in result.ligands]
    assert kinds == [("organic", True), ("ion", False), ("ion", False)]
    protein = without_ligands(reference)[0]["A"]
    near = [residue for residue in protein if cdist(xyz(residue), xyz(reference[0]["A"][-2])).min() <= 3]
    assert len(sulfate.binding_site) == len(near) > 0
    assert result.scores == dict.fromkeys(["lddt_bs", "lddt_bs_organic"], nad.scores["lddt_bs"])
    assert result.unscored["lddt_bs_ion"] == "no_relevant_ligand"
    changed = sites(model, reference, relevant=["so4"], irrelevant=["NAD"])
    assert changed.scores == dict.fromkeys(["lddt_bs", "lddt_bs_ion"], sulfate.scores["lddt_bs"])


@pytest.mark.parametrize("copies", [3, 9])  # every combination of chains is tried, or only the likely ones
def test_a_site_between_chains_needs_those_chains_and_no_others(sites, copies):
    chains = list(ring(copies)[0])
    reference = assemble(dict(zip("ABCDEFGHI", chains, strict=False)))
    apart = cdist(xyz(chains[0]), xyz(chains[1]))
    add_ligand(reference, "LIG", [("C", xyz(chains[0])[apart.min(axis=1).argmin()] + 0.5)])
    add_ligand(reference, "LIG", [("C", xyz(chains[1])[apart.min(axis=0).argmin()] + 0.5)])
    model = assemble(dict(zip("ABCDEFGHI", chains[::2] + chains[1::2], strict=False)))
    found = sites(model, reference).ligands[0]
    assert {key[0] for key in found.binding_site} >= {"A", "B"}
    assert found.scores == approx({"lddt_bs": 1}, abs=0.001)
    forming = sorted({key[0] for key in found.binding_site})
    assert len(forming) < 9
    model = assemble({name: chains[ord(name) - ord("A")] for name in forming})
    assert sites(model, reference).ligands[0].scores == approx({"lddt_bs": 1}, abs=0.001)
    del model[0][-1]
    assert sites(model, reference).ligands[0].unscored == {"lddt_bs": "oligomeric_state"}


def test_a_short_peptide_is_a_ligand_that_the_model_need_not_have(write):
    result = score(write(pdb(entry("4zhl", "U"))), DATA / "targets/4zhl.cif.gz", scores=BY_CLASS)
    (peptide,) = result.chain_ligands
    assert (peptide.kind, peptide.component) == ("peptide", "CPAYSRYIGC")
    assert result.scores == approx({"lddt_bs": 1, "lddt_bs_peptide": 1}, abs=0.001)


def test_every_compound_weighs_the_same_and_only_the_models_faults_count_against_it():
    def ligand(name, outcome, relevant=True, assembly="1"):
        sides = ({}, {"bisyrmsd": outcome}) if isinstance(outcome, str) else ({"bisyrmsd": outcome}, {})
        return ScoredLigand(name, name, "organic", relevant, (assembly,), *sides)

    ligands = [ligand("ATP", 1.0), ligand("ATP", 2.0), ligand("ATP", "stoichiometry"), ligand("ATP", 1.5)]
    ligands += [ligand("NAD", 5.0), ligand("NAD", 0.5, assembly="2"), ligand("FAD", "identity")]
    ligands += [ligand("GOL", 9.0, relevant=False), ligand("HEM", "target_binding_site")]
    scores, _ = ligand_means(ligands)
    assert scores == approx({"bisyrmsd": (1.5 + 0.5) / 2, "ligand_success": (0.5 + 1 + 0) / 3})


def test_every_additive_is_in_the_dictionary():
    assert [name for name in sorted(ADDITIVES) if component(name) is None] == []
