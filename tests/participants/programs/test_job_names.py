from pathlib import PurePath

import pytest

from cameo_ops.participants.programs.cluster import find_job, job_name, job_names
from cameo_ops.participants.programs.outputs import find_outputs
from tests.support.cofolding import WRITERS

TARGETS = [
    *("1abc", "1abc_2", "2xyz", "7abc-assembly1", "7abc-assembly10", "8c3u__1__1.A__1.C", "My fold (test)"),
    *("0", "1", "2000", "sample_1", "model_1", "seed_1", "fold", "cif", "predictions_a", "T1104"),
]
TWINS = ["9xyz__1.A__1.B_1.C", "9xyz__1.A_1.B__1.C"]
NAMES = job_names({name: name for name in TARGETS + TWINS})


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("out/boltz_results_2026-05-16_00000001/predictions/x/model.cif", ("week", False)),
        ("2026-05-16_00000001_20260101_120000/seed-1_sample-0/model.cif", ("week", False)),
        ("out/2026-05-16_00000001_2/model.cif", ("week", False)),
        ("2026-05-16.single-chain_00000001/model.cif", ("chain", False)),
        (f"{job_name('My-Set_00000001', True)}/my-set_00000001.pdb", ("mine", True)),
        ("out/fold_my_set_00000001_refstoich_model_0.cif", ("mine", True)),
        ("2026-05-16_00000001/set_00000001.pdb", ("other", False)),
        ("2026-05-16_000000012/offset_00000001.pdb", None),
    ],
)
def test_a_job_is_found_by_its_name(path, expected):
    names = {"2026-05-16": "week", "2026-05-16.single-chain": "chain", "My-Set": "mine", "set": "other"}
    assert find_job(PurePath(path), job_names({f"{name}_00000001": found for name, found in names.items()})) == expected


@pytest.mark.parametrize("program", WRITERS)
def test_each_programs_samples_reach_their_own_target(tmp_path, program):
    targets = [name for name in TARGETS if name != "seed_1"]
    paths = {name: WRITERS[program](tmp_path / "out", name, [(b"a", 0.5), (b"b", 0.4)]) for name in targets}
    found = {model.source: find_job(model.label, NAMES) for model in find_outputs(tmp_path / "out").models}
    assert {name: [found[str(path)] for path in paths[name]] for name in targets} == {
        name: [(name, False)] * 2 for name in targets
    }


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("out/folds.zip/fold_8c3u_1_1_a_1_c_model_0.cif", "8c3u__1__1.A__1.C"),
        ("out/fold_7abc_assembly1.zip/fold_7abc_assembly1_model_1.cif", "7abc-assembly1"),
        ("out/my_fold_test/seed-1_sample-0/model.cif", "My fold (test)"),
        ("out/My_fold__test__unrelaxed_rank_001_alphafold2_ptm_model_1_seed_000.pdb", "My fold (test)"),
        ("out/8c3u__1__1.A__1.C/2000/boltz_results_input/predictions/input/input_model_1.cif", "8c3u__1__1.A__1.C"),
        ("out/1/2000/boltz_results_input/predictions/input/input_model_0.cif", "1"),
        ("out/unknown/2000/boltz_results_input/predictions/input/input_model_1.cif", None),
        ("out/unknown/seed_2000/predictions/0/receptor.cif", None),
        ("out/fold_1/unknown/model.cif", None),
        ("step-2000/unknown/model_1.cif", None),
        ("out/2xyz/model_1.cif", "2xyz"),
        ("out/2xyz/sample_1.cif", "2xyz"),
        ("out/2xyz/1.cif", "2xyz"),
        ("out/model_1.cif", "model_1"),
        ("out/2000.pdb", "2000"),
        ("out/1abc_2.pdb", "1abc_2"),
        ("out/1abc/1abc_2.pdb", "1abc"),
        ("out/2xyz_2.pdb", "2xyz"),
        ("out/2xyz_2/model.pdb", None),
        ("out/fold_2xyz_2_model_0.cif", None),
        ("out/2xyz-assembly1/model.pdb", "2xyz"),
        ("out/2xyz-assembly2/model.pdb", None),
        ("out/9xyz__1.a_1.b__1.c/model.cif", TWINS[1]),
        ("out/fold_9xyz_1_a_1_b_1_c_model_0.cif", None),
        ("t1104", "T1104"),  # as a table's cell
        ("2000", "2000"),
        ("seed_1", "seed_1"),
        ("2xyz_2", None),
    ],
)
def test_no_sample_goes_to_another_target(path, expected):
    assert find_job(PurePath(path), NAMES) == (expected and (expected, False))
