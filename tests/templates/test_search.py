import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.templates import words
from cameo_ops.templates.alignment import LocalAlignment, align
from cameo_ops.templates.close import close_hits
from cameo_ops.templates.complexes import TemplateSearch
from cameo_ops.templates.homologs import HomologSearch
from cameo_ops.templates.library import Template, TemplatePolymer, TemplateView
from tests.support.wwpdb import demo_sequences

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
SEQUENCES = st.lists(st.text("AC", max_size=12), max_size=6)


@given(SEQUENCES, SEQUENCES, st.integers(1, 4))
def test_shared_words_agree_with_counting_them_one_by_one(queries, subjects, needed):
    def shared(query, subject):
        return sum(subject[i : i + 5] in query for i in range(len(subject) - 4))

    expected = [
        sorted(
            (j for j, s in enumerate(subjects) if shared(q, s) >= needed), key=lambda j, q=q: -shared(q, subjects[j])
        )
        for q in queries
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "_BATCH_RESIDUES", 15)
        assert words.sharing_words(queries, subjects, [needed] * len(queries)) == expected


@given(st.integers(0, 10**6), st.integers(30, 150), st.integers(5, 9))
def test_the_word_filter_loses_no_close_template(seed, length, spacing):
    """Evenly spaced changes spoil the most words."""
    chance = random.Random(seed)
    query = "".join(chance.choices(AMINO_ACIDS, k=length))
    part = query[: round(length * chance.uniform(0.65, 1))]
    changes = ["", "GS", *AMINO_ACIDS]
    subject = "".join(chance.choice(changes) if i % spacing == 4 else letter for i, letter in enumerate(part))
    view = TemplateView([Template("t", None, None, (TemplatePolymer(subject, False),))], {}.get)
    polymers = [Polymer(query, PolymerType.PROTEIN)]
    alignment = align(query, subject)
    is_close = alignment.identity > 0.85 and alignment.coverage >= 0.7
    assert (TemplateSearch(view, close_hits([query], view)).of_complex(polymers) is not None) == is_close


@pytest.mark.parametrize(
    ("query", "subject", "identical", "columns"),
    [("1cet", "1ceq", 303, 304), ("1lfm", "2pcb", 85, 103), ("3d5t", "1bmd", 210, 324), ("2pwz", "1mld", 183, 311)],
)
def test_identity_is_that_of_blastp(query, subject, identical, columns):
    """`nident` and `length` from blastp 2.12 with -comp_based_stats 0."""
    alignment = align(*demo_sequences(query), *demo_sequences(subject))
    assert (alignment.identical, alignment.identity) == (identical, identical / columns)


def test_unlike_sequences_have_an_empty_alignment():
    assert align("WWWW", "PPPP") == align("", "PPPP") == LocalAlignment()


def test_homologs_are_the_family_best_first():
    names = ["1cih", "1hne", "2pcb", "1mld"]
    proteins = [demo_sequences(name)[0] for name in names]
    hits = HomologSearch([*proteins, "", "MU?O"]).search(*demo_sequences("1lfm"))
    assert [names[proteins.index(hit.sequence)] for hit in hits] == ["2pcb", "1cih"]
    assert HomologSearch([]).search(proteins[0]) == ()
