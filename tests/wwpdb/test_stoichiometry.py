import csv

import pytest

from cameo_ops.wwpdb.entries import read_entry
from cameo_ops.wwpdb.stoichiometry import reference_copies
from tests.support.rounds import structure
from tests.support.wwpdb import entry_file


def counted(data):
    entry = read_entry(data, "entry").entry
    polymers, ligands = reference_copies(data, entry.polymers, entry.ligands)
    return polymers, {ligand.component_id: count for ligand, count in zip(entry.ligands, ligands, strict=True)}


def test_without_assemblies_the_coordinates_count():
    assert counted(structure("3gvh")) == ([4], {"NAD": 4})


def test_the_assembly_counts_and_not_the_crystals_content():
    """3O21 has two dimers in its asymmetric unit."""
    assert counted(structure("3o21"))[0] == [2]


@pytest.mark.parametrize("pdb_id", ["4hhb", "6lu7", "1m4x", "9zl3", "3ogo", "1a2c", "1out"])
def test_the_chains_add_up_to_the_entrys_oligomeric_count(test_data, pdb_id):
    """1M4X is a product of two lists of operators, and 6LU7 gets its second copies by symmetry."""
    archive = test_data / "pdb-sample/archive"
    with (archive / "index.tsv").open() as stream:
        (row,) = (row for row in csv.DictReader(stream, delimiter="\t") if row["id"].lower() == pdb_id)
    polymers, _ = counted((archive / entry_file(pdb_id)).read_bytes())
    assert (str(sum(polymers)), all(polymers)) == (row["assembly_sizes"].replace(",", " ").split()[0], True)
