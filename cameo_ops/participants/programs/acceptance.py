"""Fitting a query to what a prediction program accepts, and saying what that changed."""

from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import cache
from pathlib import Path

from cameo_ops.domain.entries import PolymerType
from cameo_ops.participants.query import Chain, Compound, Query

OLD_COMPONENTS = Path(__file__).with_name("data") / "old_components.txt"

# The letters that every program reads, ending in the unknown residue; and the parents of rarer letters.
_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWYX", {"U": "C", "O": "K"}
_ALPHABETS = {
    PolymerType.PROTEIN: _AMINO_ACIDS,
    PolymerType.PEPTIDE: _AMINO_ACIDS,
    PolymerType.DNA: ("ACGTN", {"U": "T", "I": "G"}),
    PolymerType.RNA: ("ACGUN", {"T": "U", "I": "G"}),
}


class Accepts(Flag):
    """What a program takes besides standard residues. Old is what its copy of the dictionary is sure to hold."""

    ANY_RESIDUE = auto()
    OLD_RESIDUES = auto()
    OLD_LIGANDS = auto()  # by id
    OLD_COMPLEXES = auto()  # those with a metal too, for which it falls back on the dictionary's coordinates
    SMILES = auto()


@dataclass(frozen=True)
class SentLigand:
    """A ligand as a program is told of it."""

    text: str
    is_id: bool  # or else a SMILES
    copies: int


@dataclass(frozen=True)
class FittedQuery:
    """A query that holds only what a program accepts."""

    name: str
    chains: tuple[Chain, ...]
    ligands: tuple[SentLigand, ...]
    changes: tuple[str, ...]


@cache
def old_components() -> frozenset[str]:
    """The ids that have named one molecule since before the programs copied the PDB's dictionary."""
    _header, ids = OLD_COMPONENTS.read_text().split("\n", 1)
    return frozenset(ids.split())


def fit(query: Query, accepts: Accepts) -> FittedQuery:
    """Replace or leave out whatever would make a program fail, or take a part of the target for something else."""
    changes: list[str] = []
    chains = query.chains
    if Accepts.ANY_RESIDUE not in accepts:
        chains = tuple(_in_alphabet(_with_known_residues(chain, accepts, changes), changes) for chain in chains)
    ligands = [_sent(compound, accepts, changes) for compound in query.compounds if Accepts.SMILES in accepts]
    return FittedQuery(query.name, chains, tuple(filter(None, ligands)), tuple(dict.fromkeys(changes)))


def _with_known_residues(chain: Chain, accepts: Accepts, changes: list[str]) -> Chain:
    if Accepts.OLD_RESIDUES not in accepts:
        return chain.with_parents_of({name for _, name in chain.modifications})
    replaced, several = set(), dict(chain.several_parents)
    for position, name in chain.modifications:
        parents = several.get(position, chain.sequence[position - 1])
        has_parent = parents not in ("X", _ALPHABETS[chain.type][0][-1])
        if cause := _why_not_by_id(name, has_parent):
            replaced.add(name)
            stand_in = f"its parent {parents}" if has_parent else "an unknown residue"
            changes.append(f"the residue {name} is sent as {stand_in}, since {cause}")
    return chain.with_parents_of(replaced)


def _why_not_by_id(residue: str, has_parent: bool) -> str | None:
    from cameo_ops.structure.components import component  # slow to import

    if residue not in old_components():
        return "the programs' dictionaries may lack it"
    if len(residue) == 1:
        return "not every program reads an id of one letter"
    if has_parent and (entry := component(residue)) and not entry.kind and not entry.one_letter_code.isalpha():
        return "the dictionary has another molecule of that name"  # an in-house name
    return None


def _in_alphabet(chain: Chain, changes: list[str]) -> Chain:
    """The chain without letters, such as selenocysteine's U, that some programs fail on."""
    alphabet, parents = _ALPHABETS[chain.type]
    stand_ins = {letter: parents.get(letter, alphabet[-1]) for letter in set(chain.sequence).difference(alphabet)}
    modified = dict(chain.modifications)
    changes += [
        f"the letter {letter} is sent as {stand_ins[letter]}, since not every program reads it"
        for position, letter in enumerate(chain.sequence, 1)
        if letter in stand_ins and letter != "X" and position not in modified
    ]
    return replace(chain, sequence="".join(stand_ins.get(letter, letter) for letter in chain.sequence))


def _sent(compound: Compound, accepts: Accepts, changes: list[str]) -> SentLigand | None:
    """A ligand by id if that is safe, since programs build a SMILES with RDKit, which fails on many cofactors."""
    from cameo_ops.participants import chemistry  # slow to import

    ligand, name = compound.ligand, compound.ligand.component_id
    if compound.is_unidentified:
        changes.append(f"the ligand {name} is left out, since its chemistry is unknown")
        return None
    if Accepts.OLD_LIGANDS in accepts:
        for component_id in filter(old_components().__contains__, chemistry.ids_of(ligand)):
            if Accepts.OLD_COMPLEXES in accepts or not chemistry.binds_metal(component_id):
                return SentLigand(component_id, True, compound.copies)
    if (smiles := chemistry.readable_smiles(ligand)) is None:
        changes.append(f"the ligand {name} is left out, since it has no valid SMILES and cannot go by id")
        return None
    if apart := chemistry.with_metals_apart(smiles):
        changes.append(f"the ligand {name} is sent with its metal as a free ion, so that a conformer can be built")
    return SentLigand(apart or smiles, False, compound.copies)
