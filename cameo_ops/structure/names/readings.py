"""What one residue is, going by its name and the names of its atoms."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from cameo_ops.structure.components import ChainKind, Component, component
from cameo_ops.structure.names import force_fields
from cameo_ops.structure.names.force_fields import NOT_HEAVY, STANDARD_RESIDUES
from cameo_ops.structure.names.skeletons import LEAVING_ATOMS, Skeleton, skeletons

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
    skeleton: Skeleton | None = None  # what its bonds may show it to be, where the names of its atoms do not


class _Fit(NamedTuple):
    """How well a residue's atoms fit a component."""

    entry: Component
    atoms: tuple[str, ...]  # under the component's names
    strays: int  # the names of heavy atoms that it does not have

    @property
    def is_whole(self) -> bool:
        return any(set(self.entry.atom_names).difference(self.atoms) <= leaving for leaving in LEAVING_ATOMS)

    @property
    def has_backbone(self) -> bool:
        return self.entry.kind is None or any(atom in self.atoms for atom in BACKBONE[self.entry.kind])


def read_residue(name: str, atoms: tuple[str, ...]) -> Reading:
    """The best reading of a residue whose name is in upper case. A ligand stays as it is."""
    spelt = tuple(map(spelling, atoms))
    heavy = {atom for atom in spelt if is_heavy(atom)}
    entry = component(name)
    real = _fit(entry, spelt, heavy) if entry else None
    is_monomer = entry is not None and (entry.kind is not None or name in force_fields.CAPS)
    meant = [_fit(_entry(other), spelt, heavy) for other in force_fields.RESIDUES.get(name, ())]

    believed = [fit for fit in meant if _is_believed(fit, real, len(heavy))]
    best = min(believed, key=lambda fit: fit.strays, default=real)
    skeleton = None
    if best is None or best.strays or not best.has_backbone:
        if name not in STANDARD_RESIDUES and (standard := _by_atoms().get(_signature(heavy))):
            return Reading(standard.id, _fit(standard, spelt, heavy).atoms, not believed and not is_monomer)
        skeleton = _skeleton([name, *force_fields.RESIDUES.get(name, ())], spelt)
    if best is None or (best is real and not is_monomer):
        return Reading(name, atoms, skeleton=skeleton)
    # The first uridine of a strand that CNS calls URI has just the atoms of the ligand URI.
    is_also_ligand = real is not None and not is_monomer and not real.strays and real.is_whole
    return Reading(best.entry.id, best.atoms, is_also_ligand and best.entry.kind is not None, skeleton)


def read_solvent(name: str, atoms: tuple[str, ...]) -> Reading | None:
    """The reading of water or of a single ion; None for anything else."""
    spelt = [spelling(atom) for atom in atoms]
    heavy = {atom for atom in spelt if is_heavy(atom)} - {"OD"}  # OpenMM's Drude particle of water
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


@lru_cache(maxsize=4096)
def is_heavy(atom: str) -> bool:
    """Whether an atom of an amino acid, a nucleotide or water is, by its name, a heavy atom."""
    return not NOT_HEAVY.fullmatch(spelling(atom))


def _entry(name: str) -> Component:
    entry = component(name)
    assert entry is not None, name
    return entry


def _fit(entry: Component, atoms: tuple[str, ...], heavy: set[str]) -> _Fit:
    """Read the atoms as those of this component. None is given a name that another has."""
    given, proper = set(atoms), set(entry.atom_names)
    outdated, aliases = _aliases(entry)
    if given & proper < given & outdated.keys():  # all at once, since two atoms may have swapped their names
        names = {old: new for old, new in outdated.items() if old in given}
    else:
        names = {atom: atom for atom in given & proper}
    for atom in sorted(given & aliases.keys() - names.keys()):
        name = "OXT" if aliases[atom] == "O" and "O" in names.values() else aliases[atom]
        if name not in names.values():
            names[atom] = name
    return _Fit(entry, tuple(names.get(atom, atom) for atom in atoms), len(heavy - names.keys()))


def _is_believed(fit: _Fit, real: _Fit | None, n_heavy: int) -> bool:
    """Whether the atoms bear out a force field's meaning of a name, against the dictionary's if it has one."""
    if not fit.has_backbone or 2 * fit.strays >= n_heavy:
        return False
    if real is None:
        return True
    if fit.strays == real.strays == 0:  # a backbone called HSE is far more often a histidine than a homoserine
        return real.entry.id not in STANDARD_RESIDUES
    return fit.strays < real.strays and (real.entry.kind is None or not fit.strays or fit.is_whole)


@lru_cache(maxsize=4096)
def _aliases(entry: Component) -> tuple[dict[str, str], dict[str, str]]:
    """A component's atoms by the dictionary's alternative names, and by all other names that they go by."""
    if entry.is_inhibitor_part:
        return {}, {}
    outdated = dict(zip(map(spelling, entry.alternative_names), entry.atom_names, strict=True))
    listed = force_fields.ATOMS.get(entry.kind or "", {}) | force_fields.ATOMS.get(entry.id, {})
    # Modified nucleotides may have the old names of a phosphate as their proper ones.
    reverse = {new: old for old, new in listed.items() if entry.kind is ChainKind.NUCLEIC and old in entry.atom_names}
    aliases = reverse | listed | outdated if entry.kind or entry.id in force_fields.CAPS else {}
    return outdated, {alias: atom for alias, atom in aliases.items() if atom in entry.atom_names}


def _skeleton(names: list[str], atoms: tuple[str, ...]) -> Skeleton | None:
    """The skeleton of the standard residue, among these or their deoxy forms, that has the atoms' elements."""
    elements = "".join(sorted(atom[:1] for atom in atoms if is_heavy(atom)))
    standard = [name for name in (*names, *map(force_fields.DEOXY.get, names)) if name in STANDARD_RESIDUES]
    forms = (skeletons(_entry(name)).get(elements) for name in standard)
    return next(filter(None, forms), None)


def _signature(atoms: set[str]) -> frozenset[str]:
    """The atoms that tell residues apart, which those at a chain's ends do not."""
    ends = force_fields.ATOMS["protein"].keys() if "CA" in atoms else force_fields.ATOMS["nucleic"].keys()
    return frozenset(atoms - ends - {"O", "OXT", "P", "OP1", "OP2", "OP3"})


@cache
def _by_atoms() -> dict[frozenset[str], Component]:
    """The standard residues by their signatures. Not glycine and alanine, which any residue is if it is cut short."""
    entries = [_entry(name) for name in sorted(STANDARD_RESIDUES - {"GLY", "ALA"})]
    by_atoms = {_signature(set(entry.atom_names)): entry for entry in entries}
    for entry in entries:
        for alias, atom in _aliases(entry)[1].items():
            by_atoms.setdefault(_signature(set(entry.atom_names) - {atom} | {alias}), entry)
    return by_atoms
