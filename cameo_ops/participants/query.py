"""What a server or program is told about a target."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from cameo_ops.domain.entries import Ligand, Polymer, PolymerType

_RESIDUE = re.compile(r"\((\w+)\)|(\w)")
_DEOXYNUCLEOTIDES = {"DA": "A", "DC": "C", "DG": "G", "DT": "T"}  # bracketed by wwPDB, though canonical
_UNIDENTIFIED = ("UNL", "UNX")


@dataclass(frozen=True)
class Chain:
    """One polymer entity."""

    type: PolymerType
    sequence: str  # a letter for each residue
    modifications: tuple[tuple[int, str], ...] = ()  # position from 1, and component id
    copies: int = 1
    several_parents: tuple[tuple[int, str], ...] = ()  # position and letters of a residue such as a chromophore

    @property
    def bracketed(self) -> str:
        """The sequence with its modified residues by component id, as in AC(SEP)G."""
        modified = dict(self.modifications)
        return "".join(f"({modified[n]})" if n in modified else code for n, code in enumerate(self.sequence, 1))

    def with_parents_of(self, names: Collection[str]) -> "Chain":
        """The chain with the parents of these modified residues in their place."""
        modified, parents = dict(self.modifications), dict(self.several_parents)
        letters: list[str] = []
        kept, several = [], []
        for position, letter in enumerate(self.sequence, 1):
            name = modified.get(position)
            letters += parents.get(position, letter) if name in names else letter
            if name and name not in names:
                kept.append((len(letters), name))
                several += [(len(letters), parents[position])] if position in parents else []
        return Chain(self.type, "".join(letters), tuple(kept), self.copies, tuple(several))


@dataclass(frozen=True)
class Compound:
    """One ligand entity. InChI and SMILES are each derived from the other where only one was announced."""

    ligand: Ligand
    copies: int = 1

    @property
    def is_unidentified(self) -> bool:
        """Whether it is density of unknown chemistry, and no in-house molecule that merely has such a name."""
        if self.ligand.component_id not in _UNIDENTIFIED:
            return False
        from cameo_ops.participants import chemistry  # slow to import, and most requests need none of it

        return chemistry.molecule_of(self.ligand) is None

    def spelled(self, form: str) -> str | None:
        """The ligand as `inchi`, `smiles` or `component`. None if that is unknown, or would name another molecule."""
        if self.is_unidentified:
            return None
        if stated := {"inchi": self.ligand.inchi, "smiles": self.ligand.smiles}.get(form):
            return stated
        from cameo_ops.participants import chemistry

        if form == "component":
            return next(iter(chemistry.ids_of(self.ligand)), None)
        return chemistry.inchi_of(self.ligand) if form == "inchi" else chemistry.readable_smiles(self.ligand)


@dataclass(frozen=True)
class Query:
    """A target's polymers and ligands, under the name that the server is to use."""

    name: str
    chains: tuple[Chain, ...]
    compounds: tuple[Compound, ...] = ()

    def with_copies(self, of_chains: Sequence[int], of_compounds: Sequence[int]) -> "Query":
        """The query with so many copies of each entity. An entity with no copy is left out."""
        return Query(
            self.name,
            tuple(replace(chain, copies=n) for chain, n in zip(self.chains, of_chains, strict=True) if n),
            tuple(replace(ligand, copies=n) for ligand, n in zip(self.compounds, of_compounds, strict=True) if n),
        )


def make_query(name: str, polymers: Sequence[Polymer], ligands: Sequence[Ligand], takes: Collection[str]) -> Query:
    """A query with one copy of each entity. Ligands and noncanonical residues are in it only if `takes` has them."""
    chains = tuple(_chain(polymer, "noncanonical" in takes) for polymer in polymers)
    return Query(name, chains, tuple(map(Compound, ligands)) if "ligand" in takes else ())


def _chain(polymer: Polymer, with_modifications: bool) -> Chain:
    kind = polymer.type or PolymerType.PROTEIN
    residues = _RESIDUE.findall(polymer.bracketed or "") if with_modifications else []
    modified = tuple((n, name) for n, (name, _) in enumerate(residues, 1) if name and name not in _DEOXYNUCLEOTIDES)
    if not modified:
        return Chain(kind, polymer.sequence)
    if len(residues) == len(polymer.sequence):
        return Chain(kind, polymer.sequence, modified)
    # A residue with several parents, such as a chromophore, has several letters in the canonical sequence.
    unknown = "N" if kind in (PolymerType.DNA, PolymerType.RNA) else "X"
    spelled = [code or _DEOXYNUCLEOTIDES.get(name) or f"({name})" for name, code in residues]
    parents = _parents(spelled, polymer.sequence) or spelled
    several = tuple((n, letters) for n, letters in enumerate(parents, 1) if len(letters) > 1 and letters.isalpha())
    letters = "".join(letter if len(letter) == 1 else unknown for letter in parents)
    return Chain(kind, letters, modified, several_parents=several)


def _parents(residues: Sequence[str], canonical: str) -> list[str] | None:
    """Cut the canonical sequence into the parents of each residue. None if the two spellings do not agree.

    The dictionary knows how many parents an old residue has. One kind of new residue may take the spare letters.
    """
    from cameo_ops.structure.components import component  # slow to import

    entries = {name: component(name[1:-1]) for name in residues if len(name) > 1}
    widths = {name: max(1, len(entry.one_letter_code)) for name, entry in entries.items() if entry}
    spare = len(canonical) - sum(widths.get(name, 1) for name in residues)
    for wide in sorted(entries, key=lambda name: name in widths):
        more = spare // residues.count(wide)
        ends = [0, *accumulate(max(1, widths.get(name, 1) + more * (name == wide)) for name in residues)]
        parents = [canonical[start:end] for start, end in pairwise(ends)]
        pairs = zip(residues, parents, strict=True)
        if ends[-1] == len(canonical) and all(name in entries or name == letters for name, letters in pairs):
            return parents
    return None
