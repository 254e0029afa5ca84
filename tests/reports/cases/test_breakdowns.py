import numpy as np
import pytest

from cameo_ops.domain.case_scores import scores_of
from cameo_ops.domain.cases import Case, CaseKind, Part
from cameo_ops.reports.cases.breakdowns import by_column, by_similarity
from cameo_ops.reports.cases.study import KindResults, Method, NearestEntry, Outcomes, TargetCase

KIND = CaseKind.PROTEIN_PROTEIN


def results(cells, nearest=None):
    """A case for each cell, of which those at even places are successes."""
    size = len(cells)
    cases = [
        TargetCase("t", "e", n, Case(KIND, Part.INTERFACE, "A / B", {}, (), columns={"x": cell}))
        for n, cell in enumerate(cells)
    ]
    successes, every = {"success": 1.0 - np.arange(size) % 2}, np.ones(size, bool)
    outcomes = Outcomes(
        Method("m", 1, [], [], []),
        np.arange(size),
        successes,
        {},
        np.ones(size),
        every,
        every,
        nearest or [None] * size,
    )
    return KindResults(KIND, scores_of(KIND), cases, [outcomes])


def groups(breakdown):
    return [(row["group"], row["cases"], row["mean"]) for row in breakdown.record("m")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["kinase", "GPCR", "Kinase ", ""], [("GPCR", 1, 0), ("Kinase", 2, 1), ("(none)", 1, 0)]),
        (["10", "2,5", "10.0", "NA"], [("2.5", 1, 0), ("10", 2, 1), ("(none)", 1, 0)]),
        (["2024-03-01", "2023-12-31", "5 Jan 2024"], [("2023", 1, 0), ("2024", 2, 1)]),
        (list(map(str, range(10))), [(f"{n}–{n + 1}", 2, 0.5) for n in range(0, 10, 2)]),
    ],
    ids=["text", "few numbers", "dates", "many numbers"],
)
def test_a_column_is_grouped_by_what_it_holds(cells, expected):
    assert groups(by_column(results(cells), "x")) == expected


def test_without_values_there_are_no_groups():
    assert by_column(results(["", ""]), "x") is by_similarity(results(["", ""])) is None


def test_a_range_of_similarity_holds_its_lower_end_and_the_last_both():
    nearest = [NearestEntry(value, "1abc") for value in (0, 0.2, 1, 0.8)]
    assert groups(by_similarity(results([""] * 4, nearest))) == [
        ("0–20%", 1, 1),
        ("20–40%", 1, 0),
        ("40–60%", 0, None),
        ("60–80%", 0, None),
        ("80–100%", 2, 0.5),
    ]
