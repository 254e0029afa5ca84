"""A model's file, with what its name and its folder tell."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath

from cameo_ops.participants.programs.outputs.layouts import recognise
from cameo_ops.participants.programs.outputs.layouts.layout import Origin
from cameo_ops.participants.programs.outputs.locations import Folder, Location
from cameo_ops.structure.formats import STRUCTURE_SUFFIX

POSTPROCESSED = "_postprocessed"  # ends the name of the copy that FoldBench's tools make of a sample

# What follows a model's name in that of a file with its ligands.
_LIGAND_ENDING = re.compile(r"(?:(_ligand(?:_?\d+)?)\.(?:sdf|mol2|pdbqt|pdb)|\.sdf|\.mol2)$")


@dataclass(frozen=True)
class Listed:
    """What a table says of a model."""

    ranking_score: float | None
    seed: str | None
    iptm: float | None
    fault: str  # why the row has no ranking score; empty too if the table has no such column
    line: int


@dataclass(frozen=True)
class ModelFile:
    """A file that may be a sample, or a copy of one."""

    location: Location
    label: PurePath  # holds its target's name
    ligand_endings: tuple[str, ...] = ()  # after its stem, the names of the files beside it that hold its ligands
    origin: Origin | None = None  # if a known program wrote it
    listed: Listed | None = None  # if a table names it

    @property
    def source(self) -> str:
        """The file as it was handed in."""
        return self.location.source

    @property
    def sample_name(self) -> str:
        """What the copies of one sample in a folder have in common."""
        return (self.origin and self.origin.sample) or stem_of(self.location.name).removesuffix(POSTPROCESSED)

    def parts(self) -> dict[str, Location]:
        """Its own file and those of its ligands, by the ends of their names."""
        stem = stem_of(self.location.name)
        ligands = {ending: self.location.parent / (stem + ending) for ending in self.ligand_endings}
        return {self.location.name.removeprefix(stem).lower(): self.location} | ligands


class FolderOfModels:
    """Tells the models in a folder from the files of their ligands."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        stems = {name: stem_of(name) for name in folder.files if STRUCTURE_SUFFIX.search(name) and name[0] != "."}
        owners = set(stems.values())
        self._ligands: dict[str, dict[str | None, str]] = defaultdict(dict)
        endings = {name: ending for name in folder.files if (ending := _LIGAND_ENDING.search(name))}
        # Of a ligand in several formats, SDF is taken, or else MOL2.
        for name in sorted(endings, key=lambda name: (not name.endswith(".sdf"), natural_order(name))):
            if (owner := name[: endings[name].start()]) in owners:
                self._ligands[owner].setdefault(endings[name][1], endings[name][0])
                stems.pop(name, None)
        self.names = sorted(stems)

    def model(self, name: str, label: PurePath, listed: Listed | None = None) -> ModelFile:
        stem = stem_of(name)
        origin = recognise(stem.removesuffix(POSTPROCESSED), self._folder)
        endings = tuple(self._ligands.get(stem, {}).values())
        return ModelFile(self._folder.location / name, label, endings, origin, listed)


def stem_of(name: str) -> str:
    return STRUCTURE_SUFFIX.sub("", name)


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sort key that puts model_2 before model_10, and leaves no two names level."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name.lower()))], name
