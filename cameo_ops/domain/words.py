"""Numbers and lists of names, as messages write them."""

from collections.abc import Sequence

_NAMES_SHOWN = 3


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 model" or "2 models"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str]) -> str:
    """List names for a message: "a, b, c and 4 more"."""
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if (more := len(names) - _NAMES_SHOWN) > 0 else "")


def atoms_left_out(number: int, cause: str) -> str:
    """The warning for atoms of a file that no score sees."""
    return f"{counted(number, 'atom')} {'was' if number == 1 else 'were'} left out {cause}"
