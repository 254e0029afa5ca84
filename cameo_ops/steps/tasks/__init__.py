"""What servers predict. To ask a server, or to check and seal its reply, the steps look its task up in `TASKS`.

`task` says what a task must answer, and `structure` and `quality` answer it. A new task is a name in `domain.tasks`, a
module here, its entry in `TASKS`, and the tables for what its replies hold and score. `structure` reads a reply
with `models`, and stores it with `model_rows`.
"""

from typing import Any

from cameo_ops.steps.services import Services
from cameo_ops.steps.tasks.quality import QualityEstimation
from cameo_ops.steps.tasks.structure import StructurePrediction
from cameo_ops.steps.tasks.task import Task

TASKS: dict[str, Task[Any]] = {task.name: task for task in (StructurePrediction(), QualityEstimation())}


def evaluate_round(services: Services, round_name: str) -> int:
    """Let each task evaluate what it owes in a round whose models are scored. Returns how many replies that was."""
    return sum(task.evaluate(services, round_name) for task in TASKS.values())
