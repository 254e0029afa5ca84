import numpy as np
import pytest
import sqlalchemy as sa

from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.ranking.quality.calibration import calibration_sums
from cameo_ops.ranking.quality.curves import pack_outcomes
from cameo_ops.ranking.quality.levels import to_levels
from cameo_ops.reports.quality import pooled
from cameo_ops.reports.quality.packs import store_packs
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.store.tables import judgement, request
from tests.support.estimates import sklearn_areas
from tests.support.peers import dead_url


@pytest.mark.slow
@pytest.mark.parametrize("most_waiting", [0, 2**23])
def test_many_residues_are_pooled_by_quality(services, monkeypatch, most_waiting):
    random = np.random.default_rng(0)
    lddt = random.random((4, 200_000))
    plddt = (lddt + random.normal(0, 0.3, lddt.shape)).clip(0, 1).round(3)
    rows = []
    for values, truth, quality in zip(plddt, lddt, (0.4, 0.5, 0.59, 1), strict=True):
        levels = to_levels(values, "plddt-1")
        packed = {"outcomes": pack_outcomes(levels, truth), "calibration": calibration_sums(levels, truth)}
        rows.append({"scale": "plddt-1", "model_lddt": quality, "residues": 250_000, **packed})
    profile = Profile(url=dead_url())
    server = add_server(services, Registration(name="qe", owner="qe@example.test", task="quality", profile=profile))
    groups = [(server, np.array([1, 3])), (server, np.array([2, 4])), (server, np.array([3])), (server, np.array([9]))]
    asked = {"call": 1, "server": server, "server_version": 1, "state": "sent"}
    monkeypatch.setattr(pooled, "_MOST_WAITING", most_waiting)
    with services.engine.connect() as db:
        assert pooled.pooled_confidence(db, ["a", "b"], groups) == [None] * 4
        db.execute(sa.text("SET LOCAL session_replication_role = replica"))  # nothing stands behind the rows
        for n, (name, row) in enumerate(zip("aabb", rows, strict=True), 1):
            db.execute(sa.insert(request).values(id=n, round=name, target=n, token=str(n), **asked))
            db.execute(sa.insert(judgement).values(request=n, evaluation=n, **row))
        store_packs(db, "b")
        odd, even, third, none = pooled.pooled_confidence(db, ["a", "b"], groups)
    found = odd + even
    assert none is None
    assert third.pool.areas() == pytest.approx(sklearn_areas(plddt[2], lddt[2]))
    assert (found.models, found.residue_coverage, list(found.by_quality)) == (4, 0.8, ["0.4-0.6", "0.8-1.0"])
    assert found.pool.areas() == pytest.approx(sklearn_areas(plddt.ravel(), lddt.ravel()))
    assert found.by_quality["0.8-1.0"].areas() == pytest.approx(sklearn_areas(plddt[3], lddt[3]))
    assert found.calibration.mean_absolute_error == pytest.approx(np.abs(plddt - lddt).mean())
