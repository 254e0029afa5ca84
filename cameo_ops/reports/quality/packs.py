"""Judgements in *packs*: all of one round and server as one value, so that a year is a thousand rows, not 200,000.

One query makes each kind of pack. Its result is stored with the round's grids, and is read from there only as long as
nothing of the round has changed. Otherwise the query runs anew, so no reader gets an outdated pack.

A change to what a pack holds needs a migration that notes a `round_change` for every round.
"""

import struct
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.dialects.postgresql import ARRAY, array

from cameo_ops.domain.scores import LOCAL_LDDT
from cameo_ops.domain.tasks import TaskName
from cameo_ops.ranking.quality.calibration import SUMS_BYTES
from cameo_ops.ranking.quality.levels import ERROR_SCALE
from cameo_ops.store import queries
from cameo_ops.store.streaming import stream_rows
from cameo_ops.store.tables import (
    counted_request,
    estimate,
    evaluation,
    judgement,
    judgement_pack,
    message_check,
    request,
    round_change,
    server_version,
    target,
)
from cameo_ops.structure.arrays import Indices

WHOLE = 0.9  # of a model's residues; with estimates for fewer, its area says nothing beside another server's
# Models are grouped by their mapped_lddt.
QUALITY_GROUPS = ("0.0-0.4", "0.4-0.6", "0.6-0.8", "0.8-1.0")
_QUALITY_LIMITS = (0.4, 0.6, 0.8)

# The pLDDT of a program that we know is judged whatever its server has declared.
HAS_NO_SCALE = (server_version.c.profile["confidence"].astext == "none") & judgement.c.request.is_(None)
_IS_JUDGED = judgement.c.request.is_not(None)
_IS_POOLABLE = _IS_JUDGED & judgement.c.reason.is_(None)
_OUTCOME_BYTES = sa.func.octet_length(judgement.c.outcomes, type_=sa.Integer)
IS_WHOLE = _IS_POOLABLE & (2 * WHOLE * judgement.c.residues <= _OUTCOME_BYTES)  # an outcome takes two bytes
# Of an outer join to `judgement`.
_JUDGED = (
    sa.func.coalesce(judgement.c.score, sa.cast("NaN", sa.REAL), type_=sa.REAL).label("score"),
    _IS_POOLABLE.label("is_poolable"),
    IS_WHOLE.label("is_whole"),
    judgement.c.scale.is_not_distinct_from(ERROR_SCALE).label("is_error"),
)

# By a column's type, PostgreSQL's function that gives its bytes, and their format. A subclass comes first.
_FORMATS = {
    sa.BigInteger: ("int8send", ">i8"),
    sa.Integer: ("int4send", ">i4"),
    sa.REAL: ("float4send", ">f4"),
    sa.Boolean: ("boolsend", "?"),
    sa.LargeBinary: ("byteasend", f"V{SUMS_BYTES}"),
}
_NO_BYTES = sa.literal_column("''::bytea", sa.LargeBinary)
_HEAD = struct.Struct(">2x 4xi 4xi i")  # of a streamed row: two columns, and the length of the third
_LENGTH_BYTES = 4  # before each column

_Query = sa.Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class Pack:
    """What one server has in one round."""

    server: int
    round: int  # its place among the rounds that were asked for
    records: memoryview  # one for each request
    outcomes: memoryview  # end to end, in the order of the records


@dataclass(frozen=True)
class PackKind:
    """What some packs hold."""

    name: str
    rows: _Query  # has a column for each field of a record, which is never null; `id` is the request's
    tasks: tuple[TaskName, ...]  # of the servers that have such packs
    outcomes: sa.ColumnElement[bytes] = _NO_BYTES

    @cached_property
    def record(self) -> np.dtype[Any]:
        return np.dtype([(name, _format_of(field)[1]) for name, field in self.rows.selected_columns.items()])

    def made(self, *conditions: sa.ColumnElement[bool]) -> sa.Subquery:
        """The query of the packs of these requests. Each is put together on its own, so that no sort is large."""
        same, fields = request.c["server", "round"], self.rows.selected_columns
        asked = sa.select(*same, sa.func.array_agg(request.c.id).label("ids"))
        asked = asked.where(*conditions, sa.or_(*map(queries.of_task, self.tasks)))
        listed = asked.group_by(*same).order_by(*same).subquery("listed")
        record: sa.ColumnElement[bytes] = _NO_BYTES
        for field in fields:
            record = record.concat(sa.Function(_format_of(field)[0], field, type_=sa.LargeBinary))
        rows = self.rows.with_only_columns(record.label("record"), self.outcomes.label("outcomes"))
        rows = rows.where(fields["id"] == sa.any_(listed.c.ids)).order_by(fields["id"]).correlate(listed)
        records, outcomes = (sa.func.string_agg(column, _NO_BYTES) for column in rows.lateral().c)
        packed = sa.select(records.label("records"), outcomes.label("outcomes")).having(sa.func.count() > 0).lateral()
        return sa.select(*listed.c["server", "round"], packed).join_from(listed, packed, sa.true()).subquery("made")


def _format_of(field: sa.ColumnElement[Any]) -> tuple[str, str]:
    return next(known for type_, known in _FORMATS.items() if isinstance(field.type, type_))


_ASKED = counted_request.c
_CLUSTER = sa.select(target.c.cluster).where(target.c.round == _ASKED.round, target.c.number == _ASKED.target)
_IS_SCORED = sa.exists().where(
    evaluation.c.model == _ASKED.judged_model,
    evaluation.c.is_current,
    evaluation.c.reason.is_(None),
    ~evaluation.c.unscored.has_key(LOCAL_LDDT.name),
)
_IS_ACCEPTED = (
    sa.exists()
    .select_from(estimate.join(message_check, message_check.c.message == estimate.c.message))
    .where(estimate.c.request == _ASKED.id, message_check.c.reason.is_(None))
)
_PADDED_SUMS = judgement.c.calibration.concat(sa.func.decode("00" * SUMS_BYTES, "hex"))
_QUALITY = sa.func.width_bucket(
    sa.func.coalesce(judgement.c.model_lddt, 0), sa.cast(array(_QUALITY_LIMITS), ARRAY(sa.REAL)), type_=sa.Integer
)

# Every request to a structure server. The grids say which of them count.
FIRST_MODELS = PackKind(
    "first_models",
    sa.select(*request.c["id", "server_version"], HAS_NO_SCALE.is_(True).label("has_no_scale"), *_JUDGED)
    .join_from(request, server_version, queries.REQUEST_VERSION)
    .outerjoin(judgement, judgement.c.request == request.c.id),
    (TaskName.STRUCTURE,),
)
# The requests to a quality server that count.
ESTIMATES = PackKind(
    "estimates",
    sa.select(
        *_ASKED["id", "server_version", "call", "target", "judged_model", "is_blind"],
        sa.func.coalesce(_CLUSTER.scalar_subquery(), 0).label("cluster"),
        _IS_SCORED.label("is_scored"),
        (_IS_JUDGED | _IS_ACCEPTED).label("is_answered"),
        (~_IS_JUDGED & _ASKED.is_excused).label("is_excused"),
        *_JUDGED,
    ).outerjoin_from(counted_request, judgement, judgement.c.request == _ASKED.id),
    (TaskName.QUALITY,),
)
# The judgements that have outcomes. By their order, what is pooled together mostly lies together.
OUTCOMES = PackKind(
    "outcomes",
    sa.select(
        judgement.c.request.label("id"),
        _QUALITY.label("quality"),  # the place in QUALITY_GROUPS
        judgement.c.residues,
        _OUTCOME_BYTES.label("size"),
        (judgement.c.calibration != _NO_BYTES).label("has_sums"),
        sa.func.substr(_PADDED_SUMS, 1, SUMS_BYTES, type_=sa.LargeBinary).label("sums"),
    )
    .where(_IS_POOLABLE)
    .order_by(_QUALITY),
    (TaskName.STRUCTURE, TaskName.QUALITY),
    judgement.c.outcomes,
)


def store_packs(db: sa.Connection, round_name: str) -> None:
    """Replace a round's stored packs, in the snapshot in which its changes are struck off."""
    db.execute(sa.delete(judgement_pack).filter_by(round=round_name))
    for kind in (FIRST_MODELS, ESTIMATES, OUTCOMES):
        made = kind.made(request.c.round == round_name)
        rows = sa.select(sa.literal(kind.name), made)
        db.execute(sa.insert(judgement_pack).from_select(["kind", *made.c.keys()], rows))


def stream_packs(
    db: sa.Connection, kind: PackKind, rounds: Sequence[str], servers: Collection[int], take: Callable[[Pack], None]
) -> None:
    """Call `take` with each pack of these rounds and servers. A server's packs mostly come one after the other."""

    def take_row(row: bytes) -> None:
        server, place, size = _HEAD.unpack_from(row)
        rest = memoryview(row)[_HEAD.size :]
        take(Pack(server, place, rest[:size], rest[size + _LENGTH_BYTES :]))

    def rows_of(packs: sa.FromClause) -> _Query:
        place = sa.func.array_position(sa.literal(list(rounds), ARRAY(sa.Text)), packs.c.round) - 1
        return sa.select(packs.c.server, place, *packs.c["records", "outcomes"]).order_by(*packs.c["server", "round"])

    def among(table: sa.Table, names: Collection[str]) -> sa.ColumnElement[bool]:
        return table.c.round.in_(names) & table.c.server.in_(servers)

    has_changed = sa.exists().where(round_change.c.round == judgement_pack.c.round)
    unchanged = sa.select(judgement_pack.c.round).where(judgement_pack.c.round.in_(rounds), ~has_changed)
    stored = set(db.scalars(unchanged.distinct()))
    if servers and stored:
        query = rows_of(judgement_pack).where(judgement_pack.c.kind == kind.name, among(judgement_pack, stored))
        stream_rows(db, query, take_row)
    if servers and (others := set(rounds) - stored):
        stream_rows(db, rows_of(kind.made(among(request, others))), take_row)


def read_records(
    db: sa.Connection, kind: PackKind, rounds: Sequence[str], servers: Collection[int]
) -> tuple[NDArray[Any], Indices, Indices]:
    """Return the records of these rounds and servers, and for each its server and the place of its round."""
    packs: list[Pack] = []
    stream_packs(db, kind, rounds, servers, packs.append)
    records = np.frombuffer(b"".join(pack.records for pack in packs), kind.record)
    sizes = np.array([len(pack.records) // kind.record.itemsize for pack in packs], int)
    server_ids, places = np.array([(pack.server, pack.round) for pack in packs], int).reshape(-1, 2).T
    return records.astype(kind.record.newbyteorder("=")), server_ids.repeat(sizes), places.repeat(sizes)
