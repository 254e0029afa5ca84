"""What a server or program is told about a target."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cameo_ops.domain.entries import Ligand, Polymer, PolymerType

_RESIDUE = re.compile(r"\((\w+)\)|(\w)")
_DEOXYNUCLEOTIDES = {"DA": "A", "DC": "C", "DG": "G", "DT": "T"}  # bracketed by wwPDB, though canonical


@dataclass(frozen=True)
class Chain:
    """One polymer entity."""

    type: PolymerType
    sequence: str  # a letter for each residue
    modifications: tuple[tuple[int, str], ...] = ()  # position from 1, and component id
    copies: int = 1

    @property
    def bracketed(self) -> str:
        """The sequence with its modified residues by component id, as in AC(SEP)G."""
        modified = dict(self.modifications)
        return "".join(f"({modified[n]})" if n in modified else code for n, code in enumerate(self.sequence, 1))


@dataclass(frozen=True)
class Compound:
    """One ligand entity. InChI and SMILES are each derived from the other where only one was announced."""

    ligand: Ligand
    copies: int = 1

    def spelled(self, form: str) -> str | None:
        """The ligand as `inchi`, `smiles` or `component`. None for the first two where only its id is known."""
        if form == "component":
            return self.ligand.component_id
        if stated := getattr(self.ligand, form):
            return stated
        if (molecule := self._molecule()) is None:
            return None
        from rdkit import Chem, rdBase  # slow to import, and most requests need none of it

        with rdBase.BlockLogs():
            return (Chem.MolToInchi if form == "inchi" else Chem.MolToSmiles)(molecule) or None

    @property
    def is_ion(self) -> bool:
        molecule = self._molecule()
        return molecule is not None and molecule.GetNumAtoms() == 1

    def _molecule(self) -> Any:
        if not (text := self.ligand.smiles or self.ligand.inchi):
            return None
        from cameo_ops.structure.ligands.rdkit_molecules import parse_descriptor

        return parse_descriptor(text)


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
    return Chain(kind, "".join(code or _DEOXYNUCLEOTIDES.get(name, unknown) for name, code in residues), modified)
