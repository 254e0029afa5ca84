"""The ids by which a caller names a partner's chains."""

import re

import gemmi
import pytest

from cameo_ops.cli.score.pairs import read_pairs
from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.interfaces.chain_ids import resolve_partners
from tests.scoring.structures import DATA

TETRAMER = DATA / "targets/3gvh.pdb.gz"


@pytest.fixture
def with_authors(tmp_path):
    def write(authors, length=30):
        """The start of each of four chains as mmCIF, with the labels A to D and these author's ids."""
        structure = gemmi.read_structure(str(TETRAMER))
        structure.remove_ligands_and_waters()
        structure.remove_empty_chains()
        for chain, label, author in zip(structure[0], "ABCD", authors, strict=True):
            del chain[length:]
            chain.name = author
            for residue in chain:
                residue.subchain = label
        structure.entities.clear()
        structure.ensure_entities()
        structure.make_mmcif_document().write_file(str(path := tmp_path / "reference.cif"))
        return path

    return write


def groups(text):
    return tuple(tuple(group.split(",")) for group in text.split())


@pytest.mark.parametrize(
    ("authors", "given", "meant", "is_doubtful"),
    [
        ("HLXY", "H,L", "A,B", False),
        ("HLXY", "A,B", "A,B", False),
        ("HLXY", "H,B C,Y", "A,B C,D", False),
        ("BACD", "A,B", "A,B", False),
        ("HLAB", "A,B", "A,B", True),
        ("HLAB", "H,L A,B", "A,B C,D", False),
        ("HLAB", "H,A", "A,C", False),
        ("HLAB", "auth:A,auth:B", "C,D", False),
        ("HLAB", "label:A,label:B", "A,B", False),
        ("HHXY", "H", "A,B", False),
    ],
)
def test_labels_go_first_where_they_fit_all_partners(with_authors, authors, given, meant, is_doubtful):
    resolved, warnings = resolve_partners(prepare_reference(with_authors(authors)), groups(given))
    assert (resolved, bool(warnings)) == (groups(meant), is_doubtful)


def test_a_warning_spells_out_both_meanings(with_authors):
    reference = prepare_reference(with_authors("HLAB"))
    (warning,) = resolve_partners(reference, groups("A,B"))[1]
    spellings = re.search(r"write (\S+) for the first, or (\S+) for", warning).groups()
    assert [resolve_partners(reference, groups(text)) for text in spellings] == [
        (groups("A,B"), []),
        (groups("C,D"), []),
    ]


def test_partners_of_one_chain_each_are_a_likely_mistake(with_authors):
    assert "changes nothing" in resolve_partners(prepare_reference(with_authors("HLXY")), groups("H L"))[1][0]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("H,Z", "no chain 'Z', only A, B, C, D, which the author calls H, L, X, Y"),
        ("auth:A,B", "no chain 'auth:A'"),
        ("H,L A,C", "'A' is named twice"),
        ("2.H,2.L", "'2.H' is in none of the assemblies"),
    ],
)
def test_a_bad_partner_is_refused_with_the_cause(with_authors, given, cause):
    with pytest.raises(InputError, match=cause):
        resolve_partners(prepare_reference(with_authors("HLXY")), groups(given))


def test_an_id_covers_all_chains_that_were_found_under_it(tmp_path):
    lines = gemmi.read_structure(str(TETRAMER)).make_pdb_string().splitlines(True)
    atoms = [f"{line[:21]}{'A' if line[21] in 'AB' else 'X'}{line[22:]}" for line in lines if line.startswith("ATOM")]
    (path := tmp_path / "two_ids.pdb").write_text("".join(atoms))
    reference = prepare_reference(path)
    assert resolve_partners(reference, groups("auth:A"))[0] == groups("A,B")
    assert resolve_partners(reference, groups("A,C")) == (groups("A,C"), [])


def test_an_authors_id_names_a_chain_of_an_assembly():
    """In 4ZHL the author calls the protease U and the peptide P."""
    reference = prepare_reference(DATA / "targets/4zhl.cif.gz")
    assert resolve_partners(reference, groups("1.U,1.P"))[0] == groups("1.A,1.B")


def test_the_authors_ids_give_the_scores_of_the_labels(with_authors):
    path = with_authors("HLXY", length=300)
    by_author, by_label = (score(path, path, scores=["dockq_ave"], partners=groups(text)) for text in ("H,L", "A,B"))
    assert by_author == by_label
    assert any("A+B" in interface.reference_chains for interface in by_author.interfaces)


@pytest.mark.parametrize("cell", ["H L|A B", '"H,L | A,B"', '"H, L|A, B|"'])
def test_a_cell_of_a_pairs_table_holds_several_groups(tmp_path, cell):
    (table := tmp_path / "pairs.csv").write_text(f"model,reference,partner\nm,r,{cell}\nm,r,\nm,r,H,L\n")
    given, empty, unquoted = read_pairs(table)
    assert (given.partners, empty.partners) == (groups("H,L A,B"), ())
    assert "quote a cell" in unquoted.fault
