"""One round's first models as the mails compare them: the very cells of its ranking."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from cameo_ops.domain.scores import RANKED_SCORES
from cameo_ops.ranking.alerts import WeekScores
from cameo_ops.ranking.pairs import answered, has_value
from cameo_ops.reports.rankings.round_means import round_matrix
from cameo_ops.reports.rankings.trends import with_others
from cameo_ops.structure.arrays import Floats


class ScoreNames(NamedTuple):
    subject: str  # what it judges
    label: str


# The scores that mails compare.
_SUBJECTS = {"chain_lddt": "Chains", "oligo_lddt": "Whole complexes", "ilddt": "Interfaces", "lddt_pli": "Ligands"}
COMPARED_SCORES = {name: ScoreNames(subject, RANKED_SCORES[name].label) for name, subject in _SUBJECTS.items()}


@dataclass(frozen=True)
class ScoredWeek:
    """A round's server-by-target arrays of the compared scores, for the servers that it asked."""

    round: str
    servers: Sequence[int] = ()
    targets: Sequence[str] = ()
    cells: Mapping[str, Floats] = field(default_factory=dict)  # by score, as `ranking.pairs` has them
    versions: Mapping[str, int | None] = field(default_factory=dict)
    answered: Mapping[int, tuple[int, int]] = field(default_factory=dict)  # by server: models, and targets asked
    without_interfaces: Set[int] = frozenset()  # servers that sent only single chains
    told_stoichiometry: Set[int] = frozenset()

    @cached_property
    def values(self) -> dict[str, WeekScores]:
        """By score, the values without misses of the servers that have any. Alerts judge models by these.

        A server that sent only single chains is not held to interfaces.
        """
        values: dict[str, dict[int, Floats]] = {name: {} for name in COMPARED_SCORES}
        for name, cells in self.cells.items():
            for server_id, row in zip(self.servers, answered(cells), strict=True):
                if has_value(row).any() and (name != "ilddt" or server_id not in self.without_interfaces):
                    values[name][server_id] = row
        return dict(values)

    def others(self, score: str, server_id: int, target: str) -> list[float]:
        """Return the other servers' values on one target."""
        return [value for other, value in self._by_target[score].get(target, {}).items() if other != server_id]

    @cached_property
    def _by_target(self) -> dict[str, dict[str, dict[int, float]]]:
        by_target: dict[str, dict[str, dict[int, float]]] = {name: {} for name in self.values}
        for name, by_server in self.values.items():
            for server_id, row in by_server.items():
                for target, value in compress(zip(self.targets, row.tolist(), strict=True), has_value(row)):
                    by_target[name].setdefault(target, {})[server_id] = value
        return by_target

    def with_others(self, score: str, server_id: int) -> tuple[Floats, Floats]:
        """Return the server's value and the others' median for each target, with misses as 0."""
        if server_id not in self.servers:
            return np.full(len(self.targets), np.nan), np.full(len(self.targets), np.nan)
        return with_others(self.cells[score], self.servers.index(server_id))


def read_week(db: sa.Connection, round_name: str, is_blind: bool) -> ScoredWeek:
    """Read a round's blind results, or its others."""
    matrix = round_matrix(db, round_name, is_blind)
    rows = np.flatnonzero(matrix.asked.any(axis=1))
    servers = np.array([matrix.servers[row].id for row in rows], int)
    cells = {name: matrix.comparable(RANKED_SCORES[name])[rows] for name in COMPARED_SCORES}
    has_interface = (cells["ilddt"] > 0) | has_value(matrix.values(RANKED_SCORES["mapped_ilddt"])[rows])
    counts = zip(matrix.answered[rows].sum(axis=1).tolist(), matrix.asked[rows].sum(axis=1).tolist(), strict=True)
    return ScoredWeek(
        round=round_name,
        servers=servers.tolist(),
        targets=[matrix.target_name(column) for column in range(len(matrix.targets))],
        cells=cells,
        versions={name: matrix.version(RANKED_SCORES[name]) for name in COMPARED_SCORES},
        answered=dict(zip(servers.tolist(), counts, strict=True)),
        without_interfaces=set(servers[~has_interface.any(axis=1)].tolist()),
        told_stoichiometry=set(servers[matrix.told_stoichiometry[rows].any(axis=1)].tolist()),
    )
