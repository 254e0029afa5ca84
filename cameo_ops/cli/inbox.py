"""`cameo inbox`: mail that could not be routed, and replies that were refused."""

import sys
from typing import Annotated

import sqlalchemy as sa
import typer

from cameo_ops.cli.common.home import open_home, open_stored_home
from cameo_ops.cli.common.options import AnyRoundArgument, JsonOption, ServerArgument, TargetArgument
from cameo_ops.cli.common.output import print_json, print_table, progress
from cameo_ops.cli.common.scoring import score_round
from cameo_ops.domain.reasons import describe_reason, in_words
from cameo_ops.reports.rounds.requests import verdicts
from cameo_ops.steps.replies import routing
from cameo_ops.steps.replies.checking import rechecks
from cameo_ops.store.queries import get_round
from cameo_ops.store.tables import message, unrouted

command = typer.Typer(help="Sort out stray mail and refused replies.")

MailArgument = Annotated[int, typer.Argument(metavar="MAIL", help="Its number in the list.")]

_UNPRINTABLE = bytes([*range(9), *range(11, 32), *range(127, 256)])


@command.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        list_mails()


@command.command("list")
def list_mails(
    everything: Annotated[bool, typer.Option("--all", help="Also dismissed mail, bounces and auto-replies.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the mails that belong to no request, oldest first."""
    which = unrouted.c.request.is_(None) if everything else unrouted.c.is_waiting
    with open_home() as services:
        routing.route_all(services)
        with services.engine.connect() as db:
            mails = db.execute(sa.select(unrouted).where(which).order_by(unrouted.c.received_at, unrouted.c.id)).all()
    if as_json:
        print_json(
            {"mail": mail.id, "received_at": mail.received_at.isoformat(), "waiting": mail.is_waiting}
            | {"sender": mail.sender, "subject": mail.subject, "reason": mail.reason, "detail": mail.detail}
            for mail in mails
        )
    elif mails:
        rows = (
            [mail.id, f"{mail.received_at:%F %T}", mail.sender, mail.subject[:80], in_words(mail.reason or "")]
            for mail in mails
        )
        print_table(["Mail", "Received (UTC)", "From", "Subject", "Reason"], rows)
    else:
        print("No mail is waiting.")


@command.command()
def show(mail: MailArgument) -> None:
    """Print a mail as it came, for a pager or for `cameo check`."""
    with open_home() as services:
        content = routing.read_unrouted(services, mail)
    if sys.stdout.isatty():  # a stranger's control characters must not reach the terminal
        content = content.translate(None, _UNPRINTABLE)
    sys.stdout.buffer.write(content)


@command.command()
def assign(mail: MailArgument, target: TargetArgument, server: ServerArgument, as_json: JsonOption = False) -> None:
    """Take a mail as a server's reply about a target, and check it.

    It keeps the time at which it came.
    """
    with open_home() as services:
        message_id = routing.assign(services, mail, target, server)
        with services.engine.connect() as db:
            parts = verdicts(db, message.c.id == message_id)
    if as_json:
        print_json(part.record() for part in parts)
    else:
        rows = ([part.rank, part.file_name, _verdict(part.reason, part.detail)] for part in parts)
        print_table(["Model", "File", "Verdict"], rows)


@command.command()
def dismiss(mails: Annotated[list[int], typer.Argument(metavar="MAIL...", help="Their numbers in the list.")]) -> None:
    """Take mails off the list.

    They stay stored, and can still be assigned.
    """
    with open_home() as services:
        routing.dismiss(services, mails)
    progress(f"Dismissed {len(set(mails))}.")


@command.command()
def recheck(round_name: AnyRoundArgument = None, as_json: JsonOption = False) -> None:
    """Check refused replies again, as after an upgrade.

    What is now accepted is scored. Times of arrival stay.
    """
    with open_stored_home(round_name) as services:
        if round_name:
            with services.engine.connect() as db:
                get_round(db, round_name)
        replies = list(rechecks.recheck(services, round_name))
        records = [
            {"target": reply.target, "server": reply.server, **verdict.record(), "changed": verdict in reply.changed}
            for reply in replies
            for verdict in reply.verdicts
        ]
        changed = [record for record in records if record["changed"]]
        if as_json:
            print_json(records)
        elif changed:
            keys = ("target", "server", "reply", "model")
            rows = ([*map(record.get, keys), _verdict(record["reason"], record["detail"])] for record in changed)
            print_table([*map(str.title, keys), "Verdict"], rows)
        pruned = sum(reply.is_pruned for reply in replies)
        progress(
            f"Replies checked again: {len(replies) - pruned}. Verdicts changed: {len(changed)}."
            + (f" Replies that are pruned, and cannot be checked: {pruned}." if pruned else "")
        )
        for name in sorted({reply.round for reply in replies if reply.may_need_scoring}):
            score_round(services, name)


def _verdict(reason: str | None, detail: str) -> str:
    return describe_reason(reason, detail) if reason else f"accepted: {detail}".removesuffix(": ")
