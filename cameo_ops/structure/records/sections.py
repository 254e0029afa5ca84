"""Which of a file's MODELs, data blocks and stretches between END records make one model.

They can be parts of a complex, such as receptor and ligand or the copies in a `.pdb1` file. Or they are alternatives,
such as an NMR ensemble or ranked predictions, of which the first counts.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, islice

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.words import atoms_left_out
from cameo_ops.structure.files import StructureFile, no_atoms, refusal
from cameo_ops.structure.formats import is_casp
from cameo_ops.structure.limits import MAX_COORDINATE, MAX_SECTIONS
from cameo_ops.structure.records.mmcif import mmcif_sections
from cameo_ops.structure.records.objects import OpenedStructure, StructureObject
from cameo_ops.structure.records.outlines import IN_ITS_PLACE, Outline, is_trace
from cameo_ops.structure.records.pdb import pdb_sections
from cameo_ops.structure.records.table import Records, Section, distinct_names, name_codes

_FEWEST_RESIDUES = 2  # of a section with a chain
_MOST_READ = 5 * MAX_SECTIONS  # of one file, for all its models


@dataclass(frozen=True, eq=False)
class _Part:
    """A section that has been read."""

    section: Section
    records: Records
    touched: list["_Part"] = field(default_factory=list)  # the earlier ones whose chains its own touch

    @cached_property
    def _trace(self) -> Records:
        traced = np.flatnonzero(is_trace(self.records.residue_name, self.records.name))
        return self.records.take(traced[np.abs(self.records.xyz[traced]).max(axis=1) < MAX_COORDINATE])

    @cached_property
    def outline(self) -> Outline:
        return Outline(self._trace.xyz, name_codes(self._trace.residue_name))

    @cached_property
    def has_chain(self) -> bool:
        """Whether it has a polymer. A nucleotide such as NAD has two C3' atoms at most, and in one residue."""
        return len(np.unique(self._trace.number)) >= _FEWEST_RESIDUES

    @cached_property
    def chain_ids(self) -> set[tuple[str, str]]:
        spans = (self.records.spans[span] for span in np.unique(self._trace.span))
        return {(span.author_id or span.chain_id, span.segment) for span in spans}

    @cached_property
    def residue_names(self) -> set[int]:
        return set(distinct_names(self.records.residue_name)[0].tolist())


def sections_of(file: OpenedStructure) -> Iterator[Section]:
    """Yield the sections of a file in either format, or of an object, unread."""
    if isinstance(file, StructureObject):
        return file.sections()
    return mmcif_sections(file) if file.blocks else pdb_sections(file)


def first_model(file: OpenedStructure) -> tuple[list[Records], list[str]]:
    """The sections that make the file's first model, and a warning if what follows is not plainly more of its kind."""
    sections = sections_of(file)
    model, following = next(_models(file, _read(islice(sections, _MOST_READ))), ([], None))
    if not model:
        raise no_atoms(file.name)
    if following and _is_ensemble(following, model[0]):  # a partner or a ligand may stand behind it
        behind = (section for section in sections if section.starts_file or section.number is None)
        model, following = next(_models(file, chain(model, _read(islice(behind, _MOST_READ)))))
    warnings = []
    if following:
        cause = "as another model, in a further MODEL or data block or after END, and so was all that follows"
        warnings.append(atoms_left_out(len(following.records.xyz), cause))
    return [part.records for part in model], warnings


def all_models(file: StructureFile) -> Iterator[list[Section]]:
    """Yield the sections of each model, so that `first_model` finds the same in a file of those alone.

    A section that cannot be read is a model by itself. Further poses of a ligand stay behind their receptor.
    """
    for is_read, run in groupby(map(_tried, _counted(file)), key=lambda part: isinstance(part, _Part)):
        if not is_read:
            yield from ([section] for section in run if isinstance(section, Section))
            continue
        held: list[Section] = []
        for model, _ in _models(file, (part for part in run if isinstance(part, _Part))):
            if held and any(part.has_chain for part in model):
                yield held
                held = []
            held += [part.section for part in model]
        if held:
            yield held


def _read(sections: Iterable[Section]) -> Iterator[_Part]:
    return (_Part(section, section.read()) for section in sections)


def _counted(file: StructureFile) -> Iterator[Section]:
    for count, section in enumerate(sections_of(file)):
        if count == _MOST_READ:
            raise refusal(file.name, ScoreReason.TOO_LARGE, f"it has over {_MOST_READ:,} MODELs, data blocks or ENDs")
        yield section


def _tried(section: Section) -> _Part | Section:
    try:
        return _Part(section, section.read())
    except InputError:
        return section


def _models(file: OpenedStructure, parts: Iterable[_Part]) -> Iterator[tuple[list[_Part], _Part | None]]:
    """Yield the parts of each model, and the part that follows them."""
    has_only_ranks = isinstance(file, StructureFile) and is_casp(file.text)
    held: list[_Part] = []
    for part in chain((part for part in parts if len(part.records.xyz)), [None]):
        is_next_rank = has_only_ranks and part is not None and part.section.number is not None
        while held and (not part or is_next_rank or _is_alternative(part, held)):
            size = _connected_size(held)
            yield held[:size], held[size] if size < len(held) else part
            held = held[size:]
        if len(held) == MAX_SECTIONS:
            raise refusal(file.name, ScoreReason.TOO_LARGE, f"its model is spread over more than {MAX_SECTIONS} parts")
        if part:
            chains = (other for other in held if part.has_chain and other.has_chain)
            part.touched.extend(other for other in chains if part.outline.touches(other.outline))
            held.append(part)


def _is_alternative(part: _Part, earlier: list[_Part]) -> bool:
    """Whether a section cannot belong to the same model as the earlier ones, wherever any later ones lie."""
    if not part.has_chain:  # the MODELs of a docking program are ranked poses
        return not part.section.starts_file and any(part.residue_names <= other.residue_names for other in earlier)
    chains = [other for other in earlier if other.has_chain]
    for other in (other for other in chains if part.outline.may_touch(other.outline)):
        if _is_doubled(part, other) and part.outline.overlaps(other.outline):
            return True
        if part.outline.overlaps(other.outline, IN_ITS_PLACE) and part.outline.repeats(other.outline):
            return True
    namesakes = (other for other in chains if part.chain_ids & other.chain_ids and part.outline.repeats(other.outline))
    if not (namesake := next(namesakes, None)):
        return False
    if part.section.starts_file:  # the partners of a docked homodimer need not be symmetric
        return part.outline.is_only_shifted(namesake.outline)
    return namesake is not chains[0] or not part.outline.is_symmetry_mate(chains[0].outline)


def _is_doubled(part: _Part, other: _Part) -> bool:
    """Whether two sections have a chain id in common. In files that were joined, its sequence has to be the same."""
    return bool(part.chain_ids & other.chain_ids) and (
        not part.section.starts_file or part.outline.repeats(other.outline)
    )


def _connected_size(parts: list[_Part]) -> int:
    """How many of the first sections make one complex. One that doubles an earlier one has to be in touch with it."""
    if len(parts) == 1:
        return 1
    size, complex_of, position = 1, np.arange(len(parts)), {part: index for index, part in enumerate(parts)}
    for index, part in enumerate(parts):
        if not any(other.has_chain and part.has_chain and _is_doubled(part, other) for other in parts[:index]):
            complex_of[index] = 0
        for at in (position[other] for other in part.touched if other in position):
            if complex_of[at] != complex_of[index]:
                kept, merged = sorted(complex_of[[at, index]])
                complex_of[complex_of == merged] = kept
        if not complex_of[: index + 1].any():
            size = index + 1
    return size


def _is_ensemble(part: _Part, first: _Part) -> bool:
    """Whether a section is plainly another conformer or rank of the first."""
    if part.section.starts_file or not (part.has_chain and first.has_chain):
        return False
    return (
        part.chain_ids == first.chain_ids
        and part.outline.repeats(first.outline)
        and part.outline.overlaps(first.outline)
    )
