import json
import math
import tempfile
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cameo_ops.participants.programs.outputs import confidence, find_outputs, pair_scores, rank_samples, read_sample
from cameo_ops.participants.programs.outputs.layouts import values
from cameo_ops.scoring import score
from tests.support import cofolding as write
from tests.support.cofolding import WRITERS, Written, cofolding  # noqa: F401
from tests.support.output_trees import put

BACKBONE = {"N": (0, 0, 0), "CA": (1.2, 0.8, 0), "C": (2.4, 0, 0), "O": (2.4, -1.2, 0), "CB": (1.2, 1.7, 1.2)}
PHOSPHATE = {"OG": (1.2, 3.1, 1.2), "P": (1.2, 4.0, 2.4)}
PAIR_IPTM = [[0.9, 0.25, 0.5], [0.25, 0.9, 0.125], [0.5, 0.125, 0.9]]


def model(second="ALA", ligand_at=(4.9, 7, 1.2), plddt=90, apart=4.5):
    """Chains A and C of three residues, side by side, and between them in the file a ligand B of two atoms."""
    rows = []
    for chain, z in (("A", 0), ("C", -apart)):
        for n, name in enumerate(["ALA", second if chain == "A" else "ALA", "ALA"]):
            atoms = BACKBONE | (PHOSPHATE if name == "SEP" else {})
            rows += [("ATOM", a, name, chain, n + 1, (x + 3.7 * n, y, h + z + 1)) for a, (x, y, h) in atoms.items()]
        if chain == "A":
            rows += [
                ("HETATM", a, "LIG", "B", 1, np.add(ligand_at, (0, 1.4 * n, 1))) for n, a in enumerate(["C1", "O1"])
            ]
    return "".join(
        f"{record:6}{serial:5}  {atom:3} {name} {chain}{number:4}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00{plddt:6.2f}"
        f"{atom[0]:>12}\n"
        for serial, (record, atom, name, chain, number, (x, y, z)) in enumerate(rows, 1)
    ).encode()


def pae(tokens=8, first=(0, 1, 2)):
    """1 Å from the residues of A to those of C, 3 Å back, and 11 Å wherever a wrong token would look."""
    matrix, last = np.full((tokens, tokens), 11.0), range(tokens - 3, tokens)
    matrix[np.ix_(first, last)], matrix[np.ix_(last, first)] = 1, 3
    return matrix


SAMPLE = Written(model(), 0.8, pair_iptm=PAIR_IPTM, pae=pae())
# By hand, from the papers: d0 is 1, and all but the two farthest of the nine pairs of Cβ are within 8 Å.
IPSAE, LIS = 1 / 2, (11 / 12 + 9 / 12) / 2
PDOCKQ = 0.724 / (1 + math.exp(-0.052 * (90 * math.log10(7) - 152.611))) + 0.018
PDOCKQ2 = 1.31 / (1 + math.exp(-0.075 * (90 / 1.01 - 84.733))) + 0.005


def read(folder):
    facts = read_sample(rank_samples(find_outputs(folder).models, by_name=False)[0])
    return facts, {"".join(pair.chains): astuple(pair)[1:] for pair in facts.pairs}


@pytest.mark.parametrize("program", WRITERS)
def test_each_programs_confidence_is_read(tmp_path, program):
    WRITERS[program](tmp_path / "run", "job", [SAMPLE])
    facts, pairs = read(write.zipped(tmp_path / "run", tmp_path / "run.zip"))
    assert (facts.iptm, facts.ptm, facts.fault) == (0.5, 0.75, "")
    from_arrays = (None, PDOCKQ, None, None) if program == "Chai" else (IPSAE, PDOCKQ, PDOCKQ2, LIS)
    assert pairs.pop("AC") == pytest.approx((None if program == "RF3" else 0.5, *from_arrays))
    assert pairs == ({} if program == "RF3" else {"AB": (0.25, *[None] * 4), "BC": (0.125, *[None] * 4)})


@pytest.mark.parametrize(
    ("data", "matrix"),
    [
        (model("SEP"), pae(14, (0, 2, 8))),  # a token for each atom of a modified residue
        (model("SEP"), pae()),  # one in all, as in Boltz-2
        (model(ligand_at=(4.9, 3.2, 1.2)), pae(12, (0, 2, 6))),  # and for each of one that bears a ligand, as in RF3
    ],
    ids=["modified", "modified but whole", "bonded"],
)
def test_a_residue_of_several_tokens_has_that_of_its_alpha_carbon(tmp_path, data, matrix):
    write.boltz(tmp_path, "job", [replace(SAMPLE, data=data, pae=matrix)])
    assert read(tmp_path)[1]["AC"] == pytest.approx((0.5, IPSAE, PDOCKQ, PDOCKQ2, LIS))


def test_what_a_file_states_of_its_tokens_holds(tmp_path):
    write.protenix(tmp_path / "protenix", "job", [SAMPLE])
    tokens = np.repeat([0, 1, 2, 3, 4, 5, 6], [5, 5, 5, 2, 5, 5, 5]).tolist()
    stated = {"token_pair_pae": pae(7).tolist(), "atom_to_token_idx": tokens}
    put(next(tmp_path.rglob("job_full_data*")), json.dumps(stated, indent=4))
    assert read(tmp_path / "protenix")[1]["AC"][4] == pytest.approx(LIS)
    write.alphafold_server(tmp_path / "server", "job", [SAMPLE])
    put(next(tmp_path.rglob("fold_job_full*")), json.dumps({"pae": pae().tolist(), "token_chain_ids": [*"AAAABCCC"]}))
    assert "do not fit" in read(tmp_path / "server")[0].fault


def test_plddt_is_found_where_b_factors_are_blank(tmp_path):
    write.rf3(tmp_path / "rf3", "job", [replace(SAMPLE, data=model(plddt=0))])
    facts, pairs = read(tmp_path / "rf3")
    assert (pairs["AC"][2], facts.fault.endswith("has no pLDDT")) == (None, True)
    put(next(tmp_path.rglob("*-0_confidences.json")), json.dumps({"atom_plddts": [0.9] * 32, "pae": pae().tolist()}))
    assert read(tmp_path / "rf3")[1]["AC"][2] == pytest.approx(PDOCKQ)
    (path,) = write.protenix(tmp_path, "job", [SAMPLE])
    put(copy := path.with_name(f"{path.stem}_postprocessed.cif"), model(plddt=0))
    put(tmp_path / "t.csv", f"path,target,score,iptm\n{copy},job,1,0.3")
    facts, pairs = read(tmp_path / "t.csv")
    assert (facts.iptm, facts.ptm, pairs["AC"][2]) == pytest.approx((0.3, 0.75, PDOCKQ))


def test_chains_that_are_apart_score_zero_unless_there_are_many(tmp_path, monkeypatch):
    write.boltz(tmp_path, "job", [replace(SAMPLE, data=model(apart=30), pae=np.full((8, 8), 25))])
    assert read(tmp_path)[1]["AC"] == (0.5, 0, 0, 0, 0)
    monkeypatch.setattr(confidence, "_MOST_CHAINS_IN_FULL", 1)
    assert set(read(tmp_path)[1]) == {"AB", "BC"}


def test_a_monomer_has_no_iptm_and_a_plain_file_no_confidence(tmp_path):
    write.boltz(tmp_path / "boltz", "job", [Written(model().partition(b"HETATM")[0], 0.8, iptm=0)])
    facts, pairs = read(tmp_path / "boltz")
    assert (facts.iptm, facts.ptm, facts.fault, pairs) == (None, 0.75, "", {})
    put(tmp_path / "plain/m.pdb", model())
    assert read(tmp_path / "plain")[1] == {}


@pytest.mark.parametrize("program", ["AlphaFold 3", "Boltz"])
@pytest.mark.parametrize(
    ("matrix", "words"),
    [(pae(9), "do not fit"), (pae()[1:], "square"), (pae() * np.nan, "no distances"), (pae(21), "more than 20 tokens")],
)
def test_a_bad_pae_costs_only_its_scores(tmp_path, monkeypatch, program, matrix, words):
    monkeypatch.setattr(values, "MAX_TOKENS", 20)
    WRITERS[program](tmp_path, "job", [replace(SAMPLE, pae=matrix)])
    facts, pairs = read(tmp_path)
    assert words in facts.fault
    assert (facts.ranking_score, *pairs["AC"]) == pytest.approx((0.8, 0.5, None, PDOCKQ, None, None))


def test_the_iptm_of_other_chains_is_not_taken(tmp_path):
    write.protenix(tmp_path, "job", [replace(SAMPLE, pair_iptm=[[1, 0.5], [0.5, 1]])])
    facts, pairs = read(tmp_path)
    assert ("not those of the model" in facts.fault, list(pairs), pairs["AC"][0]) == (True, ["AC"], None)


@pytest.mark.slow
@pytest.mark.parametrize("program", WRITERS)
@settings(max_examples=10)
@given(data=st.data())
def test_no_damage_raises(program, data):
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[program](Path(folder), "job", [SAMPLE])
        file = data.draw(st.sampled_from(sorted(path for path in Path(folder).rglob("*") if path.is_file())))
        content = file.read_bytes()
        start, length = data.draw(st.integers(0, len(content))), data.draw(st.sampled_from([0, 1, 4, 10**6]))
        junk = data.draw(st.sampled_from([b"", b"null", b"[", b"]", b'"', b"\xff", b"1e999", b"-", b"{}", b","]))
        put(file, content[:start] + junk + content[start + length :])
        facts, pairs = read(Path(folder))
    assert facts.program == program or program == "RF3"
    assert all(value is None or math.isfinite(value) for pair in pairs.values() for value in pair)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), is_nucleic=st.booleans())
def test_the_formulas_equal_plain_loops(seed, is_nucleic):
    random = np.random.default_rng(seed)
    n, m = random.integers(1, 300), random.integers(1, 60)
    forward, backward = (np.float32(random.integers(0, 60, shape) / 4) for shape in ((n, m), (m, n)))

    def of_residue(row):
        errors = [error for error in row if error < 10]
        d0 = max(1.24 * (len(errors) - 15) ** (1 / 3) - 1.8 if len(errors) >= 27 else 1, 1 + is_nucleic)
        return sum(1 / (1 + (error / d0) ** 2) for error in errors) / max(len(errors), 1)

    best = max(map(of_residue, forward.tolist() + backward.tolist()))
    assert pair_scores.ipsae(forward, backward, is_nucleic) == pytest.approx(best)
    first, second = random.normal(0, 8, (n, 3)), random.normal(5, 8, (m, 3))
    close = np.nonzero(np.linalg.norm(first[:, None] - second, axis=2) <= 8)
    assert np.array_equal(pair_scores.contacts(first, second), close)


@pytest.mark.slow
def test_the_scores_equal_those_that_ipsae_publishes(cofolding):  # noqa: F811
    """To the digits given. Two threonines are phosphorylated, and so have a token for each atom, like ATP."""
    folder = cofolding / "aurka-tpx2"
    header, *_, best = map(str.split, next(folder.glob("*_10_10.txt")).read_text().strip().splitlines())
    published = dict(zip(header, best, strict=True))
    facts, _ = read(folder)
    (pair,) = facts.pairs
    ours = {"ipSAE": f"{pair.ipsae:.6f}", "pDockQ": f"{pair.pdockq:.4f}", "pDockQ2": f"{pair.pdockq2:.4f}"}
    assert (ours | {"LIS": f"{pair.lis:.4f}", "Type": "max"}).items() <= published.items()
    assert facts.is_ranked
    assert facts.fault.endswith("summary_confidences_0.json is missing")


@pytest.mark.slow
@pytest.mark.parametrize("program", ["af3", "boltz", "chai", "protenix"])
def test_pairs_have_the_scorers_chain_names(cofolding, program):  # noqa: F811
    facts, _ = read(cofolding / "8c3u" / "outputs" / program)
    result = score(facts.source, next(cofolding.glob("8c3u/ground_truth/*/system.cif")))
    (pair,), (ligand,) = facts.pairs, result.ligands
    assert pair.chains == (*result.chain_mapping.values(), ligand.model.partition(".")[0])
    assert pair.iptm == pytest.approx(facts.iptm)  # with one pair, the program's total is that pair's
