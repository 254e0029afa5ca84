"""What became of every request of a round: its models' scores, or the reason that there are none."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from cameo_ops.domain.ids import short_pdb_id, target_name
from cameo_ops.domain.ligands import Relevance, ScoredLigand, ligand_means
from cameo_ops.domain.reasons import OUR_FAULTS, EvaluationReason, FileReason, ReplyReason, RequestReason
from cameo_ops.domain.rounds import MAX_MODELS, RequestState
from cameo_ops.domain.scores import HEADLINES, LIGAND_MEANS, LIGAND_SCORES, MODEL_SCORES, RANKED_SCORES, Group
from cameo_ops.domain.tasks import TaskName
from cameo_ops.store import queries
from cameo_ops.store.pruning import lacks_a_file
from cameo_ops.store.queries import Row
from cameo_ops.store.tables import (
    call,
    counted_request,
    entry,
    evaluation,
    ligand,
    message,
    message_check,
    model,
    request,
    scorer,
    server,
    server_version,
    target,
)

# What tables for people show, with their headings.
HEADLINE_SCORES = {name: RANKED_SCORES[name].label for name in HEADLINES[Group.COMPLEX]}


@dataclass(frozen=True)
class Prediction:
    """One rank of one request. The first rank is always listed, another only if a model came for it."""

    round: str
    target: str
    entry: str
    pdb_id: str | None
    server: str
    server_id: int
    method_version: str
    call: int
    model: int
    blind: bool
    was_asked: bool  # a target that a server never asked for, or that we failed to send, is no miss
    stoichiometry_given: bool = False
    has_model: bool = False
    reason: str | None = None  # why there is no score at all
    detail: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)
    ligands: tuple[ScoredLigand, ...] = ()  # the reference's small molecules, then its short chains
    is_sealed: bool = True
    model_id: int | None = None
    evaluation_id: int | None = None
    is_pruned: bool = False
    counts: bool = True  # in rankings; not while its call is open, once it is replaced, or if its target is withdrawn
    is_withdrawn: bool = False

    @property
    def why_outdated(self) -> str:
        return (FileReason.PRUNED if self.is_pruned else EvaluationReason.OUTDATED).value


def round_results(
    db: sa.Connection,
    round_name: str,
    relevance: Relevance | None = None,
    number: int | None = None,
    ranks: int = MAX_MODELS,
) -> list[Prediction]:
    """By target, server name, call and rank, for all targets or that of this number.

    Given which ligands are relevant, also the ligands and their means. Models past `ranks` are left out.
    """
    queries.get_round(db, round_name)
    models, refusals = _counted_models(db, round_name, number, ranks), _refusals(db, round_name, number)
    current = _current_versions(db, {row.scorer for of_request in models.values() for row in of_request.values()})
    ligands = round_ligands(db, round_name, relevance, number, ranks) if relevance else {}
    predictions = []
    for asked in _requests(db, round_name, number):
        counted, refused = models.get(asked.id, {}), refusals.get(asked.id, {})
        for rank in sorted(rank for rank in {1, *counted, *refused} if rank <= ranks):
            prediction = Prediction(
                round=round_name,
                target=target_name(round_name, asked.target),
                entry=short_pdb_id(asked.entry),
                pdb_id=asked.pdb_id and short_pdb_id(asked.pdb_id),
                server=asked.server_name,
                server_id=asked.server,
                method_version=asked.method_version,
                call=asked.call,
                model=rank,
                blind=asked.is_blind,
                was_asked=asked.state != RequestState.SKIPPED,
                stoichiometry_given=asked.stoichiometry_given,
                has_model=rank in counted,
                is_sealed=asked.is_sealed,
                counts=asked.counts,
                is_withdrawn=asked.is_withdrawn,
                model_id=counted[rank].model_id if rank in counted else None,
                evaluation_id=counted[rank].id if rank in counted else None,
                is_pruned=rank in counted and counted[rank].is_pruned,
            )
            if rank not in counted:
                otherwise = (ReplyReason.NO_FIRST_MODEL, "") if counted else _why_no_reply(asked)
                predictions.append(_without_scores(prediction, *refused.get(rank) or otherwise))
            elif counted[rank].scorer is None:
                unscored = FileReason.PRUNED if prediction.is_pruned else EvaluationReason.NOT_SCORED_YET
                reason = asked.target_reason or unscored
                predictions.append(_without_scores(prediction, reason, asked.target_detail))
            elif counted[rank].reason:
                predictions.append(_without_scores(prediction, counted[rank].reason, counted[rank].detail))
            else:
                predictions.append(_with_scores(prediction, counted[rank], current[counted[rank].scorer]))
            if relevance:
                stored = counted.get(rank)
                failure = stored.unscored.get("ligands") if stored and stored.unscored else None
                predictions[-1] = _with_ligands(
                    predictions[-1], ligands.get(stored.id if stored else None, []), failure
                )
    return predictions


def unselected_entries(db: sa.Connection, round_name: str) -> Sequence[Row]:
    """Name, reason and detail, in the source's order."""
    query = sa.select(entry.c.name, entry.c.reason, entry.c.detail).order_by(entry.c.position)
    return db.execute(query.where(entry.c.round == round_name, entry.c.reason.is_not(None))).all()


def _without_scores(prediction: Prediction, reason: str, detail: str) -> Prediction:
    return replace(prediction, reason=reason, detail=detail, unscored={score.name: reason for score in MODEL_SCORES})


def _with_scores(prediction: Prediction, stored: Row, current: dict[str, int]) -> Prediction:
    row, reasons, otherwise = stored._mapping, stored.unscored, prediction.why_outdated
    scores = {one.name: value for one in MODEL_SCORES if one.name in current and (value := row[one.name]) is not None}
    unscored = {one.name: reasons.get(one.name, otherwise) for one in MODEL_SCORES if one.name not in scores}
    return replace(prediction, scores=scores, unscored=unscored, versions=current)


def _with_ligands(prediction: Prediction, stored: list[ScoredLigand], failure: str | None) -> Prediction:
    """`failure` is why no ligand was scored at all, if we failed at it."""
    current = prediction.versions
    outdated = {score.name: prediction.why_outdated for score in LIGAND_SCORES if score.name not in current}
    ligands = tuple(
        replace(one, scores={n: v for n, v in one.scores.items() if n in current}, unscored=one.unscored | outdated)
        if outdated
        else one
        for one in stored
    )
    scores, unscored = ligand_means(ligands, [score for score in LIGAND_MEANS if score.basis in current])
    unscored = dict.fromkeys(unscored, failure) if failure else unscored
    reason = prediction.reason or prediction.why_outdated
    unscored |= {score.name: reason for score in LIGAND_MEANS if score.basis not in current}
    return replace(
        prediction, scores=prediction.scores | scores, unscored=prediction.unscored | unscored, ligands=ligands
    )


def round_ligands(
    db: sa.Connection, round_name: str, relevance: Relevance, number: int | None = None, ranks: int = MAX_MODELS
) -> dict[int | None, list[ScoredLigand]]:
    """By current evaluation."""
    counted = queries.counted_models(round_name, number)
    wanted = sa.select(counted.c.id).where(counted.c.rank <= ranks)
    current = sa.select(evaluation.c.id).where(evaluation.c.is_current, evaluation.c.model.in_(wanted))
    ligands: dict[int | None, list[ScoredLigand]] = defaultdict(list)
    for row in db.execute(sa.select(ligand).where(ligand.c.evaluation.in_(current)).order_by(ligand.c.number)):
        values = row._mapping
        ligands[row.evaluation].append(
            ScoredLigand(
                reference=row.reference,
                component=row.component,
                kind=row.kind,
                relevant=relevance.holds(row.component, row.kind),
                assemblies=tuple(row.assemblies),
                scores={one.name: value for one in LIGAND_SCORES if (value := values[one.name]) is not None},
                unscored=row.unscored,
                model=row.model,
                contact_model=row.contact_model,
                coverage=row.coverage,
                binding_site=tuple(row.binding_site),
                failed_checks=tuple(row.failed_checks),
            )
        )
    return ligands


def _current_versions(db: sa.Connection, scorer_ids: set[int | None]) -> dict[int, dict[str, int]]:
    """For each of these scorers, the scores of which none of them has a newer version.

    A table never mixes versions of a score, so while a round is half rescored the older values are held back.
    """
    used = db.execute(sa.select(scorer).where(scorer.c.id.in_(scorer_ids - {None}))).all()
    newest = {
        score.name: max((row.versions.get(score.name, 0) for row in used), default=0)
        for score in (*MODEL_SCORES, *LIGAND_SCORES)
    }
    return {row.id: {name: n for name, n in newest.items() if row.versions.get(name) == n} for row in used}


def _why_no_reply(asked: Row) -> tuple[str, str]:
    if asked.state == RequestState.SENT:
        return ReplyReason.NO_REPLY, ""
    return asked.reason or RequestReason.QUEUED, asked.detail


def _requests(db: sa.Connection, round_name: str, number: int | None) -> Iterable[Row]:
    """Those that count, and beside them the latest on each set of terms, such as another method version."""
    rows, latest = list(_all_requests(db, round_name, number)), {}
    for row in sorted(rows, key=lambda row: row.state != RequestState.SKIPPED):
        latest[row.target, row.server, row.method_version, row.is_blind, row.stoichiometry_given] = row.id
    shown = set(latest.values())
    return [row for row in rows if row.counts or row.id in shown]


def _all_requests(db: sa.Connection, round_name: str, number: int | None) -> Iterable[Row]:
    counted = sa.select(counted_request.c.id).where(counted_request.c.round == round_name)
    counted = counted.where(sa.true() if number is None else counted_request.c.target == number)
    return db.execute(
        sa.select(
            request,
            request.c.id.in_(counted).label("counts"),
            target.c.is_withdrawn,
            call.c.is_blind,
            call.c.seal.is_not(None).label("is_sealed"),
            call.c.stoichiometry_given,
            server.c.name.label("server_name"),
            server_version.c.profile["method_version"].astext.label("method_version"),
            target.c.entry,
            target.c.reason.label("target_reason"),
            target.c.detail.label("target_detail"),
            entry.c.pdb_id,
        )
        .join(call, queries.REQUEST_CALL)
        .join(server, server.c.id == request.c.server)
        .join(server_version, queries.REQUEST_VERSION)
        .join(target, queries.REQUEST_TARGET)
        .join(entry, queries.TARGET_ENTRY)
        .where(queries.of_round(round_name, number), queries.of_task(TaskName.STRUCTURE))
        .order_by(request.c.target, server.c.name.collate("C"), request.c.call)
    )


def _counted_models(db: sa.Connection, round_name: str, number: int | None, ranks: int) -> dict[int, dict[int, Row]]:
    """By request and rank. Those of the first `ranks` come with their current evaluation, if they have one."""
    counted = queries.counted_models(round_name, number)
    models: dict[int, dict[int, Row]] = defaultdict(dict)
    for row in db.execute(
        sa.select(counted.c.request, counted.c.rank, counted.c.id.label("model_id"), evaluation)
        .add_columns(lacks_a_file(counted).label("is_pruned"))
        .select_from(counted)
        .outerjoin(
            evaluation, (evaluation.c.model == counted.c.id) & evaluation.c.is_current & (counted.c.rank <= ranks)
        )
    ):
        models[row.request][row.rank] = row
    return models


def _refusals(db: sa.Connection, round_name: str, number: int | None) -> dict[int, dict[int, tuple[str, str]]]:
    """By request and rank, the latest refusal. That of a model says more than a mail that held none, and ours most."""
    refusals: dict[int, dict[int, tuple[str, str]]] = defaultdict(dict)

    def note(request_id: int, rank: int, reason: str, detail: str) -> None:
        if refusals[request_id].get(rank, ("",))[0] not in OUR_FAULTS:
            refusals[request_id][rank] = reason, detail

    of_round = sa.select(request.c.id).where(queries.of_round(round_name, number))
    for row in db.execute(
        sa.select(message.c.request, message_check)
        .join(message_check, message_check.c.message == message.c.id)
        .where(message.c.request.in_(of_round))
        .where(message_check.c.reason.is_not(None) | message_check.c.next_attempt_at.is_not(None))
        .order_by(message.c.received_at)
    ):
        note(row.request, 1, row.reason or ReplyReason.NOT_CHECKED_YET, row.detail)
    refused = sa.select(model).where(model.c.request.in_(of_round), model.c.reason != ReplyReason.UNREADABLE_LIGAND)
    for row in db.execute(refused.order_by(model.c.rank.is_not(None), model.c.message)):
        note(row.request, row.rank or 1, row.reason, row.detail)
    return refusals
