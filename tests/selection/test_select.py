import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.domain.entries import Entry, Ligand, Polymer
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.prerelease import PreRelease
from cameo_ops.selection import select
from cameo_ops.selection.policies import by_priority
from cameo_ops.templates.library import Template, TemplatePolymer, TemplateView

A, B, C = ("".join(random.Random(seed).choices("ACDEFGHIKLMNPQRSTVY", k=200)) for seed in range(3))
PEPTIDE, DNA, RNA = "CPAYSRYIGC", "CGTTAGGC", "GGCAAGGU"


def mutant(sequence, changes, start=8):
    """Tryptophan, which A, B and C lack, at every sixth position."""
    positions = range(start, start + 6 * changes, 6)
    return "".join("W" if i in positions else letter for i, letter in enumerate(sequence))


def view(*templates):
    polymers = (tuple(TemplatePolymer(s, s in (DNA, RNA)) for s in template) for template in templates)
    return TemplateView((Template(f"t{i}", None, None, chains) for i, chains in enumerate(polymers)), {}.get)


def week(*entries, faults=None):
    """An entry is a list of sequences, or of pairs of a sequence and its bracketed spelling."""
    polymers = (tuple(Polymer(s) if isinstance(s, str) else Polymer(s[0], bracketed=s[1]) for s in e) for e in entries)
    named = (Entry(f"pdb_00009zz{i}", f"pdb_00009zz{i}", chains) for i, chains in enumerate(polymers))
    return PreRelease(tuple(named), faults or {})


def reasons(*entries, templates=()):
    return [verdict.reason for verdict in select(week(*entries), view(*templates))]


@pytest.mark.parametrize(
    ("polymer", "kind", "reason"),
    [
        (A[:30], "protein", None),
        (A[:29], "peptide", None),
        (f"{A}U", "protein", None),
        (DNA, "dna", None),
        (RNA, "rna", None),
        (("CCGCCG", "(DC)(DC)(DG)(DC)(DC)(DG)"), "dna", None),
        (("CGUT", "(DC)(DG)(BRU)(DT)"), "dna", None),
        (("GGTUC", "GG(5MU)UC"), "rna", None),
        (("GMKSA", "G(MSE)KSA"), "peptide", None),
        ((f"{A}X", f"{A}(NH2)"), "protein", None),
        ((f"{A}XX", f"{A}X(NH2)"), "protein", "unknown_residues"),
        ("CCGCCG", None, "ambiguous_polymer_type"),
        ("ACGT", None, "ambiguous_polymer_type"),
        ("ACGUT", None, "ambiguous_polymer_type"),
        (("AATAA", "A(AIB)TAA"), None, "ambiguous_polymer_type"),
        (("GGUAC", "GGU(DA)(DC)"), None, "ambiguous_polymer_type"),
        (f"{A}X{B}", "protein", "unknown_residues"),
        (f"{A}Z", "protein", "unknown_residues"),
        ("XXXXXX", None, "unknown_residues"),
        ("GGNCU", "rna", "unknown_residues"),
        ((f"X{A}", f"(ACE){A}"), "protein", "leading_cap"),
        ((f"X{A}", f"(UNK){A}"), "protein", "unknown_residues"),
    ],
)
def test_typing_and_cleaning(polymer, kind, reason):
    (verdict,) = select(week([B, polymer]), view())
    assert (verdict.entry.polymers[1].type, verdict.reason) == (kind, reason)
    assert verdict.detail.startswith("sequence 2 ") == (reason is not None)


@pytest.mark.parametrize(
    ("polymers", "categories"),
    [
        ([A], ("protein",)),
        ([A, B], ("protein", "heteromer")),
        ([A, PEPTIDE], ("peptide", "mixed")),
        ([A, ("ACGT", "(DA)(DC)(DG)(DT)")], ("dna", "mixed")),
        ([RNA], ("rna",)),
        ([A, PEPTIDE, DNA], ("peptide", "dna", "mixed")),
        ([(f"M{A}", f"(MSE){A}")], ("protein", "noncanonical")),
    ],
)
def test_categories(polymers, categories):
    assert select(week(polymers), view())[0].categories == categories


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([A], [mutant(A, 2)], [None, "redundant"]),  # 99%
        ([A], [mutant(A, 3)], [None, None]),
        ([A[20:]], [A], ["redundant", None]),
        ([A, B], [B, mutant(A, 1)], [None, "redundant"]),
        ([A, B], [A], [None, None]),
        ([A, PEPTIDE], [A, PEPTIDE], [None, "redundant"]),
        ([A, PEPTIDE], [A, PEPTIDE[1:]], [None, None]),
        ([RNA * 30], [RNA * 30 + "A"], [None, None]),
    ],
)
def test_entries_with_the_same_clusters_give_one_target(first, second, expected):
    assert reasons(first, second) == expected


def test_a_rejected_entry_neither_represents_nor_joins_others():
    assert reasons([f"{A}X{B}"], [A], [B], [A]) == ["unknown_residues", None, None, "redundant"]


@pytest.mark.parametrize(
    ("target", "templates", "is_close"),
    [
        ([A], [[mutant(A, 29)]], True),  # 85.5%
        ([A], [[mutant(A, 30)]], False),  # 85%
        ([A], [[A[:140]]], True),  # 70% covered
        ([A], [[A[:139]]], False),
        ([A], [[B + A + C]], True),
        ([A], [[A, B]], False),
        ([A], [[A, DNA]], False),
        ([A, B], [[A], [B]], False),
        ([A, B], [[A, C], [mutant(B, 9), A]], True),
        ([A, mutant(A, 9)], [[A, B]], False),
        # The first polymer fits both of the template's, and must leave the second its only partner.
        ([A, mutant(A, 25)], [[mutant(A, 5), mutant(A, 25, start=11)]], True),
        ([A, PEPTIDE], [[A, PEPTIDE]], True),
        ([A, PEPTIDE], [[A, PEPTIDE + "G"]], False),
        ([DNA, RNA], [[RNA, DNA]], True),
    ],
)
def test_close_templates(target, templates, is_close):
    assert reasons(target, templates=templates) == ["close_template" if is_close else None]


def test_each_verdict_names_what_decided():
    prerelease = week([A], [A], [B], [C], [C], [C], faults={"pdb_00009zz3": "line 7"})
    verdicts = select(prerelease, view([mutant(B, 10)]), released={"pdb_00009zz4"})
    assert [(verdict.reason, verdict.detail) for verdict in verdicts] == [
        (None, ""),
        ("redundant", "represented by 9ZZ0"),
        ("close_template", "t0, 95.0% identical"),
        ("malformed_row", "line 7"),
        ("already_released", "the archive lists it"),
        (None, ""),
    ]


def test_an_empty_week_and_an_unknown_policy():
    assert select(week(), view([A])) == []
    with pytest.raises(InputError, match="choose from complexes"):
        select(week([A]), view(), policy="all")


@pytest.mark.slow
@given(
    st.lists(st.lists(st.sampled_from([A, mutant(A, 1), B, PEPTIDE, DNA, "XX"]), min_size=1, max_size=3), max_size=6)
)
def test_each_clean_composition_has_exactly_one_target(entries):
    def composition(sequences):
        return tuple(sorted(A if sequence == mutant(A, 1) else sequence for sequence in sequences))

    verdicts = select(week(*entries), view())
    assert [[polymer.sequence for polymer in verdict.entry.polymers] for verdict in verdicts] == entries
    targets = [composition(entry) for entry, verdict in zip(entries, verdicts, strict=True) if verdict.selected]
    assert sorted(targets) == sorted({composition(entry) for entry in entries if "XX" not in entry})


def with_ligands(prerelease, *ligands):
    entries = zip(prerelease.entries, ligands, strict=True)
    return PreRelease(tuple(replace(entry, ligands=tuple(map(Ligand, own.split()))) for entry, own in entries))


def test_a_ligand_target_has_a_combination_that_no_close_template_has():
    known = {"t0": ([A], "ATP MG"), "t1": ([mutant(A, 9)], "ZN"), "t2": ([A, B], "ADP"), "t3": ([mutant(A, 31)], "GTP")}
    templates = TemplateView(
        (
            Template(name, None, None, tuple(TemplatePolymer(s, False) for s in chains), frozenset(ligands.split()))
            for name, (chains, ligands) in known.items()
        ),
        {}.get,
    )
    announced = ("", "ATP", "ZN", "ATP ZN", "ZN ATP", "ADP", "GTP", "ATP", "GTP")
    verdicts = select(with_ligands(week(*[[A]] * 7, [C], [C]), *announced), templates)
    assert [verdict.reason or verdict.categories[0] for verdict in verdicts] == [
        *("close_template",) * 3,
        *("ligand", "redundant", "ligand", "ligand"),
        *("protein", "redundant"),  # a new protein is one target, whatever its ligands
    ]


def test_density_of_unknown_chemistry_makes_no_ligand_target():
    verdicts = select(with_ligands(week([A], [A], [A]), "UNX UNL", "ZN UNX", "ZN"), view([A]))
    assert [verdict.reason for verdict in verdicts] == ["close_template", None, "redundant"]


@pytest.mark.parametrize(("stated", "reason"), [("dna", "close_template"), ("rna", None)])
def test_rna_is_no_template_of_dna_with_the_same_letters(stated, reason):
    template = Template("t", None, None, (TemplatePolymer("CGCG", True),), entities=(Polymer("CGCG", stated),))
    (verdict,) = select(week([("CGCG", "(DC)(DG)(DC)(DG)")]), TemplateView([template], {}.get))
    assert verdict.reason == reason
    assert [(t.template_class, t.other_partners) for t in verdict.targets] == [("none", ())] * verdict.selected


def remote(sequence):
    return "".join("W" if i % 3 == 1 else letter for i, letter in enumerate(sequence))


@pytest.mark.parametrize(
    ("target", "templates", "expected"),
    [
        ([A], [[remote(A)]], ("remote", "t0", (), False)),
        ([A], [[remote(A)[:120]]], ("none", None, (), False)),
        ([A], [[remote(A), B]], ("none", None, ("t0",), False)),
        ([A, B], [[A], [remote(A), B]], ("remote", "t1", (), False)),
        ([A, B], [[A], [remote(B), C]], ("none", None, ("t0", "t1"), True)),
        ([A, B], [[A]], ("none", None, ("t0", None), False)),
        ([A, DNA], [[remote(A), DNA]], ("remote", "t0", (), False)),
        ([A, DNA], [[A, RNA]], ("none", None, ("t0", None), False)),
    ],
)
def test_template_classes(target, templates, expected):
    (found,) = select(week(target), view(*templates))[0].targets
    assert (found.template_class, found.template, found.other_partners, "novel_complex" in found.categories) == expected


def test_an_earlier_target_is_not_taken_again_and_still_stands_for_its_cluster():
    for policy in ("complexes", "single-chain"):
        verdicts = select(week([A], [A[9:]], [B]), view(), policy=policy, earlier={"pdb_00009zz1": "2020-01-04"})
        assert [verdict.reason for verdict in verdicts] == ["redundant", "announced_before", None]


def test_single_chains_are_judged_one_by_one():
    entries = [A, "XX", B, PEPTIDE], [B[9:], DNA], [C, f"{A}X"], [DNA], [f"X{B}"]
    verdicts = select(week(*entries), view([C, DNA], [remote(B), RNA]), policy="single-chain")
    assert [v.reason for v in verdicts] == [None, "redundant", "close_template", "no_protein", "unknown_residues"]
    assert [(t.polymers, t.template_class) for t in verdicts[0].targets] == [((0,), "none"), ((2,), "remote")]


def test_a_weekly_cap_keeps_a_common_subset_and_one_of_each_kind():
    verdicts = select(week([A, B], [A, C], [RNA], [A], [B], [C]), view(), max_targets=4)
    assert [v.reason or v.targets[0].priority for v in verdicts] == [3, "over_weekly_cap", 4, 1, 2, "over_weekly_cap"]


@given(st.lists(st.sampled_from([("protein",), ("ligand",), ("rna",), ("protein", "heteromer")])), st.integers(1, 30))
def test_no_kind_gets_two_more_than_another_that_has_some_left(kinds, cap):
    order = by_priority(kinds, cap)
    assert len(set(order)) == len(order) == min(cap, len(kinds))
    assert ("protein",) not in kinds or kinds[order[0]] == ("protein",)
    kept = Counter(kinds[i] for i in order if kinds[i] != ("protein",))
    assert all(
        kept[kind] >= max(kept.values(), default=0) - 1
        for kind in kinds
        if kept[kind] < kinds.count(kind) and kind != ("protein",)
    )
