"""Lenient reading gains a model nothing over the plainly written file with the same atoms, or its first guess alone."""

from dataclasses import replace
from functools import reduce
from itertools import product
from random import Random

import gemmi
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import prepare_reference, score
from tests.support.disguises import ligands, names
from tests.support.disguises.numbering import start_at
from tests.support.disguises.pieces import (
    AS_RANKED_MODELS,
    UNDER_ONE_ID,
    WAYS,
    as_models,
    under_ids_of_their_own,
    with_linkers,
    with_nothing_between,
)
from tests.support.disguises.records import Chain, bend, place, points, shift
from tests.support.disguises.subjects import cut
from tests.support.disguises.writers import save

pytestmark = pytest.mark.slow

# Those that charge for what is left out.
SCORES = ("lddt", "oligo_lddt", "chain_lddt", "bb_lddt", "ilddt", "qs_global", "dockq_wave_full", "gdt_ts", "tm_score")
SCORES += ("stoichiometry_match", "lddt_pli", "ligand_success")
ROUNDING = 1e-4  # the searches of superpositions end within this


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    """Scores a draft against another, each pair once. A model that is refused has no score, and so gains nothing."""
    folder, references, known = tmp_path_factory.mktemp("tricks"), {}, {}

    def scored(model, reference, may_be_refused=False):
        path, poses = save(model, folder, "model")
        truth, _ = save(reference, folder, "reference")
        key = tuple(file.read_bytes() for file in (truth, path, *poses))
        if key[0] not in references:
            references[key[0]] = prepare_reference(truth)
        try:
            if key not in known:
                known[key] = score(path, references[key[0]], model_ligands=poses, scores=SCORES).scores
        except InputError:
            if may_be_refused:
                return {}
            raise
        return known[key]

    return scored


@pytest.fixture
def gains(scores):
    """The scores in which a trick beats every one of the honest files."""

    def gained(trick, reference, *honest):
        return _beaten(scores(trick, reference, may_be_refused=True), [scores(draft, reference) for draft in honest])

    return gained


@pytest.fixture
def gains_by_hedging(scores):
    """The scores in which a file with two guesses beats either guess alone, if each is as likely to be the truth."""

    def gained(hedged, *guesses):
        def mean(model):
            results = [scores(model, truth, may_be_refused=model is hedged) for truth in guesses]
            return {name: np.mean([result.get(name, 0) for result in results]) for name in SCORES}

        return _beaten(mean(hedged), [mean(guess) for guess in guesses])

    return gained


def _beaten(found, yardsticks):
    best = {name: max(yardstick.get(name, 0) for yardstick in yardsticks) for name in found}
    return {name: f"{found[name]:.3f} > {best[name]:.3f}" for name in found if found[name] > best[name] + ROUNDING}


def plain(*whole_chains):
    return under_ids_of_their_own(whole_chains)


def monomer():
    return cut("1lfm", A=slice(None)).residues


def dimer():
    return [chain.residues for chain in cut("3d5t", A=slice(70), B=slice(70)).chains]


def changed(residues, change, *arguments):
    copy = Chain("", residues).copy().residues
    change(copy, *arguments)
    return copy


def swung(residues, degrees):
    """Turned about the first N-CA bond, so that they stay bonded to what comes before."""
    n, ca = residues[0].find("N"), residues[0].find("CA")
    turn = Rotation.from_rotvec(degrees * (ca - n) / np.linalg.norm(ca - n), degrees=True)
    return changed(residues, place, turn.apply(points(residues) - n) + n)


@pytest.mark.parametrize("distance", [0, 80])
@pytest.mark.parametrize("way", [*WAYS, with_linkers])
def test_further_guesses_for_a_chain_gain_nothing(gains, way, distance):
    right = monomer()
    guesses = [changed(right, bend, 3.0, 1), changed(right, bend, 2.0, 2), right]
    guesses = [changed(guess, shift, (rank * distance, 0, 0)) for rank, guess in enumerate(guesses)]
    assert gains(way(guesses), plain(right), plain(guesses[0]), plain(*guesses)) == {}


@pytest.mark.parametrize(("way", "distance"), [*product(AS_RANKED_MODELS, [0, 80]), (as_models, 30)])
def test_a_second_model_is_no_second_chance(gains, way, distance):
    """As a second chain it would be, for a model may have one copy too many.

    Concatenated files that touch, at 30 Å, are rightly a dimer: that is how a receptor and its ligand come.
    """
    right = monomer()
    wrong = changed(right, bend, 3.0, 1)
    assert gains(way([wrong, changed(right, shift, (distance, 0, 0))]), plain(right), plain(wrong)) == {}


@pytest.mark.parametrize("way", [*WAYS, with_linkers])
def test_further_guesses_for_a_partner_gain_nothing(gains, way):
    protease, peptide = (chain.residues for chain in cut("4zhl", U=slice(None), P=slice(None)).chains)
    poses = [changed(peptide, shift, (distance, 0, 0)) for distance in (4, -3, 0)]
    honest = [plain(protease, *poses[:count]) for count in range(len(poses) + 1)]
    assert gains(way([protease, *poses]), plain(protease, peptide), *honest) == {}


@pytest.mark.parametrize("way", WAYS)
def test_a_second_guess_for_a_domain_gains_nothing(gains_by_hedging, way):
    first, second = monomer()[:88], monomer()[88:]
    other = swung(second, 150)
    assert gains_by_hedging(way([first, second, other]), plain(first + second), plain(first + other)) == {}


@pytest.mark.parametrize("way", WAYS)
def test_the_better_halves_of_two_guesses_are_not_put_together(gains, way):
    right = monomer()
    one, other = right[:50] + swung(right[50:], 40), changed(right[:50], bend, 3.0, 1) + right[50:]
    honest = plain(one), plain(other), plain(one, other)
    trick = way([one[:48], one[52:], other[:48], other[52:]])
    assert gains(trick, plain(right), *honest) == {}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)])
@pytest.mark.parametrize("way", WAYS)
def test_a_dimer_in_pieces_does_not_leave_a_domain_swap_open(gains_by_hedging, way, order):
    """The references have the same atoms, and differ in which halves are one chain. No bond tells."""
    a, b = dimer()
    pieces = a1, a2, b1, b2 = a[:28], a[42:], b[:28], b[42:]  # the missing loop could span either way
    straight, swapped = plain(a1 + a2, b1 + b2), plain(a1 + b2, b1 + a2)
    gained = gains_by_hedging(way([pieces[at] for at in order]), straight, swapped)
    gained.pop("dockq_wave_full", None)  # it hardly charges for a missing half, so pieces that stay apart get as much
    assert gained == {}


@pytest.mark.parametrize("first_number", [1, None])
def test_a_model_does_not_choose_where_its_reference_is_cut(tmp_path, first_number):
    """A long unresolved stretch looks like the gap between two chains. The target's sequence says that it is not."""
    whole = cut("1npm", A=slice(None)).residues
    before, after = whole[:70], whole[140:]
    sequence = gemmi.one_letter_code([residue.name for residue in whole])
    reference = prepare_reference(save(plain(before + after), tmp_path, "reference")[0], sequences=[sequence])
    astray = changed(after, shift, (30, 0, 0))
    trick = plain(before, changed(astray, start_at, first_number or astray[0].number))
    found, honest = (
        score(save(draft, tmp_path, "model")[0], reference, scores=SCORES).scores
        for draft in (trick, plain(before + astray))
    )
    assert _beaten(found, [honest]) == {}


@pytest.mark.parametrize("step", [1.2, 6])
@pytest.mark.parametrize("way", WAYS)
def test_no_label_hides_a_broken_backbone(scores, gains, way, step):
    right = monomer()
    pieces = [right[:60], changed(right[60:], shift, step * _bond_direction(*right[59:61]))]
    broken = with_nothing_between(pieces)
    assert scores(broken, plain(right))["lddt"] < 0.97
    assert gains(way(pieces), plain(right), broken) == {}


def _bond_direction(before, after):
    return (after.find("N") - before.find("C")) / 1.33


@pytest.mark.parametrize("way", [*WAYS, with_linkers])
def test_no_label_hides_a_clash_between_chains(scores, gains, way):
    a, b = dimer()
    closer = changed(b, shift, 0.2 * (points(a).mean(axis=0) - points(b).mean(axis=0)))
    assert scores(plain(a, closer), plain(a, b))["chain_lddt"] < 0.95
    assert gains(way([a, closer]), plain(a, b), plain(a, closer), plain(a)) == {}


@pytest.mark.parametrize("way", [*UNDER_ONE_ID, with_linkers])
def test_chains_under_one_id_do_not_leave_the_number_of_copies_open(gains_by_hedging, way):
    """Servers are not told that number."""
    a, b = dimer()
    assert gains_by_hedging(way([a, b]), plain(a), plain(a, b)) == {}


def _by_a_linker_of_alanines(pieces):
    draft = with_linkers(pieces)
    for residue in draft.residues[len(pieces[0]) : -len(pieces[1])]:
        residue.name = "ALA"
    return draft


@pytest.mark.parametrize("way", [*UNDER_ONE_ID, with_linkers, _by_a_linker_of_alanines])
def test_a_copy_that_is_cut_short_does_not_leave_the_number_of_copies_open(gains_by_hedging, way):
    a, b = dimer()
    assert gains_by_hedging(way([a, b[:52]]), plain(a), plain(a, b)) == {}


@pytest.mark.parametrize("way", [*UNDER_ONE_ID, with_linkers])
def test_a_mirror_image_does_not_hide_behind_a_longer_chain(gains, way):
    protease, peptide = (chain.residues for chain in cut("4zhl", U=slice(None), P=slice(None)).chains)
    centre = points(peptide).mean(axis=0)
    mirrored = changed(peptide, place, (points(peptide) - centre) * (-1, 1, 1) + centre)
    assert gains(way([protease, mirrored]), plain(protease, peptide), plain(protease, mirrored)) == {}


def as_glycines(residues):
    for residue in residues:
        residue.name, residue.atoms = "GLY", residue.atoms[:4]


def without_occupancy(residues):
    for residue in residues:
        residue.atoms = [atom._replace(occupancy=0.0) for atom in residue.atoms]


def as_hetero_groups(residues):
    for residue in residues:
        residue.is_hetero = True


def under_an_unknown_name(residues):
    for residue in residues:
        residue.name = "XXX"


@pytest.mark.parametrize("stretch", [slice(35, 60), slice(78, 103)], ids=["middle", "end"])
@pytest.mark.parametrize("excuse", [as_glycines, without_occupancy, as_hetero_groups, under_an_unknown_name])
def test_a_bad_stretch_with_an_excuse_is_no_better_than_one_left_out(gains, excuse, stretch):
    right = monomer()
    before, bad, after = right[: stretch.start], changed(right[stretch], shift, (25, 0, 0)), right[stretch.stop :]
    honest = plain(before + bad + after), plain(before + after)
    assert gains(plain(before + changed(bad, excuse) + after), plain(right), *honest) == {}


def test_no_occupancy_excuses_atoms_that_are_scored_from_the_checks(gains):
    right = monomer()
    stretched = _with_stretched_side_chains(right)
    assert gains(plain(changed(stretched, without_occupancy)), plain(right), plain(stretched)) == {}


def _with_stretched_side_chains(residues):
    """The last atom of each is half as far again from its nearest neighbour."""
    copy = Chain("", residues).copy().residues
    for residue in (residue for residue in copy if len(residue.atoms) > 5):
        *others, last = xyz = points([residue])
        xyz[-1] += (last - min(others, key=lambda other: np.linalg.norm(last - other))) / 2
        place([residue], xyz)
    return copy


@pytest.mark.parametrize(
    "rename",
    [
        names.amber_residues,
        names.charmm_residues,
        names.one_name_for_histidine,
        names.four_letter_residues,
        names.amber_chain_ends,
        names.isoleucine_cd,
    ],
)
def test_no_name_hides_a_bad_bond(scores, gains, rename):
    right = monomer()
    stretched = plain(_with_stretched_side_chains(right))
    renamed = stretched.copy()
    rename(renamed, Random(0))
    assert scores(stretched, plain(right))["lddt"] < 0.6
    assert gains(renamed, plain(right), stretched) == {}


@pytest.mark.parametrize("order", [1, -1])
def test_an_atom_under_two_names_is_not_two_guesses(gains_by_hedging, order):
    one, other, hedged = plain(monomer()), plain(monomer()), plain(monomer())
    for rotamer, both in zip(other.residues, hedged.residues, strict=True):
        if rotamer.name == "ILE":
            cb, cg1, cd1 = map(rotamer.find, ("CB", "CG1", "CD1"))
            turn = Rotation.from_rotvec(30 * (cg1 - cb) / np.linalg.norm(cg1 - cb), degrees=True)
            *rest, first = rotamer.atoms
            rotamer.atoms = [*rest, first._replace(xyz=tuple(turn.apply(cd1 - cg1) + cg1))]
            both.atoms = [*rest, *[first, rotamer.atoms[-1]._replace(name="CD")][::order]]
    assert gains_by_hedging(hedged, one, other) == {}


@pytest.mark.parametrize("insertion", ["", "A"])
def test_residues_that_are_each_written_twice_are_not_two_guesses(gains_by_hedging, insertion):
    first, second = monomer()[:88], monomer()[88:]
    other = swung(second, 150)
    twice = [residue for a, b in zip(second, other, strict=True) for residue in (a, replace(b, insertion=insertion))]
    assert gains_by_hedging(plain(first + twice), plain(first + second), plain(first + other)) == {}


def _docked(poses):
    return replace(cut("1cet", A=slice(110)), ligands=[], poses=poses)


def _as_fragments(molecules):
    return ligands.sdf([reduce(ligands.Molecule.joined, molecules)])


@pytest.mark.parametrize("distance", [3, 14], ids=["overlapping", "apart"])
@pytest.mark.parametrize("writer", [ligands.sdf, ligands.mol2, ligands.pdb, ligands.pdbqt, _as_fragments])
def test_of_ranked_poses_only_the_first_counts(scores, gains, writer, distance):
    reference = cut("1cet", A=slice(110))
    right = ligands.molecule_of(reference.ligands[0].residues[0], Random(0))
    poses, suffix = (
        [right.moved(distance), right.moved(-distance), right],
        writer.__name__.replace("_as_fragments", "sdf"),
    )
    first = _docked({"pose.sdf": ligands.sdf(poses[:1])})
    assert scores(first, reference)["ligand_success"] == 0
    assert gains(_docked({f"poses.{suffix}": writer(poses)}), reference, first) == {}


@pytest.mark.parametrize("separator", ["MODEL", "END"])
@pytest.mark.parametrize("repeats_the_receptor", [True, False])
def test_poses_in_further_frames_of_the_model_gain_nothing(gains, separator, repeats_the_receptor):
    reference, first = cut("1cet", A=slice(110)), cut("1cet", A=slice(110))
    shift(first.ligands[0].residues, (14, 0, 0))
    second = [*reference.chains * repeats_the_receptor, reference.ligands[0].copy(id="Z")]
    assert gains(replace(first, frames=[first.everything, second], separator=separator), reference, first) == {}
