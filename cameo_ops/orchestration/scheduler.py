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
    *(
        f"cameo_ops.steps.{name}"
        for name in ("aggregation", "baselines", "estimates", "programs", "quality_runs", "replay")
    ),
)

if __name__ == "__main__":
    for module in _IMPORTED_BY_TASKS:
        importlib.import_module(module)
    sys.argv[1:] = ["scheduler", *sys.argv[1:]]
    main()
