"""Runs on a cluster: the names of jobs, and a Slurm array over their inputs for the user to adapt."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import Self, TypeVar

from cameo_ops.participants.programs.commands import LAUNCHER
from cameo_ops.structure.formats import STRUCTURE_SUFFIX

T = TypeVar("T")

CONSENT = "allow-network"

_GIVEN = "refstoich"  # ends the name of a job that is told the reference's stoichiometry
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"_\d{1,3}")
_PUBLIC_NAME = re.compile(r"_\d{8}$")  # no other target's name begins with it
_OTHER_ASSEMBLY = re.compile(r"[-_]assembly(?!1(?!\d))\d", re.IGNORECASE)
# What programs put around a job's name.
_SEED_FOLDER = re.compile(r"seed[-_]\d+(_sample-\d+)?")
_PROGRAMS_FOLDER = re.compile(rf"{_SEED_FOLDER.pattern}|trunk_\d+")
_ZIP_SUFFIX = re.compile(r"(\.result)?\.zip$", re.IGNORECASE)
_COUNTER = re.compile(r"((model|sample|seed)_)?\d+")
_SERVERS_PREFIX = "fold_"
_AFTER_JOB = re.compile(
    r"(?:_(?:un)?relaxed_(?:rank_\d|alphafold2|deepfold).*|^pred\.model_idx_\d+|(?:^|_)model(?:_\d+)?"
    r"|(?:(?:^|_)seed[-_]\d+)?(?:^|_)sample[-_]\d+(?:_model)?)(?:_postprocessed)?$"
)

_SCRIPT = """\
#!/bin/bash
#SBATCH --job-name=cameo
#SBATCH --array=1-{tasks}%20
#SBATCH --gres=gpu:1
#SBATCH --mem=64G
#SBATCH --time={hours}:00:00
#SBATCH --output=slurm-%A_%a.log
#
# An example: adapt the resources and the program's options. From this folder:
#   sbatch slurm.sh alphafold3
#   sbatch slurm.sh boltz|chai|colabfold|protenix|openfold3 MSA_SERVER
#   cameo submit NAME output/PROGRAM
# The sequences are SENT to MSA_SERVER, such as the public https://api.colabfold.com. With `none` they stay here:
# Boltz then needs an `msa:` line for each protein, and the others use no alignment.
# A job that manifest.tsv marks as unpublished runs without network, unless the last argument is {consent}.
# A task predicts {rows} row(s) of manifest.tsv, and skips what an earlier run has finished.
set -euo pipefail
consent=no
if [[ $# -gt 1 && ${{!#}} == {consent} ]]; then
    consent=yes
    set -- "${{@:1:$#-1}}"
fi
program=${{1:?name the program: boltz, alphafold3, chai, colabfold, protenix or openfold3}}
if [[ $program != alphafold3 ]]; then
    server=${{2:?name the MSA server that may see the sequences, or none}}
fi

case $program:${{server:-none}} in
boltz:none | chai:none | alphafold3:none) msa=() ;;
colabfold:none) msa=(--msa-mode single_sequence) ;;
protenix:none) msa=(--use_msa false) ;;
openfold3:none) msa=(--use-msa-server false) ;;
boltz:*) msa=(--use_msa_server --msa_server_url "$server") ;;
chai:*) msa=(--use-msa-server --msa-server-url "$server") ;;
colabfold:*) msa=(--host-url "$server") ;;
protenix:*) msa=(--msa_server_mode colabfold) && export MMSEQS_SERVICE_HOST_URL=$server ;;
openfold3:*) # it takes the address only from a file
    settings=$(mktemp --suffix .yml) && trap 'rm -f "$settings"' EXIT
    printf 'msa_computation_settings:\\n  server_url: %s\\n' "$server" >"$settings"
    msa=(--use-msa-server true --runner-yaml "$settings") ;;
*) echo "No recipe for $program" >&2 && exit 2 ;;
esac

run() {{
    if [[ $rest != *$'\\t'yes || $consent == yes ]]; then
        "$@"
    elif [[ ${{server:-none}} == none ]] && python3 {launcher}; then
        python3 {launcher} "$@"
    else
        echo "$job is unpublished, and is not run. To let $program have the network, add the argument {consent}" >&2
        return 1
    fi
}}

predict() {{
    case $program in
    boltz) run boltz predict "boltz/$job.yaml" --out_dir "$out" --diffusion_samples 5 "$@" ;;
    alphafold3) run run_alphafold.py --json_path="alphafold3/$job.json" --output_dir="$out" \\
        --max_template_date="$max_template_date" ;;
    chai) run chai-lab fold "chai/$job.fasta" "$out" "$@" ;;
    colabfold) run colabfold_batch "colabfold/$job.fasta" "$out" "$@" ;;
    protenix) run protenix pred --input "protenix/$job.json" --out_dir "$out" "$@" ;;
    openfold3) run run_openfold predict --query-json "openfold3/$job.json" --output-dir "$out" \\
        --use-templates false "$@" ;;
    esac
}}

# Boltz and ColabFold end with status 0 when they have passed over a job, as for lack of memory.
has_model() {{
    [[ -n $(find "$out" -name '*model*.cif*' -o -name '*_model_*.pdb' -o -name '*.result.zip' \\
        -o -name '*_sample_*.cif') ]]
}}

status=0
last=$((SLURM_ARRAY_TASK_ID * {rows} + 1))
while IFS=$'\\t' read -r job max_template_date rest <&3; do
    out=output/$program/$job
    if [[ -e $out.done ]] || [[ -d $program && -z $(compgen -G "$program/$job.*") ]]; then
        continue
    fi
    rm -rf "$out" # what an interrupted run left
    mkdir -p "$out"
    if predict ${{msa[@]+"${{msa[@]}}"}} && has_model; then touch "$out.done"; else status=1; fi
done 3< <(sed -n "$((last - {rows} + 1)),${{last}}p" manifest.tsv)
exit $status
"""

_MOST_TASKS = 1000  # Slurm's MaxArraySize is 1001 unless the site has raised it
_HOURS_A_JOB = 2


def job_name(target: str, stoichiometry_given: bool) -> str:
    """A job's name. Programs name their output after their input, so it carries all that `find_job` needs."""
    return f"{target}_{_GIVEN}" if stoichiometry_given else target


def job_names(targets: Mapping[str, T]) -> dict[str, T | None]:
    """The targets under each spelling that a program may give their names, for `find_job`.

    A spelling that two targets share stands for neither.
    """
    respelt: dict[str, T | None] = {}
    for name, target in targets.items():
        for spelling in _spellings(name):
            respelt[spelling] = target if respelt.get(spelling, target) == target else None
    return respelt | dict(targets)


def find_job(path: PurePath, names: Mapping[str, T | None]) -> tuple[T, bool] | None:
    """The target that an output file belongs to, and whether its job was told the stoichiometry.

    `names` is from `job_names`. The last part of the path that holds a name decides. A name begins and ends with whole
    words, and the longest wins. Programs number their seeds and samples, so numbers need more evidence.
    """
    parts = [_Part.of(text) for text in path.parts if not _PROGRAMS_FOLDER.fullmatch(text)]
    found = [(part, name) for part in reversed(parts) if (name := part.longest_name(names))]
    if len(found) > 1 and found[0][0].is_file and _is_numbered(found[0][0].job, found[1][0].job):
        del found[0]  # 1abc/1abc_2.pdb is a second model of 1abc, whatever other targets there are
    name = found[0][1] if found else _doubtful_name(path, names)
    if name is None or (target := names[name]) is None:
        return None
    return target, f"{name}_{_GIVEN}".lower() in str(path).lower()


@dataclass(frozen=True)
class _Part:
    """The name of a folder or a file, and where in it a job's name may be."""

    text: str
    start: int
    end: int
    is_file: bool

    @classmethod
    def of(cls, name: str) -> Self:
        text = STRUCTURE_SUFFIX.sub("", name)
        is_file, text = text != name, _ZIP_SUFFIX.sub("", text)
        end = tail.start() if is_file and (tail := _AFTER_JOB.search(text)) else len(text)
        prefix = _SERVERS_PREFIX if is_file else "boltz_results_"
        return cls(text, len(prefix) if text[:end].startswith(prefix) else 0, end, is_file)

    @property
    def job(self) -> str:
        return self.text[self.start : self.end]

    @property
    def is_by_program(self) -> bool:
        return self.job != self.text

    def longest_name(self, names: Container[str]) -> str | None:
        """The longest name that is more than a number, and not just what a program adds."""
        words, found = list(_WORD.finditer(self.text)), []
        for n, first in enumerate(words):
            for last in words[n:] if first.start() < self.end else ():
                span = self.text[first.start() : last.end()]
                name = span if span in names else span.lower()
                if name in names and last.end() > self.start and not name.isdigit():
                    found.append((name, self.text[last.end() : self.end]))
        if not found:
            return None
        name, rest = max(found, key=lambda match: len(match[0]))
        # Job 1abc_2 may be a target without a reference. A plain file of that name is a second model.
        is_numbered = _NUMBER.fullmatch(rest) and (self.is_by_program or not self.is_file)
        if _OTHER_ASSEMBLY.match(rest) or (is_numbered and not _PUBLIC_NAME.search(name)):
            return None
        return name


def _spellings(name: str) -> set[str]:
    lower = name.lower()
    by_server = {"_".join(_WORD.findall(lower)), re.sub(r"\W", "_", lower).strip("_")}
    by_alphafold = re.sub(r"[^a-z0-9_.-]", "", lower.replace(" ", "_"))
    by_colabfold = re.sub(r"[^\w.-]", "_", lower)
    # With its prefix, the server's spelling is the longest match, and is refused if another target has it too.
    by_server |= {_SERVERS_PREFIX + spelling for spelling in by_server if not _COUNTER.fullmatch(spelling)}
    spellings = {lower, by_alphafold, by_colabfold, *by_server}
    return {re.sub(r"^[\W_]+|[\W_]+$", "", spelling) for spelling in spellings}


def _is_numbered(name: str, stem: str) -> bool:
    return name.lower().startswith(stem.lower()) and bool(_NUMBER.fullmatch(name, len(stem)))


def _doubtful_name(path: PurePath, names: Container[str]) -> str | None:
    """A name such as 2000 or model_1, which counts only where no seed or sample is expected.

    That is as a program's job, as the folder of its seeds, and at the top of what was handed in.
    """
    parts = [_Part.of(text) for text in path.parts]
    jobs = [part for part in reversed(parts) if part.is_by_program]
    above_seeds = [part for part, inner in pairwise(parts) if _SEED_FOLDER.fullmatch(inner.text)]
    numbers = [part.job.partition("_")[0] for part in (*jobs, *above_seeds, *parts[1::-1])]
    whole = [parts[-1].text.lower()] if 0 < len(parts) <= 2 else []
    return next((name for name in (*filter(str.isdigit, numbers), *whole) if name in names), None)


def array_script(jobs: int) -> str:
    """The script for a manifest of so many jobs.

    Below a header, its columns begin with the job and the last day for templates, and end with `unpublished`.
    """
    rows = -(-jobs // _MOST_TASKS)
    return _SCRIPT.format(
        tasks=-(-jobs // rows), rows=rows, hours=_HOURS_A_JOB * rows, consent=CONSENT, launcher=LAUNCHER.name
    )


def is_adapted(script: str) -> bool:
    """Whether the user has changed a script since `array_script` wrote it."""
    sizes = re.search(r"--array=1-([1-9]\d*)%.*?predicts ([1-9]\d*) row", script, re.DOTALL)
    return not sizes or script != array_script(int(sizes[1]) * int(sizes[2]))


def sends_unasked(script: str) -> bool:
    """Whether a script stems from the example, and lacks the example's guard of unpublished jobs."""
    return "MSA_SERVER" in script and CONSENT not in script
