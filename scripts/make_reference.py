"""Write docs/reference.md from the code: the commands and their options, the settings, the scores and the reasons.

Usage: python scripts/make_reference.py

To change a line of that page, change the help text, docstring or description that it comes from, and run this again.
"""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer
from pydantic import SecretStr

from cameo_ops.cli.main import COMMANDS, build_app
from cameo_ops.domain import scores
from cameo_ops.domain.reasons import Reason, in_words
from cameo_ops.domain.scores import RANKED_SCORES
from cameo_ops.settings import Settings
from cameo_ops.settings.base import Section

PAGE = Path(__file__).parents[1] / "docs/reference.md"
INTRODUCTION = """\
<!-- Written by scripts/make_reference.py. Do not edit it here. -->
# Reference

This page lists every [command](#commands), [setting](#settings), [score](#scores) and [reason](#reasons). It is
generated from the code."""


def reference_page() -> str:
    return "\n\n".join([INTRODUCTION, *commands(), *settings(), *score_tables(), *reasons()]) + "\n"


def commands() -> Iterator[str]:
    root: Any = typer.main.get_command(build_app())
    yield "## Commands"
    yield "`cameo COMMAND --help` shows the same text."
    sections = {section: [name for name in COMMANDS if COMMANDS[name] == section] for section in COMMANDS.values()}
    yield "\n".join(
        f"- **{section}:** " + ", ".join(f"[`{name}`](#cameo-{name})" for name in names)
        for section, names in sections.items()
    )
    tables_seen: dict[str, str] = {}
    for name in COMMANDS:
        yield from command_section(f"cameo {name}", root.commands[name], tables_seen)


def command_section(name: str, command: Any, tables_seen: dict[str, str]) -> Iterator[str]:
    """A command and its subcommands. A long table of options that another command has too is not repeated."""
    yield f"{'#' * (2 + name.count(' '))} {name}"
    yield from map(prose, inspect.cleandoc(command.help).split("\n\n"))
    if parameters := [parameter for parameter in command.params if not parameter.hidden]:
        options = table(["Argument or option", "Meaning"], map(parameter_row, parameters))
        first = tables_seen.setdefault(options, name) if len(parameters) > 10 else name
        yield options if first == name else f"It takes the options of [`{first}`](#{first.replace(' ', '-')})."
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from command_section(f"{name} {word}", subcommand, tables_seen)


def parameter_row(parameter: Any) -> list[str]:
    meaning = prose(parameter.help or "")
    if parameter.param_type_name == "argument":
        return [f"`{parameter.metavar or parameter.name.upper()}`", meaning]
    usage = " / ".join([*parameter.opts, *parameter.secondary_opts])
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    if not parameter.is_flag:
        usage += f" {parameter.metavar or 'VALUE'}"
    if parameter.multiple and "repeat" not in meaning.lower():
        meaning += " May be repeated."
    if parameter.required:
        meaning += " Required."
    elif default:
        meaning += f" Default: {'on' if default is True else default}."
    return [f"`{usage}`", meaning]


def settings() -> Iterator[str]:
    yield "## Settings"
    yield (
        "Settings stand in `cameo.toml` in the home folder, which `cameo init` writes. A variable overrides the file: "
        "`CAMEO_SMTP__HOST` sets `host` under `[smtp]`. After a change, run `cameo down` and `cameo up`."
    )
    yield f"One setting stands above the first section. `live_since`: {Settings.model_fields['live_since'].description}"
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            rows = (
                [f"`{key}`", toml_value(setting.default), prose(setting.description or "")]
                for key, setting in type(field.default).model_fields.items()
            )
            yield f"### `[{name}]`"
            yield prose(field.default.__doc__ or "")
            yield table(["Setting", "Default", "Meaning"], rows)


def toml_value(default: object) -> str:
    value = default.get_secret_value() if isinstance(default, SecretStr) else default
    return f"`{json.dumps(value)}`"


def score_tables() -> Iterator[str]:
    yield "## Scores"
    yield (
        "[Scores](scores.md) has the full definitions. A score without a unit is a fraction of 1. Its version is "
        "raised whenever its values change. Those that can order a ranking are the values of `cameo compare --score`."
    )
    groups = {
        "Of a model": scores.MODEL_SCORES,
        "Of a ligand, and as means over a model's ligands": scores.LIGAND_MEANS,
        "Of a chain": scores.CHAIN_SCORES,
        "Of an interface": scores.INTERFACE_SCORES,
        "Of a residue": scores.RESIDUE_SCORES,
    }
    for title, group in groups.items():
        rows = (
            [*score_row(score), "yes" if score.name in RANKED_SCORES else "no", str(score.version)] for score in group
        )
        yield f"### {title}"
        yield table(["Score", "Meaning", "Unit", "Better is", "Can order a ranking", "Version"], rows)
    listed = {score.name for group in groups.values() for score in group}
    derived = [score for name, score in RANKED_SCORES.items() if name not in listed]
    kinds = dict.fromkeys(score.kind.replace("-", "_") for score in derived if score.kind)
    plain = [score for score in derived if not score.kind]
    yield "### Only in rankings"
    yield table(["Score", "Meaning", "Unit", "Better is"], map(score_row, plain))
    yield f"A suffix limits a CAPRI share to one kind of interface: {', '.join(f'`_{kind}`' for kind in kinds)}."


def score_row(score: scores.Score) -> list[str]:
    direction = "higher" if score.higher_is_better else "lower"
    return [f"`{score.name}`", prose(score.description), score.unit or "", direction]


def reasons() -> Iterator[str]:
    yield "## Reasons"
    yield (
        "Wherever a value is missing, a reason stands in its place. JSON and CSV give its name, and plain output gives "
        "it in words. [Rankings](rankings.md#which-reasons-are-misses) says which reasons count against a server."
    )
    for kind in Reason.__subclasses__():
        yield f"### {(kind.__doc__ or '').partition('.')[0]}"
        rows = ([f"`{reason}`", in_words(reason), prose(reason.explanation)] for reason in kind)
        yield table(["Name", "In words", "Meaning"], rows)


def prose(text: str) -> str:
    """Help text as one line of Markdown, with its placeholders and options set as code."""
    line = " ".join(text.replace("\\[", "[").split())
    parts = re.split(r"(`[^`]*`)", line)
    parts[::2] = [re.sub(r"\{\w+\}|\[[a-z]+\]|(?<![\w-])--[a-z][a-z-]+", r"`\g<0>`", part) for part in parts[::2]]
    return "".join(parts)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(reference_page())
