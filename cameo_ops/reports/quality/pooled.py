"""Each server's estimates, pooled over any set of its requests."""

import struct
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add
from typing import Self

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import array

from cameo_ops.ranking.quality.calibration import Calibration, calibrate
from cameo_ops.ranking.quality.curves import ResiduePool
from cameo_ops.store.streaming import integers, stream_rows
from cameo_ops.store.tables import judgement
from cameo_ops.structure.arrays import Indices

# Models are grouped by their mapped_lddt.
QUALITY_GROUPS = ("0.0-0.4", "0.4-0.6", "0.6-0.8", "0.8-1.0")
_QUALITY_LIMITS = (0.4, 0.6, 0.8)

_ROW = struct.Struct(">2x 4xq 4xi 4xi i")  # three columns, and the length of the fourth
_LENGTH_BYTES = 4  # before each column of a streamed row
_MOST_WAITING = 2**19  # bytes


@dataclass(frozen=True)
class Confidence:
    """One server's estimates for some models, all on one kind of scale."""

    by_quality: dict[str, ResiduePool]  # by the names of QUALITY_GROUPS
    models: int
    residues: int  # those of its models that have a local lDDT
    sums: bytes  # behind the calibration

    def __add__(self, other: Self) -> Self:
        pools = {
            name: reduce(add, both)
            for name in QUALITY_GROUPS
            if (both := [part.by_quality[name] for part in (self, other) if name in part.by_quality])
        }
        return type(self)(pools, self.models + other.models, self.residues + other.residues, self.sums + other.sums)

    @cached_property
    def pool(self) -> ResiduePool:
        return reduce(add, self.by_quality.values())

    @property
    def residue_coverage(self) -> float:
        """The share of its models' scored residues that have an estimate."""
        return self.pool.residues / self.residues

    @cached_property
    def calibration(self) -> Calibration | None:
        """How close a pLDDT comes to the lDDT. Errors in Å have none."""
        return calibrate(self.pool, self.sums) if self.sums else None


@dataclass(slots=True)
class _Accumulator:
    """What one server has for models of one quality."""

    counted: ResiduePool = field(default_factory=lambda: ResiduePool.of([]))
    waiting: bytearray = field(default_factory=bytearray)  # outcomes; counting those of each model alone would be slow
    sums: bytearray = field(default_factory=bytearray)
    models: int = 0
    residues: int = 0

    def pool(self) -> ResiduePool:
        self.counted += ResiduePool.of([bytes(self.waiting)])
        self.waiting.clear()
        return self.counted


def pooled_confidence(db: sa.Connection, requests: Indices, groups: Indices) -> dict[int, Confidence]:
    """Pool the judgements of these requests, by the number that `groups` gives each. All must have outcomes."""
    parts: dict[tuple[int, int], _Accumulator] = defaultdict(_Accumulator)

    def take(row: bytes) -> None:
        group, quality, residues, size = _ROW.unpack_from(row)
        part, end = parts[group, quality], _ROW.size + size
        part.sums += row[_ROW.size : end]
        part.waiting += row[end + _LENGTH_BYTES :]
        part.models += 1
        part.residues += residues
        if len(part.waiting) > _MOST_WAITING:
            part.pool()

    # Grouping them in the database would cost more than all the rest.
    listed = sa.select(integers(requests).label("request"), integers(groups).label("number")).subquery()
    limits = sa.cast(array(_QUALITY_LIMITS), sa.ARRAY(sa.REAL))
    quality = sa.func.width_bucket(sa.func.coalesce(judgement.c.model_lddt, 0), limits)
    query = sa.select(listed.c.number, quality, *judgement.c["residues", "calibration", "outcomes"])
    stream_rows(db, query.join_from(listed, judgement, judgement.c.request == listed.c.request), take)
    pooled: dict[int, Confidence] = {}
    for (group, quality_group), part in sorted(parts.items()):
        confidence = Confidence(
            {QUALITY_GROUPS[quality_group]: part.pool()}, part.models, part.residues, bytes(part.sums)
        )
        pooled[group] = pooled[group] + confidence if group in pooled else confidence
    return pooled
