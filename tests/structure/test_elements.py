"""Elements from names, types and distances, against those of the component dictionary."""

import numpy as np
import pytest
from biotite.structure import info

from cameo_ops.structure.ligands.elements import infer_elements
from cameo_ops.structure.ligands.molecules import NO_ELEMENT, VIRTUAL
from tests.scoring.ligands.complexes import atomic_numbers

# Their names have CA, CD, NA, PB, HG, HO, CO, CL, BR, SE, FE, MG and SG, as that element or as another.
COMPONENTS = ["HEM", "ATP", "B12", "CLA", "CLQ", "MSE", "BRU", "SF4", "GSH", "MMC", "NAG", "T44", "BO3"]
COLUMNS = {
    "right": lambda name, element: element,
    "empty": lambda name, element: "",
    "first letter": lambda name, element: element[0],
    "from the name": lambda name, element: name[:2] if name[:2] in {"CA", "CD", "NA", "PB", "HG", "HO"} else element,
}


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("name", COMPONENTS)
def test_a_component_under_a_placeholders_name_gets_its_elements(name, column):
    component = info.residue(name)
    for atoms in (component, component[component.element != "H"]):
        names, elements = atoms.atom_name.tolist(), atoms.element.tolist()
        found = infer_elements(names, list(map(COLUMNS[column], names, elements)), atoms.coord, "LIG")
        assert found.tolist() == atomic_numbers(elements)


@pytest.mark.parametrize(
    ("name", "symbol", "element"),
    [
        *(("CA1", "C", "Ca"), ("ZN1", "Z", "Zn"), ("NA", "", "Na"), ("Cl-", "", "Cl"), ("HG", "H", "Hg")),
        *(("C1", "C", "C"), ("MN", "", "Mn"), ("FE2", "F", "Fe"), ("PU", "PU", "Pu"), ("K", "", "K")),
    ],
)
def test_a_lone_atom_is_an_ion_if_its_name_is_one(name, symbol, element):
    assert infer_elements([name], [symbol], np.ones((1, 3)), "LIG").tolist() == atomic_numbers([element])


def test_types_of_autodock_and_amber_give_elements():
    typed = {"A": "C", "NA": "N", "OA": "O", "SA": "S", "OS": "O", "CG0": "C", "ca": "C", "nb": "N", "CT": "C"}
    names = [f"{element}{number}" for number, element in enumerate(typed.values())]
    row = np.arange(len(typed))[:, None] * np.array([1.45, 0, 0])
    assert infer_elements(names, list(typed), row).tolist() == atomic_numbers(typed.values())


def test_what_is_no_atom_and_what_nothing_tells():
    names, symbols = ["G", "LP1", "WAT", "****", "Q7", "UNK"], ["G0", "", "W", "LP", "", ""]
    assert infer_elements(names, symbols, np.eye(6)[:, :3]).tolist() == [VIRTUAL] * 4 + [NO_ELEMENT] * 2
