"""The numbers of `cameo evaluate`, against published values and against sums on paper."""

import csv
import re

import pytest
from pytest import approx

from cameo_ops.steps.evaluation.similarity import find_owed_entries
from cameo_ops.store import tables
from tests.scoring.antibodies import ANTIGEN, HEAVY, LIGHT, sheet
from tests.support import cofolding as programs
from tests.support.cofolding import cofolding  # noqa: F401
from tests.support.evaluations import docked, evaluate, folded, means, posed, references
from tests.support.output_trees import put
from tests.support.rounds import atoms_only, cameo, json_lines, rows, structure
from tests.support.wwpdb import as_archive_entry, demo_file

pytestmark = pytest.mark.slow

SAMPLE_NAMES = {
    "af3": r"seed-(\d+)_sample-(\d)",
    "boltz": r"/(\d+)/boltz_results.*model_(\d)",
    "chai": r"seed_(\d+)/.*model_idx_(\d)",
    "protenix": r"seed_(\d+)/.*sample_(\d)",
}


def test_the_shared_samples_have_their_published_values_and_orders(services, cofolding, test_data):  # noqa: F811
    folders = [f"{name}={cofolding / '8c3u/outputs' / name}" for name in SAMPLE_NAMES]
    lines, said = evaluate(cofolding / "8c3u/ground_truth", *folders, "--round", "poses")
    assert "warning" not in said
    best = {name: lines[name, "protein_ligand"]["oracle"]["bisyrmsd"]["mean"] for name in SAMPLE_NAMES}
    assert best == approx({"af3": 7.976, "boltz": 19.750, "chai": 22.160, "protenix": 19.242}, abs=0.001)
    assert lines["protenix", "protein_ligand"]["first"]["bisyrmsd"]["mean"] == approx(23.836, abs=0.001)

    results = json_lines(cameo("results", "poses", "--json"))
    ours = {
        (line["server"], *re.search(SAMPLE_NAMES[line["server"]], line["source"]).groups()): line for line in results
    }
    with (test_data / "cofolding/openstructure.tsv").open() as table:
        published = list(csv.DictReader(table, delimiter="\t"))
    assert len(ours) == len(results) == len(published) == 100
    for row in published:
        line = ours[row["method"], *re.findall(r"\d+", row["sample"])]
        for name in ("bisyrmsd", "lddt_pli"):
            assert not row[name] or line["scores"][name] == approx(float(row[name]), abs=0.001)
    assert ours["protenix", "2242028199", "0"]["model"] == 1
    of_af3 = [line for line in results if line["server"] == "af3"]
    assert min(of_af3, key=lambda line: line["scores"]["bisyrmsd"])["model"] == 6
    for name in SAMPLE_NAMES:
        ranked = [line for line in results if line["server"] == name]
        assert [line["model"] for line in ranked] == list(range(1, 26))
        assert [line["ranking_score"] for line in ranked] == sorted(
            (line["ranking_score"] for line in ranked), reverse=True
        )
        assert all(line["seed"] in line["source"] for line in ranked)
    for line in json_lines(cameo("compare", "--round", "poses", "--json")):
        assert line["confidence"]["residues"] > 100, "a known program's pLDDT is judged unasked"
        assert line["confidence"]["mean_absolute_error"] < 0.2


def test_rates_are_those_of_the_construction(services, tmp_path):
    """Of three peptides, the first choice docks one, the best sample two, and the third has no prediction."""
    given = references(tmp_path, a=docked(), b=docked(), c=docked(), pose=posed(), fold=folded())
    programs.table(tmp_path / "out", "a", [(docked(), 0.9), (docked(40), 0.1)])
    programs.table(tmp_path / "out", "b", [(docked(40 + n), 0.8 - n / 100) for n in range(7)] + [(docked(0.1), 0.2)])
    programs.table(tmp_path / "out", "pose", [(posed(2.5), 0.7), (posed(0.2), 0.3), (posed(1.9), 0.5)])
    programs.table(tmp_path / "out", "fold", [(folded(), 0.5)])
    lines, said = evaluate(given, f"mine={tmp_path / 'out'}", "--out", tmp_path / "report")

    assert {kind for _, kind in lines} == {"protein_peptide", "protein_ligand", "protein_monomer"}
    peptides, ligands = lines["mine", "protein_peptide"], lines["mine", "protein_ligand"]
    assert (peptides["cases"], peptides["answered"], peptides["most_samples"]) == (3, 2, 8)
    assert means(peptides) == approx([1 / 3, 2 / 3, (1 / 2 + 1 / 8) / 3])
    assert peptides["first"]["success"]["answered"]["mean"] == 1 / 2
    assert peptides["first"]["success"]["clusters"] == 1, "it is one protein three times"
    assert peptides["ranking_loss"]["mean"] == approx(1 / 3)
    assert peptides["sampling"][1] == approx({"samples": 2, "first": 1 / 3, "oracle": (1 + 2 / 8) / 3})
    # Of the 2 x 8 pairs of a success and a failure, 0.9 wins eight and 0.2 wins one.
    assert peptides["confidence"]["ranking_score"]["roc_auc"] == approx(9 / 16)
    assert "no prediction, and so a failure, for c" in said

    assert means(ligands) == approx([0, 1, 2 / 3])
    assert means(ligands, "bisyrmsd") == approx([2.5, 0.2, 4.6 / 3], abs=0.001)
    assert means(ligands, "success_lddt_pli") == means(ligands, "success_foldbench") == approx([0, 1, 1 / 3])
    assert ligands["confidence"]["ranking_score"]["spearman"] == approx(1)
    monomers = lines["mine", "protein_monomer"]
    assert "success" not in monomers["first"]
    assert {name: monomers["first"][name]["mean"] for name in ("tm_score", "gdt_ts", "rmsd")} == approx(
        {"tm_score": 1, "gdt_ts": 1, "rmsd": 0}, abs=0.001
    )
    assert (tmp_path / "report/index.html").exists()


def test_an_antibody_is_one_partner_and_its_own_interface_no_success(services, tmp_path):
    def bound(row):
        return sheet(H=[(HEAVY, 0)], L=[(LIGHT, 1)], A=[(ANTIGEN, row)])

    programs.table(tmp_path / "out", "fab", [(bound(12), 0.9), (bound(2), 0.1)])
    arguments = references(tmp_path, fab=bound(2)), f"mine={tmp_path / 'out'}"
    lines, _ = evaluate(*arguments)
    assert list(lines) == [("mine", "antibody_antigen")]
    assert (lines["mine", "antibody_antigen"]["cases"], means(lines["mine", "antibody_antigen"])) == (1, [0, 1, 0.5])

    put(tmp_path / "half/fab.pdb", sheet(L=[(LIGHT, 1)], A=[(ANTIGEN, 2)]))
    lines, _ = evaluate(arguments[0], f"half={tmp_path / 'half'}")
    assert means(lines["half", "antibody_antigen"]) == [0, 0, 0], "it lacks a chain"

    put(
        table := tmp_path / "interface_protein_protein.csv",
        "pdb_id,interface_chain_id_1,interface_chain_id_2\nfab,H,L\n",
    )
    lines, _ = evaluate(*arguments, "--targets", table)
    assert means(lines["mine", "protein_protein"]) == [1, 1, 1], "a row counts as it is listed"


def test_names_never_rank(services, tmp_path):
    given = references(tmp_path, a=docked())
    for method, (first, second) in {"one": (0, 40), "other": (40, 0)}.items():
        put(tmp_path / method / "a/model_1.pdb", docked(first))
        put(tmp_path / method / "a/model_2.pdb", docked(second))
    lines, said = evaluate(given, f"one={tmp_path / 'one'}", f"other={tmp_path / 'other'}", "--round", "r")
    for line in lines.values():
        assert (line["unranked"], means(line)) == (1, [0.5, 1, 0.5])
    assert "unranked" in said
    firsts = [line for line in json_lines(cameo("results", "r", "--json")) if line["model"] == 1]
    assert [line["ranked"] for line in firsts] == [False, False]
    assert firsts[0]["scores"] == firsts[1]["scores"]
    assert "unranked" in cameo("compare", "--round", "r").stdout


def test_listed_cases_count_as_listed_and_are_grouped_by_a_column(services, tmp_path):
    given = references(tmp_path, a=docked(), b=docked(), unlisted=docked())
    for name, shift in {"a": 0, "b": 40, "unlisted": 0}.items():
        put(tmp_path / "out" / f"{name}.pdb", docked(shift))
    put(table := tmp_path / "cases.csv", "Target;Chain 1;Chain 2;Family\na;A;B;easy\nb;B;A;Hard\nb;A;Z;hard\n")
    arguments = given, f"mine={tmp_path / 'out'}", "--targets", table
    lines, said = evaluate(*arguments, "--by", "family")
    (line,) = lines.values()
    assert (line["cases"], line["first"]["success"]["mean"]) == (2, 0.5)
    assert {group["group"]: group["mean"] for group in line["by"]["family"]} == {"easy": 1, "Hard": 0}
    assert "line 4" in said
    assert "'size' is no column" in cameo("evaluate", *arguments, "--by", "size", status=2).stderr


def test_checkpoints_are_compared_like_servers_and_none_is_hidden(services, tmp_path):
    given = references(tmp_path, a=docked(), b=docked())
    for version, shifts in {"early": (0, 40), "late": (0, 0)}.items():
        for name, shift in zip("ab", shifts, strict=True):
            put(tmp_path / version / f"{name}.pdb", docked(shift))
    arguments = given, f"mine@early={tmp_path / 'early'}", f"mine@late={tmp_path / 'late'}", "--round", "r"
    lines, _ = evaluate(*arguments)
    assert {name: line["first"]["success"]["mean"] for (name, _), line in lines.items()} == {
        "mine@early": 0.5,
        "mine@late": 1,
    }
    (pair,) = lines["mine@late", "protein_peptide"]["against"]
    assert (pair["server"], pair["differences"]["success"]["mean"], pair["wins"]) == ("mine@early", 0.5, [1, 0])
    assert [move["entry"] for move in pair["moved"]] == ["b"]
    again, said = evaluate(*arguments)
    assert again == lines
    assert "Scoring" not in said

    late, early = json_lines(
        cameo("compare", "mine@early", "mine@late", "--round", "r", "--score", "qs_global", "--json")
    )
    assert (late["server"], late["head_to_head"]["wins"], early["method_versions"]) == ("mine@late", [0, 1], ["early"])
    assert late["head_to_head"]["difference"]["mean"] == approx(-0.5, abs=0.001)
    assert "r_00000002" in cameo("compare", "mine@early", "mine@late", "--round", "r").stdout
    assert "name it: mine@early" in cameo("compare", "--round", "r").stdout
    assert "has no method version 'v3'" in cameo("compare", "mine@v3", status=2).stderr
    by_compare = json_lines(cameo("compare", "mine@early", "mine@late", "--round", "r", "--kinds", "--json"))
    assert by_compare == list(lines.values())
    assert evaluate("--round", "r")[0] == lines


def test_a_training_cutoff_gives_similarities_or_says_why_not(services, tmp_path):
    """1ceq is the enzyme of 1cet without its ligand, and nothing older is like the cytochrome."""
    put(tmp_path / "library/1ceq.cif", as_archive_entry(demo_file("1ceq"), "pdb_00001ceq", "1999-03-19"))
    given = references(tmp_path, pose=posed(), fold=folded())
    put(tmp_path / "out/pose.pdb", posed())
    put(tmp_path / "out/fold.pdb", folded(50))
    arguments = given, f"mine={tmp_path / 'out'}", "--training-cutoff", "mine=2021-09-30"
    lines, said = evaluate(*arguments)
    assert "cut-off cannot be applied to 2 targets without a release date" in said
    assert "needs a library of earlier entries" in said
    assert not any(line["by_similarity"] for line in lines.values())

    lines, _ = evaluate(*arguments, "--archive", tmp_path / "library", "--include-training")
    cases = {kind: [group["cases"] for group in line["by_similarity"]] for (_, kind), line in lines.items()}
    assert cases == {"protein_monomer": [1, 0, 0, 0, 1], "protein_ligand": [1, 0, 0, 0, 0]}
    novel, *_, known = lines["mine", "protein_monomer"]["by_similarity"]
    assert novel["mean"] < 0.5 < 0.9 < known["mean"]


def test_what_one_method_was_trained_on_counts_for_none(services, tmp_path):
    for name, (pdb_id, day) in {"old": ("1lfm", "2002-07-31"), "new": ("2f91", "2006-04-18")}.items():
        put(tmp_path / f"references/{name}.cif", as_archive_entry(demo_file(pdb_id), f"pdb_0000{pdb_id}", day))
        put(tmp_path / f"out/{name}.pdb", structure(pdb_id))
    arguments = tmp_path / "references", f"a={tmp_path / 'out'}", f"b={tmp_path / 'out'}", "--training-cutoff"
    lines, said = evaluate(*arguments, "a=2006-04-18")
    assert [line["cases"] for line in lines.values()] == [1, 1]
    assert "a: the targets from before 2006-04-18 are left out for all methods" in said
    assert [line["cases"] for line in evaluate(*arguments, "a=none")[0].values()] == [2, 2]


def test_ties_and_files_of_several_models_lose_no_sample(services, tmp_path):
    def ensemble(*shifts):
        return b"".join(b"MODEL %8d\n%sENDMDL\n" % (n, docked(shift)[:-4]) for n, shift in enumerate(shifts, 1))

    programs.table(tmp_path / "zeros", "a", [(docked(), 0), (docked(40), 0)])
    programs.table(tmp_path / "tied", "a", [(docked(41), 0.1)] * 8 + [(docked(), 0.5), (docked(40), 0.5)])
    put(tmp_path / "one-file/a.pdb", ensemble(*range(40, 47), 0))
    put(tmp_path / "deep/a/top.pdb", docked(40))
    put(tmp_path / "deep/a/more/below.pdb", docked())
    put(tmp_path / "trace/a.pdb", atoms_only(docked(), lambda line: line[12:16] == b" CA "))
    names = "zeros", "tied", "one-file", "deep", "trace"
    lines, said = evaluate(references(tmp_path, a=docked()), *(f"{name}={tmp_path / name}" for name in names))
    assert {name: means(line) for (name, _), line in lines.items()} == {
        "zeros": [0.5, 1, 0.5],
        "tied": [1, 1, 1 / 3],  # the earlier row is first
        "one-file": [0, 1, 1 / 8],
        "deep": [0, 0, 0],
        "trace": [0, 0, 0],
    }
    assert "below.pdb" in said
    assert str(tmp_path / "trace/a.pdb") in said


def test_the_ligand_category_works_in_a_custom_round(services, tmp_path):
    given = references(tmp_path, pose=posed(), fold=folded())
    put(tmp_path / "out/pose.pdb", posed())
    evaluate(given, f"mine={tmp_path / 'out'}", "--round", "r")
    (line,) = json_lines(cameo("compare", "--round", "r", "--category", "ligand", "--json"))
    assert (line["asked"], line["scores"]["ligand_success"]["mean"]) == (1, 1)


def test_the_sweep_finds_similarities_for_the_cutoff_that_holds(services, tmp_path):
    put(tmp_path / "library/1cih.cif", as_archive_entry(demo_file("1cih"), "pdb_00001cih", "1994-01-31"))
    cameo("round", "create", "r", references(tmp_path, fold=folded()), "--archive", tmp_path / "library")
    put(tmp_path / "out/fold.pdb", folded())
    cameo("submit", "mine", tmp_path / "out", "--round", "r")
    for day in ("2000-01-01", "2010-01-01"):
        cameo("server", "edit", "mine", "--training-cutoff", day)
    find_owed_entries(services)
    (found,) = rows(services, tables.nearest_entry)
    assert (str(found.cutoff), found.entry) == ("2010-01-01", "1cih.cif")
    assert found.similarity == approx(60 / 103), "by Biopython's local alignment with blastp's scores"
    (line,) = json_lines(cameo("compare", "--kinds", "--json"))
    assert [group["cases"] for group in line["by_similarity"]] == [0, 0, 1, 0, 0]
