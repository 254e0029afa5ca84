"""What `cameo evaluate` was given: references, methods with their folders, and training cut-offs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cameo_ops.cli.common.days import day_of
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import split_method
from cameo_ops.participants.programs.outputs import FoundOutputs, find_outputs
from cameo_ops.participants.registration import registration_of


@dataclass(frozen=True)
class GivenMethod:
    """One NAME=FOLDER."""

    name: str  # with its @VERSION, if it has one
    folder: Path
    outputs: FoundOutputs
    training_cutoff: str | None  # empty to clear a stored one


def split_arguments(arguments: Sequence[str]) -> tuple[list[str], list[tuple[str, Path]]]:
    """Return the references, and each method's name and folder. A path that exists is a reference."""
    references, methods = [], []
    for argument in arguments:
        name, has_sign, folder = argument.partition("=")
        if not has_sign or Path(argument).exists():
            references.append(argument)
        elif not (name.strip() and folder):
            raise InputError(f"{argument!r} must look like NAME=FOLDER, with no space around the sign")
        else:
            methods.append((name.strip(), Path(folder).expanduser()))
    for (server, version), times in Counter(_key(name) for name, _ in methods).items():
        if times > 1:
            name = f"{server}@{version}" if version else server
            raise InputError(f"{name} is given {times} times; tell checkpoints apart as {server}@VERSION")
    return references, methods


def given_methods(methods: Sequence[tuple[str, Path]], cutoffs: Sequence[str], owner: str) -> list[GivenMethod]:
    """Check each method's name, and list its models. `cutoffs` are NAME=DATE, or a DATE for all other methods."""
    days = {}
    for text in cutoffs:
        name, _, day = text.rpartition("=")
        days[_key(name)] = "" if day.strip().lower() == "none" else str(day_of(day, "--training-cutoff"))
        if not methods:
            raise InputError(
                "--training-cutoff is for methods given as NAME=FOLDER; `cameo server edit` sets another's"
            )
        if name and not any(_key(name) in (_key(given), (_key(given)[0], "")) for given, _ in methods):
            raise InputError(f"--training-cutoff: {name!r} is none of the methods that are given as NAME=FOLDER")
    given = []
    for name, folder in methods:
        server, version = split_method(name)
        values = {"name": server, "method_version": version or "", "owner": owner}
        registration_of(values, dict.fromkeys(("name", "method_version"), f"the name {name[:80]!r}"))
        cutoff = next((days[key] for key in (_key(name), (server.lower(), ""), ("", "")) if key in days), None)
        given.append(GivenMethod(name, folder, find_outputs(folder), cutoff))
    return given


def _key(name: str) -> tuple[str, str]:
    server, version = split_method(name)
    return server.lower(), version or ""
