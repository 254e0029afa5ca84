"""The stored grids that a filter selects, side by side: a row for each server and a column for each target."""

import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property, partial
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from cameo_ops.domain.entries import DIFFICULTY_SCORE, EASY_FROM, HARD_BELOW, Difficulty
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import target_name
from cameo_ops.domain.scores import Group, Score
from cameo_ops.domain.tasks import TaskName
from cameo_ops.ranking.pairs import has_value
from cameo_ops.reports.rankings import grids
from cameo_ops.reports.rankings.filters import Blindness, RankingFilter
from cameo_ops.reports.visibility import Visitor
from cameo_ops.store.queries import ROUND_DAY, Row, current_servers
from cameo_ops.store.streaming import stream_rows
from cameo_ops.store.tables import counted_request, grid, grid_array, round_, server_version
from cameo_ops.structure.arrays import Floats, Indices, Mask

_HEAD = struct.Struct(">2x 4xi 4x")  # two columns: the grid, and the length of its array
_RELEASE_DAY = timedelta(days=4)  # after the Saturday, for an entry that states none


@dataclass(frozen=True)
class Round:
    name: str
    day: date
    week: date | None
    grids: dict[bool, Row]  # by blindness


def _rounds_of(
    db: sa.Connection, filter_: RankingFilter, visitor: Visitor, takes_part: Callable[[bool], sa.ColumnElement[bool]]
) -> tuple[RankingFilter, list[Round]]:
    """Its rounds, and the filter with nothing left to a default. `takes_part` is by blindness."""
    if filter_.blindness is Blindness.MIXED and not visitor.is_insider:
        raise InputError("a public ranking never mixes blind results with others")
    for name in filter_.rounds:
        visitor.round_named(db, name)
    visible = visitor.rounds_query().with_only_columns(round_.c.name, ROUND_DAY.label("day"), round_.c.week)
    visible = visible.add_columns(takes_part(True).label("blind"), takes_part(False).label("other"))
    found = replace(filter_, period=None).among(
        db.execute(visible.where(sa.exists().where(grid.c.round == round_.c.name))).all()
    )
    is_all_replayed = any(row.other for row in found) and not any(row.blind for row in found)
    filter_ = replace(
        filter_, blindness=filter_.blindness or (Blindness.NON_BLIND if is_all_replayed else Blindness.BLIND)
    )
    own = filter_.among(
        [row for row in found if {True: row.blind, False: row.other, None: row.blind or row.other}[filter_.blind]]
    )
    if not own:
        return filter_, []
    if not filter_.rounds:
        filter_ = replace(filter_, period=None, since=filter_.since or own[0].day, until=filter_.until or own[-1].day)
    rounds = {row.name: Round(row.name, row.day, row.week, {}) for row in filter_.among(found)}
    for row in db.execute(sa.select(grid).where(grid.c.round.in_(rounds))):
        rounds[row.round].grids[row.is_blind] = row
    return filter_, list(rounds.values())


def _predicts(servers: Collection[int], is_blind: bool) -> sa.ColumnElement[bool]:
    return sa.exists().where(
        grid.c.round == round_.c.name, grid.c.is_blind == is_blind, grid.c.servers.overlap(list(servers))
    )


def _judges(servers: Collection[int], is_blind: bool) -> sa.ColumnElement[bool]:
    asked = counted_request.c
    return sa.exists().where(asked.round == round_.c.name, asked.is_blind == is_blind, asked.server.in_(servers))


class ScoreMatrix:
    """Arrays are (servers, targets). A cell that the filter leaves out looks like one that was never asked."""

    def __init__(
        self, db: sa.Connection, filter_: RankingFilter, visitor: Visitor, judges: Collection[int] | None = None
    ) -> None:
        """With `judges`, the rounds are those in which these quality servers took part."""
        self._db, self.visitor = db, visitor
        named = visitor.servers_named(db, filter_.servers)
        self.servers = [row for row in named or visitor.servers(db) if row.task == TaskName.STRUCTURE]
        if other := next((row for row in named if row not in self.servers), None):
            raise InputError(
                f"{visitor.name_of(other)} is a {other.task} server, and is compared with its like; add --qe"
            )
        takes_part = (
            partial(_predicts, [row.id for row in self.servers]) if judges is None else partial(_judges, judges)
        )
        self.filter, self.rounds = _rounds_of(db, filter_, visitor, takes_part)
        self.filter = replace(self.filter, servers=tuple(map(visitor.name_of, named)))
        self._ids = np.array([row.id for row in self.servers], int)
        self._layers = [is_blind for is_blind in (False, True) if self.filter.blind in (None, is_blind)]

        stored = self._read("targets", [next(iter(one.grids.values())).id for one in self.rounds])
        records = [np.frombuffer(stored[next(iter(one.grids.values())).id], grids.TARGET) for one in self.rounds]
        self._starts = np.cumsum([0, *map(len, records)])
        self.targets = np.concatenate(records) if records else np.zeros(0, grids.TARGET)
        self.round_of = np.repeat(np.arange(len(records)), np.diff(self._starts))

        cells = {is_blind: self._array("cells", grids.CELL, is_blind, self._ids) for is_blind in self._layers}
        self.is_blind = cells[True]["flags"] > 0 if True in cells else np.zeros(cells[False].shape, bool)
        self.cells = self._merged(cells)
        is_chosen = (self.cells["flags"] > 0) & self.chosen
        self.in_training = is_chosen & ~self.is_blind & self.before_cutoff(self._ids, self.cells)
        self.asked = is_chosen if filter_.include_training else is_chosen & ~self.in_training
        self.answered = self.has(grids.HAS_ANY if filter_.best_of_five else grids.HAS_FIRST)

    @property
    def listed(self) -> Indices:
        """The rows that a table shows."""
        return np.flatnonzero((self.asked | self.in_training).any(axis=1) | bool(self.filter.servers))

    def has(self, flag: int) -> Mask:
        return self.asked & (self.cells["flags"] & flag > 0)

    def values(self, measure: Score) -> Floats:
        """Cells as `ranking.pairs` has them. Rounds that have only an older version of the score are left out."""
        name = f"{'best' if self.filter.best_of_five else 'first'}:{measure.name}"
        layers = {is_blind: self._array(name, grids.VALUE, is_blind, self._ids, measure) for is_blind in self._layers}
        return np.where(self.asked, self._merged(layers), np.float32(np.nan))

    def comparable(self, measure: Score) -> Floats:
        """As `values`, without poses that nobody asked for: their server could offer its sure ones alone."""
        values = self.values(measure)
        if measure.group is Group.POSE:
            values[~self.has(grids.TAKES_LIGANDS)] = np.nan
        return values

    def requests(self) -> Indices:
        return self._merged({one: self._array("requests", grids.REQUEST, one, self._ids) for one in self._layers})

    def version(self, measure: Score) -> int | None:
        return max(self._versions(measure), default=None)

    def outdated(self, measure: Score) -> int:
        """How many rounds are left out because they await rescoring."""
        newest = self.version(measure)
        return sum(version != newest for version in self._versions(measure))

    def target_name(self, column: int) -> str:
        return target_name(self.rounds[self.round_of[column]].name, int(self.targets["number"][column]))

    def methods(self, row: int, counts: Mask) -> list[str]:
        """The server's method versions in these columns, if the visitor may know them."""
        server = self.servers[row]
        numbers = np.unique(self.cells["server_version"][row, counts]).tolist()
        return sorted({self._profiles[server.id][n].method for n in numbers}) if self.visitor.knows(server) else []

    @cached_property
    def chosen(self) -> Mask:
        """The targets of the filter's category, state and difficulty."""
        filter_, chosen = self.filter, np.ones(len(self.targets), bool)
        if filter_.category:
            chosen &= self.targets["categories"] & grids.CATEGORY_BITS[filter_.category] > 0
        if filter_.state:
            chosen &= self.targets["state"] == grids.STATE_CODES[filter_.state]
        if filter_.difficulty:
            chosen &= self.difficulty == filter_.difficulty
        return chosen

    @cached_property
    def difficulty(self) -> NDArray[np.str_]:
        """From the public servers' first models: the blind ones if the round has a blind call. Empty without any."""
        public = np.array([row.id for row in self._db.execute(current_servers()) if row.is_public], int)
        values = self._array(f"first:{DIFFICULTY_SCORE}", grids.VALUE, True, public)
        if not all(is_live := [True in one.grids for one in self.rounds]):
            others = self._array(f"first:{DIFFICULTY_SCORE}", grids.VALUE, False, public)
            others[self.before_cutoff(public, self._array("cells", grids.CELL, False, public))] = np.nan
            values = np.where(np.array(is_live)[self.round_of], values, others)
        counts = has_value(values).sum(axis=0)
        mean = np.where(has_value(values), values, 0).sum(axis=0, dtype=np.float64) / np.maximum(counts, 1)
        mean = mean.round(6)  # the values are single precision, and 0.75 must be easy
        return np.select(
            [counts == 0, mean < HARD_BELOW, mean < EASY_FROM],
            ["", Difficulty.HARD, Difficulty.MEDIUM],
            Difficulty.EASY,
        )

    def before_cutoff(self, ids: Indices, cells: NDArray[Any]) -> Mask:
        flagged = np.zeros(cells.shape, bool)
        usual = np.array([(one.week + _RELEASE_DAY).toordinal() if one.week else 0 for one in self.rounds], int)
        released = np.where(self.targets["released"] > 0, self.targets["released"], usual[self.round_of])
        for row, server_id in enumerate(ids.tolist()):
            # A cut-off that is declared later holds for all results of that method version.
            cutoffs = {one.method: one.cutoff for one in self._profiles[server_id].values()}
            for number, one in self._profiles[server_id].items():
                if cutoff := cutoffs[one.method]:
                    is_earlier = (released > 0) & (released < date.fromisoformat(cutoff).toordinal())
                    flagged[row] |= is_earlier & (cells["server_version"][row] == number)
        return flagged

    @cached_property
    def _profiles(self) -> dict[int, dict[int, Row]]:
        profile, found = server_version.c.profile, defaultdict[int, dict[int, Row]](dict)
        facts = profile["method_version"].astext.label("method"), profile["training_cutoff"].astext.label("cutoff")
        for row in self._db.execute(sa.select(*server_version.primary_key, *facts).order_by(server_version.c.number)):
            found[row.server][row.number] = row
        return found

    def _versions(self, measure: Score) -> Iterable[int]:
        stored = (
            one.grids[is_blind].versions for one in self.rounds for is_blind in self._layers if is_blind in one.grids
        )
        return (versions[measure.basis] for versions in stored if measure.basis in versions)

    def _merged(self, layers: dict[bool, NDArray[Any]]) -> NDArray[Any]:
        """A blind miss is not made up for by a later answer."""
        return np.where(self.is_blind, layers[True], layers[False]) if len(layers) > 1 else next(iter(layers.values()))

    def _array(
        self, name: str, kind: np.dtype[Any], is_blind: bool, ids: Indices, of: Score | None = None
    ) -> NDArray[Any]:
        shape = len(ids), len(self.targets)
        array = np.full(shape, np.nan, kind) if kind == grids.VALUE else np.zeros(shape, kind)
        sources = {place: one.grids[is_blind] for place, one in enumerate(self.rounds) if is_blind in one.grids}
        if of:
            newest = self.version(of)
            sources = {place: row for place, row in sources.items() if row.versions.get(of.basis, newest) == newest}
        stored = self._read(name, [row.id for row in sources.values()])
        for place, row in sources.items():
            if row.id in stored:
                _, ours, theirs = np.intersect1d(ids, row.servers, assume_unique=True, return_indices=True)
                part = np.frombuffer(stored[row.id], kind).reshape(len(row.servers), -1)
                if kind == grids.VALUE:
                    part = grids.upgraded_values(part, row.recipe)
                array[ours, self._starts[place] : self._starts[place + 1]] = part[theirs]
        return array

    def _read(self, name: str, ids: Sequence[int]) -> dict[int, memoryview]:
        found = {}

        def take(row: bytes) -> None:
            found[_HEAD.unpack_from(row)[0]] = memoryview(row)[_HEAD.size :]

        if ids:
            query = sa.select(grid_array.c.grid, grid_array.c.data).where(
                grid_array.c.name == name, grid_array.c.grid.in_(ids)
            )
            stream_rows(self._db, query, take)
        return found
