"""The questions that the steps ask of every task."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from cameo_ops.domain.tasks import TaskName
from cameo_ops.participants.query import Query, make_query
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.steps.services import Services
from cameo_ops.steps.workers.isolation import Caller
from cameo_ops.store.rows import StoredReply, StoredRequest

Contents = TypeVar("Contents")  # what a task finds in one reply


class Task(ABC, Generic[Contents]):
    """One thing that servers predict: what they are sent, how a reply is read and stored, and how it is scored.

    The defaults suit a task that is asked about a target's sequences, and answered with one file. The courier and the
    site import every task, so a method that needs the science leaves it to a worker.
    """

    name: TaskName
    choice: str  # in the registration form, under "It predicts"
    plural: str  # what its servers send, as the list of servers says it
    table: sa.Table  # of what its replies hold, with the columns `message` and `request`
    seal_key: str  # of its list in a seal

    is_about_models = False  # it is asked about harvested models in place of targets, which needs approval
    sends_ligands = False  # to a server that takes them
    has_ranks = False  # each row of `table` has its own `rank` and `reason`; otherwise a reply passes or fails whole
    reads_late_replies = False  # they never count, but their owners can see what they held

    # What is sent

    def query(self, request: StoredRequest, title: str, takes: Collection[str]) -> Query:
        """Return what a server that `takes` these things is told about the request's target."""
        return make_query(title, request.polymers, request.announced_ligands if self.sends_ligands else (), takes)

    def attachment(self, services: Services, request: StoredRequest) -> tuple[str, bytes] | None:
        """Return the name and content of the file that goes with a request, if any. Raises DamagedFileError."""
        return None

    # How a reply is read

    @abstractmethod
    def program_output(self, folder: Path, call: Caller) -> Bundle:
        """Return the files in a local program's output folder that are its reply. `call` is as for `read`."""

    @abstractmethod
    def read(self, services: Services, reply: StoredReply, data: bytes, call: Caller) -> Contents:
        """Return what a reply holds, or raise an InputError with the reason why it holds nothing.

        `data` is another's work, so only the worker may open it: `call(read_reply, data, reader, ...)`
        gives its files to the task's reader there, however they came.
        """

    @abstractmethod
    def control_files(self, services: Services, reply: StoredReply) -> dict[str, bytes]:
        """Return the files of a harmless reply to the same request. If `read` crashes on them too, it is our fault."""

    def refused_parts(self, contents: Contents) -> list[tuple[str, str]]:
        """Return the reason and detail of each part that `read` refused by itself."""
        return []

    @abstractmethod
    def store(self, services: Services, db: sa.Connection, reply: StoredReply, contents: Contents) -> list[str | None]:
        """Write what a reply holds into `table`. Returns the reason of each new or changed row, None if it passed."""

    @abstractmethod
    def seal_items(self, round_name: str) -> sa.Select[*tuple[Any, ...]]:
        """The query of what counts in a round, joined to `request`, in the order in which a seal lists it.

        Its columns are the keys of a seal's item: `target`, `server`, `received_at`, `sha256`, and any of its own.
        """

    # How it is scored

    @abstractmethod
    def evaluate(self, services: Services, round_name: str) -> int:
        """Score whatever of a round is owed, and return how many replies that was. It must be safe to repeat.

        It runs in one process, after the references are stored and the round's models are scored.
        """
