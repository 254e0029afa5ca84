"""The ways in which a server gets its requests and hands in its replies.

Other code asks a transport what it is like, and never tests its name. To add one, give it a line in `TRANSPORTS` and
its address a field in `Profile`. If it runs here, `steps.runners.batches` needs its runner too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Transport:
    """How requests reach a server, and how its replies come back."""

    name: str  # as stored in a server's profile
    noun: str  # what messages call such a server
    address_field: str | None = None  # the field of a profile that says where to ask, and that chooses this transport
    is_remote: bool = False  # the request is sent to another's machine, which answers later by mail or upload
    batch_size: int | None = None  # if the method runs on our machines, how many requests one Airflow task takes
    runs_command: bool = False  # it is the operator's program, which needs consent to have the network
    is_built_in: bool = False  # the method is part of this package, and has the server's name

    @property
    def runs_here(self) -> bool:
        return self.batch_size is not None

    @property
    def can_be_asked(self) -> bool:
        """Whether a call can invite such a server. If not, its models come when the operator hands them in."""
        return self.is_remote or self.runs_here


HTTP = Transport("http", "web server", address_field="url", is_remote=True)
BASELINE = Transport("baseline", "baseline", batch_size=60, is_built_in=True)  # which share one opening of the library
COMMAND = Transport("command", "program", address_field="command", batch_size=1, runs_command=True)  # may take hours
FILES = Transport("files", "folder of models")  # handed in by `cameo submit`

TRANSPORTS = {transport.name: transport for transport in (HTTP, BASELINE, COMMAND, FILES)}


def transport_of(profile: Mapping[str, Any]) -> Transport:
    """The transport of a profile as it is stored."""
    return TRANSPORTS[profile["transport"]]
