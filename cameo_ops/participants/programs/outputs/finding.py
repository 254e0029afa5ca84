"""Listing the models below a folder, in a zip or in a table. No model is opened."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.words import counted, first_few
from cameo_ops.fileio.reading import read_file
from cameo_ops.participants.programs.outputs.locations import Folder, Listings, Location
from cameo_ops.participants.programs.outputs.model_file import FolderOfModels, ModelFile, stem_of
from cameo_ops.participants.programs.outputs.table import SampleTable
from cameo_ops.structure.formats import STRUCTURE_SUFFIX
from cameo_ops.structure.limits import MAX_FILE_BYTES

_ZIP = re.compile(r"\.zip$", re.IGNORECASE)
_PACKED = re.compile(r"\.((cif|pdb)\.(zst|xz|bz2)|zip|tar(\.(gz|xz|bz2|zst))?|tgz|7z)$", re.IGNORECASE)
_TABLE = re.compile(r"[^.].*\.[ct]sv", re.IGNORECASE)
_ESTIMATE_SUFFIXES = (".pdb", ".cif", ".bcif", ".qa", ".txt")
# Programs keep templates and inputs among their output, and neither must ever pass for a model.
_NO_MODELS_BELOW = re.compile(r"\..*|__MACOSX|processed|msas?|templates?(_(\d+|data|cache|structures))?")
_NO_MODEL = re.compile(r"(.*[_.-])?(input|template)|.*_template_hit_\d.*", re.IGNORECASE)
_INPUT_FOLDERS = {"input", "inputs"}  # a known program's job may have such a name, too


@dataclass(frozen=True)
class FoundOutputs:
    """The models that a method has handed in, for any targets and with their copies."""

    models: list[ModelFile]
    warnings: list[str]  # about what was not read


def find_outputs(folder_or_table: Path) -> FoundOutputs:
    """List the models below a folder, in a zip or in a table. Raises InputError if the path is none of these.

    A table at the top of a folder stands for the folder.
    """
    listings, root = Listings(), Location.of(folder_or_table)
    if folder_or_table.is_dir():
        label = PurePath(folder_or_table.resolve().name)
    elif not folder_or_table.exists():
        raise InputError(f"{folder_or_table} is not a folder, a zip or a table: it does not exist")
    elif _ZIP.search(root.name):
        root, label = root.as_archive(), PurePath(root.name)
    elif STRUCTURE_SUFFIX.search(root.name):
        raise InputError(f"{folder_or_table} is a single model; name its folder, or a table of samples")
    else:
        table = SampleTable(listings)
        table.read(folder_or_table, needs_scores=False)
        return FoundOutputs(table.models, table.warnings)
    top = listings.of(root)
    if root in listings.faults:
        raise InputError(listings.faults[root])
    found = _below(top, label)
    return found if root.archive else _by_its_tables(top, found)


def estimate_files(folder: Path) -> dict[str, bytes]:
    """What a quality estimator wrote."""
    return {
        path.name: read_file(path, MAX_FILE_BYTES)
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in _ESTIMATE_SUFFIXES
    }


def _below(top: Folder, top_label: PurePath) -> FoundOutputs:
    models, warnings, packed = [], [], []
    for folder, label in _walk(top, top_label):
        if fault := top.listings.faults.get(folder.location):
            warnings.append(fault)
        content, holds_inputs = FolderOfModels(folder), not _INPUT_FOLDERS.isdisjoint(label.parts[1:])
        for name in content.names:
            model = content.model(name, label / name)
            if model.origin or not (holds_inputs or _NO_MODEL.fullmatch(stem_of(name))):
                models.append(model)
        unread = (name for name in folder.files if _PACKED.search(name) and name[0] != ".")
        packed += [(folder.location / name).source for name in unread if not _is_readable_zip(folder, name)]
    if packed:
        warnings.append(f"packed files such as {min(packed)} are not read; unpack them")
    return FoundOutputs(models, warnings)


def _walk(top: Folder, top_label: PurePath) -> Iterator[tuple[Folder, PurePath]]:
    """Each folder and zip once, with its label. Links are followed last, so that a folder keeps its own name."""
    waiting, seen = deque([(top.location, top_label)]), set()
    while waiting:
        location, label = waiting.popleft()
        if (identity := location.identity()) in seen:
            continue
        seen.add(identity)
        folder = top.listings.of(location)
        yield folder, label
        inner = [(location / name, label / name) for name in _searched(folder.folders)]
        zips = sorted(name for name in folder.files if _is_readable_zip(folder, name))
        inner += [((location / name).as_archive(), label / name) for name in zips]
        waiting.extendleft(reversed(inner))
        waiting.extend((location / name, label / name) for name in _searched(folder.links))


def _searched(folders: set[str]) -> list[str]:
    return sorted(name for name in folders if not _NO_MODELS_BELOW.fullmatch(name))


def _is_readable_zip(folder: Folder, name: str) -> bool:
    return bool(_ZIP.search(name)) and name[0] != "." and not folder.location.archive


def _by_its_tables(top: Folder, found: FoundOutputs) -> FoundOutputs:
    """The models that the tables at the top of a folder name, if there are any, and otherwise those found."""
    table, refusals = SampleTable(top.listings), []
    for name in sorted(filter(_TABLE.fullmatch, top.files)):
        try:
            table.read(Path((top.location / name).source), needs_scores=True)
        except InputError as error:
            refusals.append(f"not taken for a table of samples: {error.message}")
    if not table.models:
        lacks_order = not any(model.origin for model in found.models)
        return FoundOutputs(found.models, found.warnings + table.warnings + (refusals if lacks_order else []))
    named = {_sample(model) for model in table.models}
    others = [model for model in found.models if not (model.origin and model.origin.is_stand_in)]
    warnings = table.warnings
    if left := [model.source for model in others if _sample(model) not in named]:
        warnings.append(f"left out {counted(len(left), 'file')} that no table lists: {first_few(left)}")
    return FoundOutputs(table.models, warnings)


def _sample(model: ModelFile) -> tuple[tuple[int, int] | str, str]:
    return model.location.parent.identity(), model.sample_name
