"""What passes between the jobs and their callers, who must be able to import it without the scorer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cameo_ops.domain.entries import Polymer

if TYPE_CHECKING:
    from cameo_ops.wwpdb.entries import Deposit

Files = tuple[bytes, ...]  # a structure, then the SDF files of its ligands


@dataclass(frozen=True)
class Announced:
    """What the servers were asked about."""

    polymers: Sequence[Polymer]
    components: Sequence[str]
    is_one_chain: bool  # of an entry that has others


@dataclass(frozen=True)
class Candidate:
    """A file that can be the target's reference."""

    files: Files
    deposit: "Deposit"
    fewest_chains: int
