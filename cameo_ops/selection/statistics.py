"""Table 1 of Robin et al. 2021: what the PDB released in some weeks, and what clustering and selection leave of it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace

from cameo_ops.domain.entries import Category, Entry, Ligand, PolymerType, Verdict
from cameo_ops.domain.prerelease import PreRelease
from cameo_ops.selection.categories import is_noncanonical
from cameo_ops.selection.cleaning import first_flaw
from cameo_ops.selection.engines import Engines
from cameo_ops.selection.pipeline import select
from cameo_ops.selection.policies import POLICIES, composition, ligand_set
from cameo_ops.templates.library import Template, TemplateView

COLUMNS = ("total", "x_ray", "em", "solution_nmr", "other", "clustering", "selection")
_METHODS = {"X-RAY DIFFRACTION": "x_ray", "ELECTRON MICROSCOPY": "em", "SOLUTION NMR": "solution_nmr"}
_CHAINS, _LIGANDS = "Single chains", "Protein-ligand complexes"
_PROTEIN, _PEPTIDE, _DNA, _RNA = PolymerType

EntryFilter = Callable[[Template], bool]


@dataclass
class Line:
    """One line of the table: a subset of the entries, and its count in each of the `COLUMNS`."""

    group: str
    subset: str
    includes: EntryFilter = field(repr=False)
    counts: Counter[str] = field(default_factory=Counter)


class ReleaseTable:
    """The table, added up week by week. `drugs` are component ids, which get a line of their own."""

    def __init__(self, drugs: Set[str] = frozenset()) -> None:
        self.lines = [Line(group, *subset) for group, subsets in _layout(drugs).items() for subset in subsets.items()]

    def add_week(
        self, released: Sequence[Template], templates: TemplateView, engines: Engines, cap_of: Callable[[str], int]
    ) -> None:
        """Count a week's entries. Each is filed by what its structure states, and selected by its pre-release."""
        prerelease = PreRelease(tuple(map(_as_announced, released)))
        complexes, chains = (
            select(prerelease, templates, policy=name, max_targets=cap_of(name), engines=engines, search_remote=False)
            for name in ("complexes", "single-chain")
        )
        for line in self.lines:
            members = [i for i, entry in enumerate(released) if line.includes(entry)]
            verdicts = [(chains if line.group == _CHAINS else complexes)[i] for i in members]
            targets = [target for verdict in verdicts for target in verdict.targets]
            line.counts.update(_METHODS.get((released[i].method or "").split(";")[0], "other") for i in members)
            line.counts.update(
                total=len(members),
                clustering=len({cluster for verdict in verdicts for cluster in _clusters(line.group, verdict)}),
                selection=sum((Category.LIGAND in target.categories) == (line.group == _LIGANDS) for target in targets),
            )


def _as_announced(entry: Template) -> Entry:
    polymers = tuple(replace(polymer, type=None) for polymer in entry.entities)
    return Entry(entry.name, entry.pdb_id, polymers, tuple(map(Ligand, sorted(entry.ligands))))


def _clusters(group: str, verdict: Verdict) -> Iterator[object]:
    """What tells an entry from others in this group: its proteins, its complex, or its complex with its ligands."""
    entry = verdict.entry
    if group == _CHAINS:
        yield from (polymer.cluster for polymer in POLICIES["single-chain"].candidates(entry))
    elif not first_flaw(entry):
        yield (composition(entry), ligand_set(entry)) if group == _LIGANDS else composition(entry)


def _types(entry: Template) -> set[PolymerType | None]:
    return {polymer.type for polymer in entry.entities}


def _noncanonical_types(entry: Template) -> set[PolymerType | None]:
    return {polymer.type for polymer in entry.entities if is_noncanonical(polymer)}


def _state(entry: Template) -> str:
    if len(entry.entities) > 1:
        return "hetero-oligomers"
    return "homo-oligomers" if (entry.assembly_chains or 1) > 1 else "monomers"


def _layout(drugs: Set[str]) -> dict[str, dict[str, EntryFilter]]:
    """The subsets of each group, in the paper's order."""

    def by_state(kind: PolymerType, plural: str, also: EntryFilter = lambda _: True) -> dict[str, EntryFilter]:
        def alone_as(*states: str) -> EntryFilter:
            return lambda entry: also(entry) and _types(entry) == {kind} and _state(entry) in states

        states = ("hetero-oligomers", "homo-oligomers", "monomers")
        subsets = {"all": lambda entry: also(entry) and kind in _types(entry), f"only {plural}": alone_as(*states)}
        return subsets | {state: alone_as(state) for state in states}

    def made_of(*types: PolymerType) -> EntryFilter:
        return lambda entry: _types(entry) == set(types)

    def noncanonical_in(kind: PolymerType) -> EntryFilter:
        return lambda entry: kind in _noncanonical_types(entry)

    partners = [(_PEPTIDE,), (_RNA,), (_DNA,), (_RNA, _DNA), (_RNA, _PEPTIDE), (_DNA, _PEPTIDE), (_RNA, _DNA, _PEPTIDE)]
    mixtures = {"-".join((_PROTEIN, *others)): made_of(_PROTEIN, *others) for others in partners}
    noncanonical = {kind.value: noncanonical_in(kind) for kind in PolymerType}
    with_ligands = by_state(_PROTEIN, "proteins", lambda entry: bool(entry.ligands))
    if drugs:
        with_ligands["with a drug"] = lambda entry: _PROTEIN in _types(entry) and not drugs.isdisjoint(entry.ligands)
    return {
        _CHAINS: {"all": lambda _: True, "homo-oligomers": lambda entry: _state(entry) == "homo-oligomers"},
        "Protein complexes": by_state(_PROTEIN, "proteins"),
        _LIGANDS: with_ligands,
        "Peptide complexes": by_state(_PEPTIDE, "peptides"),
        "DNA complexes": by_state(_DNA, "DNA"),
        "RNA complexes": by_state(_RNA, "RNA"),
        "Mixed complexes": {"all": lambda entry: _types(entry) > {_PROTEIN}, **mixtures},
        "Noncanonical residues": {"all": lambda entry: bool(_noncanonical_types(entry)), **noncanonical},
    }
