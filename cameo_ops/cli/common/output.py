"""How commands print. Results go to standard output, and progress and warnings to standard error."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import in_words, spell_out

Item = TypeVar("Item")


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def warn(*warnings: str) -> None:
    for warning in warnings:
        progress(f"cameo: warning: {spell_out(warning)}")


def progress_bar(items: list[Item], title: str) -> Iterable[Item]:
    """Yield the items, with a bar if standard error is a terminal."""
    from rich.console import Console  # here and below: `cameo score` needs no rich, which is slow to import
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, title, console=console, transient=True) if console.is_terminal else items


def print_json(records: Iterable[dict[str, Any]]) -> None:
    for record in records:
        print(json.dumps(record))


def print_table(labels: Sequence[str], rows: Iterable[Sequence[object]], numbers: Sequence[str] = ()) -> None:
    """Print a table. `labels` head its columns of text, and `numbers` the right-aligned columns after them."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in (*labels, *numbers):
        table.add_column(heading, justify="right" if heading in numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    width = None if sys.stdout.isatty() else 1000  # a pipe gets whole lines
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)  # users' text is no markup


def print_section(
    title: str, labels: Sequence[str], rows: Iterable[Sequence[object]], numbers: Sequence[str] = ()
) -> None:
    """Print a table under a title, or nothing if it has no rows."""
    if rows := list(rows):
        print(f"\n{title}")
        print_table(labels, rows, numbers)


def describe_counts(counts: Counter[str]) -> str:
    """Return how often each outcome occurs, the commonest first, as in "3 scored, 1 time limit"."""
    return ", ".join(f"{count} {in_words(outcome)}" for outcome, count in counts.most_common())


@contextmanager
def naming_os_errors(path: Path) -> Iterator[None]:
    """Turn a failure to read or write at a path that the user gave into bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from None
