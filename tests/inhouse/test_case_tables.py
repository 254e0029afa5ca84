"""The tables of `--targets`, and the cases that their rows stand for."""

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ligands import Relevance
from cameo_ops.inhouse.case_matching import match_cases
from cameo_ops.inhouse.case_table import column_name, read_case_tables
from cameo_ops.scoring import prepare_reference
from cameo_ops.scoring.inventory import inventory
from tests.support.benchmark_sets import assembly_file, dimer_entry
from tests.support.inventories import assembly, chain, inventory_of, ligand

INTERFACES = "pdb_id,interface_chain_id_1,interface_chain_id_2,interface_chain_type_1,interface_chain_type_2\n"
LIGANDS = "pdb_id,native_chain_id_1,native_chain_id_2,native_chain_type_1,native_chain_type_2,ligand_id\n"
# The author's A is the antigen, and the label A is the heavy chain.
FAB = assembly(
    [chain("A", 0, "heavy", "H"), chain("B", 1, "light", "L"), chain("C", 2, author="A")], "A/B A/C B/C", "A+B/C"
)
DIMER_FILE = assembly(
    [chain("A", 0), chain("A-2", 0), chain("B", 1, "dna"), chain("B-2", 1, "dna")],
    "A/A-2 A/B A-2/B-2 B/B-2",
    ligands=[ligand("C.1.", "ATP", "A"), ligand("C-2.1.", "ATP", "A-2"), ligand("D.1.", "TLA", "A")],
)
DIMER_ENTRY = assembly(
    [chain("1.A", 0), chain("2.A", 0)],
    "1.A/2.A",
    ligands=[ligand("1.C.1.", "ATP", "1.A"), ligand("2.C.1.", "ATP", "2.A")],
    id="1",
)
INVENTORIES = {
    "1fab-assembly1": inventory_of(FAB),
    "2dim-assembly1": inventory_of(DIMER_FILE),
    "pdb_00003ent": inventory_of(DIMER_ENTRY),
    "x/final": inventory_of(assembly([chain("A", 0)], ligands=[ligand("pose.sdf", "LIG", "A", label="")])),
    "y/final": inventory_of(assembly([chain("A", 0, "rna")])),
}


@pytest.fixture
def match(tmp_path):
    def read_and_match(text, name="cases.csv", inventories=INVENTORIES):
        (tmp_path / name).write_text(text, newline="")
        return match_cases(read_case_tables([tmp_path / name]), inventories, Relevance())

    return read_and_match


def found(matched):
    assert not matched.unmatched
    return [(case.kind, *case.copies.values()) for cases in matched.cases.values() for case in cases]


def test_foldbench_lists_single_antibody_chains_by_label_id(match):
    rows = "1fab-assembly1,A,C,protein,protein\n1fab-assembly1,C,B,protein,protein\n"
    matched = match(INTERFACES + rows, "interface_antibody_antigen.csv")
    assert found(matched) == [("antibody_antigen", (("A", "C"),)), ("antibody_antigen", (("B", "C"),))]
    assert {case.part for case in matched.cases["1fab-assembly1"]} == {"interface"}


@pytest.mark.parametrize(
    ("name", "types", "kind"),
    [
        ("interface_protein_protein.csv", "protein,protein", "protein_protein"),
        ("mine.csv", "peptide,protein", "protein_peptide"),
        ("mine.csv", "protein,protein", "antibody_antigen"),
    ],
)
def test_the_stated_kind_beats_ours(match, name, types, kind):
    assert found(match(f"{INTERFACES}1fab-assembly1,A,C,{types}", name))[0][0] == kind


def test_foldbench_names_a_ligand_by_its_own_chain(match):
    rows = ["2dim-assembly1,A-2,C-2,,,(ATP)", "2dim-assembly1,A,D,,,(TLA)", "3ent-assembly1,A,C-2,,,(ATP)"]
    assert [copies for _, copies in found(match(LIGANDS + "\n".join(rows), "interface_protein_ligand.csv"))] == [
        (("C-2.1.",),),
        (("D.1.",),),
        (("2.C.1.",),),
    ]


def test_a_folder_of_tables_is_read_whole_and_once(tmp_path):
    (tmp_path / "monomer_protein.csv").write_text("pdb_id,chain_id\n1fab-assembly1,A")
    (tmp_path / "interface_protein_protein.csv").write_text(f"{INTERFACES}3ent-assembly1,A,A-2,protein,protein")
    (tmp_path / "README.md").write_text("About these tables")
    matched = match_cases(read_case_tables([tmp_path, tmp_path / "monomer_protein.csv"]), INVENTORIES, Relevance())
    assert found(matched) == [("protein_protein", (("1.A", "2.A"),)), ("protein_monomer", (("A",),))]
    assert not matched.repeated


def test_a_repeated_row_counts_once(match):
    matched = match("target,chain_1,chain_2\n2dim,A,B\n2dim,A,B\n2dim,A-2,B-2\n")
    assert len(found(matched)) == 2
    assert [where.rpartition(", ")[2] for where in matched.repeated] == ["line 3"]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("1FAB,,H+L,auth:A,,", ("antibody_antigen", (("A+B", "C"),))),
        ('1fab-assembly1.cif.gz,,A,"L, H",,', ("antibody_antigen", (("A+B", "C"),))),
        ("1fab,,H,L,,", ("protein_protein", (("A", "B"),))),
        ("1fab,label:A,,,,", ("protein_monomer", (("A",),))),
        ("1fab,auth:A,,,,", ("protein_monomer", (("C",),))),
        ("2dim,,,,atp,", ("protein_ligand", (("C.1.",), ("C-2.1.",)))),
        ("2dim,A-2,,,ATP,", ("protein_ligand", (("C-2.1.",),))),
        ("2dim,,,,,Protein-DNA", ("protein_dna", (("A", "B"), ("A-2", "B-2")))),
        ("3ENT,,1.A,2.A,,", ("protein_protein", (("1.A", "2.A"),))),
        ("3ent,,,,2.C.1.,", ("protein_ligand", (("2.C.1.",),))),
        ("x\\final.pdb,,,,pose.sdf,", ("protein_ligand", (("pose.sdf",),))),
        ("y/final,,,,,", ("rna_monomer", (("A",),))),
    ],
)
def test_a_row_of_our_own_table(match, row, expected):
    assert found(match(f"target,chain,chain_1,chain_2,ligand,kind\n{row}")) == [expected]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1fab,A,,,,", "write label:A or auth:A"),
        ("1fab,,H,C,,", "mixes label ids and author ids"),
        ("1fab,label:H,,,,", "write auth:H"),
        ("1fab,Z,,,,", "no chain has the id Z"),
        ("1fab,,H,,,", "only one partner"),
        ("1fab,H+L,,,,", "several chains as one"),
        ("1fab,H,,,,protein_dna", "needs two partners"),
        ("1fab,H,,,,kinase", "'kinase' is none of"),
        ("1fab,,H,L,A,,x", "more cells than the header"),
        ("1fab,,,,,protein_ligand", "has no protein-ligand case"),
        ("2dim,,A,B-2,,", "do not touch"),
        ("2dim,,A+A-2,B,,", "not an antibody"),
        ("2dim,,B,B-2,,", "without a protein"),
        ("2dim,,,,HEM,", "no ligand HEM; it has ATP, TLA"),
        ("2dim,,A,D,ATP,", "no ATP has the label id D"),
        ("2dim,A-2,,,TLA,", "no TLA touches"),
        ("3ent-assembly2,A,,,,", "no assembly 2"),
        ("2dim-assembly2,A,,,,", "no usable reference"),
        ("final,A,,,,", "any of x/final, y/final"),
        (",A,,,,", "no target"),
    ],
)
def test_a_bad_row_costs_only_itself(match, row, cause):
    matched = match(f"target,chain,chain_1,chain_2,ligand,kind\n{row}\ny/final")
    (unmatched,) = matched.unmatched
    assert cause in unmatched.reason
    assert unmatched.where.endswith("cases.csv, line 2")
    assert list(matched.cases) == ["y/final"]


def test_a_column_chain_id_alone_does_not_make_ids_label_ids(match):
    assert "write label:A or auth:A" in match("pdb_id,chain_id\n1fab,A").unmatched[0].reason
    assert found(match("pdb_id,chain_id\n1fab-assembly1,A")) == [("protein_monomer", (("A",),))]


def test_another_assembly_gives_the_interface_of_the_nearest_size(match):
    first = assembly([chain("1.A", 0), chain("1.B", 0)], "1.A/1.B:12", id="1")
    second = assembly([chain(name, 0) for name in ("1.C", "1.D", "1.E")], "1.C/1.D:90 1.C/1.E:15 1.D/1.E:2", id="2")
    text = "target,chain_1,chain_2\nt,A,B"
    (case,) = match(text, inventories={"t": inventory_of(first, second)}).cases["t"]
    assert case.copies == {"1": (("1.A", "1.B"),), "2": (("1.C", "1.E"),)}
    monomer = assembly([chain("1.C", 0)], id="2")
    assert "assembly 2" in match(text, inventories={"t": inventory_of(first, monomer)}).unmatched[0].reason


@pytest.mark.parametrize(
    "text",
    [
        "target,fold_class\nx/final,Kinase A\n",
        "\ufeffMy target list;\r\n;\r\nFold class;Target\r\n Kinase A ;X/Final\r\n;\r\n",
        '# made by hand\n\tTARGET\tFold-Class\n0\tx/final\t"Kinase A"',
    ],
)
def test_a_target_alone_gives_its_columns_to_all_its_cases(match, text):
    cases = match(text).cases["x/final"]
    assert [(case.name, case.columns[column_name("Fold Class")]) for case in cases] == [
        ("A", "Kinase A"),
        ("LIG", "Kinase A"),
    ]


def test_one_column_is_a_table_too(match):
    assert list(match('Target\n"y/final"\n\n3ent,\n').cases) == ["y/final", "pdb_00003ent"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("1fab,A,B\n", "no header"),
        ("target\n", "no row"),
        ("target,chain\n", "no row"),
        ("target,chain_2\n1fab,A", "none for the first partner"),
        ("target,chain,Chain\n1fab,A,B", "two columns"),
    ],
)
def test_what_is_no_table_of_cases_is_refused(match, text, cause):
    with pytest.raises(InputError, match=cause):
        match(text)


@pytest.mark.slow
def test_foldbench_ids_mean_the_same_in_an_assembly_file_and_in_its_entry(match, tmp_path):
    entry = dimer_entry()
    protein, compound = (part.subchain_id() for part in entry[0].subchains())
    (tmp_path / "1cet-assembly1.cif").write_text(assembly_file(entry))
    entry.make_mmcif_document().write_file(str(tmp_path / "1cet.cif"))
    rows = f"1cet-assembly1,{protein},{protein}-2,protein,protein,\n1cet-assembly1,{protein}-2,{compound}-2,,,(CLQ)"
    for name, second in (("1cet-assembly1", f"{protein}-2"), ("1cet", f"2.{protein}")):
        inventories = {name: inventory(prepare_reference(tmp_path / f"{name}.cif", sequences=[]))}
        interface, pose = match(LIGANDS + rows, inventories=inventories).cases[name]
        assert (interface.kind, interface.sides[1][0].name) == ("protein_protein", second)
        assert (pose.ligand.component, list(pose.ligand.pocket)) == ("CLQ", [second])
