"""Sort an entry into the categories of Robin et al. 2021."""

from cameo_ops.domain.entries import Category, Entry, Polymer, PolymerType
from cameo_ops.domain.prerelease import BRACKETED_RESIDUE
from cameo_ops.selection.cleaning import DEOXYNUCLEOTIDES


def categorize(entry: Entry) -> tuple[str, ...]:
    """The categories that follow from an entry's typed polymers."""
    types = {polymer.type for polymer in entry.polymers}
    only_proteins = types == {PolymerType.PROTEIN}
    applies = {
        Category.PROTEIN: only_proteins,
        Category.HETEROMER: only_proteins and len({polymer.sequence for polymer in entry.polymers}) > 1,
        Category.PEPTIDE: PolymerType.PEPTIDE in types,
        Category.DNA: PolymerType.DNA in types,
        Category.RNA: PolymerType.RNA in types,
        Category.MIXED: len(types - {None}) > 1,
        Category.NONCANONICAL: any(map(is_noncanonical, entry.polymers)),
    }
    return tuple(category.value for category, holds in applies.items() if holds)


def is_noncanonical(polymer: Polymer) -> bool:
    """Whether it has a modified residue. The pre-release spells those in brackets, and plain DNA too."""
    return not DEOXYNUCLEOTIDES.issuperset(BRACKETED_RESIDUE.findall(polymer.bracketed or ""))
