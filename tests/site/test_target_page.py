"""The order of a target's models."""

import csv
import io

import pytest
import sqlalchemy as sa

from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.store import tables
from cameo_ops.store.packing import pack
from tests.support.rounds import register, rows
from tests.support.site import client_for
from tests.support.stored_weeks import add, store_week


@pytest.mark.slow
def test_resubmitting_does_not_head_the_table(services):
    tries, _ = (register(services, name) for name in ("tries", "steady"))
    store_week(services, 1, {"tries": [0.9], "steady": [0.7]}, is_blind=False)
    profile = rows(services, tables.server_version, server=tries)[0].profile | {"method_version": "2"}
    with services.engine.begin() as db:
        db.execute(sa.update(tables.server).values(is_public=True))
        add(db, tables.server_version, server=tries, number=2, profile=profile, created_at=sa.func.now())
    store_week(services, 1, {"tries": [0.5]}, number=2, is_blind=False)
    with services.engine.begin() as db:
        empty = {"residues": [], "local_lddt": b"", "mapped_local_lddt": b"", "chain_mapping": {}, "warnings": []}
        for scored in rows(services, tables.evaluation):
            add(db, tables.evaluation_detail, evaluation=scored.id, **empty)
    aggregate(services)
    with client_for(services) as client:
        table = client.get("/targets/week1_00000001?csv=models").text.lstrip("\ufeff")
    found = [(row["server"], row["oligo_lddt"], row["server_counts"]) for row in csv.DictReader(io.StringIO(table))]
    assert found == [("steady", "0.7", "true"), ("tries", "0.5", "true"), ("tries", "0.9", "false")]


@pytest.mark.slow
def test_results_from_before_cad_for_parts_say_why_they_lack_it(services):
    register(services, "steady")
    store_week(services, 1, {"steady": [0.7]}, is_blind=False)
    (scored,) = rows(services, tables.evaluation)
    packed = pack({"A.1.": 0.5})
    residues = {"residues": [["A", 1, 1, ""]], "local_lddt": packed, "mapped_local_lddt": packed}
    sides = {"reference_chains": ["A", "B"], "model_chains": ["A", "B"], "kind": "protein-protein", "contacts": 9}
    with services.engine.begin() as db:
        db.execute(sa.update(tables.server).values(is_public=True))
        db.execute(sa.delete(tables.interface))
        add(db, tables.evaluation_detail, evaluation=scored.id, chain_mapping={}, warnings=[], **residues)
        add(db, tables.interface, evaluation=scored.id, number=1, dockq=0.5, unscored={}, **sides)
    aggregate(services)

    def first_row(table):
        with client_for(services) as client:
            text = client.get(f"/targets/week1_00000001?csv={table}").text.lstrip("\ufeff")
        return next(csv.DictReader(io.StringIO(text)))

    assert first_row("residues") == {"residue": "A.1.", "local_lddt": "0.5", "local_cad_lt": "outdated"}
    assert first_row("interfaces").items() >= {"dockq": "0.5", "cad_lt": "outdated"}.items()
    with services.engine.begin() as db:
        db.execute(sa.update(tables.evaluation_detail).values(local_cad_lt=pack({"A.1.": 0.25})))
        db.execute(sa.update(tables.interface).values(cad_lt=0.75))
    assert (first_row("residues")["local_cad_lt"], first_row("interfaces")["cad_lt"]) == ("0.25", "0.75")
