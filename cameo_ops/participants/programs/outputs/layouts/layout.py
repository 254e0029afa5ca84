"""What the readers of all programs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.samples import Sample
from cameo_ops.participants.programs.outputs.layouts.values import number_in, read_summary
from cameo_ops.participants.programs.outputs.locations import Folder, Location

T = TypeVar("T")

Summary = Mapping[str, Any]
PairValues = dict[tuple[int, int] | tuple[str, str], object]  # by the places of two chains in the model, or their ids


@dataclass(frozen=True)
class Origin:
    """The program that wrote a model, and the files in which it says more. They need not exist."""

    layout: "Layout"
    run: Location  # the job's name in its folder
    number: int  # within its seed
    summary: Location  # has the ranking score, ipTM and pTM
    pae: Location | None = None  # None if the program was not asked for it
    run_file: Location | None = None  # says something of all the run's samples
    seed: str | None = None
    sample: str = ""  # if several names in the folder stand for this sample, what they have in common
    is_stand_in: bool = False  # counts only if its run has left nothing else
    is_unrelaxed: bool = False


class RunFiles:
    """Reads once each file that several samples share."""

    def __init__(self) -> None:
        self._read: dict[Location, Any] = {}

    def read(self, location: Location, reader: Callable[[Location], T]) -> T | InputError:
        if location not in self._read:
            try:
                self._read[location] = reader(location)
            except InputError as error:
                self._read[location] = error
        return self._read[location]


@dataclass(frozen=True)
class Layout(ABC):
    """How a program names its files, and the values in them."""

    program: ClassVar[str]
    score_key: ClassVar[str] = "ranking_score"
    pair_iptm_key: ClassVar[str] = "chain_pair_iptm"
    pae_key: ClassVar[str] = "pae"
    ranks_in_names: ClassVar[bool] = False

    @abstractmethod
    def recognise(self, stem: str, folder: Folder) -> Origin | None:
        """The origin of a model with this name, if the program wrote it."""

    def summary(self, origin: Origin) -> Summary:
        """Read a sample's summary. Raises InputError."""
        return read_summary(origin.summary)

    def facts(self, known: Sample, origin: Origin, run_files: RunFiles) -> Sample:
        """Add the program and the ranking score, or why there is none. Only small files are read."""
        try:
            return self.scored(replace(known, program=self.program), self.summary(origin), origin)
        except InputError as error:
            return replace(known, program=self.program, fault=error.message)

    def scored(self, known: Sample, summary: Summary, origin: Origin) -> Sample:
        if (score := number_in(summary.get(self.score_key))) is None:
            return replace(known, fault=f"{origin.summary.source} has no number for {self.score_key}")
        return replace(known, is_ranked=True, ranking_score=score)

    def pair_iptm(self, values: Any) -> PairValues:
        """What the summary has under `pair_iptm_key`, by pair. Most programs write a matrix."""
        return {(i, j): value for i, row in enumerate(values) for j, value in enumerate(row)}
