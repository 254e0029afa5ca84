"""Running a registered command line: no shell, a time limit, and a log."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.participants.programs.inputs import FORMATS

OUTPUT, MODEL, TARGET, MAX_TEMPLATE_DATE = "output", "model", "target", "max_template_date"
PLACEHOLDERS = (*FORMATS, MODEL, OUTPUT, TARGET, MAX_TEMPLATE_DATE)
MAX_LOG_BYTES = 1_000_000
LAUNCHER = Path(__file__).with_name("no_network.py")

_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z][\w-]+)\}")
_SHELL_SYNTAX = re.compile(r"\|\|?|&&?|;|<|[12&]?>>?(&[12]|[/{].*)?")
_OUR_VARIABLES = ("CAMEO_", "AIRFLOW")  # they hold the database's password, and lead to the references
_WITHOUT_NETWORK = (sys.executable, "-I", "-S", str(LAUNCHER))
_ASKS_A_SERVER = re.compile(r"--use[-_](msa|templates)[-_]server")  # Boltz and Chai
_ASK_BY_DEFAULT = {  # with the options that stop it, or may
    "protenix": r"--use_msa[ =](false|f|no|n|off|0)\b",
    "run_openfold": r"--use[-_]msa[-_]server[ =](false|f|no|n|off|0)\b|--runner[-_]yaml",
}
_RUNS_ELSEWHERE = ("docker", "sbatch", "srun", "ssh")


@dataclass(frozen=True)
class Run:
    """How one run of a program ended."""

    log: bytes
    reason: RequestReason | None = None  # None if the program ended with status 0
    detail: str = ""


def placeholders_in(words: Sequence[str]) -> set[str]:
    """The names that a command has in braces, such as `output`."""
    return {name for word in words for name in _PLACEHOLDER.findall(word)}


def check_command(words: Sequence[str]) -> None:
    """Check a command's placeholders and syntax. Raises ValueError if it cannot work."""
    used = placeholders_in(words)
    if unknown := sorted(used - set(PLACEHOLDERS)):
        raise ValueError(f"{{{unknown[0]}}} is no placeholder; there are {_braced(PLACEHOLDERS)}")
    if syntax := next(filter(_SHELL_SYNTAX.fullmatch, words), None):
        raise ValueError(f"runs with no shell, so {syntax!r} would be an argument; put such steps into a script")
    if OUTPUT not in used:
        raise ValueError("must hold {output}, the folder for its models")
    if not used & {*FORMATS, MODEL}:
        raise ValueError(f"must hold an input: {_braced([*FORMATS, MODEL])}")


def network_need(words: Sequence[str]) -> str | None:
    """Why a command is bound to fail without a network, if its words show that. Not running it spares it a miss."""
    if option := next(filter(_ASKS_A_SERVER.fullmatch, words), None):
        return f"{option} needs the network"
    is_single = any(word.endswith("single_sequence") for word in words) and "--templates" not in words
    if "colabfold_batch" in (Path(word).name for word in words) and not is_single:
        return "colabfold_batch asks an MSA server"
    for name, switched_off in _ASK_BY_DEFAULT.items():
        is_called = any(Path(word).name == name and verb.startswith("pred") for word, verb in pairwise(words))
        if is_called and not re.search(switched_off, " ".join(words), re.IGNORECASE):
            return f"{name} asks an MSA server"
    program = Path(words[0]).name
    return f"{program} hands its work to a server" if program in _RUNS_ELSEWHERE else None


def isolation_fault() -> str | None:
    """Why no program can be run without a network here. None if one can."""
    tried = subprocess.run(_WITHOUT_NETWORK, capture_output=True, text=True, errors="replace", check=False)
    return (tried.stderr.strip().splitlines() or ["the network cannot be taken away"])[-1] if tried.returncode else None


def run_command(
    words: Sequence[str], values: Mapping[str, str], folder: Path, limit_seconds: float, *, has_network: bool
) -> Run:
    """Run a program to its end or its time limit. Whatever it started ends with it."""
    arguments = [_PLACEHOLDER.sub(lambda match: values[match[1]], word) for word in words]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_OUR_VARIABLES)}
    with tempfile.TemporaryFile() as stream:
        try:
            process = subprocess.Popen(
                arguments if has_network else [*_WITHOUT_NETWORK, *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        except OSError as error:
            return Run(b"", RequestReason.PROGRAM_FAILED, f"{arguments[0]}: {error.strerror}")
        try:
            status = process.wait(limit_seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log = _ends_of(stream)
    if status is None:
        return Run(log, RequestReason.PROGRAM_TIMED_OUT, f"stopped after {limit_seconds / 60:.3g} min")
    if status:
        ending = f"exit status {status}" if status > 0 else f"killed by signal {-status}"
        last_line = log.decode(errors="replace").strip().splitlines()[-1:]
        return Run(log, RequestReason.PROGRAM_FAILED, ": ".join([ending, *last_line]))
    return Run(log)


def _ends_of(stream: IO[bytes]) -> bytes:
    """A log, without its middle if it is too long."""
    excess = stream.seek(0, os.SEEK_END) - MAX_LOG_BYTES
    stream.seek(0)
    if excess <= 0:
        return stream.read(MAX_LOG_BYTES)
    head = stream.read(MAX_LOG_BYTES // 2)
    stream.seek(excess, os.SEEK_CUR)
    return head + f"\n[{excess} bytes left out]\n".encode() + stream.read(MAX_LOG_BYTES // 2)


def _braced(names: Sequence[str]) -> str:
    return ", ".join(f"{{{name}}}" for name in names)
