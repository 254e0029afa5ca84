"""Rebuild the list of components that prediction programs are sent by id.

Usage: python scripts/make_old_components.py OLD_DICTIONARY

OLD_DICTIONARY is `biotite/structure/info/ccd/components.bcif` from the wheel of Biotite 0.40.0: the PDB's dictionary
of early 2024, before any of the programs came out. A component is listed if it is in there, is the same molecule in the
installed Biotite's dictionary, and is not obsolete. Its date alone would not do: a component is dated when it is
deposited, which can be years before its release, and some ids have since been given to a corrected molecule.
"""

import sys
import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from biotite.structure.info import get_ccd
from biotite.structure.io.pdbx import BinaryCIFBlock, BinaryCIFFile

from cameo_ops.participants.programs.acceptance import OLD_COMPONENTS

CREATED_BEFORE = "2023"  # a year's margin, since Boltz and Chai do not say how old their dictionaries are
HEADER = "# Ids of the PDB's Chemical Component Dictionary (CC0), chosen by scripts/make_old_components.py.\n"


@dataclass(frozen=True)
class Atom:
    element: str
    xyz: np.ndarray
    neighbours: list[str] = field(default_factory=list)


Molecule = dict[str, Atom]  # by the atoms' names


def rows(dictionary: BinaryCIFBlock, category: str, *columns: str) -> zip:
    return zip(*(dictionary[category][column].as_array(str).tolist() for column in columns), strict=True)


def molecules(dictionary: BinaryCIFBlock) -> dict[str, Molecule]:
    atoms = dictionary["chem_comp_atom"]
    xyz = np.column_stack([atoms[f"pdbx_model_Cartn_{axis}_ideal"].as_array(float, np.nan) for axis in "xyz"])
    found: dict[str, Molecule] = defaultdict(dict)
    named = rows(dictionary, "chem_comp_atom", "comp_id", "atom_id", "type_symbol")
    for (component, name, element), position in zip(named, xyz, strict=True):
        found[component][name] = Atom(element.upper(), position)
    for component, first, second in rows(dictionary, "chem_comp_bond", "comp_id", "atom_id_1", "atom_id_2"):
        if {first, second} <= (molecule := found[component]).keys():
            molecule[first].neighbours.append(second)
            molecule[second].neighbours.append(first)
    return dict(found)


def constitution(molecule: Molecule) -> Counter:
    """Count the heavy atoms by their bonds to or from carbon. Protonation and bonds to metals are often revised."""
    return Counter(
        (atom.element, *sorted(e for name in atom.neighbours if "C" in (e := molecule[name].element, atom.element)))
        for atom in molecule.values()
        if atom.element not in ("H", "X")
    )


def is_inverted(then: Molecule, now: Molecule, centres: list[str]) -> bool:
    """Whether any of these stereocentres has changed its hand."""
    for centre in centres:
        around = [name for name in now[centre].neighbours if now[name].element != "H"][:3]
        if len(around) == 3 and centre in then and {*around} <= {*then[centre].neighbours}:
            first, second = (np.array([of[name].xyz - of[centre].xyz for name in around]) for of in (then, now))
            if np.isfinite(first + second).all() and np.linalg.det(first) * np.linalg.det(second) < 0:
                return True
    return False


def main(path: str) -> None:
    then, now = molecules(BinaryCIFFile.read(path).block), molecules(get_ccd())
    listed = rows(get_ccd(), "chem_comp", "id", "pdbx_initial_date", "pdbx_release_status")
    dated = [name for name, created, status in listed if created < CREATED_BEFORE and status == "REL" and name in now]
    centres = defaultdict(list)
    atoms = rows(get_ccd(), "chem_comp_atom", "comp_id", "atom_id", "type_symbol", "pdbx_stereo_config")
    for name, atom, element, hand in atoms:
        if element == "C" and hand in ("R", "S"):
            centres[name].append(atom)
    alike = (name for name in dated if constitution(then.get(name, {})) == constitution(now[name]) != Counter())
    kept = sorted(name for name in alike if not is_inverted(then[name], now[name], centres[name]))
    OLD_COMPONENTS.write_text(HEADER + textwrap.fill(" ".join(kept), 120) + "\n")
    missing = sum(name not in then for name in dated)
    print(f"Listed {len(kept)}. Of like age, {missing} came out later and {len(dated) - len(kept) - missing} changed.")


if __name__ == "__main__":
    main(sys.argv[1])
