"""Which cases a target has by default."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.domain.case_rules import default_cases
from cameo_ops.domain.ligands import Relevance
from tests.support.inventories import assembly, chain, inventory_of, ligand

FAB = [chain("H", 1, "heavy"), chain("L", 2, "light")]
SORTS = ("protein", "protein", "peptide", "dna", "rna", "peptide")


def cases(*assemblies, relevance=None):
    return default_cases(inventory_of(*assemblies), relevance or Relevance())


def kinds(*assemblies, **options):
    return {case.name: case.kind for case in cases(*assemblies, **options)}


@pytest.mark.parametrize(
    ("sort", "kind"),
    [("protein", "protein_monomer"), ("peptide", "protein_monomer"), ("dna", "dna_monomer"), ("rna", "rna_monomer")],
)
def test_a_lone_chain_is_a_monomer(sort, kind):
    assert kinds(assembly([chain("A", 0, sort)])) == {"A": kind}


def test_an_interface_needs_a_protein_and_any_contact_will_do():
    chains = [chain(name, i, sort) for i, (name, sort) in enumerate(zip("ABCDEF", SORTS, strict=True))]
    assert kinds(assembly(chains, "A/B:1 C/A A/D A/E D/E C/F")) == {
        "A / B": "protein_protein",
        "C / A": "protein_peptide",
        "A / D": "protein_dna",
        "A / E": "protein_rna",
    }


@given(st.integers(3, 30))
def test_a_ring_of_any_size_is_one_case(size):
    names = [f"{copy}.A" for copy in range(1, size + 1)]
    touching = " ".join(f"{names[i - 1]}/{names[i]}" for i in range(size))
    (case,) = cases(assembly([chain(name, 0) for name in names], touching, id="1"))
    assert (case.kind, len(case.copies["1"])) == ("protein_protein", size)


def test_only_what_every_fullest_assembly_has_is_a_case():
    monomer = assembly([chain("1.A", 0)], id="1")
    dimer = assembly([chain("1.A", 0), chain("1.B", 0)], "1.A/1.B", id="2")
    (case,) = cases(monomer, dimer)
    assert (case.kind, case.copies) == ("protein_monomer", {"1": (("1.A",),), "2": (("1.A",), ("1.B",))})


def test_a_lesser_assembly_adds_its_ligands_and_nothing_else():
    whole = assembly([chain("1.A", 0), chain("1.B", 1)], "1.A/1.B", id="1")
    lesser = assembly([chain("1.C", 0)], ligands=[ligand("1.D.1.", "ATP", "1.C")], id="2", is_fullest=False)
    assert {case.name: case.copies for case in cases(whole, lesser)} == {
        "A / B": {"1": (("1.A", "1.B"),)},
        "ATP": {"2": (("1.D.1.",),)},
    }


def test_each_relevant_compound_on_a_protein_is_one_case():
    ligands = [
        ligand("C.1.", "ATP", "A"),
        ligand("D.1.", "ATP", "A R"),
        ligand("E.1.", "ATP", ""),
        ligand("F.1.", "GOL", "A"),
        ligand("G.1.", "ZN", "A", "ion"),
        ligand("I.1.", "SAM", "R"),
        ligand("P", "GGG", "A", "peptide", label="P"),
    ]
    whole = assembly([chain("A", 0), chain("R", 1, "rna")], ligands=ligands)
    (case,) = cases(whole)
    assert (case.name, case.copies, case.ligand) == ("ATP", {None: (("C.1.",), ("D.1.",))}, ligands[0])
    assert list(kinds(whole, relevance=Relevance(["gol"], ["atp"]))) == ["GOL"]


@pytest.mark.parametrize("sort", ["protein", "peptide", "rna"])
def test_heavy_and_light_are_one_partner(sort):
    (case,) = cases(assembly([*FAB, chain("A", 0, sort)], "H/L H/A L/A", "H+L/A"))
    assert (case.name, case.kind, case.part) == ("H+L / A", "antibody_antigen", "antibody_interface")
    assert case.copies == {None: (("H+L", "A"),)}


def test_a_fab_alone_has_no_case():
    assert not cases(assembly(FAB, "H/L"))


def test_antibodies_count_against_each_other_only_without_an_antigen():
    chains = [*FAB, chain("N", 3, "heavy"), chain("A", 0)]
    assert list(kinds(assembly(chains, antibodies="H+L/A N/A H+L/N"))) == ["H+L / A", "N / A"]
    assert kinds(assembly(chains, antibodies="H+L/A H+L/N"))["H+L / N"] == "antibody_antigen"
    twins = [chain("N", 3, "heavy"), chain("M", 3, "heavy")]
    assert kinds(assembly(twins, "N/M", "N/M")) == {"N / M": "protein_protein"}
    assert list(kinds(assembly([*twins, chain("A", 0)], "N/M N/A", "N/M N/A"))) == ["N / A"]
