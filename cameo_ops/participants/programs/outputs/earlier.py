"""The models in a program's output tree, in the order of the program's own ranking."""

import csv
import glob
import json
import math
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.rounds import MAX_MODELS
from cameo_ops.fileio.reading import read_file
from cameo_ops.structure.formats import STRUCTURE_SUFFIX
from cameo_ops.structure.limits import MAX_FILE_BYTES

# What follows a model's name in that of a file with its ligands.
_LIGAND_ENDING = re.compile(r"(?:(_ligand(?:_?\d+)?)\.(?:sdf|mol2|pdbqt|pdb)|\.sdf|\.mol2)$")
_PACKED = re.compile(r"\.(cif\.zst|zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
_ESTIMATE_SUFFIXES = (".pdb", ".cif", ".bcif", ".qa", ".txt")
# Programs keep templates among their output, and a template must never pass for a model.
_NO_MODELS_BELOW = re.compile(r"\..*|__MACOSX|processed|msas?|templates?(_\d+)?")
_ALPHAFOLD_SAMPLE = re.compile(r"seed-(\d+)_sample-(\d+)")
_COLABFOLD_MODEL = re.compile(r"_(?P<unrelaxed>un)?relaxed_(rank_(?P<rank>\d+)_|(alphafold2|deepfold).*_seed_\d)")

_Table = dict[tuple[str, ...], str]  # AlphaFold's ranking scores, by seed and sample


@dataclass(frozen=True)
class RankedOutput:
    """The best models that a program has written for one target."""

    program: str  # whose ranking it is, or "files" if the order is that of the names
    models: tuple[Path, ...]  # best first, at most five

    def files(self) -> dict[str, bytes]:
        """Read the models, and name them by rank. Ligand files are named after their model."""
        files = {}
        for rank, path in enumerate(self.models, 1):
            stem = _stem(path)
            files[f"model_{rank}{path.name.removeprefix(stem).lower()}"] = read_file(path, MAX_FILE_BYTES)
            for ligands, ending in _ligand_files(path):
                files[f"model_{rank}{ending}"] = read_file(ligands, MAX_FILE_BYTES)
        return files


@dataclass(frozen=True)
class _Program:
    """A program whose output we know."""

    name: str
    pick: Callable[[Sequence[Path]], list[Path]]  # those of a target's files that are its models
    order: Callable[[Sequence[Path]], list[Path]]  # its models, best first


def model_files(folder: Path) -> Iterator[Path]:
    """The structure files below a folder, without templates and hidden files."""
    return _files_below(folder, STRUCTURE_SUFFIX)


def note_on_packed_files(folder: Path) -> str | None:
    """What to tell a user whose folder holds archives, as AlphaFold 3 and ColabFold write on request."""
    first = next(_files_below(folder, _PACKED), None)
    return f"packed files such as {first.relative_to(folder)} are not read; unpack them" if first else None


def _files_below(folder: Path, suffix: re.Pattern[str]) -> Iterator[Path]:
    """The files with a suffix, by name. Links to folders are followed, each once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _NO_MODELS_BELOW.fullmatch(name))
        yield from (Path(parent, name) for name in sorted(names) if suffix.search(name) and name[0] != ".")


def estimate_files(folder: Path) -> dict[str, bytes]:
    """What a quality estimator wrote."""
    return {
        path.name: read_file(path, MAX_FILE_BYTES)
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in _ESTIMATE_SUFFIXES
    }


def rank_models(paths: Sequence[Path]) -> RankedOutput:
    """Order one target's models as their program did. Raises InputError where the order would be a guess."""
    paths = sorted(paths, key=_natural_order)
    picked = {program: models for program in _PROGRAMS if (models := program.pick(paths))}
    if len(picked) > 1:
        names = " and ".join(program.name for program in picked)
        raise InputError(f"holds the output of {names}; submit each program under its own name")
    if not picked:
        return RankedOutput("files", tuple(_by_name(paths)[:MAX_MODELS]))
    ((program, models),) = picked.items()
    return RankedOutput(program.name, tuple(program.order(models)[:MAX_MODELS]))


def _by_name(paths: Sequence[Path]) -> list[Path]:
    """The files nearest to the top. A model that is there in two formats counts once, and its ligands not at all."""
    depth = min((len(path.parts) for path in paths), default=0)
    distinct: dict[Path, Path] = {}
    stems = {path.with_name(_stem(path)) for path in paths}
    for path in paths:
        ending = _LIGAND_ENDING.search(path.name)
        if len(path.parts) == depth and not (ending and path.parent / path.name[: ending.start()] in stems):
            distinct.setdefault(path.with_name(_stem(path)), path)
    return list(distinct.values())


def _ligand_files(model: Path) -> list[tuple[Path, str]]:
    """The files of a model's ligands, each with the end of its name. Of one in several formats, SDF or else MOL2."""
    stem, found = _stem(model), dict[str | None, tuple[Path, str]]()
    named = model.parent.glob(f"{glob.escape(stem)}[._]*")
    for path in sorted(named, key=lambda path: (path.suffix != ".sdf", _natural_order(path))):
        if (ending := _LIGAND_ENDING.fullmatch(path.name, len(stem))) and path.is_file():
            found.setdefault(ending[1], (path, ending[0]))
    return list(found.values())


def _by_score(read: Callable[[Path], float], paths: Sequence[Path]) -> list[Path]:
    """The models of all seeds and runs, with the highest ranking score first."""

    def score(path: Path) -> float:
        try:
            value = float(read(path))
        except FileNotFoundError as error:
            raise InputError(f"{error.filename} is missing, so the models cannot be ranked") from None
        except (OSError, ValueError, LookupError, TypeError, EOFError, csv.Error, zipfile.BadZipFile) as error:
            raise InputError(f"the ranking score of {path} cannot be read ({error!r})") from None
        return -math.inf if math.isnan(value) else value

    return sorted(paths, key=score, reverse=True) if len(paths) > 1 else list(paths)


def _alphafold_order(paths: Sequence[Path]) -> list[Path]:
    return _by_score(partial(_alphafold_score, cache(_alphafold_table)), paths)


def _alphafold_table(folder: Path) -> _Table:
    tables = (csv.DictReader(path.read_text().splitlines()) for path in folder.glob("*ranking_scores.csv"))
    return {(row["seed"], row["sample"]): row["ranking_score"] for table in tables for row in table}


def _alphafold_score(table_in: Callable[[Path], _Table], path: Path) -> float:
    """From the table, which has every digit, or else from the sample's summary, which has two."""
    table, sample = table_in(path.parent.parent), tuple(re.findall(r"\d+", path.parent.name))
    if sample in table:
        return float(table[sample])
    summary = path.with_name(_stem(path).removesuffix("model") + "summary_confidences.json")
    return json.loads(summary.read_bytes())["ranking_score"]


def _boltz_models(paths: Sequence[Path]) -> list[Path]:
    """All models of a job that has any confidence file, so that one without its own does not drop out unnoticed."""
    jobs = {
        (folder, confidence.name.removeprefix("confidence_").rpartition("_model_")[0])
        for folder in {path.parent for path in paths}
        for confidence in folder.glob("confidence_?*_model_*.json")
    }
    return [path for path in paths if (path.parent, _stem(path).rpartition("_model_")[0]) in jobs]


def _boltz_score(path: Path) -> float:
    return json.loads(path.with_name(f"confidence_{_stem(path)}.json").read_bytes())["confidence_score"]


def _chai_score(path: Path) -> float:
    with np.load(path.with_name(f"scores{_stem(path).removeprefix('pred')}.npz"), allow_pickle=False) as scores:
        return scores["aggregate_score"].item()


def _colabfold_order(paths: Sequence[Path]) -> list[Path]:
    """By the ranks in the names, which files get when the job ends. A relaxed model replaces its unrelaxed one."""
    ranked: dict[int, Path] = {}
    for path in paths:
        if (match := _COLABFOLD_MODEL.search(path.name)) and match["rank"]:
            rank = int(match["rank"])
            if rank not in ranked or not match["unrelaxed"]:
                ranked[rank] = path
    if not ranked:
        raise InputError("ColabFold has not ranked its models yet")
    if len(folders := sorted({str(path.parent) for path in paths})) > 1:
        raise InputError(f"ColabFold ranked its runs in {folders[0]} and {folders[1]} apart; submit one of them")
    return [ranked[rank] for rank in sorted(ranked)]


def _where(is_model: Callable[[Path], object]) -> Callable[[Sequence[Path]], list[Path]]:
    return lambda paths: list(filter(is_model, paths))


_PROGRAMS = (
    _Program("AlphaFold 3", _where(lambda path: _ALPHAFOLD_SAMPLE.fullmatch(path.parent.name)), _alphafold_order),
    _Program("Boltz", _boltz_models, partial(_by_score, _boltz_score)),
    _Program("Chai", _where(lambda path: path.name.startswith("pred.model_idx_")), partial(_by_score, _chai_score)),
    _Program("ColabFold", _where(lambda path: _COLABFOLD_MODEL.search(path.name)), _colabfold_order),
)


def _stem(path: Path) -> str:
    return STRUCTURE_SUFFIX.sub("", path.name)


def _natural_order(path: Path) -> list[int | str]:
    """A sort key that puts model_2 before model_10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", str(path).lower()))]
