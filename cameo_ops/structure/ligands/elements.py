"""The elements of a ligand's atoms, where the file gives none, only their first letters, or a program's atom types.

An atom's name and type leave one or two candidates, such as carbon and calcium for CA. The dictionary decides between
two, and otherwise the distance to the nearest atom does.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.ligands.molecules import CARBON, HYDROGEN, NO_ELEMENT, VIRTUAL, named_component
from cameo_ops.structure.limits import MAX_LIGAND_ATOMS

# By atomic number.
COVALENT_RADIUS = np.array([gemmi.Element(number).covalent_r for number in range(119)])
IS_METAL = np.array([gemmi.Element(number).is_metal for number in range(119)])

_NUMBER = {gemmi.Element(number).name.upper(): number for number in range(1, 119)} | {"D": 1}
# Names and types begin with these, but no ligand that a file leaves us to guess has them.
_UNLIKELY = {"HE", "NE", "AC", "PA", "PO"} | {symbol for symbol, number in _NUMBER.items() if number > _NUMBER["U"]}
_ORGANIC = frozenset("HDCNOPS")
_SELDOM_OTHERWISE = frozenset({"CL", "BR", "SE", "SI", "SN", "CU", "NI", "PD", "PT"})  # as the start of a name
_AUTODOCK_CARBON = re.compile(r"A|CG\d?")
# Lone pairs and dummies; AutoDock's ends of an opened ring, its waters, and the sites that it puts around zinc.
_VIRTUAL_NAME = re.compile(r"(?:LP|EP|DU|TZ)\w*|G\d*|\*+\d*")
# Å, by which the second candidate must fit better than the first. The bonds of these vary more.
_BENEFIT_OF_DOUBT = np.where(IS_METAL | np.isin(np.arange(119), [_NUMBER["SI"], _NUMBER["SE"]]), 0.25, 0.05)
_MOST_ATOMS = 4 * MAX_LIGAND_ATOMS  # a larger residue is not scored, whatever it holds
_ALONE = 9.0  # Å, to the nearest atom where there is none


def infer_elements(names: Sequence[str], symbols: Sequence[str], xyz: Floats, component: str | None = None) -> Indices:
    """The atomic numbers of one residue's atoms, hydrogens included: NO_ELEMENT where nothing tells, or VIRTUAL.

    symbols : the element column as written. It may be empty, or hold a type of AutoDock's, SYBYL's or Amber's.
    """
    if len(names) > 1 and set(symbols) == {"H"}:  # RDKit puts added hydrogens in a residue of their own: HF1, HG1, HO1
        return np.full(len(names), HYDROGEN)
    candidates = list(map(_candidates, names, symbols))
    if any(len(options) > 1 for options in candidates) and (entry := named_component(component)):
        listed = dict(zip(entry.atom_names, entry.atomic_numbers.tolist(), strict=True))
        candidates = [
            (listed[name],) if listed.get(name) in options else options
            for name, options in zip(names, candidates, strict=True)
        ]
    elements = np.array([options[0] for options in candidates], np.int64)
    if all(len(options) == 1 for options in candidates) or len(elements) > _MOST_ATOMS:
        return elements
    # As a neighbour, an atom that may be a metal is taken for the alternative, which it mostly is.
    radii = COVALENT_RADIUS[[min(options, key=IS_METAL.__getitem__) for options in candidates]]
    for atom, options in enumerate(candidates):
        if len(options) > 1:
            distances = np.linalg.norm(xyz - xyz[atom], axis=1).clip(max=_ALONE)
            distances[atom] = distances[elements == VIRTUAL] = _ALONE
            nearest = distances.argmin()
            first, second = np.abs(distances[nearest] - radii[nearest] - COVALENT_RADIUS[list(options)])
            elements[atom] = options[int(second + _BENEFIT_OF_DOUBT[options[0]] < first)]
    return elements


@lru_cache(maxsize=4096)
def _candidates(name: str, symbol: str) -> tuple[int, ...]:
    """The one or two elements that an atom of this name and type may be, the likelier first."""
    name, symbol = name.upper().strip(), symbol.upper().strip()
    if _AUTODOCK_CARBON.fullmatch(symbol) and not name.startswith(("AG", "AL", "AS", "AU")):
        return (CARBON,)
    letters, stated = _letters(name), _letters(symbol)
    if symbol == "LP" or (name, symbol) == ("WAT", "W") or (_VIRTUAL_NAME.fullmatch(name) and symbol not in _NUMBER):
        return (VIRTUAL,)
    if letters == "UNK" and stated not in _NUMBER:  # the PDB's unknown atom
        return (NO_ELEMENT,)
    if stated not in _NUMBER:
        return _beginning(letters) or _beginning(stated[:1]) or (NO_ELEMENT,)
    if len(stated) == 2:
        # Programs fill the column from the name, so that a carbon called CA becomes calcium. NA and OS are also types.
        if stated[0] not in _ORGANIC or stated in _SELDOM_OTHERWISE:
            return (_NUMBER[stated],)
        return (_NUMBER[stated], _NUMBER[stated[0]]) if IS_METAL[_NUMBER[stated]] else (_NUMBER[stated[0]],)
    two = letters[:2]
    may_be_cut = stated in two and (letters == two or two in _SELDOM_OTHERWISE or stated not in _ORGANIC)
    if may_be_cut and two != stated and two in _NUMBER and two not in _UNLIKELY:
        is_sulfur = (stated, two) == ("S", "SE")  # the dictionary has sulfurs of that name
        return (_NUMBER[stated], _NUMBER[two]) if is_sulfur else _likelier_first(stated, two)
    return (_NUMBER[stated],)


def _letters(name: str) -> str:
    found = re.search("[A-Z]+", name)
    return found[0] if found else ""


def _beginning(letters: str) -> tuple[int, ...]:
    """The elements whose symbols these letters begin with."""
    one, two = letters[:1], letters[:2]
    fitting = [symbol for symbol in dict.fromkeys((one, two)) if symbol in _NUMBER and symbol not in _UNLIKELY]
    return _likelier_first(one, two) if len(fitting) == 2 else tuple(_NUMBER[symbol] for symbol in fitting)


def _likelier_first(one: str, two: str) -> tuple[int, int]:
    is_longer_likelier = two in _SELDOM_OTHERWISE or one not in _ORGANIC
    return (_NUMBER[two], _NUMBER[one]) if is_longer_likelier else (_NUMBER[one], _NUMBER[two])
