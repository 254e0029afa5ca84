"""Each rule and category on real entries, announced as wwPDB would have, against the entries released before them."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date

import gemmi
import pytest
from Bio import SeqIO

from cameo_ops.domain.entries import Entry, Ligand
from cameo_ops.domain.prerelease import PreRelease
from cameo_ops.domain.weeks import week_of
from cameo_ops.selection import Engines, select
from cameo_ops.selection.statistics import ReleaseTable
from cameo_ops.templates.library import TemplateView
from cameo_ops.wwpdb.prerelease import parse_prerelease, read_prerelease_folder
from tests.support.wwpdb import BRACKETED, CANONICAL

pytestmark = pytest.mark.slow

EMPTY = TemplateView((), {}.get)


@pytest.fixture(scope="module")
def library(sample_library):
    return sample_library


@pytest.fixture(scope="module")
def real_week(test_data):
    return parse_prerelease(read_prerelease_folder(test_data / "pdb-sample/prerelease/2016-12-10"))


def announced(templates):
    return PreRelease(
        tuple(
            Entry(t.name, t.name, tuple(replace(p, type=None) for p in t.entities), tuple(map(Ligand, t.ligands)))
            for t in templates
        )
    )


def verdict_in_its_week(library, pdb_id, **options):
    (week,) = (week_of(t.release_date) for t in library.templates if t.label == pdb_id.upper())
    released = [t for t in library.templates if week_of(t.release_date) == week]
    verdicts = select(announced(released), library.before(week), **options)
    return next(verdict for verdict in verdicts if verdict.entry.name.endswith(pdb_id))


@pytest.mark.parametrize(
    ("pdb_id", "expected", "template"),
    [
        ("1ubq", "protein", None),
        ("1aki", "protein", "remote"),  # hen lysozyme, after human ones
        ("2hhb", "protein heteromer", None),
        ("3ogo", "protein heteromer noncanonical novel_complex", None),  # GFP and a nanobody, both known apart
        ("6w41", "protein heteromer novel_complex", None),  # a Fab on the spike domain of 6m0j
        ("13jk", "ligand", "close"),
        ("1l2y", "peptide", None),
        ("1bna", "dna", None),
        ("2jyf", "rna", None),
        ("1dgc", "dna mixed", None),  # the protein of 1ysa on another DNA
        ("1a9n", "rna mixed", None),
        ("2osl", "peptide mixed", None),
        ("1a8o", "protein noncanonical", None),
    ],
)
def test_categories(library, pdb_id, expected, template):
    (target,) = verdict_in_its_week(library, pdb_id).targets
    assert (" ".join(target.categories), target.template_class) == (expected, template or "none")


@pytest.mark.parametrize(
    ("pdb_id", "reason"),
    [
        ("1out", "leading_cap"),
        ("3gnn", "unknown_residues"),
        ("1a34", "ambiguous_polymer_type"),
        ("7i97", "redundant"),
        ("1a3n", "close_template"),  # its haem is in 4hhb
    ],
)
def test_reasons(library, pdb_id, reason):
    assert verdict_in_its_week(library, pdb_id).reason == reason


def test_rules_that_depend_on_the_round(library):
    assert verdict_in_its_week(library, "1bna", policy="single-chain").reason == "no_protein"
    assert verdict_in_its_week(library, "1ubq", released={"pdb_00001ubq"}).reason == "already_released"
    assert verdict_in_its_week(library, "1ubq", earlier={"pdb_00001ubq": "1987-04-04"}).reason == "announced_before"


def test_a_hit_with_other_partners_is_recorded(library):
    (target,) = verdict_in_its_week(library, "1dgc").targets
    assert (target.template, set(target.other_partners)) == (None, {"1YSA", None})


@pytest.mark.parametrize("label", ["1L2Y", "1BNA", "2JYF"])
def test_a_peptide_or_nucleic_acid_needs_an_exact_template(library, label):
    (known,) = (template for template in library.templates if template.label == label)
    longer = tuple(replace(p, sequence=f"{p.sequence}G", bracketed=None) for p in known.entities)
    again = [replace(known, name="pdb_00009zz1"), replace(known, name="pdb_00009zz2", entities=longer)]
    assert [v.reason for v in select(announced(again), library.before(None))] == ["close_template", None]


def test_table_1_counts_what_the_samples_readme_does(library):
    table = ReleaseTable()
    table.add_week(library.templates, EMPTY, Engines(), lambda _: 0)
    totals = {line.group.split()[0]: line.counts["total"] for line in table.lines if line.subset == "all"}
    expected = {"Single": 286, "Protein": 256, "Peptide": 27, "DNA": 25, "RNA": 26, "Noncanonical": 58}
    assert expected.items() <= totals.items()
    assert (table.lines[0].counts["x_ray"], table.lines[0].counts["em"]) == (254, 18)


def test_new_ligands_on_known_proteins_are_ligand_targets(library, test_data):
    """The table is blastp's, and compares single chains. The rule also needs the template to be the same complex."""
    with (test_data / "pdb-sample/archive/replay_weeks.tsv").open() as stream:
        rows = [row for row in csv.DictReader(stream, delimiter="\t") if row["relation"] == "new_ligand"]
    outcomes = defaultdict(set)
    for pdb_id in {row["entity"][:4] for row in rows}:
        verdict = verdict_in_its_week(library, pdb_id, search_remote=False)
        outcomes[verdict.reason or ("ligand" if verdict.categories == ("ligand",) else "new complex")].add(pdb_id)
    assert len(outcomes.pop("ligand")) == 24
    assert outcomes == {
        "new complex": {"1awh", "3e6p", "3vd8", "4jtd", "6w41", "7rpz", "8jjs", "8s6z"},  # with other partners
        "leading_cap": {"4dme"},
    }


def test_single_chains_are_the_first_twenty(library, real_week):
    verdicts = select(real_week, library.before(date(2016, 12, 10)), policy="single-chain", search_remote=False)
    targets = [(i, target) for i, verdict in enumerate(verdicts) for target in verdict.targets]
    assert [target.priority for _, target in targets] == list(range(1, 21))
    assert len({verdicts[i].entry.polymers[target.polymers[0]].cluster for i, target in targets}) == 20
    assert targets[-1][0] < [verdict.reason for verdict in verdicts].index("over_weekly_cap")


def test_a_cap_on_the_real_week_keeps_every_category(library, real_week):
    templates = library.before(date(2016, 12, 10))
    whole, capped = (select(real_week, templates, max_targets=cap, search_remote=False) for cap in (0, 20))
    assert sum(verdict.selected for verdict in capped) == 20
    assert {c for v in capped for c in v.categories} == {c for v in whole for c in v.categories}


def test_the_real_weeks_clusters_are_cd_hits(real_week):
    """cd-hit 4.8.1 with -c 0.99 makes 268 clusters of these 555 sequences, with these numbers of each size."""
    polymers = (polymer for verdict in select(real_week, EMPTY) for polymer in verdict.entry.polymers)
    members = Counter(polymer.cluster for polymer in polymers if polymer.type == "protein")
    assert Counter(members.values()) == {1: 108, 2: 91, 3: 15, 4: 52, 5: 1, 7: 1}


def test_no_real_polymer_gets_the_wrong_type(library):
    """The entries' own records are the truth."""
    untyped = set()
    for verdict, template in zip(select(announced(library.templates), EMPTY), library.templates, strict=True):
        for guessed, polymer in zip(verdict.entry.polymers, template.entities, strict=True):
            assert guessed.type in (polymer.type, None)
            if guessed.type is None:
                untyped.update(guessed.sequence)
    assert untyped == {"A", "X"}  # poly-A, which is RNA in 1A34 and a peptide in 6F5P


def test_every_unreleased_sequence_is_typed_or_has_a_reason(test_data):
    def parent(component):
        return gemmi.find_tabulated_residue(component[1]).one_letter_code.strip().upper() or "X"

    with (test_data / "pdb-sample/prerelease/rcsb_unreleased_sequences.fasta").open() as stream:
        sequences = [str(record.seq) for record in SeqIO.parse(stream, "fasta")]
    bracketed = "".join(f"9{i:03d}\t1\t{sequence}\n" for i, sequence in enumerate(sequences))
    files = {BRACKETED: bracketed.encode(), CANONICAL: re.sub(r"\((\w+)\)", parent, bracketed).encode()}
    verdicts = select(parse_prerelease(files), EMPTY)
    untyped = [verdict for verdict in verdicts if not any(polymer.type for polymer in verdict.entry.polymers)]
    assert len(verdicts) == 556
    assert sum(any(polymer.bracketed for polymer in verdict.entry.polymers) for verdict in verdicts) == 71
    # One is all (UNK), and one spells its residues in braces.
    assert sorted(verdict.reason for verdict in untyped) == ["malformed_row", "unknown_residues"]
