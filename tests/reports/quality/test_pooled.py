import numpy as np
import pytest
import sqlalchemy as sa

from cameo_ops.ranking.quality.calibration import calibration_sums
from cameo_ops.ranking.quality.curves import pack_outcomes
from cameo_ops.ranking.quality.levels import to_levels
from cameo_ops.reports.quality.pooled import pooled_confidence
from cameo_ops.store.tables import judgement
from tests.support.estimates import sklearn_areas


@pytest.mark.slow
def test_many_residues_are_pooled_by_quality(services):
    random = np.random.default_rng(0)
    lddt = random.random((4, 200_000))
    plddt = (lddt + random.normal(0, 0.3, lddt.shape)).clip(0, 1).round(3)
    rows = []
    for values, truth, quality in zip(plddt, lddt, (0.4, 0.5, 0.59, 1), strict=True):
        levels = to_levels(values, "plddt-1")
        packed = {"outcomes": pack_outcomes(levels, truth), "calibration": calibration_sums(levels, truth)}
        rows.append({"scale": "plddt-1", "model_lddt": quality, "residues": 250_000, **packed})
    requests, groups = np.arange(1, 5), np.array([7, 8, 7, 8])
    with services.engine.connect() as db:
        assert pooled_confidence(db, requests, groups) == {}
        db.execute(sa.text("SET LOCAL session_replication_role = replica"))  # nothing stands behind the rows
        db.execute(sa.insert(judgement), [{"request": n, "evaluation": n, **row} for n, row in enumerate(rows, 1)])
        pools = pooled_confidence(db, requests, groups)
    found = pools[7] + pools[8]
    assert (found.models, found.residue_coverage, list(found.by_quality)) == (4, 0.8, ["0.4-0.6", "0.8-1.0"])
    assert found.pool.areas() == pytest.approx(sklearn_areas(plddt.ravel(), lddt.ravel()))
    assert found.by_quality["0.8-1.0"].areas() == pytest.approx(sklearn_areas(plddt[3], lddt[3]))
    assert found.calibration.mean_absolute_error == pytest.approx(np.abs(plddt - lddt).mean())
