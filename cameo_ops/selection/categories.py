"""Sort an entry into the categories of Robin et al. 2021."""

import re

from cameo_ops.domain.entries import Category, Entry, Polymer, PolymerType
from cameo_ops.domain.ligands import ADDITIVES
from cameo_ops.domain.prerelease import BRACKETED_RESIDUE
from cameo_ops.selection.cleaning import DEOXYNUCLEOTIDES

_ONE_ATOM = re.compile(r"\[[^]]*]")  # as SMILES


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


def binds_ligand(entry: Entry) -> bool:
    """Whether it has a ligand that is neither a single atom nor an additive. In a week, the policy says more."""
    return any(
        ligand.component_id.upper() not in ADDITIVES and not _ONE_ATOM.fullmatch(ligand.smiles or "")
        for ligand in entry.ligands
    )


def is_noncanonical(polymer: Polymer) -> bool:
    """Whether it has a modified residue. The pre-release spells those in brackets, and plain DNA too."""
    return not DEOXYNUCLEOTIDES.issuperset(BRACKETED_RESIDUE.findall(polymer.bracketed or ""))
