"""Sends a model to the reply address, as a server would, and sees it through intake."""

import gzip
import smtplib
import time
from contextlib import ExitStack
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid

from cameo_ops import bundled
from cameo_ops.courier.receiver import receiving
from cameo_ops.domain.errors import CameoError, InputError
from cameo_ops.local import ports
from cameo_ops.mail import transport
from cameo_ops.participants.replies.headers import header_of, recipient_tokens
from cameo_ops.participants.requests.tokens import reply_address
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.replies.receiving import mailbox, probes
from cameo_ops.steps.replies.receiving.intake import Channel
from cameo_ops.steps.services import Services, now
from cameo_ops.steps.tasks.models import check_reply

_LOOK_SECONDS = 2.0


def send_probe(services: Services, seconds: float) -> str:
    """Mail a model, and say in words how it arrived. Raises CameoError if it did not, or not whole."""
    settings, token = services.settings, probes.new_probe(services)
    address = reply_address(settings.intake.reply_address, token)
    model = gzip.decompress(bundled.bundled_file("1lfm").read_bytes())  # the smallest
    start = time.monotonic()
    with ExitStack() as stack:
        if ports.is_free(settings.intake.host, settings.intake.port):  # else the courier listens
            stack.enter_context(receiving(services))
        _send(services, _mail(settings.smtp.sender, address, token, model))
        while True:
            if settings.imap.host:
                mailbox.fetch_mail(services)
            if arrival := probes.arrival_of(services, token):
                break
            if time.monotonic() - start > seconds:
                raise CameoError(f"A mail to {address} was sent, and has not arrived after {seconds:g} s")
            time.sleep(_LOOK_SECONDS)
    took, mail = time.monotonic() - start, services.files.get(arrival.file)
    is_routed = arrival.channel == Channel.SMTP or token in recipient_tokens(header_of(mail))
    if not (is_routed or settings.intake.by_title_only):
        raise CameoError(f"A mail to {address} arrived with its token in no header")
    with checks.reply_checker(services) as checker:
        try:
            parts = check_reply(mail, (), checker.call)
        except InputError:
            parts = []
    if [(part.data, part.reason) for part in parts] != [(model, None)]:
        raise CameoError(f"A mail to {address} arrived, but its attachment was removed or changed on the way")
    return f"A model mailed to {address} came by {arrival.channel.upper()} within {took:.0f} s and was accepted"


def _mail(sender: str, address: str, token: str, model: bytes) -> EmailMessage:
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = sender, address, "[cameo-ops] Test of the reply address"
    mail["Date"], mail["Message-ID"] = format_datetime(now()), make_msgid(domain=sender.rpartition("@")[2])
    mail["Auto-Submitted"], mail[probes.HEADER] = "auto-generated", token
    mail.set_content("`cameo doctor --live` sent this mail. It can be deleted.")
    mail.add_attachment(model, maintype="application", subtype="octet-stream", filename="model_1.pdb")
    return mail


def _send(services: Services, mail: EmailMessage) -> None:
    """Send through the mail server or, if none is set, straight to the receiver."""
    settings = services.settings
    if not settings.smtp.host:
        receiver = {"host": ports.reachable(settings.intake.host), "port": settings.intake.port}
        settings = settings.changed(smtp=receiver | {"security": "none", "user": ""})
    try:
        with transport.connect(settings.smtp) as client:
            client.send_message(mail)
    except smtplib.SMTPException as error:
        raise CameoError(f"The mail to {mail['To']} was not taken: {error}") from error
