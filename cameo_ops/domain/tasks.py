"""The names of what servers predict. `steps.tasks` says how each is asked, read and scored."""

from enum import StrEnum


class TaskName(StrEnum):
    """A server's task, as it is stored and typed. A server never changes it, so its requests have that task too."""

    STRUCTURE = "structure"
    QUALITY = "quality"
