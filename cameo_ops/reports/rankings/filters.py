"""Which results a comparison is about, in the same words for the command, the API and the pages."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Protocol, Self, TypeVar

from cameo_ops.domain.days import read_day
from cameo_ops.domain.entries import Category, Difficulty, OligomericState
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.rounds import TRIAL_ROUND
from cameo_ops.domain.scores import OF_SINGLE_TARGETS, RANKED_SCORES, Score

PERIOD_WEEKS = {"1w": 1, "1m": 4, "3m": 13, "6m": 26, "1y": 52, "all": None}
_PERIOD_WORDS = {"week": "1w", "month": "1m", "year": "1y", "12m": "1y"}
_MOST_NAMED = 500


class _Dated(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def day(self) -> date: ...


_Round = TypeVar("_Round", bound=_Dated)


class Blindness(StrEnum):
    BLIND = "blind"
    NON_BLIND = "non-blind"
    MIXED = "mixed"

    @property
    def words(self) -> str:
        return {"blind": "blind", "non-blind": "not blind", "mixed": "blind and not blind, mixed"}[self]


@dataclass(frozen=True)
class RankingFilter:
    """The rounds, targets, servers and score of a comparison, and the rule for its order."""

    rounds: tuple[str, ...] = ()  # all, if empty
    period: str | None = None  # it ends at `until`, or with the latest results
    since: date | None = None
    until: date | None = None
    category: str | None = None
    state: str | None = None
    difficulty: str | None = None
    servers: tuple[str, ...] = ()  # compared on their common subset
    score: Score = RANKED_SCORES["oligo_lddt"]
    best_of_five: bool = False
    misses_as_zero: bool = False  # that mean orders the table, in place of the comparison in pairs
    blindness: Blindness | None = None  # by default the blind results, if there are any
    include_training: bool = False

    @classmethod
    def of_round(cls, round_name: str, is_blind: bool) -> Self:
        """Return the filter for one round's blind results, or for its others."""
        return cls((round_name,), blindness=Blindness.BLIND if is_blind else Blindness.NON_BLIND)

    @classmethod
    def read(
        cls, given: Mapping[str, str | None], servers: Sequence[str] = (), rounds: Sequence[str] = (), dashes: str = ""
    ) -> Self:
        """Make a filter from an address's parameters or a command's options, or raise an InputError.

        An empty value is as good as none. `dashes` goes before an option's name in messages.
        """
        text = {key: value.strip() for key, value in given.items() if value and value.strip()}

        def choice(key: str, choices: Collection[str]) -> str | None:
            typed = text.get(key, "").lower()
            typed = _PERIOD_WORDS.get(typed, typed) if key == "period" else typed
            spellings = {name.replace("-", "_"): name for name in choices}
            if typed and typed.replace("-", "_") not in spellings:
                raise InputError(f"{dashes}{key}: {typed[:40]!r} is none of {', '.join(choices)}")
            return spellings.get(typed.replace("-", "_"))

        def day(key: str) -> date | None:
            try:
                return read_day(text[key][:60]) if key in text else None
            except InputError as error:
                raise InputError(f"{dashes}{key}: {error}") from None

        if text.get("score", "").lower() in OF_SINGLE_TARGETS:
            raise InputError(
                f"{dashes}score: {text['score']} needs a superposition, so it is given for single targets only"
            )
        if max(len(servers), len(rounds)) > _MOST_NAMED:
            raise InputError(f"at most {_MOST_NAMED} servers and as many rounds can be named")
        blindness = choice("results", list(Blindness))
        filter_ = cls(
            rounds=tuple(dict.fromkeys(name.strip() for name in rounds if name.strip())),
            period=choice("period", PERIOD_WEEKS),
            since=day("from"),
            until=day("to"),
            category=choice("category", list(Category)),
            state=choice("state", list(OligomericState)),
            difficulty=choice("difficulty", list(Difficulty)),
            servers=tuple(name for name in servers if name.strip()),
            score=RANKED_SCORES[choice("score", RANKED_SCORES) or cls.score.name].for_ordering,
            best_of_five=choice("models", ("first", "best")) == "best",
            misses_as_zero=choice("order", ("paired", "misses-as-zero")) == "misses-as-zero",
            blindness=Blindness(blindness) if blindness else None,
            include_training=choice("training", ("exclude", "include")) == "include",
        )
        if filter_.since and filter_.until and filter_.since > filter_.until:
            raise InputError(f"{dashes}from {filter_.since} is after {dashes}to {filter_.until}")
        return filter_

    @property
    def blind(self) -> bool | None:
        """Whether the blind results count or the others, or None if both do."""
        return None if self.blindness is Blindness.MIXED else self.blindness is not Blindness.NON_BLIND

    def of_first_models(self) -> Self:
        """Return the filter without its choice of score, models and order, which confidence has no use for."""
        return replace(self, score=type(self).score, best_of_five=False, misses_as_zero=False)

    def among(self, rounds: Sequence[_Round]) -> list[_Round]:
        """Return those of these rounds that it names or that lie in its period. They must come oldest first."""
        kept = [row for row in rounds if (row.name in self.rounds if self.rounds else row.name != TRIAL_ROUND)]
        kept = [row for row in kept if (self.since or date.min) <= row.day <= (self.until or date.max)]
        if kept and not (self.since or self.rounds) and (weeks := PERIOD_WEEKS[self.period or "all"]):
            return [row for row in kept if ((self.until or kept[-1].day) - row.day).days < 7 * weeks]
        return kept

    def parameters(self) -> dict[str, str | tuple[str, ...]]:
        """Return the parameters of an address from which `read` makes this filter again."""
        values = {
            "period": self.period,
            "from": self.since,
            "to": self.until,
            "category": self.category,
            "state": self.state,
            "difficulty": self.difficulty,
            "score": self.score.name,
            "models": self.best_of_five and "best",
            "order": self.misses_as_zero and "misses-as-zero",
            "results": self.blindness,
            "training": self.include_training and "include",
        }
        return {key: str(value) for key, value in values.items() if value} | {
            "round": self.rounds,
            "server": self.servers,
        }

    def describe(self) -> str:
        """Put the filter into words for a caption, once its dates and blindness are settled."""
        days = f"{self.since} to {self.until}" if self.since != self.until else f"week of {self.since}"
        named = f"round{'s' * (len(self.rounds) > 1)} {', '.join(self.rounds)}"
        words = (
            named if self.rounds else days if self.since and self.until else "",
            self.blindness.words if self.blindness else "",
            "best of five" if self.best_of_five else "first models",
            self.category and f"category {self.category.replace('_', ' ')}",
            self.state and f"{self.state}s",
            self.difficulty and f"{self.difficulty} targets",
            "common subset" if len(self.servers) > 1 else "",
            "with targets from before training cut-offs" if self.include_training else "",
        )
        return "; ".join(filter(None, words))
