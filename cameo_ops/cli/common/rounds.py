"""Readies a round for a command that hands its targets to a program or a server."""

import re

from cameo_ops.cli.common.output import warn
from cameo_ops.cli.common.templates import checked_mirror, reading_bar
from cameo_ops.domain.days import read_day
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.weeks import week_of
from cameo_ops.steps.calls.opening import is_blind_now
from cameo_ops.steps.rounds.custom.recognition import recognise_round
from cameo_ops.steps.rounds.replay import prepare_week
from cameo_ops.steps.services import Services
from cameo_ops.store import queries


def stored_round(services: Services, name_or_day: str, archive: str = "") -> str:
    """Return the name of that round, or of that day's week. A past week is stored and selected if need be."""
    with services.engine.connect() as db:
        stored = queries.find_round(db, name_or_day)
        if stored and not stored.week:  # a custom round
            return stored.name
        try:
            week = (stored and stored.week) or week_of(read_day(name_or_day))
        except InputError:
            if re.fullmatch(r"[\d\s./-]+", name_or_day):
                raise
            return queries.get_round(db, name_or_day).name  # raises, with the names of those that there are
        stored = stored or queries.find_round(db, week.isoformat())
        if stored and (stored.name != str(week) or is_blind_now(db, stored)):
            return stored.name
    return prepare_week(services, week, checked_mirror(archive))


def recognise(services: Services, round_name: str) -> None:
    """Look for a round's own structures among the templates, before a program is told the last day for templates.

    Only an outage, which will pass, stops the command.
    """
    try:
        warn(*recognise_round(services, round_name, reading_bar, again=True))
    except InputError as error:
        warn(f"the round's structures cannot be looked for among the templates. {error}")
