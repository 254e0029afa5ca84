"""Mails about registering and signing in."""

from cameo_ops.mail.letter import Letter, MailKind
from cameo_ops.participants.profile import Registration

_TITLES = {
    "confirm": "Confirm the registration of {}",
    "accepted": "{} is registered",
    "declined": "{} was not registered",
    "sign-in": "Your link to sign in",
}


def account_key(event: str, key: object) -> str:
    return f"{MailKind.ACCOUNT}:{event}:{key}"


def account_letter(event: str, key: str, recipient: str, server: str, url: str, days: float) -> Letter:
    """Return the mail to an owner about an `event` of their account: a key of `_TITLES`."""
    context = {"event": event, "url": url, "days": f"{days:g}"}
    return Letter(MailKind.ACCOUNT, account_key(event, key), recipient, _TITLES[event].format(server), context)


def application_letter(operator: str, number: int, registration: Registration, url: str) -> Letter:
    """Return the mail that asks the operator to decide on a registration."""
    context = {"number": number, "registration": registration, "url": url}
    title = f"{registration.name} waits for your approval"
    return Letter(MailKind.APPLICATION, f"{MailKind.APPLICATION}:{number}", operator, title, context)
