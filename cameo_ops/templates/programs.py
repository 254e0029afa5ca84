"""Run the outside programs that an operator may choose: BLAST+, CD-HIT and HHblits."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from cameo_ops.domain.errors import CameoError
from cameo_ops.templates.alignment import standard_letters

_TIME_LIMIT_SECONDS = 6 * 3600
_SILENCE = {"BLAST_USAGE_REPORT": "false"}  # BLAST+ would report each search to NCBI, in an offline round too


def run_program(program: str, *arguments: object, check: bool = True) -> str:
    """Run a program and return its standard output. Raises CameoError if it is missing, or fails."""
    if not shutil.which(program):
        raise CameoError(f"{program} is not on PATH; install it, or choose another engine under [engines]")
    command = [program, *map(str, arguments)]
    try:
        done = subprocess.run(
            command,
            env=os.environ | _SILENCE,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CameoError(f"{program} failed: {error}") from error
    if check and done.returncode:
        last_words = " ".join((done.stderr or done.stdout).split())[-500:]
        raise CameoError(f"{program} failed with status {done.returncode}: {last_words}")
    return done.stdout


def name_and_version(program: str, version_option: str) -> str:
    version = re.search(r"\d+(\.\d+)+", run_program(program, version_option, check=False))  # cd-hit's help exits with 1
    return f"{program} {version[0] if version else 'of unknown version'}"


def write_fasta(path: Path, proteins: Iterable[str]) -> Path:
    """Write proteins under the names s0, s1 and so on. A bare number would be a GenBank id to BLAST."""
    with path.open("w") as stream:
        stream.writelines(f">s{i}\n{standard_letters(protein)}\n" for i, protein in enumerate(proteins))
    return path
