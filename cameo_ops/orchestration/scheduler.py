"""`python -m cameo_ops.orchestration.scheduler`: Airflow's scheduler, having imported what our tasks need.

Each task is a fork of it, and would otherwise spend most of its time on those imports.
"""

import importlib
import sys

from airflow.__main__ import main

_IMPORTED_BY_TASKS = (
    "airflow.dag_processing.dagbag",
    "airflow.sdk.execution_time.task_runner",
    "cameo_ops.orchestration.graph",
    "cameo_ops.steps.evaluation.aggregation",
    "cameo_ops.steps.evaluation.estimates",
    "cameo_ops.steps.rounds.replay",
    "cameo_ops.steps.runners.baselines",
    "cameo_ops.steps.runners.programs",
    "cameo_ops.steps.runners.quality_baselines",
)

if __name__ == "__main__":
    for module in _IMPORTED_BY_TASKS:
        importlib.import_module(module)
    sys.argv[1:] = ["scheduler", *sys.argv[1:]]
    main()
