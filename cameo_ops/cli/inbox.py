"""`cameo inbox`: mail that could not be routed, and replies that were refused."""

import sys
from typing import Annotated

import sqlalchemy as sa
import typer

from cameo_ops.cli.common.output import JsonOption, print_json, print_table, progress
from cameo_ops.cli.rescore import score_round
from cameo_ops.cli.results import settings_for
from cameo_ops.local.postgres.database import local_services
from cameo_ops.reports.rounds.verdicts import verdicts
from cameo_ops.settings import load_settings
from cameo_ops.steps.replies import rechecks, routing
from cameo_ops.store.queries import get_round
from cameo_ops.store.tables import message
from cameo_ops.store.tables.replies import unrouted

command = typer.Typer(help="Mail that could not be routed to a request, and replies that were refused.")

MailId = Annotated[int, typer.Argument(metavar="MAIL", help="Its number in the list.")]


@command.callback(invoke_without_command=True)
def _alone(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        list_mails()


@command.command("list")
def list_mails(
    everything: Annotated[bool, typer.Option("--all", help="Also dismissed mail, bounces and auto-replies.")] = False,
    as_json: JsonOption = False,
) -> None:
    """The mails that wait to be assigned, oldest first."""
    which = unrouted.c.request.is_(None) if everything else unrouted.c.is_waiting
    with local_services(load_settings()) as services:
        routing.route_all(services)
        with services.engine.connect() as db:
            mails = db.execute(sa.select(unrouted).where(which).order_by(unrouted.c.received_at, unrouted.c.id)).all()
    if as_json:
        keys = ("sender", "subject", "reason", "detail")
        print_json(
            {"mail": mail.id, "received_at": mail.received_at.isoformat(), "waiting": mail.is_waiting}
            | {key: getattr(mail, key) for key in keys}
            for mail in mails
        )
    elif mails:
        rows = [(str(m.id), f"{m.received_at:%F %T}", m.sender, m.subject[:80], m.reason or "") for m in mails]
        print_table(("mail", "received (UTC)", "from", "subject", "reason"), rows)
    else:
        print("No mail is waiting.")


@command.command()
def show(mail: MailId) -> None:
    """Write the mail as it came to standard output, for a pager or for `cameo check`."""
    with local_services(load_settings()) as services:
        content = routing.content_of(services, routing.get_unrouted(services, mail))
    if sys.stdout.isatty():  # a stranger's control characters must not reach the terminal
        content = content.translate(None, bytes([*range(9), *range(11, 32), *range(127, 256)]))
    sys.stdout.buffer.write(content)


@command.command()
def assign(
    mail: MailId,
    target: Annotated[str, typer.Argument(help="As in 2026-05-16_00000012.")],
    server: Annotated[str, typer.Argument(help="Its name, or serverN.")],
    as_json: JsonOption = False,
) -> None:
    """Take a mail as a server's reply about a target, with the time at which it came, and check it."""
    with local_services(load_settings()) as services:
        message_id = routing.assign(services, mail, target, server)
        with services.engine.connect() as db:
            found = verdicts(db, message.c.id == message_id)
    if as_json:
        print_json(found)
    else:
        rows = [(str(v["model"] or ""), v["file"] or "", v["reason"] or "accepted", v["detail"]) for v in found]
        print_table(("model", "file", "verdict", "detail"), rows)


@command.command()
def dismiss(mails: Annotated[list[int], typer.Argument(metavar="MAIL...")]) -> None:
    """Take mails off the list. They stay stored, and can still be assigned."""
    with local_services(load_settings()) as services:
        routing.dismiss(services, mails)
    progress(f"Dismissed {len(set(mails))}.")


@command.command()
def recheck(
    round_name: Annotated[str | None, typer.Argument(metavar="[ROUND]", help="Default: every round.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check refused replies again, as after an upgrade, and score what is accepted. Times of arrival stay."""
    with local_services(settings_for(round_name)) as services:
        if round_name:
            with services.engine.connect() as db:
                get_round(db, round_name)
        replies = list(rechecks.recheck(services, round_name))
        lines = [{"target": r.target, "server": r.server} | verdict for r in replies for verdict in r.verdicts]
        changed = [line for line in lines if line["changed"]]
        if as_json:
            print_json(lines)
        elif changed:
            headings = ("target", "server", "reply", "model", "verdict", "detail")
            cells = (line | {"verdict": line["reason"] or "accepted"} for line in changed)
            print_table(headings, [tuple(str(line[key] or "") for key in headings) for line in cells])
        pruned = sum(reply.is_pruned for reply in replies)
        progress(
            f"Replies checked again: {len(replies) - pruned}. Verdicts changed: {len(changed)}."
            + (f" Replies that are pruned, and cannot be checked: {pruned}." if pruned else "")
        )
        for name in sorted({reply.round for reply in replies if reply.may_need_scoring}):
            score_round(services, name)
