"""The samples of some methods on the cases of some rounds, kind by kind."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from math import nan
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from cameo_ops.domain.case_rules import default_cases
from cameo_ops.domain.case_scores import CONFIDENCES, scores_of
from cameo_ops.domain.cases import Case, CaseKind
from cameo_ops.domain.ids import short_pdb_id
from cameo_ops.domain.ligands import Relevance
from cameo_ops.domain.scores import CATALOGUE, Score
from cameo_ops.domain.words import counted, first_few
from cameo_ops.ranking.pairs import MISS
from cameo_ops.reports.cases.samples import ScoredSample, read_samples
from cameo_ops.reports.cases.values import case_confidences, case_values, lacks_posebusters
from cameo_ops.reports.rankings.filters import RankingFilter
from cameo_ops.reports.rankings.grids import UNKNOWN
from cameo_ops.reports.rankings.matrix import ScoreMatrix
from cameo_ops.reports.rankings.ranking import method_notes
from cameo_ops.store.inventories import inventories_of
from cameo_ops.store.tables import nearest_entry
from cameo_ops.structure.arrays import Floats, Indices, Mask

_REQUESTS_AT_ONCE = 200  # whose rows are in memory
_VALID_SUCCESS = "success_valid"


@dataclass(frozen=True)
class Method:
    """A server, or one version of it."""

    name: str
    server_id: int
    versions: list[str]  # of the method, as far as the visitor may know them
    programs: list[str]  # whose output its samples are, likewise
    training_cutoffs: list[date]


@dataclass(frozen=True)
class TargetCase:
    """A case, with the target that it is part of."""

    target: str
    entry: str
    cluster: int
    case: Case


class NearestEntry(NamedTuple):
    """The entry of a method's training set that is most like a case."""

    similarity: float
    entry: str | None
    is_lower_bound: bool = False  # an entry that might be nearer was not opened


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One method's samples on the cases of one kind, laid out as `ranking.samples` takes them.

    A case without any sample has one row of MISS.
    """

    method: Method
    starts: Indices  # (cases,)
    values: dict[str, Floats]  # by score, (samples,)
    confidences: dict[str, Floats]  # by the names of `CONFIDENCES`, (samples,)
    ranks: Indices  # (samples,), with 0 for that row
    is_ranked: Mask  # (cases,)
    is_answered: Mask  # (cases,), whether it has a sample that could be scored
    nearest: list[NearestEntry | None]  # for each case

    def of_case(self, samples: Floats) -> list[Floats]:
        """Cut an array of samples into one for each case."""
        return np.split(samples, self.starts[1:])


@dataclass(frozen=True)
class KindResults:
    """The cases of one kind that count for all its methods, and how each method did on them."""

    kind: CaseKind
    scores: Sequence[Score]  # the first leads
    cases: Sequence[TargetCase]
    outcomes: Sequence[Outcomes]

    @property
    def clusters(self) -> Indices:
        return np.array([case.cluster for case in self.cases])


class TargetSamples(NamedTuple):
    """All that one method has handed in for one target. Without any sample, that is a miss."""

    method: str
    target: str
    entry: str
    samples: list[ScoredSample]  # without their `parts`


@dataclass(frozen=True)
class Study:
    """All that the tables of a paper are made from."""

    filter: RankingFilter
    methods: Sequence[Method]
    kinds: Sequence[KindResults]
    samples: Sequence[TargetSamples]
    versions: dict[str, int]  # of the scores
    is_listed: bool  # whether a table gave the cases
    notes: list[str]


class _Answer(NamedTuple):
    """One method on one case."""

    values: Floats  # (samples, scores)
    confidences: Floats  # (samples, confidences)
    ranks: list[int]
    is_ranked: bool
    is_answered: bool


@dataclass
class _Reading:
    """What has been read of one method."""

    row: int  # of the matrix
    answers: dict[int, _Answer] = field(default_factory=dict)  # by the case's place
    samples: dict[int, list[ScoredSample]] = field(default_factory=dict)  # by column
    lacks_posebusters: bool = False


def study_of(
    db: sa.Connection, matrix: ScoreMatrix, relevance: Relevance, listed: Mapping[str, Sequence[Case]] | None = None
) -> Study:
    """Read the samples behind a matrix. `listed` has cases by entry, in place of each target's own."""
    by_number = {(row.round, row.number): row for row in inventories_of(db, [row.name for row in matrix.rounds])}
    keys = {
        column: (matrix.rounds[matrix.round_of[column]].name, int(matrix.targets["number"][column]))
        for column in np.flatnonzero(matrix.asked.any(axis=0)).tolist()
    }
    targets = {column: by_number[key] for column, key in keys.items() if key in by_number}
    columns, cases = [], []
    for column, target in targets.items():
        own = default_cases(target.contents, relevance) if target.contents and listed is None else []
        for case in listed.get(target.entry, ()) if listed else own:
            columns.append(column)
            cluster = int(matrix.targets["cluster"][column])
            cases.append(TargetCase(matrix.target_name(column), short_pdb_id(target.entry), cluster, case))
    needed = {score.basis for kind in CaseKind for score in scores_of(kind)} | {"pose_valid"}
    versions = {name: version for name in sorted(needed) if (version := matrix.version(CATALOGUE[name]))}
    readings = [_read(db, matrix, row, list(targets), cases, columns, versions) for row in matrix.listed.tolist()]
    methods = [_method(matrix, reading) for reading in readings]

    notes = [note for reading in readings for note in method_notes(matrix, reading.row, matrix.asked[reading.row])]
    if unknown := [short_pdb_id(target.entry) for target in targets.values() if not target.contents]:
        notes.append(f"Left out, for want of a reference or of its list of cases: {first_few(unknown)}.")
    if is_unchecked := any(reading.lacks_posebusters for reading in readings):
        notes.append("PoseBusters was not installed when poses were scored, so success with a valid pose is not given.")
    nearest, kinds = _nearest_entries(db, matrix), []

    def nearest_to(place: int, row: int) -> NearestEntry | None:
        target, case = targets[columns[place]], cases[place].case
        cutoff = int(matrix.cutoffs[row, columns[place]])
        return nearest.get((target.round, target.number, target.reference, cutoff, case.part, case.name))

    for kind in CaseKind:
        of_kind = {place for place, shown in enumerate(cases) if shown.case.kind is kind}
        members, places = _common_cases(kind, of_kind, readings, methods, bool(matrix.filter.servers), notes)
        if places:
            outcomes = [
                _outcomes(
                    kind,
                    methods[n],
                    [readings[n].answers[place] for place in places],
                    [nearest_to(place, readings[n].row) for place in places],
                )
                for n in members
            ]
            if unsure := sum(
                any(near and near.is_lower_bound for near in of_case)
                for of_case in zip(*(row.nearest for row in outcomes), strict=True)
            ):
                notes.append(f"{kind.words}: the similarity of {counted(unsure, 'case')} is only a lower bound.")
            scores = [score for score in scores_of(kind) if not (is_unchecked and score.name == _VALID_SUCCESS)]
            kinds.append(KindResults(kind, scores, [cases[place] for place in places], outcomes))
    samples = [
        TargetSamples(method.name, matrix.target_name(column), short_pdb_id(targets[column].entry), its_samples)
        for method, reading in zip(methods, readings, strict=True)
        for column, its_samples in reading.samples.items()
    ]
    return Study(matrix.filter, methods, kinds, samples, versions, listed is not None, notes)


def _read(
    db: sa.Connection,
    matrix: ScoreMatrix,
    row: int,
    shown: Sequence[int],
    cases: Sequence[TargetCase],
    columns: Sequence[int],
    versions: Mapping[str, int],
) -> _Reading:
    """Read one method's samples for the `shown` columns. `columns` has that of each case."""
    places = defaultdict(list)
    for place, column in enumerate(columns):
        places[column].append(place)
    reading, requests = _Reading(row), matrix.requests()[row].tolist()
    is_excused = np.isnan(matrix.values(CATALOGUE["coverage"])[row])  # every model has that score
    asked = [column for column in shown if matrix.asked[row, column]]
    for start in range(0, len(asked), _REQUESTS_AT_ONCE):
        chunk = asked[start : start + _REQUESTS_AT_ONCE]
        stored = read_samples(db, [requests[column] for column in chunk], versions)
        for column in chunk:
            samples = stored[requests[column]]
            for place in places[column]:
                case = cases[place].case
                if case.kind is not CaseKind.PROTEIN_LIGAND or matrix.takes_ligands[row, column]:
                    reading.answers[place] = _answer(case, samples, nan if is_excused[column] else MISS)
            reading.lacks_posebusters |= any(map(lacks_posebusters, samples))
            reading.samples[column] = [
                replace(sample, parts={}, facts=replace(sample.facts, pairs=())) for sample in samples
            ]
    return reading


def _answer(case: Case, samples: Sequence[ScoredSample], without_first: float) -> _Answer:
    scores = scores_of(case.kind)
    values, ranks = [case_values(case, sample, scores) for sample in samples], [sample.rank for sample in samples]
    confidences = [case_confidences(case, sample) for sample in samples]
    if ranks[:1] != [1]:
        values, confidences = [[without_first] * len(scores), *values], [[nan] * len(CONFIDENCES), *confidences]
        ranks = [0, *ranks]
    is_ranked = not samples or samples[0].facts.is_ranked
    return _Answer(
        np.array(values), np.array(confidences), ranks, is_ranked, any(not sample.reason for sample in samples)
    )


def _common_cases(
    kind: CaseKind,
    of_kind: set[int],
    readings: Sequence[_Reading],
    methods: Sequence[Method],
    are_named: bool,
    notes: list[str],
) -> tuple[list[int], list[int]]:
    """The methods that a kind's table shows, and the cases that count for them all. Adds a note for what that costs.

    Methods join with the most cases first. Unless they were named, one that would take away over half stays out.
    """
    asked = [of_kind & reading.answers.keys() for reading in readings]
    members: list[int] = []
    common = set().union(*asked)
    for n in sorted((n for n in range(len(asked)) if asked[n]), key=lambda n: -len(asked[n])):
        if members and 2 * len(common & asked[n]) < len(common) and not (are_named and common & asked[n]):
            notes.append(f"{kind.words}: {methods[n].name} is left out, since it was asked too few of the cases.")
        else:
            members.append(n)
            common &= asked[n]
    due = {place for place in common if not any(np.isnan(readings[n].answers[place].values[0, 0]) for n in members)}
    causes = {
        "that not every method was asked": len(set().union(*asked) - common),
        "that could not be scored, through no fault of a method": len(common - due),
    }
    notes += [f"{kind.words}: left out for all, {counted(n, 'case')} {cause}." for cause, n in causes.items() if n]
    return sorted(members), sorted(due)


def _outcomes(
    kind: CaseKind, method: Method, answers: Sequence[_Answer], nearest: list[NearestEntry | None]
) -> Outcomes:
    values, confidences = (np.concatenate(arrays).T for arrays in zip(*(answer[:2] for answer in answers), strict=True))
    return Outcomes(
        method,
        starts=np.cumsum([0, *(len(answer.ranks) for answer in answers[:-1])]),
        values={score.name: array for score, array in zip(scores_of(kind), values, strict=True)},
        confidences={
            name: array for name, array in zip(CONFIDENCES, confidences, strict=True) if not np.isnan(array).all()
        },
        ranks=np.concatenate([answer.ranks for answer in answers]),
        is_ranked=np.array([answer.is_ranked for answer in answers]),
        is_answered=np.array([answer.is_answered for answer in answers]),
        nearest=nearest,
    )


def _method(matrix: ScoreMatrix, reading: _Reading) -> Method:
    server, asked = matrix.servers[reading.row], matrix.asked[reading.row]
    programs = {sample.facts.program for samples in reading.samples.values() for sample in samples}
    days = set(matrix.cutoffs[reading.row, asked | matrix.in_training[reading.row]].tolist()) - {UNKNOWN}
    if not matrix.visitor.knows(server):
        return Method(matrix.visitor.name_of(server), server.id, [], [], [])
    return Method(
        server.name,
        server.id,
        matrix.methods(reading.row, asked),
        sorted(filter(None, programs)),
        sorted(map(date.fromordinal, days)),
    )


def _nearest_entries(db: sa.Connection, matrix: ScoreMatrix) -> dict[tuple[object, ...], NearestEntry]:
    query = sa.select(nearest_entry).where(nearest_entry.c.round.in_([row.name for row in matrix.rounds]))
    return {
        (row.round, row.target, row.file, row.cutoff.toordinal(), row.part, row.name): NearestEntry(
            row.similarity, row.entry, row.is_lower_bound
        )
        for row in db.execute(query)
    }
