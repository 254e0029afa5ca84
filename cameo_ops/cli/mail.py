"""`cameo mail`: see the mails, and switch them for a recipient."""

import re
from collections.abc import Iterable
from email.message import EmailMessage
from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sa
import typer

from cameo_ops.cli.common.home import open_home
from cameo_ops.cli.common.options import JsonOption
from cameo_ops.cli.common.output import print_json, print_table, progress
from cameo_ops.domain.errors import InputError
from cameo_ops.local.postgres.database import local_services
from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.mail.rendering import render
from cameo_ops.reports.mails.closing import OF_A_ROUND, round_letters
from cameo_ops.reports.mails.examples import example_letter
from cameo_ops.settings import Settings, load_settings
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.mailing.subscriptions import PATH, recipients, switch, switched_off
from cameo_ops.steps.services import now
from cameo_ops.store.tables import outbox

command = typer.Typer(no_args_is_help=True, help="Preview the mails, or switch them off for a recipient.")

KindsArgument = Annotated[
    list[MailKind] | None,
    typer.Argument(case_sensitive=False, metavar="[KIND]...", help=f"Any of {', '.join(MailKind)}. Default: all."),
]
RecipientArgument = Annotated[str, typer.Argument(help="A server's owner, or the operator.")]


@command.command()
def preview(
    kinds: KindsArgument = None,
    round_name: Annotated[
        str | None, typer.Option("--round", help="The mails of a stored round. Default: invented data.")
    ] = None,
    to: Annotated[str | None, typer.Option(help="Only the mails to this address.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for .html, .txt and .eml files.")] = None,
) -> None:
    """Print mails, or write them to a folder, without sending them."""
    settings = load_settings()
    if round_name is None:
        letters = [example_letter(kind, settings) for kind in kinds or MailKind]
        progress("The data are invented. --round shows the mails of a stored round.")
    else:
        with local_services(settings) as services:
            aggregate(services)
            with services.snapshot() as db:
                wanted = kinds or OF_A_ROUND
                letters = [letter for kind in wanted for letter in round_letters(db, settings, round_name, kind)]
    letters = [letter for letter in letters if to is None or letter.recipient.lower() == to.strip().lower()]
    if not letters:
        progress("There is no such mail.")
    elif out:
        _write(letters, settings, out)
    else:
        for letter in letters:
            mail = _rendered(letter, settings)
            print(f"To: {mail['To']}\nSubject: {mail['Subject']}\n\n{_part(mail, 'plain')}")


def _rendered(letter: Letter, settings: Settings) -> EmailMessage:
    """Render a letter with a dead link to its subscriptions, so that a preview can be passed on."""
    return render(letter, settings.smtp, f"{settings.site.url}{PATH}/preview", now())


def _part(mail: EmailMessage, subtype: str) -> str:
    (part,) = (part for part in mail.walk() if part.get_content_type() == f"text/{subtype}")
    return str(part.get_content()).replace("\r\n", "\n")


def _write(letters: Iterable[Letter], settings: Settings, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for letter in letters:
            mail, name = _rendered(letter, settings), re.sub(r"[^\w.@+-]+", "-", letter.key)[:200]
            (folder / f"{name}.eml").write_bytes(mail.as_bytes())
            (folder / f"{name}.txt").write_text(_part(mail, "plain"), encoding="utf-8")
            (folder / f"{name}.html").write_text(_part(mail, "html"), encoding="utf-8")
            print(folder / f"{name}.html")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


@command.command()
def off(address: RecipientArgument, kinds: KindsArgument = None) -> None:
    """Stop mails to an address."""
    _switch(address, off=kinds or MailKind)


@command.command()
def on(address: RecipientArgument, kinds: KindsArgument = None) -> None:
    """Resume mails to an address."""
    _switch(address, on=kinds or MailKind)


def _switch(typed: str, **kinds: Iterable[MailKind]) -> None:
    address = typed.strip().lower()
    with open_home() as services:
        if address not in recipients(services):  # a slip of the keyboard must not look like success
            raise InputError(f"{typed!r} is neither a server's owner nor the operator. `cameo mail list` shows who is")
        switch(services, address, **kinds)
        print(f"Switched off for {address}: {', '.join(sorted(switched_off(services, address))) or 'nothing'}.")


@command.command("list")
def list_(as_json: JsonOption = False) -> None:
    """List the recipients, their switches and their unsent mails."""
    unsent = sa.select(outbox.c.recipient, outbox.c.error).where(outbox.c.next_attempt_at.is_not(None))
    with open_home() as services, services.engine.connect() as db:
        waiting = db.execute(unsent.order_by(outbox.c.id)).all()
        records: list[dict[str, Any]] = []
        for address in recipients(services):
            errors = [row.error for row in waiting if row.recipient.lower() == address]
            switches, error = sorted(switched_off(services, address)), next(filter(None, errors), "")
            records.append({"address": address, "off": switches, "waiting": len(errors), "error": error})
    if as_json:
        print_json(records)
    else:
        rows = ([row["address"], ", ".join(row["off"]), row["waiting"], row["error"]] for row in records)
        print_table(["Address", "Switched off", "Waiting", "Error"], rows)
