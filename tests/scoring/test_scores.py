"""Each score against another program, or against its definition written out in plain NumPy."""

import biotite.structure
import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist

from cameo_ops.domain.scores import INTERFACE_SCORES
from cameo_ops.scoring import score
from cameo_ops.scoring.interfaces.dockq import Docking
from tests.scoring.structures import assemble, bend, docked_dimer, entry, keep_atoms, move, place, xyz

UNAMBIGUOUS = ("N", "CA", "C", "O", "CB")


def table(structure):
    """Coordinates, and the chain and the running residue number of each atom."""
    residues = [(chain.name, residue) for chain in structure[0] for residue in chain]
    sizes = [len(residue) for _, residue in residues]
    return xyz(structure), np.repeat([name for name, _ in residues], sizes), np.repeat(np.arange(len(sizes)), sizes)


def biotite_lddt(model, reference, **options):
    points, chains, residues = table(reference)
    array = biotite.structure.AtomArray(len(points))
    array.coord, array.chain_id, array.res_id = points, chains, residues
    return biotite.structure.lddt(array, xyz(model), **options)


def pair_count(structure):
    points, _, residues = table(structure)
    return ((cdist(points, points) < 15) & (residues[:, None] != residues)).sum()


@pytest.fixture
def sound_dimer():
    """Unambiguous atoms only, and no fault of stereochemistry, so that Biotite's plain lDDT is the lDDT."""
    reference = keep_atoms(entry("3d5t", residues=slice(170)), UNAMBIGUOUS)
    model = bend(reference.clone(), 0.7)
    move(model[0]["B"], shift=0.1 * (xyz(model[0]["B"]).mean(axis=0) - xyz(model[0]["A"]).mean(axis=0)))
    return model, reference


def test_lddt_agrees_with_biotite(write, sound_dimer):
    model, reference = sound_dimer
    result = score(write(model), write(reference))
    whole, between = biotite_lddt(model, reference), biotite_lddt(model, reference, exclude_same_chain=True)
    assert between < whole < 0.97
    for name in ("lddt", "lddt_no_stereo", "oligo_lddt", "mapped_lddt"):
        assert result.scores[name] == approx(whole, abs=1e-4)
    for name in ("ilddt", "ilddt_no_stereo", "mapped_ilddt"):
        assert result.scores[name] == approx(between, abs=1e-4)
    assert list(result.local_lddt.values()) == approx(biotite_lddt(model, reference, aggregation="residue"), abs=1e-3)
    traces = [keep_atoms(structure, ["CA"]) for structure in sound_dimer]
    assert result.scores["bb_lddt"] == approx(biotite_lddt(*traces), abs=1e-4)


def test_a_missing_chain_costs_all_its_pairs_except_in_the_mapped_scores(write, sound_dimer):
    _, reference = sound_dimer
    single = assemble({"B": reference[0]["B"]})
    result = score(write(single), write(reference))
    assert result.scores["lddt"] == approx(pair_count(single) / pair_count(reference), abs=1e-4)
    assert (result.scores["mapped_lddt"], result.scores["chain_lddt"]) == (1, 1)
    assert {result.scores[name] for name in ("ilddt", "qs_global", "ics", "dockq_ave", "stoichiometry_match")} == {0}
    assert [name for name, reason in result.unscored.items() if reason == "chain_not_mapped"] == ["mapped_ilddt"]
    assert result.interfaces[0].unscored == {entry.name: "chain_not_mapped" for entry in INTERFACE_SCORES}


def test_an_extra_chain_halves_oligo_lddt_alone(write, sound_dimer):
    _, dimer = sound_dimer
    scores = score(write(dimer), write(assemble({"A": dimer[0]["A"]}))).scores
    assert (scores["lddt"], scores["chain_lddt"], scores["oligo_lddt"]) == (1, 1, 0.5)
    assert scores["qs_global"] == scores["stoichiometry_match"] == 0


def test_chain_lddt_takes_the_best_pair_of_chains_and_pools_entities(write, sound_dimer):
    model, reference = sound_dimer
    singles = [[assemble({"A": chain}) for chain in structure[0]] for structure in (model, reference)]
    best = max(biotite_lddt(ours, theirs) for ours in singles[0] for theirs in singles[1])
    assert score(write(model), write(reference)).scores["chain_lddt"] == approx(best, abs=1e-4)

    other = keep_atoms(entry("1lfm", residues=slice(40)), UNAMBIGUOUS)
    move(other, shift=(200, 0, 0))
    both = assemble({"A": reference[0]["A"], "C": other[0][0]})
    expected = pair_count(other) / pair_count(both)
    assert score(write(other), write(both)).scores["chain_lddt"] == approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("residue_name", "names", "is_free"),
    [
        ("ASP", ["OD1", "OD2"], True),
        ("GLU", ["OE1", "OE2"], True),
        ("ARG", ["NH1", "NH2"], True),
        ("LEU", ["CD1", "CD2"], True),
        ("VAL", ["CG1", "CG2"], True),
        ("PHE", ["CD1", "CD2", "CE1", "CE2"], True),
        ("TYR", ["CD1", "CD2", "CE1", "CE2"], True),
        ("ASN", ["OD1", "ND2"], False),
    ],
)
def test_equivalent_atoms_may_be_exchanged(write, residue_name, names, is_free):
    whole = entry("1lfm")[0][0]
    last = max(index for index, residue in enumerate(whole) if residue.name == residue_name)
    reference = assemble({"A": whole[: last + 1]})
    model = reference.clone()
    del reference[0][0][-1][-1]  # as where only one atom of a pair is resolved
    for residue in model[0][0]:
        if residue.name == residue_name:
            chosen = [residue[name][0] for name in names]
            place(chosen, xyz(chosen)[np.arange(len(names)) ^ 1])
    assert (score(write(model), write(reference), scores=["lddt_no_stereo"]).scores["lddt_no_stereo"] == 1) == is_free


def test_qs_follows_its_definition(write):
    """Bertoni et al. 2017, on CB atoms and glycine's CA."""
    model, reference = docked_dimer()

    def apart(structure):
        return cdist(*(xyz([(r.find_atom("CB", "*") or r["CA"][0]) for r in chain]) for chain in structure[0]))

    ours, theirs = apart(reference), apart(model)
    nearer = np.minimum(ours, theirs)
    weight = np.where(nearer <= 5, 1, np.exp(-2 * ((nearer - 5) / 4.28) ** 2)) * (nearer < 12)
    expected = (weight * (1 - abs(ours - theirs) / 12))[(ours < 12) & (theirs < 12)].sum() / weight.sum()
    scores = score(write(model), write(reference), scores=["qs_global", "qs_best"]).scores
    assert scores == approx({"qs_global": expected, "qs_best": expected})


def test_qs_best_overlooks_what_the_model_leaves_out(write):
    protease, peptide = entry("4zhl")[0]
    model, reference = (assemble({"U": protease, "P": part}).make_pdb_string() for part in (peptide[:6], peptide))
    scores = score(write(model), write(reference)).scores
    assert scores["qs_best"] == approx(1)
    assert scores["qs_global"] < 0.9


def test_ics_and_ips_follow_their_definitions(write):
    model, reference = docked_dimer()

    def contacts(structure):
        points, chains, residues = table(structure)
        i, j = np.nonzero(cdist(points[chains == "A"], points[chains == "B"]) <= 5)
        return set(zip(residues[chains == "A"][i], residues[chains == "B"][j], strict=True))

    ours, theirs = contacts(reference), contacts(model)
    patches = [{residue for contact in side for residue in contact} for side in (ours, theirs)]
    assert score(write(model), write(reference), scores=["ics", "ips"]).scores == approx(
        {
            "ics": 2 * len(ours & theirs) / (len(ours) + len(theirs)),
            "ips": len(patches[0] & patches[1]) / len(patches[0] | patches[1]),
        }
    )


def test_dockq_agrees_with_its_program(write):
    """DockQ 2.1.3 with `--mapping AB:AB`, which prints three decimals."""
    result = score(*map(write, docked_dimer()), scores=["dockq_ave", "dockq_wave", "dockq_ave_full", "dockq_wave_full"])
    (interface,) = result.interfaces
    expected = {"dockq": 0.661, "irmsd": 1.500, "lrmsd": 4.461, "fnat": 0.699, "fnonnat": 0.313}
    assert {name: interface.scores[name] for name in expected} == approx(expected, abs=0.0015)
    assert set(result.scores.values()) == {interface.scores["dockq"]}
    assert (interface.kind, interface.capri_class) == ("protein-protein", "medium")


@pytest.mark.parametrize(
    ("fnat", "irmsd", "lrmsd", "name"),
    [
        (0.5, 1.0, 9, "high"),
        (0.49, 0.5, 0.5, "medium"),
        (0.9, 3, 5.0, "medium"),
        (0.29, 0.5, 0.5, "acceptable"),
        (0.9, 4.0, 20, "acceptable"),
        (0.9, 4.1, 10.1, "incorrect"),
        (0.09, 0.5, 0.5, "incorrect"),
    ],
)
def test_capri_classes(fnat, irmsd, lrmsd, name):
    assert Docking(fnat, 0.0, irmsd, lrmsd).capri_class == name


def test_chains_taken_as_one_partner_score_as_one_chain_does(write):
    model, reference = docked_dimer()

    def split(structure):
        first = structure[0]["A"]
        return write(assemble({"H": first[:160], "L": first[160:], "B": structure[0]["B"]}))

    names = ["qs_global", "ics", "ips", "dockq_ave"]
    whole = score(write(model), write(reference), scores=names)
    joined = score(split(model), split(reference), scores=names, partners=[("H", "L")])
    assert joined.scores == approx(whole.scores)
    assert [interface.reference_chains for interface in joined.interfaces] == [("H+L", "B")]
    assert joined.interfaces[0].scores == approx(whole.interfaces[0].scores)
    assert len(score(split(model), split(reference), scores=names).interfaces) == 3


def test_each_kind_of_interface_is_scored_apart(write):
    protease, peptide = entry("4zhl")[0]
    reference = assemble({"H": protease[:120], "L": protease[120:], "P": peptide})
    model = reference.clone()
    move(model[0]["P"], shift=(100, 0, 0))
    kinds = score(*(write(structure.make_pdb_string()) for structure in (model, reference))).interface_kinds
    assert 0.95 < kinds["protein-protein"].pop("cad_lt") < 1, "the peptide has left its area to the other two"
    assert list(kinds["protein-protein"].values()) == approx([1] * 9)
    assert list(kinds["protein-peptide"].values()) == approx([0] * 10, abs=0.01)


def test_superposition_scores_agree_with_the_zhang_programs(write):
    """TMscore and TMalign of 2019-08-22. TMscore's search for GDT is coarser, so its values are lower bounds."""
    files = (write(s.make_pdb_string()) for s in (bend(entry("1ceq"), 3.0), entry("1cet")))
    scores = score(*files, alignment="residue-number").scores  # as TMscore pairs them
    assert scores["rmsd"] == approx(1.835, abs=0.001)
    assert scores["maxsub"] == approx(0.7875, abs=0.001)
    assert scores["tm_score"] == approx(0.92558, abs=0.001)
    assert 0.7451 <= scores["gdt_ts"] < 0.7451 + 0.01
    assert 0.5230 <= scores["gdt_ha"] < 0.5230 + 0.03


def test_gdt_counts_the_larger_of_two_rigid_parts(write):
    reference = entry("1lfm", residues=slice(100))
    model = reference.clone()
    move(model[0][0][70:], shift=(0, 0, 60))
    scores = score(write(model), write(reference), scores=["gdt_ts", "gdt_ha", "maxsub"]).scores
    assert list(scores.values()) == approx([0.7] * 3, abs=1e-4)


def test_tm_score_aligns_out_of_register(write):
    """The model is the reference's own trace, slid along the sequence by ten residues."""
    reference = keep_atoms(entry("1lfm", residues=slice(100)), ["CA"])
    model = assemble({"A": reference[0][0][:90]})
    place(model, xyz(reference)[10:])
    scores = score(write(model), write(reference)).scores
    assert scores["tm_score"] == approx(0.9, abs=1e-4)
    assert scores["gdt_ts"] < 0.5
