"""Tell the type of each polymer, and find the entries that no server could be asked about."""

from collections.abc import Sequence

from cameo_ops.domain.entries import Entry, Polymer, PolymerType, Verdict
from cameo_ops.domain.prerelease import BRACKETED_RESIDUE, amino_acid_type
from cameo_ops.domain.reasons import EntryReason

DEOXYNUCLEOTIDES = frozenset({"DA", "DC", "DG", "DT"})
_NUCLEOTIDE_LETTERS = frozenset("ACGTUINX")
_SHORTEST_DNA = 5  # by its letters alone; ACGT itself may well be a peptide
_CAPS = frozenset({"ACE", "FOR", "BOC", "PHQ", "BEZ", "SIN", "MYR"})
_UNKNOWN_COMPONENTS = frozenset({"UNK", "ASX", "GLX", "N", "DN"})


def polymer_type(polymer: Polymer) -> PolymerType | None:
    """Infer the type, which the pre-release does not state. None for a hybrid, or letters that fit several types."""
    if not set(polymer.sequence) <= _NUCLEOTIDE_LETTERS:
        return amino_acid_type(polymer.sequence)
    spelling = polymer.bracketed or polymer.sequence
    unbracketed = set(BRACKETED_RESIDUE.sub("", spelling)) - {"X"}
    if DEOXYNUCLEOTIDES.intersection(BRACKETED_RESIDUE.findall(spelling)):
        return None if unbracketed else PolymerType.DNA
    if "U" in unbracketed:
        return None if "T" in unbracketed else PolymerType.RNA
    reads_as_dna = "T" in unbracketed and unbracketed <= set("ACGT") and not polymer.bracketed
    return PolymerType.DNA if reads_as_dna and len(polymer.sequence) >= _SHORTEST_DNA else None


def first_flaw(entry: Entry, among: Sequence[int] = ()) -> Verdict | None:
    """Reject an entry by the first rule that its typed polymers break, if any. `among` has the indices to look at."""
    for reason, check in (
        (EntryReason.LEADING_CAP, _leading_cap),
        (EntryReason.UNKNOWN_RESIDUES, _unknown_residue),
        (EntryReason.AMBIGUOUS_TYPE, _ambiguous_type),
    ):
        for i in among or range(len(entry.polymers)):
            if finding := check(entry.polymers[i]):
                return Verdict(entry, reason, f"sequence {i + 1} {finding}")
    return None


def _leading_cap(polymer: Polymer) -> str | None:
    first = BRACKETED_RESIDUE.match(polymer.bracketed or "")
    return f"starts with {first[1]}" if first and first[1] in _CAPS else None


def _unknown_residue(polymer: Polymer) -> str | None:
    """A residue that the bracketed spelling names is known, even if it has no parent and so is an X elsewhere."""
    unknown = "XN" if polymer.type in (PolymerType.DNA, PolymerType.RNA) else "XBZJ"
    for position, letter in enumerate(BRACKETED_RESIDUE.sub("-", polymer.bracketed or polymer.sequence), 1):
        if letter in unknown:
            return f"has {letter} at position {position}"
    components = _UNKNOWN_COMPONENTS.intersection(BRACKETED_RESIDUE.findall(polymer.bracketed or ""))
    return f"has {min(components)}" if components else None


def _ambiguous_type(polymer: Polymer) -> str | None:
    return None if polymer.type else f"reads {polymer.sequence[:20]}{'...' * (len(polymer.sequence) > 20)}"
