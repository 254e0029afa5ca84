"""The sequences of an in-house structure: from the round's table, else as the file declares them, else its atoms."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.domain.prerelease import BRACKETED_RESIDUE, amino_acid_type
from cameo_ops.inhouse.table import InhouseRow
from cameo_ops.scoring.matching import alignment
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.files import StructureFile
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.residues import sequence_letter
from cameo_ops.wwpdb.entities import entities_of

LEAST_FIT = 0.9  # of a chain's residues are in its sequence


@dataclass(frozen=True)
class InhouseChain:
    """A chain as its atoms show it."""

    name: str
    residues: list[str]
    is_nucleic: bool
    gaps: list[int]  # the numbers of the residues before them; none where the file declares its sequence
    doubtful_breaks: list[int]  # likewise, of the gaps at which another chain may start

    def polymer(self, spelled: str) -> Polymer:
        """A polymer of this chain's type, from a sequence in the pre-release's spelling."""
        is_dna = self.is_nucleic and 2 * sum(name.startswith("D") for name in self.residues) > len(self.residues)
        if is_dna and "(" not in spelled:
            spelled = "".join(f"(D{letter})" for letter in spelled)
        elif self.is_nucleic and "(" not in spelled:
            spelled = spelled.replace("T", "U")
        letters = _letters(spelled)
        nucleic = PolymerType.DNA if is_dna else PolymerType.RNA
        kind = nucleic if self.is_nucleic else amino_acid_type(letters)
        return Polymer(letters, kind, bracketed=spelled if "(" in spelled else None)

    def fit(self, sequence: str) -> float:
        """The share of its residues that an alignment finds in the sequence."""
        letters = "".join(map(sequence_letter, self.residues))
        ours = alignment.ChainSequence.numbered_from_one(letters, self.is_nucleic)
        theirs = alignment.ChainSequence.numbered_from_one(sequence, self.is_nucleic)
        return alignment.pair_residues(ours, theirs, alignment.Alignment.SEQUENCE).identical / len(letters)

    def closest(self, polymers: Sequence[Polymer]) -> Polymer:
        return max(polymers, key=lambda polymer: self.fit(polymer.sequence))

    @property
    def advice(self) -> str:
        """The end of a message about a chain that may be several."""
        if not self.doubtful_breaks:
            return ""
        return (
            f". If another chain starts after residue {_listed(self.doubtful_breaks)}, a table can name both sequences"
        )


def stated_letters(rows: Sequence[InhouseRow]) -> list[str]:
    """The rows' sequences in one-letter codes. One that may be an RNA with T for U comes in both spellings."""
    stated = [_letters(row.sequence) for row in rows]
    return stated + [letters.replace("T", "U") for letters in stated if {*letters} <= {*"ACGTN"}]


def chains_of(file: StructureFile, atoms: Atoms, coordinates: Polymers) -> list[InhouseChain]:
    """Describe each chain of `coordinates`, which were cleaned from these atoms of the file."""
    declared = {name for entity in entities_of(file, atoms) if entity.declared_as is not None for name in entity.chains}
    chains = []
    for index, name in enumerate(coordinates.chain_names):
        in_chain = coordinates.residues_of(index)
        residues = [coordinates.components[entry].id for entry in coordinates.residue_component[in_chain]]
        numbers = coordinates.residue_number[in_chain][:-1]
        gaps = [] if name in declared else numbers[coordinates.breaks(in_chain)].tolist()
        doubtful = numbers[atoms.follows_doubtful_break[coordinates.residue_row[in_chain][1:]]].tolist()
        chains.append(InhouseChain(name, residues, bool(coordinates.chain_is_nucleic[index]), gaps, doubtful))
    return chains


def polymers_of(
    chains: Sequence[InhouseChain], of_file: Sequence[Polymer], rows: Sequence[InhouseRow], warnings: list[str]
) -> dict[Polymer, int | None]:
    """Return each distinct polymer, with its number of copies where a row states that, and add to `warnings`.

    `of_file` are the polymers that the file alone gives.
    """
    polymers: dict[Polymer, int | None] = {}
    for row in (row for row in rows if row.sequence):
        closest = max(chains, key=lambda chain: (chain.fit(chain.polymer(row.sequence).sequence), len(chain.residues)))
        polymer = closest.polymer(row.sequence)
        if (fit := closest.fit(polymer.sequence)) < LEAST_FIT:
            share = f"it has {fit:.0%} of chain {closest.name}'s residues"
            raise row.mismatch(f"the sequence is that of no chain; {share}{closest.advice}")
        if fit < 1:
            lacking = round((1 - fit) * len(closest.residues))
            warnings.append(f"chain {closest.name} differs from the table's sequence in {lacking} of its residues")
        _add_with_copies(polymers, polymer, row)

    if polymers:
        chains = [chain for chain in chains if all(chain.fit(polymer.sequence) < LEAST_FIT for polymer in polymers)]
        of_file = [chain.closest(of_file) for chain in chains]
        if chains:
            names = ", ".join(chain.name for chain in chains)
            warnings.append(f"the table has no sequence for chain {names}, so the file's is added")
    polymers |= {polymer: None for polymer in of_file if polymer not in polymers}
    for chain in (chain for chain in chains if chain.gaps):
        gap = f"chain {chain.name} has a gap after residue {_listed(chain.gaps)}"
        warnings.append(f"{gap}; its sequence is read from the atoms{chain.advice}")

    for row in (row for row in rows if row.copies and not row.sequence):
        if len(polymers) > 1:
            raise row.mismatch(f"the row has copies but no sequence, and the structure has {len(polymers)} polymers")
        _add_with_copies(polymers, next(iter(polymers)), row)
    return polymers


def unmet_copies(chains: Sequence[InhouseChain], polymers: dict[Polymer, int | None]) -> Iterator[str]:
    """Yield a warning for each stated number of copies that the coordinates do not have."""
    if any(polymers.values()):
        shortest_first = sorted(polymers, key=lambda polymer: len(polymer.sequence))  # which settles a tie
        held = Counter(chain.closest(shortest_first) for chain in chains)
        for number, (polymer, copies) in enumerate(polymers.items(), 1):
            if copies not in (None, held[polymer]):
                yield f"sequence {number} is given {copies} copies, but the coordinates have {held[polymer]}"


def _letters(spelled: str) -> str:
    return BRACKETED_RESIDUE.sub(lambda match: sequence_letter(match[1]), spelled)


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers[:8])) + " and others" * (len(numbers) > 8)


def _add_with_copies(polymers: dict[Polymer, int | None], polymer: Polymer, row: InhouseRow) -> None:
    if row.copies and polymers.get(polymer) not in (None, row.copies):
        raise row.mismatch(f"an earlier row gives this sequence {polymers[polymer]} copies")
    polymers[polymer] = row.copies or polymers.get(polymer)
