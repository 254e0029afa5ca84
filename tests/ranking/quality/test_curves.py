"""Areas are checked against scikit-learn, which sorts the raw values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cameo_ops.ranking.quality.calibration import calibrate, calibration_sums
from cameo_ops.ranking.quality.curves import ResiduePool, pack_outcomes
from cameo_ops.ranking.quality.levels import NO_ESTIMATE, scale_mismatch, to_levels
from tests.support.estimates import sklearn_areas


def pool_of(values, lddt, scale):
    return ResiduePool.of([pack_outcomes(to_levels(np.array(values, float), scale), np.array(lddt, float))])


@pytest.mark.slow
@given(seed=st.integers(0, 10**6), size=st.integers(4, 400), decimals=st.integers(-1, 2))
def test_areas_of_values_that_fit_a_b_factor_column_are_exact(seed, size, decimals):
    random = np.random.default_rng(seed)
    lddt = np.append(random.random(size), [0.1, 0.6])
    plddt = np.append((100 * lddt[:-2] + random.normal(0, 30, size)).clip(0, 100), [0, 100]).round(decimals)
    expected = pytest.approx(sklearn_areas(plddt, lddt), abs=1e-9)
    assert pool_of(plddt, lddt, "plddt-100").areas() == expected
    assert pool_of(plddt / 100, lddt, "plddt-1").areas() == expected
    assert pool_of(100 - plddt, lddt, "error-angstrom").areas() == expected


@pytest.mark.parametrize("spread", [0.2, 1, 4])
def test_areas_of_unrounded_errors_are_within_a_thousandth(spread):
    random = np.random.default_rng(1)
    lddt = random.beta(5, 2, 100_000)
    errors = np.exp(spread * (random.normal(size=len(lddt)) - 5 * (lddt - 0.7)))
    assert pool_of(errors, lddt, "error-angstrom").areas() == pytest.approx(sklearn_areas(-errors, lddt), abs=1e-3)


def test_random_estimates_give_the_papers_half_and_two_hundredths():
    """Table 6 of Haas et al. 2018."""
    values, lddt = np.random.default_rng(2).random((2, 1_000_000))
    areas = pool_of(values, lddt, "plddt-1").areas()
    assert areas["roc_auc"] == pytest.approx(0.5, abs=0.002)
    assert areas["partial_roc_auc"] == pytest.approx(0.02, abs=0.0003)
    assert (areas["pr_auc"], areas["partial_pr_auc"]) == pytest.approx((0.4, 0.08), abs=0.002)


def test_perfect_estimates_give_the_maxima_and_residues_without_a_value_do_not_count():
    pool = pool_of([1, 2, 3, -1, np.nan, np.inf, 0], [0.9, 0.6, 0.5999, 0, 0, 1, np.nan], "error-angstrom")
    assert pool.residues == 3
    assert list(pool.areas().values()) == pytest.approx([1, 0.2, 1, 0.2])


@pytest.mark.parametrize(
    ("values", "lddt", "reason"),
    [([5, 5], [0, 1], "constant_values"), ([1, 2], [0.7, 1], "one_class"), ([-1, -1], [0, 1], "no_estimates")],
)
def test_a_curve_that_does_not_exist_has_a_reason(values, lddt, reason):
    pool = pool_of(values, lddt, "error-angstrom")
    assert (pool.reason, pool.areas()) == (reason, {})


def test_the_stored_levels_never_change():
    assert to_levels(np.array([0, 1.5, 16, 116, 1e9, -1]), "error-angstrom").tolist() == [
        *(0, 1500, 16_000, 26_000, 32_767, NO_ESTIMATE)
    ]
    assert to_levels(np.array([100, 90, 0]), "plddt-100").tolist() == [0, 3000, 30_000]


@pytest.mark.parametrize(
    ("values", "fitting"),
    [
        ([0.3, 0.9, 1], {"plddt-1", "error-angstrom"}),
        ([35, 80, 98], {"plddt-100"}),
        ([0.8, 3, 14], {"plddt-100", "error-angstrom"}),
        ([2, 60, 600], {"error-angstrom"}),
        ([0, 0, -1], {"plddt-1", "plddt-100", "error-angstrom"}),
    ],
)
def test_values_contradict_the_scales_that_they_cannot_be_on(values, fitting):
    scales = ("plddt-1", "plddt-100", "error-angstrom")
    assert {scale for scale in scales if not scale_mismatch(np.array(values, float), scale)} == fitting


def test_calibration_over_several_models():
    models = [([95, 100, 42, -1], [0.8, 0.9, 0.5, 0]), ([90, 10], [0.7, np.nan])]
    packed = [(to_levels(np.array(values, float), "plddt-100"), np.array(lddt)) for values, lddt in models]
    pooled = ResiduePool.of(pack_outcomes(*model) for model in packed)
    found = calibrate(pooled, b"".join(calibration_sums(*model) for model in packed))
    assert found.mean_absolute_error == pytest.approx((0.15 + 0.1 + 0.08 + 0.2) / 4)
    assert [(tenth.plddt, tenth.lddt, tenth.residues) for tenth in found.reliability] == [
        pytest.approx((0.42, 0.5, 1)),
        pytest.approx((0.95, 0.8, 3)),
    ]


@pytest.mark.parametrize("residues", [255, 65_535])
def test_counts_outgrow_their_type(residues):
    part = ResiduePool.of([np.tile(np.array([2, 5], "<u2"), residues).tobytes()])
    assert (part + part).classes == (2 * residues, 2 * residues)
    assert (part + part).areas()["roc_auc"] == 0
