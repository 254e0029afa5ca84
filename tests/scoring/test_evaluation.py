"""The public interface: what it returns, and what it does with odd models."""

import importlib
import pickle
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cameo_ops.scoring
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.scores import INTERFACE_SCORES, LIGAND_MEANS, MODEL_SCORES, RESIDUE_SCORES
from cameo_ops.scoring import evaluation, prepare_reference, score
from cameo_ops.scoring.warm import warm_up
from tests.scoring.structures import DATA, assemble, bend, entry, keep_atoms, move, with_assemblies

NAMES = {entry.name for entry in MODEL_SCORES + LIGAND_MEANS}


def reasons(result):
    """But for those of the scores that a plain protein has no use for."""
    absent = ("no_reference_ligand", "no_nucleic_acid", "no_modified_residue")
    return {name: reason for name, reason in result.unscored.items() if reason not in absent}


@pytest.fixture
def dimer():
    return entry("3d5t", residues=slice(70))


def test_every_score_has_a_value_or_a_reason_and_the_result_pickles(write):
    result = score(DATA / "templates/1ceq.pdb.gz", DATA / "targets/1cet.pdb.gz")
    assert sorted([*result.scores, *result.unscored]) == sorted(NAMES)
    assert set(reasons(result).values()) == {"no_interface", "no_ligand"}
    assert {"ics", "ips", "dockq_ave", "ilddt"} <= set(result.unscored)
    assert {type(value) for value in result.scores.values()} == {float}
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.slow
def test_a_prepared_reference_gives_the_same_results_for_any_run_of_models(write, dimer):
    reference, models = write(dimer), [write(bend(dimer.clone(), 1.0, seed)) for seed in range(4)]
    prepared = prepare_reference(reference)
    assert [score(model, prepared) for model in models] == [score(model, reference) for model in models]


def test_a_ca_only_model_gets_the_scores_that_need_only_ca(write, dimer):
    model = bend(dimer.clone(), 1.0)
    full, trace = score(write(model), write(dimer)), score(write(keep_atoms(model, ["CA"])), write(dimer))
    expected = ("bb_lddt", "stoichiometry_match", "coverage", "gdt_ts", "gdt_ha", "rmsd", "maxsub", "tm_score")
    assert trace.scores == pytest.approx({name: full.scores[name] for name in expected}, abs=1e-6)
    assert reasons(trace) == dict.fromkeys({*full.scores, "local_lddt", "local_cad_lt"} - set(expected), "ca_only")


def test_a_bare_backbone_gets_every_score(write, dimer):
    result = score(write(keep_atoms(dimer.clone(), ["N", "CA", "C", "O"])), write(dimer))
    assert not reasons(result)
    assert 0.2 < result.scores["lddt"] < 0.4  # half of the atoms, so about a quarter of the pairs
    assert result.scores["qs_global"] > 0.95
    assert result.scores["gdt_ha"] == 1


def test_a_torn_residue_leaves_the_contacts_of_the_others(write, dimer):
    model = dimer.clone()
    move(model[0]["A"][0][-1], shift=(900, 0, 0))
    assert score(write(model), write(dimer), scores=["ics"]).scores["ics"] > 0.98


def test_an_unrelated_model_is_refused_and_an_unrelated_chain_is_named(write, dimer):
    other = entry("1lfm")
    with pytest.raises(InputError) as refused:
        score(write(other), write(dimer))
    assert refused.value.reason == "no_matching_chain"
    result = score(write(assemble({"A": dimer[0]["A"], "Q": other[0][0]})), write(dimer))
    assert result.warnings == ("model: no reference chain has the sequence of chain Q",)


def test_free_residues_in_a_chain_of_their_own_are_paired_in_any_order(write, dimer):
    free = [chain[30].clone() for chain in dimer[0]]
    for number, residue in enumerate(free, 1):
        residue.seqid.num = number
        move(residue, shift=(3, 3, 3))
    chains = {chain.name: chain for chain in dimer[0]}
    reference = write(assemble({**chains, "L": free}))
    free[0].seqid.num = 3
    model, names = write(assemble({**chains, "Z": free[::-1]})), ["lddt_no_stereo", "mapped_lddt"]
    assert score(model, reference, scores=names).scores == dict.fromkeys(names, 1)
    as_openstructure = score(model, reference, scores=names, short_chains=False).scores
    assert as_openstructure == score(write(dimer), reference, scores=names).scores
    assert as_openstructure["lddt_no_stereo"] < 0.99


def test_local_lddt_among_mapped_chains_is_that_against_those_chains_alone(write, dimer):
    model, alone = (write(assemble({"A": side[0]["A"]})) for side in (bend(dimer.clone(), 1.0), dimer))
    other = entry("3d5t", residues=slice(60))[0]["B"]  # the longer chain is mapped first
    result = score(model, write(assemble({"A": dimer[0]["A"], "B": other})), scores=["local_lddt"])
    assert result.mapped_local_lddt == score(model, alone, scores=["local_lddt"]).local_lddt != result.local_lddt


def test_one_failing_score_leaves_the_others(write, dimer, monkeypatch):
    monkeypatch.setitem(evaluation.SCORE_FUNCTIONS, "rmsd", lambda pair: 1 / 0)
    result = score(write(dimer), write(dimer))
    assert reasons(result) == {"rmsd": "score_failed"}
    assert set(result.scores) == NAMES - set(result.unscored)
    assert "ZeroDivisionError" in result.warnings[0]


def test_a_fault_in_the_ligands_or_the_choice_of_assembly_leaves_the_other_scores(write, monkeypatch):
    monkeypatch.setattr(evaluation, "has_ligands", lambda assembly: 1 / 0)
    monkeypatch.setattr(evaluation, "oligo_lddt", lambda pair: 1 / 0)
    chain = entry("1lfm", residues=slice(30))
    reference = with_assemblies(chain, [("two", "1,2", "A"), ("one", "1", "A")], [(0, 0, 0), (0, 22, 0)])
    result = score(write(chain), write(reference), scores=["lddt", "bisyrmsd"])
    assert (result.assembly, result.scores, result.unscored) == ("one", {"lddt": 1}, {"bisyrmsd": "score_failed"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": ["ldtt"]}, "no score 'ldtt'"),
        ({"alignment": "numbers"}, "no alignment 'numbers'"),
        ({"assembly": "7"}, "no assembly '7'"),
        ({"partners": [("A", "Z")]}, "no chain 'Z'"),
        ({"partners": [("A", "B"), ("A",)]}, "named twice"),
        ({"partners": ("A", "B")}, "a group of chain names"),
    ],
)
def test_a_bad_option_is_named(write, dimer, options, message):
    with pytest.raises(InputError, match=message):
        score(write(dimer), write(dimer), **options)


def test_an_assembly_past_the_limit_is_never_built(write, dimer):
    huge = ("huge", "(1-100)" * 5, "A,B")  # twenty billion chains
    shifts = [(0, 0, 70 * step) for step in range(100)]
    with pytest.raises(InputError, match="20,000,000,000 chains") as refused:
        prepare_reference(write(with_assemblies(dimer, [huge], shifts)))
    assert refused.value.reason == "structure_too_large"
    result = score(write(dimer), write(with_assemblies(dimer, [huge, ("small", "1", "A,B")], shifts)))
    assert result.assembly == "small"
    assert "assembly huge" in result.warnings[0]


def kernels():
    modules = pkgutil.walk_packages(cameo_ops.scoring.__path__, "cameo_ops.scoring.")
    members = [member for module in modules for member in vars(importlib.import_module(module.name)).values()]
    return {member for member in members if hasattr(member, "py_func")}


@pytest.mark.slow
def test_warming_up_leaves_no_kernel_to_compile():
    warm_up()
    script = """
from cameo_ops.scoring.warm import warm_up
from tests.scoring.test_evaluation import DATA, kernels, score
warm_up()
before = {kernel: len(kernel.signatures) for kernel in kernels()}
for model, reference in [("templates/1guz",) * 2, ("templates/2pcb", "targets/1lfm"), ("targets/3o21",) * 2]:
    score(DATA / f"{model}.pdb.gz", DATA / f"{reference}.pdb.gz")
print([kernel for kernel, count in before.items() if len(kernel.signatures) > count])
"""
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True) == "[]\n"


def test_the_docs_define_every_score():
    documented = set(re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs/scores.md").read_text()))
    assert {entry.name for entry in (*MODEL_SCORES, *INTERFACE_SCORES, *RESIDUE_SCORES)} <= documented
