"""Rankings against a calculation in plain Python, against SciPy's bootstrap, and against the SQL views."""

import csv
import io
import json
import statistics
from collections import defaultdict
from datetime import timedelta
from itertools import product

import numpy as np
import pytest
import sqlalchemy as sa
from scipy import stats

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.scores import RANKED_SCORES
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.rankings.head_to_head import head_to_head
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rankings.ranking import rank
from cameo_ops.reports.visibility import OPERATOR, STRANGER
from cameo_ops.steps.accounts.servers import set_flags
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.scoring import current_versions
from cameo_ops.store import tables
from tests.cli.test_service_commands import invoke
from tests.support.rounds import changed
from tests.support.site import client_for
from tests.support.stored_weeks import add
from tests.support.world import CUTOFF, LAST, WITH_LIGANDS, store_world

pytestmark = pytest.mark.slow

MISS = "miss"
SCORES = (
    "oligo_lddt",
    "qs_global",
    "capri_high",
    "capri_medium_or_better",
    "capri_incorrect_protein_peptide",
    "ligand_success",
    "ligand_success_valid",
    "lddt_bs_organic",
    "response_time",
)


@pytest.fixture
def world(services, stored_once):
    return stored_once(services, store_world)


def ranking(services, *servers, visitor=OPERATOR, scores=SCORES, **asked):
    with services.snapshot() as db:
        found = rank(
            ScoreMatrix(db, RankingFilter.read(asked, servers), visitor), [RANKED_SCORES[name] for name in scores]
        )
    return {standing.server: standing for standing in found.standings}


def value_of(model, score):
    if isinstance(model, str):
        return None if model == "crashed" else MISS
    if score.startswith("capri"):
        grades = model.get("interfaces", [])[score.endswith("peptide") :]
        wanted = ("high", "medium") if score.endswith("or_better") else (score.split("_")[1],)
        return sum((grade or "incorrect") in wanted for grade in grades) / len(grades) if grades else None
    if score.startswith("ligand_success") and "ligand" in model:
        return (
            float(model["ligand"][0] < 2 and (model["ligand"][1] or score == "ligand_success"))
            if model["ligand"]
            else MISS
        )
    return model.get(score.removesuffix("_organic"))


def outcome(request, score, is_best):
    """A value, a miss, or None if it counts for nothing."""
    if score == "response_time":
        return request.hours * 3600 if 1 in request.models else MISS
    if not request.target.has_reference or (request.target.state == "monomer" and score.startswith(("qs", "capri"))):
        return None
    values = {rank: value_of(model, score) for rank, model in request.models.items()}
    numbers = {rank: value for rank, value in values.items() if isinstance(value, float)}
    if is_best and numbers:
        return numbers[
            max(
                numbers, key=lambda n: request.models[n]["dockq_wave_full"] if score.startswith("capri") else numbers[n]
            )
        ]
    found = values.get(1, MISS)
    return None if found == MISS and score.startswith("ligand") and request.server not in WITH_LIGANDS else found


def difficulty(world, target, public=("alpha", "beta", "gamma")):
    own = [
        outcome(request, "chain_lddt", False)
        for request in world
        if request.target is target and request.blind and request.server in public
    ]
    if values := [value for value in own if isinstance(value, float)]:
        return "hard" if np.mean(values) < 0.5 else "easy" if np.mean(values) >= 0.75 else "medium"
    return None


def expected(world, score, servers=(), **asked):
    """By server: its values and misses by target, with that target's family."""
    is_best, cells = asked.get("models") == "best", defaultdict(dict)
    outcomes = [(request, outcome(request, score, is_best)) for request in world]
    has_score = {(request.target.name, request.blind) for request, value in outcomes if isinstance(value, float)}
    if score.startswith("ligand"):  # a scored model that lacks the ligand shows that the target has one
        scored = [
            request for request in world if request.target.has_reference and isinstance(request.models.get(1), dict)
        ]
        has_score |= {(request.target.name, request.blind) for request in scored if "ligand" in request.models[1]}
    unanswered = {(request.target.name, request.blind) for request, _ in outcomes} - {
        (request.target.name, request.blind) for request, value in outcomes if value != MISS
    }
    applies = has_score | (
        unanswered if score in ("oligo_lddt", "qs_global", "capri_high", "capri_medium_or_better") else set()
    )
    kinds = {"blind": [True], "non-blind": [False], "mixed": [False, True]}[asked.get("results", "blind")]
    for blind, (request, value) in product(kinds, outcomes):
        target = request.target
        is_seen = (
            not blind and request.server == "gamma" and target.day + timedelta(4) < CUTOFF and "training" not in asked
        )
        is_chosen = (
            (LAST - target.day).days < {"1w": 7, "1m": 28, None: 999}[asked.get("period")]
            and asked.get("from", "") <= str(target.day) <= asked.get("to", "9")
            and asked.get("category") in (None, target.category)
            and asked.get("state")
            in (None, target.state if target.has_reference or target.state == "heteromer" else "")
            and ("difficulty" not in asked or asked["difficulty"] == difficulty(world, target))
        )
        if request.blind == blind and is_chosen and not is_seen and (not servers or request.server in servers):
            cells[request.server][target.name, target.family] = value if (target.name, blind) in applies else None
    return {server: {key: value for key, value in own.items() if value is not None} for server, own in cells.items()}


def on_common(cells, servers):
    common = set.intersection(*(set(cells[server]) for server in servers)) if servers else None
    return {
        server: {key: value for key, value in own.items() if common is None or key in common}
        for server, own in cells.items()
    }


QUESTIONS = [
    {},
    {"period": "1w"},
    {"period": "1m", "category": "ligand"},
    {"from": str(LAST - timedelta(30)), "to": str(LAST - timedelta(7)), "state": "homo-oligomer"},
    {"state": "heteromer", "models": "best"},
    *({"difficulty": grade} for grade in ("easy", "medium", "hard")),
    {"results": "non-blind"},
    {"results": "non-blind", "training": "include"},
    {"results": "mixed"},
]


def test_means_deviations_coverage_and_subsets_equal_a_plain_calculation(services, world):
    checked = 0
    for asked, servers in product(QUESTIONS, [(), ("alpha", "gamma")]):
        found = ranking(services, *servers, **asked)
        for score in SCORES:
            due = expected(world, score, servers, **asked)
            answered = {
                server: {key: value for key, value in own.items() if value != MISS} for server, own in due.items()
            }
            for server, own in on_common(due, servers).items():
                values, figures = on_common(answered, servers)[server], found[server].scores.get(score)
                assert bool(figures) == bool(due[server]), (asked, score, server)
                if not figures:
                    continue
                assert figures.coverage == pytest.approx(len(answered[server]) / len(due[server])), (
                    asked,
                    score,
                    server,
                )
                with_zeros = {key: 0 if value == MISS else value for key, value in own.items()}
                for mean, cells in ((figures.answered, values), (figures.misses_as_zero, with_zeros))[
                    : 1 + RANKED_SCORES[score].has_zero
                ]:
                    assert (mean.targets if mean else 0) == len(cells), (asked, score, server)
                    if len(cells) > 1:
                        assert mean.clusters == len({family for _, family in cells})
                        assert (mean.mean, mean.deviation) == pytest.approx(
                            (statistics.mean(cells.values()), statistics.stdev(cells.values())), rel=1e-5, abs=1e-6
                        )
                        checked += 1
    assert checked > 500


def scipy_interval(cells):
    by_family = defaultdict(list)
    for (_, family), value in cells.items():
        by_family[family].append(value)
    data = np.array([(sum(own), len(own)) for own in by_family.values()]).T
    found = stats.bootstrap(
        data,
        lambda sums, sizes, axis: sums.sum(axis) / sizes.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=20_000,
        rng=1,
    )
    # A quantile of 1,000 resamples scatters by 0.09 standard errors.
    return pytest.approx(tuple(found.confidence_interval), abs=0.3 * found.standard_error)


def test_intervals_and_head_to_head_equal_scipys_bootstrap_over_families(services, world):
    cells = {
        server: {key: value for key, value in own.items() if value != MISS}
        for server, own in expected(world, "oligo_lddt").items()
    }
    table = ranking(services)
    for server, own in cells.items():
        mean = table[server].scores["oligo_lddt"].answered
        assert (mean.low, mean.high) == scipy_interval(own)
    assert ranking(services, visitor=STRANGER)["alpha"].scores == table["alpha"].scores, "whoever else is in the table"

    cells = {
        server: {key: 0 if value == MISS else value for key, value in own.items()}
        for server, own in expected(world, "oligo_lddt").items()
    }
    verdicts = set()
    for other in ("beta", "gamma"):
        with services.snapshot() as db:
            comparison = head_to_head(ScoreMatrix(db, RankingFilter(servers=(other, "alpha")), STRANGER))
        differences = {
            key: cells[other][key] - cells["alpha"][key] for key in cells[other].keys() & cells["alpha"].keys()
        }
        assert comparison.difference.mean == pytest.approx(statistics.mean(differences.values()), abs=1e-6)
        assert (comparison.difference.low, comparison.difference.high) == scipy_interval(differences)
        assert comparison.wins == tuple(
            sum(sign * value >= 0.0005 for value in differences.values()) for sign in (1, -1)
        )
        assert sum(comparison.wins) + comparison.ties == len(comparison.pairings) == len(differences)
        low, high = scipy_interval(differences).expected
        ahead = other if low > 0 else "alpha" if high < 0 else None
        assert comparison.verdict == (
            f"{ahead} is ahead, beyond noise." if ahead else "The difference is within noise."
        )
        verdicts.add(ahead)
        assert ranking(services, other, "alpha")[
            "alpha" if comparison.difference.mean < 0 else other
        ].lead.mean == pytest.approx(abs(comparison.difference.mean))
    assert len(verdicts) == 2


def views_agree(services, blind, since="-infinity"):
    asked = {"results": "blind" if blind else "non-blind"} | ({} if since == "-infinity" else {"from": since})
    ours, compared = ranking(services, scores=RANKED_SCORES, **asked), 0
    with services.engine.connect() as db:
        for score in RANKED_SCORES:
            query = sa.text("SELECT * FROM results.ranking(:score, :since, blind => :blind)")
            theirs = {row.server: row for row in db.execute(query, {"score": score, "since": since, "blind": blind})}
            in_order = ranking(services, scores=[RANKED_SCORES[score].for_ordering.name], score=score, **asked)
            assert list(theirs) == [name for name in in_order if score in ours[name].scores], score
            for name, row in theirs.items():
                found = ours[name].scores[score]
                mean, zero = found.answered, found.misses_as_zero
                figures = (
                    mean.targets if mean else 0,
                    mean and mean.mean,
                    mean and mean.deviation,
                    found.coverage,
                    zero and zero.mean,
                )
                assert np.array(row[2:], float) == pytest.approx(np.array(figures, float), 1e-5, 1e-6, nan_ok=True), (
                    score,
                    name,
                )
                compared += bool(mean)
    return compared


def test_a_negative_value_is_no_miss(services, world):
    before = ranking(services)["alpha"].scores["qs_global"].answered
    with services.engine.begin() as db:
        db.execute(sa.update(tables.evaluation).where(tables.evaluation.c.qs_global.is_not(None)).values(qs_global=-1))
    aggregate(services)
    after = ranking(services)["alpha"].scores["qs_global"].answered
    with services.engine.connect() as db:
        in_sql = db.execute(sa.text("SELECT targets, mean FROM results.ranking('qs_global') WHERE server = 'alpha'"))
        assert tuple(in_sql.one()) == (after.targets, after.mean) == (before.targets, -1)


def test_the_sql_views_give_the_same_rankings_and_difficulty(services, world):
    assert views_agree(services, True, str(LAST - timedelta(10))) > 50
    assert views_agree(services, False) > 25
    with services.engine.connect() as db:
        rated = dict(db.execute(sa.text("SELECT target, difficulty FROM results.target")).all())
        assert db.scalar(sa.text("SELECT count(*) FROM results.prediction WHERE answered")) == sum(
            1 in request.models for request in world
        )
    assert rated == {request.target.name: difficulty(world, request.target) for request in world}


def test_the_command_the_api_and_the_csv_agree_and_mark_what_is_not_blind(services, world, tmp_path):
    table, plot = tmp_path / "table.csv", tmp_path / "plot.svg"
    options = (
        "--period",
        "1M",
        "--state",
        "Heteromer",
        "--best-of-five",
        "--include-non-blind",
        "--csv",
        table,
        "--svg",
        plot,
    )
    lines = list(map(json.loads, invoke("compare", "--json", *map(str, options)).stdout.splitlines()))
    query = "?period=1m&state=heteromer&models=best&results=mixed"
    with client_for(services, services.settings.smtp.operator) as operator, client_for(services) as stranger:
        assert operator.get(f"/api/v1/rankings{query}&all_scores=true").json() == [
            {key: value for key, value in line.items() if key != "confidence"} for line in lines
        ]
        assert operator.get(f"/rankings{query}&csv=ranking").content == table.read_bytes()
        assert "alpha †" in operator.get(f"/rankings{query}").text
        assert "never mixes" in stranger.get(f"/rankings{query}").text
    assert not {"gdt_ts", "rmsd", "tm_score"} & RANKED_SCORES.keys()
    for line, row in zip(lines, csv.DictReader(io.StringIO(table.read_text("utf-8-sig"))), strict=True):
        assert (row["server"], row["results"], int(row["server_non_blind_results"])) == (
            line["server"],
            "mixed",
            line["non_blind"],
        )
        assert float(row["oligo_lddt_low"]) == pytest.approx(line["scores"]["oligo_lddt"]["low"], abs=1e-6)
    assert "alpha †" in plot.read_text()
    assert "beta †" not in plot.read_text()
    assert (
        "gamma: targets from before its training cut-off are left out (42)" in invoke("compare", "--non-blind").stdout
    )
    with pytest.raises(InputError, match="no server is registered as hidden"):
        invoke("compare", "--public", "hidden")


def test_the_grids_follow_every_change(services, world):
    def means(services, score="oligo_lddt", **asked):
        aggregate(services)
        return ranking(services, **asked)["alpha"].scores[score].answered

    before = means(services)
    assert aggregate(services) == 0
    of_last = tables.evaluation.c.scored_at >= LAST
    with services.engine.begin() as db:
        db.execute(sa.update(tables.evaluation).where(of_last).values(oligo_lddt=0.25))
    assert aggregate(services, quiet_for=timedelta(hours=1)) == 0
    assert means(services, period="1w").mean == 0.25

    # A round that is rescored with a new version pushes the others out, and is not mixed with them.
    with services.engine.begin() as db:
        newer = add(db, tables.scorer, versions=current_versions() | {"oligo_lddt": 99})
        db.execute(
            sa.update(tables.evaluation)
            .where(of_last, tables.evaluation.c.model % 2 == 0)
            .values(scorer=newer, oligo_lddt=0.5)
        )
    assert (means(services).mean, means(services).targets < before.targets / 6) == (0.5, True)
    assert means(services, "qs_global").targets > 20
    assert views_agree(services, True)

    assert means(changed(services, scoring={"relevant_ligands": ("gol",)}), "lddt_bs_organic").mean == pytest.approx(
        means(services, "lddt_bs_organic").mean / 2
    )

    set_flags(services, 4, is_public=True)
    hard = {
        request.target.name
        for request in world
        if request.server == "alpha"
        and request.blind
        and difficulty(world, request.target, ("alpha", "beta", "gamma", "hidden")) == "hard"
    }
    assert ranking(services, difficulty="hard")["alpha"].asked == len(hard)


def test_grids_of_the_first_release_give_the_same_ranking_until_they_are_rebuilt(services, world):
    before = ranking(services)
    assert any(figures.coverage < 1 for standing in before.values() for figures in standing.scores.values())
    arrays = tables.grid_array
    with services.engine.begin() as db:
        db.execute(sa.update(tables.grid).values(recipe="0123456789abcdef"))
        for row in db.execute(sa.select(arrays).where(arrays.c.name.contains(":"))).all():
            values = np.frombuffer(row.data, "<f4").copy()
            values[np.isinf(values)] = -1
            db.execute(sa.update(arrays).filter_by(grid=row.grid, name=row.name).values(data=values.tobytes()))
    assert ranking(services) == before
    assert aggregate(services) > 0
    assert ranking(services) == before
