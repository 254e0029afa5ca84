"""What one residue is, going by its name and the names of its atoms."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from cameo_ops.structure import force_fields
from cameo_ops.structure.components import ChainKind, Component, component
from cameo_ops.structure.force_fields import NOT_HEAVY, STANDARD_RESIDUES

# What a whole residue may lack: the atom that leaves when a chain grows, and the phosphate of a 5' end.
LEAVING_ATOMS = (frozenset({"OXT", "OP3"}), frozenset({"OP3", "P", "OP1", "OP2"}), frozenset[str]())
# One of these tells a residue of a chain from a small molecule, such as a free base.
BACKBONE = {ChainKind.PROTEIN: ("CA",), ChainKind.NUCLEIC: ("C4'", "C3'", "C1'", "P")}
_CHARGE = "+-0123456789"
_PRIMES = str.maketrans("*`", "''", " ")
_QUOTED = re.compile('^"(.*?)"?$')  # as in mmCIF, by programs that convert it word for word


class Reading(NamedTuple):
    """A residue under the dictionary's names."""

    name: str
    atoms: tuple[str, ...]
    needs_link: bool = False  # it holds only in a chain: by itself, the residue is a ligand of its given name


def read_residue(name: str, atoms: tuple[str, ...]) -> Reading:
    """The best reading of a residue whose name is in upper case. A ligand stays as it is."""
    spelt = tuple(map(spelling, atoms))
    heavy = {atom for atom in spelt if not NOT_HEAVY.fullmatch(atom)}
    real = component(name)
    is_monomer = real is not None and (real.kind is not None or name in force_fields.CAPS)
    own = _as(real, spelt) if real and is_monomer else Reading(name, atoms)
    best, fewest = own, len(_strays(real, own.atoms, heavy, spelt))

    for meant in map(_entry, force_fields.RESIDUES.get(name, ())):
        reading = _as(meant, spelt)
        strays = len(_strays(meant, reading.atoms, heavy, spelt))
        wins_ties = best is own and name not in (*STANDARD_RESIDUES, "DU")
        is_doubtful = 2 * strays >= len(heavy) or (strays and is_monomer and not _is_whole(meant, reading.atoms))
        if strays < fewest + wins_ties and not is_doubtful and _has_backbone(meant, reading.atoms):
            is_also_real = real is not None and not is_monomer and heavy == set(real.atom_names)
            best, fewest = reading._replace(needs_link=is_also_real and meant.kind is not None), strays

    if fewest and name not in STANDARD_RESIDUES and (standard := _by_atoms().get(_signature(heavy))):
        return _as(standard, spelt)._replace(needs_link=best is own and not is_monomer)
    return best


def read_solvent(name: str, atoms: tuple[str, ...]) -> Reading | None:
    """The reading of water or of a single ion; None for anything else."""
    spelt = [spelling(atom) for atom in atoms]
    heavy = {atom for atom in spelt if not NOT_HEAVY.fullmatch(atom)} - {"OD"}  # OpenMM's Drude particle of water
    is_listed = name in force_fields.WATERS and (heavy <= force_fields.WATER_OXYGENS or not component(name))
    if is_listed or heavy in ({"OW"}, {"OH2"}):
        return Reading("HOH", tuple("O" if atom in force_fields.WATER_OXYGENS else atom for atom in spelt))

    if not set(spelt) <= {spelt[0], f"D{spelt[0]}"}:
        return None
    label = spelt[0] if name == "ION" else name
    stem = label.rstrip(_CHARGE)
    for ion in filter(None, map(component, (force_fields.IONS.get(label, label), force_fields.IONS.get(stem, stem)))):
        if len(ion.elements) == 1 and spelt[0].rstrip(_CHARGE) in (stem, ion.elements[0].upper()):
            return Reading(ion.id, tuple(ion.atom_names[0] if atom == spelt[0] else atom for atom in spelt))
    return None


@lru_cache(maxsize=4096)
def spelling(atom: str) -> str:
    """An atom's name in upper case, and with primes for the marks that stand in for them."""
    return _QUOTED.sub(r"\1", atom).upper().translate(_PRIMES)


def _entry(name: str) -> Component:
    entry = component(name)
    assert entry is not None, name
    return entry


def _as(entry: Component, atoms: Sequence[str]) -> Reading:
    """Read the atoms as those of this component. None is given a name that another has."""
    given, proper = set(atoms), set(entry.atom_names)
    outdated, aliases = _aliases(entry)
    if len(given & outdated.keys()) > len(given & proper) and not given & proper - outdated.keys():
        names = {old: new for old, new in outdated.items() if old in given}  # all at once, as they may have swapped
    else:
        names = {atom: atom for atom in given & proper}
    for atom in sorted(given & aliases.keys() - names.keys()):
        taken = names.values()
        name = "OXT" if aliases[atom] == "O" and "O" in taken else aliases[atom]
        names[atom] = atom if name in taken else name
    return Reading(entry.id, tuple(names.get(atom, atom) for atom in atoms))


@lru_cache(maxsize=4096)
def _aliases(entry: Component) -> tuple[dict[str, str], dict[str, str]]:
    """A component's atoms by the dictionary's alternative names, and by all other names that they go by."""
    outdated = dict(zip(map(spelling, entry.alternative_names), entry.atom_names, strict=True))
    listed = force_fields.ATOMS.get(entry.kind or "", {}) | force_fields.ATOMS.get(entry.id, {})
    # Modified nucleotides may have the old names of a phosphate as their proper ones.
    reverse = {new: old for old, new in listed.items() if entry.kind is ChainKind.NUCLEIC and old in entry.atom_names}
    aliases = reverse | listed | outdated
    return outdated, {alias: atom for alias, atom in aliases.items() if atom in entry.atom_names}


def _strays(entry: Component | None, renamed: Sequence[str], heavy: set[str], atoms: Sequence[str]) -> set[str]:
    """The heavy atoms that the component does not have, even when they are renamed."""
    known = entry.atom_names if entry else ()
    return heavy - {atom for atom, name in zip(atoms, renamed, strict=True) if name in known}


def _is_whole(entry: Component, atoms: Sequence[str]) -> bool:
    return any(set(entry.atom_names).difference(atoms) <= leaving for leaving in LEAVING_ATOMS)


def _has_backbone(entry: Component, atoms: Sequence[str]) -> bool:
    return entry.kind is None or any(atom in atoms for atom in BACKBONE[entry.kind])


def _signature(atoms: set[str]) -> frozenset[str]:
    """The atoms that tell residues apart, which those at a chain's ends do not."""
    ends = force_fields.ATOMS["protein"].keys() if "CA" in atoms else force_fields.ATOMS["nucleic"].keys()
    return frozenset(atoms - ends - {"O", "OXT", "P", "OP1", "OP2", "OP3"})


@cache
def _by_atoms() -> dict[frozenset[str], Component]:
    """The standard residues by their signatures. Not glycine and alanine, which any residue is if it is cut short."""
    entries = [_entry(name) for name in STANDARD_RESIDUES if name not in ("GLY", "ALA")]
    by_atoms = {_signature(set(entry.atom_names)): entry for entry in entries}
    for entry in entries:
        for alias, atom in _aliases(entry)[1].items():
            by_atoms.setdefault(_signature(set(entry.atom_names) - {atom} | {alias}), entry)
    return by_atoms
