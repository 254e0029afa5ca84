"""Score the rows of a pairs table, each reference prepared once, in one process or several."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from cameo_ops.cli.score.pairs import Pair
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring import Reference, Result, prepare_reference, score
from cameo_ops.scoring.kernels import report_compiling

_WINDOW = 2000  # rows that are sorted by reference together, and so the most results that wait to be printed
_LARGEST_SHARE = 16  # rows handed to a process at once


@dataclass(frozen=True)
class ScoringOptions:
    """What the command line asks of every pair."""

    scores: tuple[str, ...] | None
    alignment: str
    assembly: str
    partners: tuple[tuple[str, ...], ...]
    short_chains: bool
    compounds: tuple[str, ...]
    relevant: tuple[str, ...]
    irrelevant: tuple[str, ...]


def start_process() -> None:
    """Ready a process for scoring. It will say on standard error when a first run builds its caches."""
    logging.basicConfig(format="cameo: %(message)s")
    logging.getLogger("cameo_ops").setLevel(logging.INFO)
    report_compiling()


def score_pair(options: ScoringOptions, pair: Pair) -> Result:
    """Score one pair. Raises InputError if either file is refused."""
    if pair.fault:
        raise InputError(pair.fault, ScoreReason.MISSING_FILE)
    ligands = tuple(pair.folder / path for path in pair.reference_ligands)
    reference = _prepared(
        pair.folder / pair.reference, pair.assembly or options.assembly, ligands, pair.target_sequences
    )
    if isinstance(reference, InputError):
        raise InputError(reference.message, reference.reason)
    return score(
        pair.folder / pair.model,
        reference,
        scores=options.scores,
        alignment=pair.alignment or options.alignment,
        partners=pair.partners or options.partners,
        short_chains=options.short_chains,
        model_ligands=[pair.folder / path for path in pair.model_ligands],
        compounds=(*pair.compounds, *options.compounds),
        relevant=options.relevant,
        irrelevant=options.irrelevant,
    )


def score_pairs(options: ScoringOptions, pairs: list[Pair], jobs: int) -> Iterator[Result | InputError]:
    """Yield a result or an error for each pair, in order."""
    with ExitStack() as stack:
        run: Callable[..., Iterator[Result | InputError]] = map
        if (jobs := min(jobs, len(pairs))) > 1:
            pool = ProcessPoolExecutor(jobs, initializer=start_process)
            stack.callback(pool.shutdown, cancel_futures=True)
            run = partial(pool.map, chunksize=max(1, min(_LARGEST_SHARE, len(pairs) // (16 * jobs))))
        order = _by_reference(pairs)
        waiting, due = {}, 0
        try:
            for row, outcome in zip(order, run(partial(_attempt, options), (pairs[i] for i in order)), strict=True):
                waiting[row] = outcome
                while due in waiting:
                    yield waiting.pop(due)
                    due += 1
        except BrokenProcessPool as error:
            raise CameoError(f"a process died at or after {pairs[due].model}; it may have run out of memory") from error


def _by_reference(pairs: list[Pair]) -> list[int]:
    """Return the rows' numbers, with those of one reference together."""
    rows: dict[tuple[int, str, str], list[int]] = {}
    for row, pair in enumerate(pairs):
        rows.setdefault((row // _WINDOW, pair.reference, pair.assembly), []).append(row)
    return [row for group in rows.values() for row in group]


def _attempt(options: ScoringOptions, pair: Pair) -> Result | InputError:
    try:
        return score_pair(options, pair)
    except InputError as error:
        return InputError(error.message, error.reason)  # without the traceback, which holds the file's arrays
    except Exception as error:  # one row must not cost the others
        return InputError(f"{pair.model}: {type(error).__name__}: {error}", ScoreReason.SCORE_FAILED)


@lru_cache(maxsize=1)
def _prepared(
    path: Path, assembly: str, ligands: tuple[Path, ...], sequences: tuple[str, ...]
) -> Reference | InputError:
    try:
        return prepare_reference(path, assembly=assembly, ligands=ligands, sequences=sequences or None)
    except InputError as error:
        return InputError(error.message, error.reason)
