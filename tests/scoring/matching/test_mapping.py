"""Chain mapping, residue numbers, short chains and the choice of assembly."""

import numpy as np
import pytest
from pytest import approx

from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.matching import mapping, rigid
from tests.scoring.structures import as_mmcif, assemble, bend, entry, move, ring, shuffled, strands, with_assemblies


def renumbered(structure, offset):
    structure = structure.clone()
    for residue in structure[0][-1]:
        residue.seqid.num += offset
    return structure


@pytest.mark.slow
@pytest.mark.parametrize("copies", [3, 8, 20, 60])
def test_shuffled_chains_are_found_again(write, copies):
    reference = bend(ring(copies), 0.7)  # which leaves one right mapping
    scores = score(write(shuffled(reference)), write(reference), scores=["lddt_no_stereo", "qs_global", "rmsd"]).scores
    assert scores == approx({"lddt_no_stereo": 1, "qs_global": 1, "rmsd": 0}, abs=1e-4)


def test_a_search_for_the_lowest_rmsd_that_can_afford_one_start_takes_a_good_one(write, monkeypatch):
    """As with a few hundred chains."""
    reference = ring(8)
    for copy, chain in enumerate(reference[0]):
        move(chain, shift=(0, 0, 3 * copy))  # a helix, so that no shifted mapping fits
    model = assemble({chain.name: chain for chain in list(reference[0])[::-1][:7]})
    monkeypatch.setattr(rigid, "_BUDGET", 1)
    assert score(write(model), write(reference), scores=["rmsd"]).scores == approx({"rmsd": 0}, abs=1e-4)


@pytest.mark.parametrize("model_copies", [5, 7])
def test_the_search_for_the_lowest_rmsd_finds_what_trying_everything_finds(write, monkeypatch, model_copies):
    model = bend(ring(7), 1.5)
    del model[0][model_copies:]
    files = write(shuffled(model)), write(bend(ring(7), 1.0, seed=1))
    grown = score(*files, scores=["rmsd"]).scores
    monkeypatch.setattr(rigid, "_MOST_TRIED", 5040)
    assert grown == approx(score(*files, scores=["rmsd"]).scores)


@pytest.mark.parametrize("model_copies", [5, 7])
def test_the_greedy_search_finds_what_trying_everything_finds(write, monkeypatch, model_copies):
    files = write(shuffled(bend(ring(model_copies), 1.0))), write(bend(ring(6), 0.5, seed=1))
    exhaustive = score(*files, scores=["qs_global"])
    monkeypatch.setattr(mapping, "MOST_TRIED", 1)
    greedy = score(*files, scores=["qs_global"])
    assert 0.1 < greedy.scores["qs_global"] == approx(exhaustive.scores["qs_global"])


@pytest.mark.slow
@pytest.mark.parametrize("copies", [3, 10])
def test_nucleic_acids_are_mapped_by_their_distances(write, copies):
    places = {chain: (9.0 * copy + copy**2 / 2, 3.0 * (copy % 3)) for copy, chain in enumerate("ABCDEFGHIJ"[:copies])}
    order = np.random.default_rng(1).permutation(list(places))
    result = score(write(strands({chain.lower(): places[chain] for chain in order})), write(strands(places)))
    assert result.chain_mapping == {chain: chain.lower() for chain in places}
    assert (result.scores["lddt_no_stereo"], result.scores["tm_score"]) == approx((1, 1))
    assert list(result.interface_kinds) == ["nucleic-nucleic"]


def test_sugars_may_have_their_old_names(write):
    text = strands({"A": (0, 0)})
    assert score(write(text.replace("'", "*")), write(text), scores=["lddt_no_stereo"]).scores == {"lddt_no_stereo": 1}


@pytest.mark.slow
@pytest.mark.parametrize("offset", [1, 1000, -50])
def test_a_renumbered_chain_is_aligned_with_a_warning(write, offset):
    reference = entry("3d5t", residues=slice(80))
    model = bend(reference.clone(), 0.5)
    plain, shifted = (score(write(structure), write(reference)) for structure in (model, renumbered(model, offset)))
    assert (plain.alignment, plain.warnings) == ("residue-number", ())
    assert shifted.alignment == "sequence"
    assert "paired by alignment" in shifted.warnings[0]
    assert shifted.scores == approx(plain.scores)


def test_a_renumbered_model_is_aligned_to_the_sequence_of_an_mmcif_entity(write):
    reference = entry("1lfm")
    reference.setup_entities()
    reference.entities[0].full_sequence = ["MET", "HIS", *(residue.name for residue in reference[0][0])]
    reference.assign_label_seq_id()
    path = write(reference.make_mmcif_document().as_string())
    assert prepare_reference(path).assemblies[0].entities[0].startswith("MHGDVAK")
    assert score(write(renumbered(entry("1lfm"), 2)), path).alignment == "residue-number"
    assert score(write(entry("1lfm")), path).scores["lddt_no_stereo"] == 1


def declared(structure, sequence):
    """mmCIF text of one chain, whose residue numbers are positions in that full sequence."""
    structure = structure.clone()
    structure.setup_entities()
    structure.entities[0].full_sequence = sequence
    for residue in structure[0][0]:
        residue.label_seq = residue.seqid.num
    return structure.make_mmcif_document().as_string()


@pytest.mark.parametrize("kept", [[*range(8), *range(13, 30)], [*range(7), *range(12, 30)], [0, 1, 4, 6, 9, 12, 15]])
def test_a_renumbered_copy_of_a_chain_with_gaps_is_perfect(write, kept):
    """Residues 8 and 13 are both lysine, so an alignment cannot tell which of them is there."""
    whole = entry("1lfm")[0][0]
    reference = assemble({"A": [whole[position] for position in kept]})
    path = write(declared(reference, [residue.name for residue in whole]))
    scores = score(write(renumbered(reference, 200)), path, scores=["lddt_no_stereo", "gdt_ha", "rmsd"]).scores
    assert scores == approx({"lddt_no_stereo": 1, "gdt_ha": 1, "rmsd": 0}, abs=1e-3)


def test_a_renumbered_peptide_that_is_short_only_by_its_mappable_residues_is_no_zero(write):
    reference = entry("1lfm", residues=slice(6))
    reference[0][0][4].remove_atom("CB", "*")
    path = write(declared(reference, [residue.name for residue in reference[0][0]]))
    assert score(write(renumbered(reference, 4)), path).scores["lddt_no_stereo"] == approx(1)


def test_insisting_on_numbers_that_do_not_fit_is_an_error_and_no_zero(write):
    reference = entry("1lfm")
    with pytest.raises(InputError, match="use the alignment 'auto'") as refused:
        score(write(renumbered(reference, 3)), write(reference), alignment="residue-number")
    assert refused.value.reason == "no_matching_chain"


def test_a_short_peptide_counts_unless_that_is_turned_off(write):
    protease, peptide = entry("4zhl")[0]
    structure = assemble({"U": protease, "P": peptide[3:7]})
    model, reference = (write(s.make_pdb_string()) for s in (renumbered(structure, 40), structure))
    counted, ignored = score(model, reference), score(model, reference, short_chains=False)
    assert counted.chain_mapping == {"U": "U", "P": "P"}
    assert (counted.scores["lddt"], counted.scores["dockq_ave"]) == (1, 1)
    assert ignored.chain_mapping == {"U": "U"}
    assert ignored.scores["lddt"] < 0.99
    assert ignored.unscored["dockq_ave"] == "no_interface"


def test_free_amino_acids_under_one_chain_id_are_no_chain(write):
    protein, others = entry("1lfm"), entry("1lfm")
    move(others, shift=(0, 0, 60))
    model = assemble({"A": protein[0][0], "L": [others[0][0][1], others[0][0][40]]})
    assert score(write(model), write(protein)).scores["stoichiometry_match"] == 1


def test_the_assembly_that_suits_the_model_is_chosen(write):
    monomer = entry("1lfm", residues=slice(30))
    dimer = assemble({"A": monomer[0][0], "B": monomer[0][0]})
    move(dimer[0]["B"], shift=(0, 22, 0))
    assemblies = [("one", "1", "A"), ("wrong", "1,2", "A"), ("right", "1,3", "A")]
    reference = prepare_reference(write(with_assemblies(monomer, assemblies, [(0, 0, 0), (0, 0, 25), (0, 22, 0)])))
    assert score(write(monomer), reference).assembly == "one"
    result = score(write(dimer), reference)
    assert (result.assembly, result.scores["oligo_lddt"]) == ("right", 1)
    assert result.chain_mapping == {"1.A": "A", "2.A": "B"}


def test_chain_lddt_looks_through_all_assemblies(write):
    deposited = entry("3d5t", residues=slice(60))
    far = bend(deposited.clone(), 1.0)
    move(far, shift=(0, 0, 200))
    both = assemble({"A": far[0]["A"], "B": deposited[0]["A"], "C": deposited[0]["B"]})
    reference = write(with_assemblies(both, [("1", "1", "A"), ("2", "1", "B,C")], [(0, 0, 0)]))
    result = score(write(as_mmcif(assemble({"A": deposited[0]["A"]}))), reference)
    assert result.assembly == "1"
    assert result.scores["chain_lddt"] == 1 > result.scores["lddt"]
