"""The known structures, and the part of them that a round may see."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

import gemmi

from cameo_ops.domain.entries import Polymer
from cameo_ops.domain.ids import long_pdb_id, short_pdb_id
from cameo_ops.templates.homologs import HomologSearch

Loader = Callable[[str], gemmi.Structure | None]


class TemplatePolymer(NamedTuple):
    sequence: str
    is_nucleic: bool


@dataclass(frozen=True, slots=True)
class Template:
    """What the library knows of a structure without opening its file."""

    name: str  # the long id in an archive, the file's path in a plain folder
    pdb_id: str | None
    release_date: date | None
    polymers: tuple[TemplatePolymer, ...]  # distinct
    ligands: frozenset[str] = frozenset()  # component ids
    obsolete_date: date | None = None
    entities: tuple[Polymer, ...] = field(default=(), compare=False)  # the polymers as the entry states them
    method: str | None = None
    assembly_chains: int | None = None  # in the first assembly

    @property
    def label(self) -> str:
        """The name for people."""
        return short_pdb_id(self.name) if self.name == self.pdb_id else self.name

    def is_in_archive(self, day: date | None) -> bool:
        """Whether the archive held it as that day began; for None, whether it does now."""
        if day is None:
            return not self.obsolete_date
        return (self.release_date or date.max) < day <= (self.obsolete_date or date.max)


class TemplateView:
    """The templates from before a cut-off. Selection and predictors get a view, never the library. Thread-safe."""

    def __init__(self, templates: Iterable[Template], load: Loader) -> None:
        self._templates = {template.name: template for template in templates}
        self._load = load
        self._holders: dict[TemplatePolymer, list[Template]] = defaultdict(list)
        for template in self._templates.values():
            for polymer in template.polymers:
                self._holders[polymer].append(template)
        self.pdb_ids = frozenset(template.pdb_id for template in self._templates.values() if template.pdb_id)
        self.proteins = [polymer.sequence for polymer in self._holders if not polymer.is_nucleic]
        self.nucleic_acids = [polymer.sequence for polymer in self._holders if polymer.is_nucleic]

    def __len__(self) -> int:
        return len(self._templates)

    def __iter__(self) -> Iterator[Template]:
        return iter(self._templates.values())

    @cached_property
    def homologs(self) -> HomologSearch:
        return HomologSearch(self.proteins)

    def named(self, name: str) -> Template | None:
        return self._templates.get(name)

    def holding(self, polymer: TemplatePolymer) -> list[Template]:
        """The templates with a chain of exactly this sequence."""
        return self._holders.get(polymer, [])

    def structure(self, template: Template) -> gemmi.Structure | None:
        """A fresh copy of a template's coordinates, or None if its file is gone or corrupt."""
        return self._load(self._templates[template.name].name)  # a KeyError for one past the cut-off


class TemplateLibrary:
    """Every known structure, whatever its date. `load` reads the coordinates of one, by its name."""

    def __init__(self, templates: Iterable[Template], load: Loader, *, warnings: Iterable[str] = ()) -> None:
        self.templates = tuple(templates)
        self.warnings = tuple(warnings)  # the files that were left out, and why
        self._load = load

    def before(self, cutoff: date | None, without: Iterable[str] = (), twins: Collection[str] = ()) -> TemplateView:
        """View what the archive held as that day began, or holds now. An undated file counts only without a cut-off.

        `without` names PDB ids to leave out, in any spelling, and `twins` templates by their names.
        """
        hidden = set(map(long_pdb_id, without))
        held = (template for template in self.templates if template.is_in_archive(cutoff))
        shown = (template for template in held if template.pdb_id not in hidden and template.name not in twins)
        return TemplateView(shown, self._load)

    def whole(self) -> TemplateView:
        """View every structure, the undated and the obsolete too. It is for recognising one, never for predicting."""
        return TemplateView(self.templates, self._load)
