"""
## Whatever is owed

Daily at 12:00 UTC, once the service is live.

| task | what it does |
| --- | --- |
| `late_references` | Looks again for the structures of targets that the PDB postponed |
| `revisions` | Follows revised and obsolete PDB entries with a new reference or a withdrawal, and mails the operator |
| `plan` | Lists the models whose scores are missing, or older than this version's |
| `score` | Scores them. Skipped when nothing is owed |
| `estimates` | Judges the confidence and the quality estimates of those models |
| `aggregate` | Brings the rankings up to date |
| `annotate` | Gives released targets their CATH domains and drug flags |
| `failed_weeks`, `resume` | Clears the failed runs of the last 13 live weeks, so that they go on |
| `library` | Builds or updates the template library, and finds new cases' similarity to the training sets |
| `tidy` | Drops Airflow's old runs and logs and lapsed registrations. With `daily` under `[prune]`, also prunes |

It mails no participant, and clearing it is safe. `cameo rescore` does the scoring at once, without Airflow.
"""

from airflow.sdk import DAG

from cameo_ops.domain.rounds import SWEEP_DAG
from cameo_ops.orchestration.graph import DEFAULT_ARGS, build_sweep
from cameo_ops.settings import load_settings

with DAG(
    SWEEP_DAG,
    description="Late references, and missing or outdated scores",
    doc_md=__doc__,
    schedule="0 12 * * *" if load_settings().live_since else None,
    max_active_runs=1,
    default_args=DEFAULT_ARGS,
    is_paused_upon_creation=False,
    tags={"cameo-ops"},
):
    build_sweep()
