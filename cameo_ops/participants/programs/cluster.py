"""Runs on a cluster: the names of jobs, and a Slurm array over their inputs for the user to adapt."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import TypeVar

from cameo_ops.participants.programs.commands import LAUNCHER

T = TypeVar("T")

CONSENT = "allow-network"

_GIVEN = "refstoich"  # ends the name of a job that is told the reference's stoichiometry
_WORD = re.compile(r"[^\W_]+")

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
#   sbatch slurm.sh boltz|chai|colabfold MSA_SERVER
#   cameo submit NAME output/PROGRAM
# The sequences are SENT to MSA_SERVER, such as the public https://api.colabfold.com. With `none` they stay here:
# Chai and ColabFold then use no alignment, and Boltz needs an `msa:` line for each protein.
# A job that manifest.tsv marks as unpublished runs without network, unless the last argument is {consent}.
# A task predicts {rows} row(s) of manifest.tsv, and skips what an earlier run has finished.
set -euo pipefail
consent=no
if [[ $# -gt 1 && ${{!#}} == {consent} ]]; then
    consent=yes
    set -- "${{@:1:$#-1}}"
fi
program=${{1:?name the program: boltz, alphafold3, chai or colabfold}}
if [[ $program != alphafold3 ]]; then
    server=${{2:?name the MSA server that may see the sequences, or none}}
fi

case $program:${{server:-none}} in
boltz:none | chai:none | alphafold3:none) msa=() ;;
colabfold:none) msa=(--msa-mode single_sequence) ;;
boltz:*) msa=(--use_msa_server --msa_server_url "$server") ;;
chai:*) msa=(--use-msa-server --msa-server-url "$server") ;;
colabfold:*) msa=(--host-url "$server") ;;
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
    esac
}}

# Boltz and ColabFold end with status 0 when they have passed over a job, as for lack of memory.
has_model() {{
    [[ -n $(find "$out" -name '*model*.cif*' -o -name '*_model_*.pdb' -o -name '*.result.zip') ]]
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
