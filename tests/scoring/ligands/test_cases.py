"""Real predictions: against OpenStructure 2.10's recorded values, and as co-folding programs wrote them."""

import itertools
import json

import pytest
from pytest import approx

from cameo_ops.scoring import score

TOLERANCES = {"bisyrmsd": 0.01, "lddt_lp": 0.005, "lddt_pli": 0.005}


@pytest.mark.slow
def test_every_pair_agrees_and_the_same_ligands_stay_unassigned(test_data):
    compared = 0
    for path in sorted(test_data.glob("scoring-cases/*/expected.json")):
        record = json.loads(path.read_text())
        if not record["openstructure_ligands"]:
            continue
        recorded = record["openstructure_ligands"]["values"]
        result = score(
            *(path.with_name(record["files"][side]) for side in ("model", "reference")),
            scores=TOLERANCES,
            alignment=record["options"]["alignment"],
            assembly=record["options"]["reference_assembly"] or "none",
            model_ligands=sorted(path.parent.glob("model_ligand_*")),
            reference_ligands=sorted(path.parent.glob("reference_ligand_*")),
        )
        assert sorted(ligand.reference for ligand in result.ligands) == sorted(recorded["reference_ligands"])
        for name, tolerance in TOLERANCES.items():
            rows = recorded["lddt_pli" if name == "lddt_pli" else "bisyrmsd"]
            expected = {(row["reference_ligand"], row["model_ligand"]): row[name] for row in rows}
            found = {
                (ligand.reference, ligand.contact_model if name == "lddt_pli" else ligand.model): ligand.scores[name]
                for ligand in result.ligands
                if name not in ligand.unscored
            }
            assert found == approx(expected, abs=tolerance), (record["id"], name)
            compared += len(expected)
    assert compared >= 80


def test_three_programs_predictions_of_8c3u_are_matched_to_one_another(test_data):
    files = sorted(test_data.glob("pdb-sample/predictions/mmcif/*_8c3u.cif"))
    assert len(files) == 3
    for model, reference in itertools.product(files, files):
        result = score(model, reference, scores=TOLERANCES)
        (ligand,) = result.ligands
        assert (ligand.coverage, ligand.unscored, result.warnings) == (1, {}, ())
        assert (ligand.scores["bisyrmsd"] < 0.001) == (model == reference)


def test_ions_and_nucleotides_of_other_programs_are_ligands(test_data):
    expected = {
        "pdb/swissmodel_P84080_01.pdb": ["GDP"] * 2,
        "mmcif/alphafoldserver_protein_dna_zn.cif": ["ZN"] * 3,
        "mmcif/protenix_5sbj.cif": ["CD"],
    }
    for name, components in expected.items():
        path = test_data / "pdb-sample/predictions" / name
        ligands = score(path, path, scores=["lddt_pli"]).ligands
        assert [ligand.component for ligand in ligands] == components
        assert all(ligand.scores == {"lddt_pli": 1} for ligand in ligands)


def test_every_prediction_is_a_perfect_model_of_itself(test_data):
    """SWISS-MODEL's has two GDP in a chain of their own, which the dictionary makes nucleotides."""
    files = [
        path for kind in ("casp_ts", "pdb", "mmcif") for path in test_data.glob(f"pdb-sample/predictions/{kind}/*")
    ]
    assert len(files) >= 23
    for path in files:
        assert score(path, path, scores=["oligo_lddt"]).scores == {"oligo_lddt": approx(1)}, path.name


def test_an_inhibitor_that_is_bonded_to_two_residues_clashes_with_neither(test_data):
    """The chloromethyl ketone in thrombin, 3E6P, binds the catalytic serine and histidine."""
    path = next(test_data.glob("pdb-sample/archive/**/3e6p.cif.gz"))
    ligands = score(path, path, scores=["pose_valid"]).ligands
    (inhibitor,) = (ligand for ligand in ligands if ligand.component == "DFK")
    assert (inhibitor.scores, inhibitor.failed_checks) == ({"pose_valid": 1}, ())
