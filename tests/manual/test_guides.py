"""Runs the `console` blocks of each guide in one shell, and compares what the commands print with the page.

As in doctests, `...` stands for any text and the amount of white space does not matter. A command must succeed,
unless it ends in a comment such as `# exits with 1`.
"""

import doctest
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from cameo_ops.local.ports import free_port

ROOT = Path(__file__).parents[2]
GUIDES = sorted(ROOT.glob("docs/guide-*.md"))
CONSOLE_BLOCK = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    command: str
    output: str
    status: int


def documented_steps(guide):
    return [
        Step(command, output, int(command.partition("# exits with ")[2][:1] or 0))
        for block in CONSOLE_BLOCK.findall(guide.read_text())
        for command, output in COMMAND_AND_OUTPUT.findall(block)
    ]


def run_commands(commands, folder):
    """Returns what they did. The guides' folders and ports are swapped for private ones, and back in the output."""
    private = {"/tmp/cameo-": f"{folder}/cameo-", "8700": str(free_port()), "2525": str(free_port())}
    for name in ("examples", "cameo_ops"):
        (folder / name).symlink_to(ROOT / name)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONUNBUFFERED": "1",  # so that standard output and standard error interleave as on a terminal
        "CAMEO_HOME": str(folder / "home"),
        "CAMEO_INTAKE__PORT": private["2525"],
        **{f"CAMEO_WWPDB__{name}_URL": str(folder / "no-wwpdb") for name in ("PRERELEASE", "ARCHIVE", "RCSB", "CATH")},
    }
    script = "".join(f'{command}\necho "@@@ $?"\n' for command in commands)
    transcript = swapped(run_bash(swapped(script, private), folder, environment), {v: k for k, v in private.items()})
    results = re.findall(r"(.*?)@@@ (\d+)\n", transcript, re.DOTALL)
    return [Step(command, output, int(status)) for command, (output, status) in zip(commands, results, strict=True)]


def swapped(text, replacements):
    return re.sub("|".join(map(re.escape, replacements)), lambda match: replacements[match[0]], text)


def run_bash(script, folder, environment):
    with (folder / "transcript").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-c", script], cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        shell.wait()
    finally:
        with suppress(ProcessLookupError):  # whatever the guide has left in the background
            os.killpg(shell.pid, signal.SIGTERM)
    return (folder / "transcript").read_text()


def reads_as(documented, actual):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return documented.status == actual.status and doctest.OutputChecker().check_output(
        documented.output, actual.output, flags
    )


@pytest.mark.slow
@pytest.mark.usefixtures("cluster")  # only to skip where PostgreSQL is missing
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_the_commands_print_what_the_guide_shows(guide, tmp_path):
    documented = documented_steps(guide)
    assert len(documented) > 5
    actual = run_commands([step.command for step in documented], tmp_path)
    differences = [
        f"$ {step.command}\n{step.output}[exits with {step.status}]"
        for shown, step in zip(documented, actual, strict=True)
        if not reads_as(shown, step)
    ]
    assert not differences, f"{guide.name} should show:\n\n" + "\n\n".join(differences)
