"""Models, chains and lost atoms, as a file alone shows them. The entries' own chains are the expected ones."""

from dataclasses import replace

import numpy as np
import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.structure.files import parse_structure
from cameo_ops.structure.models import read_model
from tests.support.disguises.records import Chain, Draft, bend, place, points, shift
from tests.support.disguises.subjects import cut, ideal, strand
from tests.support.disguises.writers import pdb_text


def read(draft):
    """The number of residues in each chain, the ligands' names, and the warnings."""
    text = draft if isinstance(draft, str) else pdb_text(draft)
    contents, polymers, warnings = read_model(parse_structure(text.encode(), "model"), ())
    return np.diff(polymers.chain_start).tolist(), [ligand.component for ligand in contents.ligands], warnings


def sizes(draft):
    return read(draft)[0]


@pytest.fixture
def dimer():
    return cut("3d5t", A=slice(60), B=slice(60)).chains


@pytest.fixture
def monomer():
    return cut("1lfm", A=slice(60)).chains[0]


def in_frames(separator, *frames):
    return Draft([], frames=[list(frame) for frame in frames], separator=separator)


@pytest.mark.parametrize("separator", ["MODEL", "END"])
def test_copies_that_touch_under_one_id_are_one_model(dimer, separator):
    assert sizes(in_frames(separator, *([chain.copy(id="A")] for chain in dimer))) == [60, 60]


@pytest.mark.parametrize("separator", ["MODEL", "END"])
@pytest.mark.parametrize("distance", range(0, 60, 5))
def test_a_further_guess_is_left_out_wherever_it_lies(monomer, separator, distance):
    guess = monomer.copy()
    bend(guess.residues, 1.0, seed=1)
    shift(guess.residues, (distance, 0, 0))
    found, _, warnings = read(in_frames(separator, [monomer], [guess]))
    assert found == [60]
    if separator == "END" or distance > 30:
        assert warnings[0].startswith(f"{len(points(guess.residues))} atoms were left out as another model")


def test_an_ensemble_gives_no_warning_and_hides_nothing_behind_it(monomer):
    partner = cut("4zhl", P=slice(None)).chains[0]
    ensemble = pdb_text(in_frames("MODEL", [monomer], [monomer], [monomer]))
    assert read(ensemble) == ([60], [], [])
    assert read(ensemble + pdb_text(Draft([partner]))) == ([60, len(partner.residues)], [], [])


@pytest.mark.parametrize("chain_id", ["A", ""])
@pytest.mark.parametrize("missing", [0, 5])
def test_ter_and_a_new_segment_at_a_bond_or_a_loop_end_no_chain(monomer, chain_id, missing):
    pieces = monomer.residues[:30], monomer.residues[30 + missing :]
    assert sizes(Draft([Chain(chain_id, piece, f"PRO{n}") for n, piece in enumerate(pieces)])) == [60 - missing]


def test_numbers_that_fall_at_a_fusion_end_no_chain(monomer):
    """As where T4 lysozyme, numbered from 1002, stands in a receptor's loop."""
    inserted = [replace(residue, number=residue.number + 1000) for residue in monomer.residues[22:38]]
    assert sizes(Draft([Chain("A", monomer.residues[:20] + inserted + monomer.residues[40:])])) == [56]


def test_residues_that_all_have_one_number_are_told_apart_by_their_atoms(monomer):
    assert sizes(Draft([Chain("A", [replace(residue, number=1) for residue in monomer.residues])])) == [60]


def test_side_chains_that_are_written_last_go_back_to_their_residues(monomer):
    backbones = [replace(residue, atoms=residue.atoms[:4]) for residue in monomer.residues]
    side_chains = [replace(residue, atoms=residue.atoms[4:]) for residue in monomer.residues]
    file = parse_structure(pdb_text(Draft([Chain("A", backbones + side_chains)])).encode(), "model")
    _, polymers, warnings = read_model(file, ())
    assert np.diff(polymers.residue_start).tolist() == [len(residue.atoms) for residue in monomer.residues]
    assert not warnings


@pytest.mark.parametrize("name", ["GDP", "GLU", "A"])
@pytest.mark.parametrize("is_hetero", [True, False])
def test_a_free_monomer_after_ter_is_a_ligand(monomer, name, is_hetero):
    free = replace(ideal(name, 900), is_hetero=is_hetero)
    shift([free], (90, 0, 0))
    assert read(Draft([monomer, Chain("A", [free])])) == ([60], [name], [])


def misnamed(chain, count):
    """With CB under an unknown name in so many residues, and moved, so that no bond tells what it is."""
    for residue in [residue for residue in chain.residues if residue.name != "GLY"][:count]:
        residue.rename_atoms({"CB": "CQ"})
        place([residue], points([residue]) + [[9 * (atom.name == "CQ")] for atom in residue.atoms])
    return Draft([chain])


def test_a_few_misnamed_atoms_are_counted(monomer):
    (warning,) = read(misnamed(monomer, 3))[2]
    assert warning == "3 atoms were left out under a name that the residue lacks (CQ of ALA, CQ of ASP, CQ of VAL)"


def test_misnamed_atoms_that_would_lower_the_scores_are_refused(monomer):
    with pytest.raises(InputError, match=r"20 atoms under a name that the residue lacks .* would lower its scores"):
        read(misnamed(monomer, 20))


@pytest.mark.parametrize(("position", "occupancy"), [(0, 0), (0, 1), (9999, 0)])
def test_parked_atoms_are_counted(monomer, position, occupancy):
    for residue in monomer.residues[1:5]:
        residue.atoms[-1] = residue.atoms[-1]._replace(xyz=(position,) * 3, occupancy=occupancy)
    assert read(Draft([monomer]))[2] == ["4 atoms were left out as unresolved, for lying at the origin or at 9999 Å"]


def test_a_model_may_start_at_the_origin(monomer):
    shift(monomer.residues, -points(monomer.residues)[0])
    assert read(Draft([monomer])) == ([60], [], [])


@pytest.mark.parametrize(("at", "astray"), [(0, 0), (30, 0), (30, 3), (59, 0)])
def test_a_monomer_is_in_its_chain_whatever_its_linking_atoms_are_called(monomer, at, astray):
    """The chromophore of GFP has N1, CA1 and C3 for N, CA and C. In 3ogo its bonds are 2.4 Å long."""
    residue = monomer.residues[at]
    shift([residue], (astray, astray, 0))
    residue.name, residue.is_hetero, residue.atoms = "CRO", True, residue.atoms[:4]
    residue.rename_atoms({"N": "N1", "CA": "CA1", "C": "C3", "O": "O3"})
    assert read(Draft([monomer])) == ([60], [], [])


def test_the_gtp_that_starts_an_rna_is_no_ligand():
    residues = strand("GGCUAACUGU")
    residues[0].name, residues[0].is_hetero = "GTP", True
    assert read(Draft([Chain("A", residues)]))[:2] == ([9], [])
