"""Refuses a repeated option that takes one value, of which the parser would keep only the last."""

from collections import Counter
from typing import Any

from typer.core import TyperGroup

from cameo_ops.domain.errors import InputError


def refuse_repeats(command: Any, words: list[str]) -> None:
    """Check the whole command line, down through its subcommands, before any of them runs."""
    context = command.context_class(command, resilient_parsing=True)  # other mistakes are left to the real parsing
    _, rest, given = command.make_parser(context).parse_args(words)
    for option, times in Counter(given).items():
        if times > 1 and not _may_repeat(option):
            names = "/".join([*option.opts, *option.secondary_opts])
            raise InputError(f"{names} is given {times} times, but takes one value; give it once")
    if rest and isinstance(command, TyperGroup) and rest[0] in command.commands:
        refuse_repeats(command.commands[rest[0]], rest[1:])


def _may_repeat(option: Any) -> bool:
    return bool(option.multiple or option.count or (option.is_flag and not option.secondary_opts))
