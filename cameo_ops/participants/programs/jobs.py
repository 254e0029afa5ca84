"""The names of a cluster's jobs. Programs name their output after their input, so the name carries all we need."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import TypeVar

T = TypeVar("T")

_GIVEN = "refstoich"  # ends the name of a job that is told the reference's stoichiometry
_WORD = re.compile(r"[^\W_]+")


def job_name(target: str, stoichiometry_given: bool) -> str:
    return f"{target}_{_GIVEN}" if stoichiometry_given else target


def find_job(path: PurePath, names: Mapping[str, T]) -> tuple[T, bool] | None:
    """The target that an output file belongs to, and whether its job was told the stoichiometry.

    `names` has the targets by their names in lower case. The last part of the path that holds a name decides. A name
    begins and ends with whole words, and the longest wins.
    """
    for part in map(str.lower, reversed(path.parts)):
        words = list(_WORD.finditer(part))
        spans = (part[first.start() : last.end()] for n, first in enumerate(words) for last in words[n:])
        if name := max((span for span in spans if span in names), key=len, default=None):
            return names[name], f"{name}_{_GIVEN}" in str(path).lower()
    return None
