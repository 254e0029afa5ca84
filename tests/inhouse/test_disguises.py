"""However a tool has written a structure, a round asks for the same polymers and ligands, in the same numbers."""

import os
from dataclasses import replace

import gemmi
import pytest

from cameo_ops.inhouse.reading import read_inhouse
from cameo_ops.inhouse.table import InhouseRow
from cameo_ops.scoring import score
from cameo_ops.wwpdb.entries import read_entry, read_structure
from cameo_ops.wwpdb.single_chain import copies_of
from cameo_ops.wwpdb.stoichiometry import reference_copies
from tests.support.disguises import chains
from tests.support.disguises.combinations import DISGUISES, MAY_BE_REFUSED, draw
from tests.support.disguises.subjects import bundled_subjects
from tests.support.disguises.writers import save
from tests.support.inhouse import bare
from tests.support.rounds import structure
from tests.support.wwpdb import demo_file

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("DISGUISE_SEEDS", f"0:{len(DISGUISES)}:3").split(":")))
# Only a table can say that these are not one chain with a gap.
NEED_A_TABLE = {
    chains.joined_by_an_index_gap,
    chains.joined_with_running_numbers,
    chains.blank_ids_with_running_numbers,
}


def asked(path, rows=()):
    """The copies of each polymer, and of all ligands. A ligand that has lost its name has its bond orders guessed."""
    entry = read_inhouse(path.read_bytes(), "x", rows).deposit.entry
    polymers, ligands = reference_copies(path.read_bytes(), entry.polymers, entry.ligands)
    return dict(zip(entry.polymers, polymers, strict=True)), sum(ligands)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_disguised_structure_gives_the_target_of_the_plain_one(tmp_path, seed):
    drawn = draw(seed, bundled_subjects())
    # A linker is part of a reference, and poses are files of their own.
    fitting = drawn.disguises - MAY_BE_REFUSED - {chains.joined_by_a_linker}
    kept = {disguise for disguise in fitting if "poses" not in disguise.__name__}
    combination = replace(drawn, disguises=frozenset(kept))
    plain, _ = save(getattr(drawn.subject, drawn.side), tmp_path, "plain")
    path, _ = save(combination.draft(), tmp_path, "disguised")
    expected = asked(plain)
    rows = [InhouseRow("", "", polymer.bracketed or polymer.sequence) for polymer in expected[0]]
    assert asked(path, rows if kept & NEED_A_TABLE else ()) == expected, str(combination)

    sequences = [polymer.sequence for polymer in expected[0]]
    (cut := tmp_path / "cut").write_bytes(copies_of(sequences[0], path.read_bytes(), "x", sequences))
    assert score(plain, cut, scores=["lddt_no_stereo"]).scores["lddt_no_stereo"] == pytest.approx(1, abs=0.002)
    assert len(score(cut, cut, scores=["coverage"]).chain_mapping) == next(iter(expected[0].values()))


def test_ligands_of_one_name_are_counted_apart():
    """The bundled 1LDN has four chains, each with NAD and oxamate, and a fructose bisphosphate to every two."""
    data = bare(demo_file("1ldn"), dict.fromkeys(("NAD", "OXM", "FBP"), "UNL")).encode()
    entry = read_inhouse(data, "x", ()).deposit.entry
    assert sorted(reference_copies(data, entry.polymers, entry.ligands)[1]) == [2, 4, 4]


def test_a_header_keeps_its_sequence_when_other_chains_are_deleted():
    """3O21 declares 389 residues for each of four chains, and resolves fewer."""
    lines = structure("3o21").splitlines(True)
    kept = [line for line in lines if not line.startswith((b"ATOM", b"HETATM", b"ANISOU")) or line[21:22] == b"A"]
    assert [len(polymer.sequence) for polymer in read_entry(b"".join(kept), "x").entry.polymers] == [389]


def test_declared_residues_get_the_names_of_their_atoms():
    renamed = structure("3o21").replace(b"HIS", b"HID").replace(b"CYS", b"CYX")
    assert read_entry(renamed, "x") == read_entry(structure("3o21"), "x")


def test_a_templates_atoms_and_assemblies_are_those_that_gemmi_reads():
    theirs, ours = gemmi.read_structure_string(structure("3o21")), read_structure(structure("3o21"), "x")
    theirs.remove_alternative_conformations()
    theirs.remove_waters()

    def assembled(whole):
        model = gemmi.make_assembly(whole.assemblies[1], whole[0], gemmi.HowToNameCopiedChain.Dup)
        return sorted((site.residue.name, site.atom.element.name, site.atom.pos.tolist()) for site in model.all())

    assert assembled(ours) == assembled(theirs)
