"""
## One run is one PDB week

A week is named by its Saturday. Times are UTC, and can be set under `[week]`.

- **prerelease**, Saturday 03:00. Waits for fresh files, stores them, and gives every entry a verdict.
- **call**, until Tuesday 21:00. Asks every active server, runs baselines and programs, then closes and seals.
  On Sunday 06:00 it harvests first models for the quality servers.
- **release**, Wednesday 00:00. Waits for the structures and stores them as references.
- **scoring** then scores the models in batches, judges confidence and quality estimates, and updates the rankings.
- **mail** then sends each owner a summary, an alert where one is earned, and the operator a digest.

A run's **Round** tab shows its funnel, and what became of every request.
A `wait` task that is *deferred* for days is normal, and its log says what it last saw.
Replies arrive all the while through the courier, a process beside Airflow.

### Past weeks

A backfill replays them, from `cameo backfill` or from *Trigger*, *Backfill* here. It asks the baselines and `servers`,
and mails no participant. End the range on a Sunday, and choose *All Runs* to give finished weeks what they lack.
Run parameters need *Override parameters on existing runs*.

### Clearing is safe

Clear any task, or the whole run, at any time. No request or mail is repeated and no stored score changes.

### When something is wrong

After a task's fifth failure the operator gets a mail. A backfill then gives up, while a live week tries on every
quarter of an hour, unless it has been cleared.
Should its run fail all the same, `cameo_sweep` clears it; to be rid of it, mark it as a success.
`cameo status` shows the round's counts and reasons, and `cameo doctor` tests every connection.

- **prerelease.wait logs "refused".** wwPDB still serves old or half-updated files. It looks again by itself.
- **prerelease.wait logs "no blind call".** No fresh files came a day before the deadline. The week is replayed.
- **prerelease.select logs "unfinished".** The template library lacks entries. Check `[wwpdb]`; it tries again.
- **prerelease.select failed.** A program under `[engines]` is missing. Mend it, then clear the task.
- **call.dispatch logs "server unreachable".** That server is down. The courier retries.
- **call.programs failed.** Mend the cause. What has not run by the deadline counts as not sent.
- **call.close logs "no reply" for all.** Mail does not reach the courier. Check the relay to `[intake]`.
- **call.close logs "is late".** It ran after the release, and the seal says so. The models still count.
- **release.prepare_references logs not_released.** The PDB postponed the entry. `cameo_sweep` scores it later.
- **scoring.score is skipped.** No model lacks scores, so all is well.
- **scoring.score logs time_limit or crashed.** That one model has no scores. `cameo rescore ROUND` tries again.
- **mail.summaries logs "was not sent".** The mail server refuses. Mend `[smtp]`; the courier retries.
"""

from airflow.sdk import DAG, Param

from cameo_ops.domain.rounds import LIVE_POOL, WEEK_DAG
from cameo_ops.orchestration.graph import DEFAULT_ARGS, build_round, round_of_run
from cameo_ops.orchestration.timetable import PdbWeekTimetable
from cameo_ops.settings import load_settings

with DAG(
    WEEK_DAG,
    description="A week, live or replayed, from Saturday's pre-release to Wednesday's mails",
    doc_md=__doc__,
    schedule=PdbWeekTimetable.from_settings(load_settings()),
    params={
        "servers": Param([], type=["array", "null"], items={"type": "string"}, description="To ask in a replay"),
        "archive": Param(None, type=["string", "null"], description="A mirror's absolute path, for a replay"),
        "policy": Param(None, type=["string", "null"], enum=[None, "complexes", "single-chain"]),
    },
    # The cluster policy takes this priority, and the live pool, from every week but the present one.
    default_args=DEFAULT_ARGS | {"priority_weight": 100},
    user_defined_macros={"round_of_run": round_of_run},
    is_paused_upon_creation=False,  # the timetable starts nothing until `live_since` is set
    tags={"cameo-ops"},
):
    build_round("{{ round_of_run(dag_run.logical_date, dag_run.run_after, params.policy) }}", LIVE_POOL)
