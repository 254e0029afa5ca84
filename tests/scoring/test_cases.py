"""Agreement with OpenStructure 2.10.0 and cadscorelt 0.9.200 on the recorded cases."""

import json

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.scores import LIGAND_SCORES, MODEL_SCORES
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.comparison import Comparison, MatchingOptions
from cameo_ops.scoring.matching.alignment import Alignment

pytestmark = pytest.mark.slow

ROUNDING = 0.0005  # of the values that are recorded to three decimals
TOLERANCES = {"rmsd": 0.01, "gdt_ts": 0.01, "gdt_ha": 0.01, "tm_score": 0.01, "cad_lt": 0.0001}
NEED_AN_INTERFACE = ("ilddt", "ics", "ips", "dockq")
SLOW_AND_NOT_RECORDED = ("pose_valid", "cad_lt_noncanonical")
ASKED = ["local_lddt", *(s.name for s in MODEL_SCORES + LIGAND_SCORES if s.name not in SLOW_AND_NOT_RECORDED)]


class Case:
    def __init__(self, path):
        self.record = json.loads(path.read_text())
        self.name, options = self.record["id"], self.record["options"]
        self.model, self.reference = (path.with_name(self.record["files"][side]) for side in ("model", "reference"))
        self.alignment, self.assembly = options["alignment"], options["reference_assembly"] or "none"
        self.values = self.record["openstructure"]["values"]
        self.values |= {"oligo_lddt": self.values["oligo_lddt_paper"], "cad_lt": self.record["cadscorelt"]["cad"]}
        self.result = self.score(scores=ASKED, alignment=self.alignment, short_chains=False)

    def score(self, **options):
        return score(self.model, self.reference, **{"assembly": self.assembly, **options})


@pytest.fixture(scope="module")
def cases(test_data):
    found = {path.parent.name: Case(path) for path in sorted(test_data.glob("scoring-cases/*/expected.json"))}
    assert len(found) >= 37
    return found


NOT_RECORDED = ("chain_", "mapped_", "stoichiometry", "coverage", "maxsub", "inf_", "deformation", "noncanonical")


@pytest.mark.parametrize("name", [s.name for s in MODEL_SCORES if not any(part in s.name for part in NOT_RECORDED)])
def test_score_agrees(cases, name):
    expected, found = {}, {}
    for case in cases.values():
        if name.startswith(NEED_AN_INTERFACE) and len(case.values["reference_chains"]) == 1:
            assert case.result.unscored[name] == "no_interface"
        elif name != "tm_score" or case.values[name] >= 0.5:
            expected[case.name], found[case.name] = case.values[name], case.result.scores.get(name)
    assert found == pytest.approx(expected, abs=TOLERANCES.get(name, 0.001 + ROUNDING * name.startswith("dockq")))


def test_no_score_fails(cases):
    assert [text for case in cases.values() for text in case.result.warnings if " failed: " in text] == []


def test_local_lddt_agrees(cases):
    for case in cases.values():
        assert case.result.local_lddt == pytest.approx(case.values["local_lddt"], abs=0.001 + ROUNDING), case.name
        assert list(case.result.local_lddt) == list(case.values["local_lddt"])


def test_each_interface_agrees(cases):
    compared = 0
    for case in cases.values():
        ours = {frozenset(interface.reference_chains): interface for interface in case.result.interfaces}
        for table in ("dockq_interfaces", "qs_interfaces", "contact_interfaces"):
            for row in case.values[table] or ():
                interface = ours.get(frozenset(row["reference_chains"]))
                if interface is None:
                    assert table == "qs_interfaces"  # which also lists chains that are near and do not touch
                    continue
                expected = {name: row[name] for name in row if name in interface.scores or name in interface.unscored}
                found = {name: interface.scores.get(name) for name in expected}
                assert found == pytest.approx(expected, abs=0.001 + ROUNDING), case.name
                compared += len(expected)
    assert compared > 1000


def test_sizes_groups_and_alignments_agree(cases):
    for case in cases.values():
        model = prepare_reference(case.model, assembly="none").assemblies[0].polymers
        assembly = prepare_reference(case.reference, assembly=case.assembly).assemblies[0]
        pair = Comparison.of(model, assembly, MatchingOptions(Alignment(case.alignment), short_chains=False))
        for side, polymers in (("model", model), ("reference", pair.reference)):
            size = {"chains": polymers.n_chains, "residues": polymers.n_residues, "atoms": len(polymers.xyz)}
            assert size == case.record["size"][side], case.name
        groups = [[pair.reference.chain_names[chain] for chain in group] for group in pair.reference_groups.members]
        assert groups == case.values["chem_groups"], case.name
        columns = [zip(row["reference"], row["model"], strict=True) for row in case.values["alignments"]]
        assert (pair.residue_partner >= 0).sum() == sum("-" not in column for row in columns for column in row)


def test_coverage_is_the_share_of_residues_in_the_recorded_alignments(cases):
    for case in cases.values():
        columns = [zip(row["reference"], row["model"], strict=True) for row in case.values["alignments"]]
        paired = sum("-" not in column for row in columns for column in row)
        assert case.result.scores["coverage"] == paired / case.record["size"]["reference"]["residues"], case.name


def test_the_numbers_of_violations_agree(cases):
    """Ours leave out those among residues that the reference lacks."""
    compared = 0
    for case in cases.values():
        recorded = case.values["stereo"]["model"]
        expected = {"clash": recorded["clashes"], "bond": recorded["bad_bonds"], "angle": recorded["bad_angles"]}
        assert all(case.result.violation_counts[kind] <= expected[kind] for kind in expected), case.name
        if None not in case.result.local_lddt.values():
            assert case.result.violation_counts == expected, case.name
            compared += sum(expected.values())
    assert compared > 100


def test_defaults_give_the_same_lddt_and_qs(cases):
    """Only `pep_6lu7_short` has short chains. Its model lacks them, which now costs."""
    for case in cases.values():
        result = case.score(scores=["lddt", "qs_global"])
        if case.name == "pep_6lu7_short":
            assert result.scores.pop("qs_global") < case.values["qs_global"] - 0.01
        assert result.scores == pytest.approx({name: case.values[name] for name in result.scores}, abs=0.001), case.name


def test_every_assembly_agrees_and_the_best_is_chosen(cases):
    for name in ("cameo_13jk", "het2_arf1_assemblies"):
        case = cases[name]
        recorded = {case.assembly: case.values, **case.values["other_assemblies"]}
        for assembly, values in recorded.items():
            found = case.score(assembly=assembly, scores=["lddt", "qs_global"]).scores
            assert found == pytest.approx({"lddt": values["lddt"], "qs_global": values["qs_global"]}, abs=0.001)
        best = case.score(assembly="best", scores=["lddt"])
        assert best.assembly == max(recorded, key=lambda assembly: recorded[assembly]["lddt"])


def test_a_virus_capsid_is_refused_and_a_smaller_assembly_is_used(test_data):
    capsid = next(test_data.glob("pdb-sample/archive/**/1m4x.cif.gz"))
    with pytest.raises(InputError, match="5,040 chains") as refused:
        prepare_reference(capsid, assembly="1")
    assert refused.value.reason == "structure_too_large"
    result = score(capsid, capsid, scores=["chain_lddt"])
    assert (result.assembly, result.scores) == ("2", {"chain_lddt": pytest.approx(1, abs=0.001)})
