"""How commands print. Users' text is never read as markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

JsonOption = Annotated[bool, typer.Option("--json", help="One JSON object a line, and nothing else.")]
ReasonOption = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Recorded, and shown with the correction.")]
YesOption = Annotated[bool, typer.Option("--yes", help="Do it. It cannot be undone.")]


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def print_json(objects: Iterable[dict[str, Any]]) -> None:
    for found in objects:
        print(json.dumps(found))


def print_table(labels: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[str] = ()) -> None:
    """`labels` head the columns of text, and `numbers` the columns after them."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in (*labels, *numbers):
        table.add_column(heading, justify="right" if heading in numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 1000  # a pipe gets whole lines
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)
