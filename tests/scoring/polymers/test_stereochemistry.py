"""What a clash, a bad bond or a bad angle costs."""

import numpy as np
import pytest

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.comparison import Comparison, MatchingOptions
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.polymers.violations import model_checks
from tests.scoring.structures import entry, move, place, xyz

LYSINE = 4  # its position in the chain


@pytest.fixture
def helix():
    return entry("1lfm", residues=slice(14))


@pytest.fixture
def removed(write):
    def removed(structure, alignment=Alignment.RESIDUE_NUMBER):
        assembly = prepare_reference(write(structure)).assemblies[0]
        polymers, options = assembly.polymers, MatchingOptions(alignment)
        lost = ~model_checks(Comparison.of(polymers, assembly, options)).sound
        return np.bincount(polymers.atom_residue[lost], minlength=polymers.n_residues).tolist()

    return removed


def only(**counts):
    return [counts.get(f"r{residue}", 0) for residue in range(14)]


def stretch(residue, fixed, free, length):
    start, end = xyz([residue[fixed][0], residue[free][0]])
    place(residue[free][0], [start + (end - start) * length / np.linalg.norm(end - start)])


def test_a_crystal_structure_loses_nothing(helix, removed):
    assert removed(helix) == only()


@pytest.mark.parametrize(("deviations", "lost"), [(11.9, 0), (12.1, 9)])
def test_a_bad_backbone_bond_costs_the_residue(helix, removed, deviations, lost):
    """Lysine's C-O in the CCP4 monomer library is 1.247 ± 0.0187 Å."""
    stretch(helix[0][0][LYSINE], "C", "O", 1.247 + deviations * 0.0187)
    assert removed(helix) == only(r4=lost)


def test_a_bad_side_chain_costs_all_but_the_backbone(helix, removed):
    stretch(helix[0][0][LYSINE], "CE", "NZ", 2.0)
    assert removed(helix) == only(r4=5)


def test_a_bad_angle_counts_though_the_bonds_are_right(helix, removed):
    lysine = helix[0][0][LYSINE]
    cd, ce = xyz([lysine["CD"][0], lysine["CE"][0]])
    place(lysine["NZ"][0], [2 * ce - cd])
    assert removed(helix) == only(r4=5)


def test_a_chain_break_is_a_fault_only_where_numbers_promise_a_bond(helix, removed):
    move(helix[0][0][LYSINE + 1 :], shift=(50, 0, 0))
    assert removed(helix) == only(r4=9, r5=4)
    assert removed(helix, alignment=Alignment.SEQUENCE) == only()


def test_chains_on_top_of_each_other_clash(helix, write):
    model = helix.clone()
    model[0].add_chain(helix[0][0]).name = "B"
    move(model[0]["B"], shift=(0.3, 0, 0))
    result = score(write(model), write(helix))
    assert (result.scores["lddt"], result.scores["lddt_no_stereo"]) == (0, 1)
    assert set(result.local_lddt.values()) == {0, None}


def test_the_result_lists_what_costs_lddt(helix, write):
    model = helix.clone()
    lysine, later = model[0][0][LYSINE], model[0][0][LYSINE + 3]
    stretch(lysine, "CE", "NZ", 2.0)
    cd, ce = xyz([later["CD"][0], later["CE"][0]])
    place(later["NZ"][0], [2 * ce - cd])
    stray = model[0].add_chain(entry("1lfm", residues=slice(2))[0][0])
    stray.name = "W"
    move(stray, shift=xyz(model[0][0][0]["N"][0])[0] + (0, 0, 1.5) - xyz(stray[0]["N"][0])[0])
    result = score(write(model), write(helix))
    found = {(each.kind, *each.atoms): (each.value, each.expected) for each in result.violations}
    assert found["clash", "A.1..N", "W.1..N"] == (1.5, 1.6)  # twice 1.55 Å, less 1.5 Å
    assert found["bond", "A.5..CE", "A.5..NZ"] == (2.0, pytest.approx(1.5, abs=0.05))
    assert found["angle", "A.8..CD", "A.8..CE", "A.8..NZ"] == (180, pytest.approx(111, abs=2))
    assert (result.violation_counts["bond"], result.violation_counts["angle"]) == (1, 1)
    assert score(write(model), write(helix), scores=["lddt_no_stereo"]).violation_counts == {}


def test_the_list_is_cut_after_the_worst_and_counts_all(write):
    reference = entry("3d5t")
    model = reference.clone()
    place(model, 2 * xyz(model))
    result = score(write(model), write(reference), scores=["lddt"])
    errors = [each.value - each.expected for each in result.violations if each.kind == "bond"]
    assert len(errors) == 1000
    assert errors == pytest.approx(sorted(errors, reverse=True), abs=0.002)
    assert result.violation_counts["bond"] > len(xyz(model)) - 10  # a chain has a bond for nearly each atom


def test_faults_among_residues_that_the_reference_lacks_are_not_listed(helix, write):
    model = helix.clone()
    stretch(model[0][0][12], "CE", "NZ", 2.0)
    result = score(write(model), write(entry("1lfm", residues=slice(10))))
    assert (result.violations, result.violation_counts) == ((), {"clash": 0, "bond": 0, "angle": 0})


def test_a_faulty_residue_of_the_reference_leaves_the_score(helix, write):
    reference = helix.clone()
    stretch(reference[0][0][LYSINE], "C", "O", 3.0)
    result = score(write(helix), write(reference))
    assert result.scores["lddt"] == 1 > result.scores["lddt_no_stereo"]
    assert list(result.local_lddt.values()) == [None if residue == LYSINE else 1 for residue in range(14)]
