"""Chains by their sequences. Each structure has the very coordinates of the other, so the right reading scores 1."""

from dataclasses import replace
from random import Random

import gemmi
import numpy as np
import pytest

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.matching.alignment import ChainSequence
from cameo_ops.scoring.matching.segments import BOND, GAP, find_segments
from tests.support.disguises.pieces import under_ids_of_their_own as plain
from tests.support.disguises.pieces import with_jumps_in_the_numbers, with_linkers, with_running_numbers
from tests.support.disguises.records import Chain, Draft, shift
from tests.support.disguises.subjects import cut
from tests.support.disguises.writers import pdb_text

SCORES = ["lddt_no_stereo", "qs_global", "stoichiometry_match"]
PERFECT = pytest.approx(dict.fromkeys(SCORES, 1))


@pytest.fixture
def scored(write):
    def scored(model, reference, **more):
        prepared = prepare_reference(write(pdb_text(reference)), **more)
        return score(write(pdb_text(model)), prepared, scores=[*SCORES, "local_lddt"])

    return scored


@pytest.fixture
def heteromer():
    return [chain.residues for chain in cut("1ldn", A=slice(70), B=slice(150, 250)).chains]


@pytest.mark.parametrize("seed", range(20))
def test_sequences_are_found_where_they_were_put(seed):
    random = Random(seed)
    texts = ["".join(random.choices("ACDEFHIKLMNPQRTVWY", k=random.randint(15, 60))) for _ in range(3)]
    order, letters, expected = random.choices(range(3), k=4), "", []
    for index in order:
        letters += "G" * random.choice([0, 12])
        expected.append((index, len(letters), len(letters) + len(texts[index]) - 1))
        letters += texts[index]
    sequences = tuple(ChainSequence.numbered_from_one(text, nucleic=False) for text in texts)
    found = find_segments(letters, bytes([BOND] * (len(letters) - 1)), sequences)
    assert [(segment.sequence, segment.first, segment.last) for segment in found] == expected


def test_a_chain_that_lacks_a_loop_is_one_segment():
    text = "GDVAKGKKTFVQKCAQCHTVENGGKHKVGPNLWGLFGRKTGQAEGYSYTD"
    seams = bytes([BOND] * 19 + [GAP] + [BOND] * 19)
    (found,) = find_segments(text[:20] + text[30:], seams, (ChainSequence.numbered_from_one(text, nucleic=False),))
    assert (found.first_position, found.last_position) == (0, 49)


def test_a_cut_model_keeps_its_own_names_for_its_residues(scored, heteromer):
    model = with_linkers(heteromer)
    result = scored(model, plain(heteromer))
    assert result.scores == PERFECT
    kept = model.residues[:70] + model.residues[-100:]
    assert list(result.local_lddt) == [f"A.{residue.number}.{residue.insertion}" for residue in kept]
    linker = sum(len(residue.atoms) for residue in model.residues[70:-100])
    assert f"model: {linker} atoms were left out as a linker between chains" in result.warnings


def test_bonded_chains_that_the_reference_has_apart_stay_apart(scored):
    residues = cut("1lfm", A=slice(None)).residues
    halves = plain([residues[:50], residues[50:]])
    result = scored(halves, halves)
    assert (result.scores, result.chain_mapping, result.warnings) == (PERFECT, {"A": "A", "B": "B"}, ())


def test_a_merged_reference_is_cut_by_the_model_unless_sequences_are_given(scored, heteromer):
    model, merged = plain(heteromer), with_running_numbers(heteromer)
    assert len(scored(model, merged).chain_mapping) == 2
    assert len(scored(model, merged, sequences=[]).chain_mapping) == 1


def test_the_targets_sequences_cut_a_reference_at_what_could_be_a_loop(scored, heteromer):
    merged = with_jumps_in_the_numbers(heteromer, gap=40)
    sequences = [gemmi.one_letter_code([residue.name for residue in chain]) for chain in heteromer]
    assert len(scored(plain(heteromer), merged).chain_mapping) == 1
    assert len(scored(plain(heteromer), merged, sequences=sequences).chain_mapping) == 2


def test_a_repeat_that_the_reference_does_not_resolve_is_no_further_chain(scored):
    first = cut("1lfm", A=slice(40)).residues
    second = Chain("A", first).copy().residues
    step = first[-1].find("C") - first[0].find("N") + (1.3, 0, 0)
    for residue in second:
        residue.number += len(first)
        residue.atoms = [atom._replace(xyz=tuple(np.round(atom.xyz + step, 3))) for atom in residue.atoms]
    model, letters = plain([first + second]), gemmi.one_letter_code([residue.name for residue in first])
    assert scored(model, plain([first])).scores == PERFECT
    assert scored(model, plain([first]), sequences=[2 * letters]).scores == PERFECT
    # Where the target has no repeat, it is a second copy, which must not come free.
    assert scored(model, plain([first]), sequences=[letters]).scores["stoichiometry_match"] == 0


@pytest.mark.parametrize("at", [1, 30, 58])
def test_one_residue_under_another_number_is_paired_by_its_place(scored, at):
    residues = cut("1lfm", A=slice(60)).residues
    renumbered = [
        *residues[:at],
        replace(residues[at], number=residues[at - 1].number, insertion="A"),
        *residues[at + 1 :],
    ]
    result = scored(Draft([Chain("A", renumbered)]), plain([residues]))
    assert (result.scores, result.alignment) == (PERFECT, "sequence")


@pytest.mark.parametrize("resolved", [np.r_[10:100, 110:300], np.r_[:40, 200:240], np.r_[260:300]])
@pytest.mark.parametrize("seed", range(3))
def test_a_backbone_that_is_broken_all_along_is_not_cut_where_the_reference_is_unresolved(scored, resolved, seed):
    residues, random = cut("1bmd", A=slice(300)).residues, np.random.default_rng(seed)
    poor = plain([residues])
    for residue in poor.residues:
        shift([residue], random.normal(0, 2, 3))
    result = scored(poor, plain([[residues[at] for at in resolved]]))
    assert (result.scores["stoichiometry_match"], result.warnings) == (1, ())


@pytest.mark.parametrize("at", range(40, 140, 20))
def test_a_reference_is_not_cut_at_a_fusion_partner_that_the_model_lacks(scored, at):
    """Crystallographers number the lysozyme in a receptor from 1001."""
    receptor, fused = cut("1bmd", A=slice(200)).residues, cut("1npm", A=slice(160)).residues
    fused = [replace(residue, number=number, insertion="") for number, residue in enumerate(fused, 1001)]
    result = scored(plain([receptor]), plain([receptor[:at] + fused + receptor[at + 10 :]]))
    assert result.chain_mapping == {"A": "A"}
    assert not [warning for warning in result.warnings if "was cut" in warning]


def test_a_homomer_whose_copies_resolve_different_stretches_has_a_perfect_tm_score_on_itself(write):
    a, b = (chain.residues for chain in cut("1bmd", A=slice(90), B=slice(90)).chains)
    path = write(pdb_text(plain([a[:30] + a[40:], b[:35] + b[50:]])))
    assert score(path, path, scores=["tm_score"]).scores["tm_score"] == pytest.approx(1)


def test_a_tail_is_no_further_copy_of_a_bound_peptide_with_its_sequence(scored):
    residues = cut("1lfm", A=slice(None)).residues
    peptide = Chain("P", residues[-12:]).copy().residues
    shift(peptide, (60, 0, 0))
    reference = plain([residues[:-12], peptide])
    sequences = [gemmi.one_letter_code([residue.name for residue in chain.residues]) for chain in reference.chains]
    result = scored(plain([residues, peptide]), reference, sequences=sequences)
    assert (result.scores, result.chain_mapping) == (PERFECT, {"A": "A", "B": "B"})
