"""A mail with a text and an HTML part. Both come from one template, so they cannot say different things."""

import re
from datetime import datetime
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from functools import cache
from urllib.parse import quote

import jinja2

from cameo_ops.mail import filters
from cameo_ops.mail.letter import Letter
from cameo_ops.settings import Smtp

TAG = "[cameo-ops]"

# Raw headers stay as they are. Folding would turn a long link into encoded words, which no client follows.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


def render(letter: Letter, smtp: Smtp, switch_url: str, now: datetime) -> EmailMessage:
    """Make the message of a letter. `switch_url` is the page on which its recipient switches such mails off."""
    switch_url = quote(switch_url, safe=":/[]%")
    mail = EmailMessage(_POLICY)
    for name, address in {"From": smtp.sender, "To": letter.recipient, "Reply-To": smtp.operator}.items():
        mail.set_raw(name, filters.one_line(address))
    mail["Subject"] = _for_a_header(f"{TAG} {letter.title}")
    mail["Date"] = format_datetime(now)
    mail.set_raw("Message-ID", make_msgid(domain=smtp.sender.rpartition("@")[2]))
    mail["Auto-Submitted"] = "auto-generated"  # keeps holiday notices away
    mail["X-Auto-Response-Suppress"] = "OOF, AutoReply"  # the same for Exchange
    by_mail = f"mailto:{quote(smtp.operator, safe='@')}?subject=unsubscribe%20{letter.kind}"
    mail.set_raw("List-Unsubscribe", f"<{switch_url}>, <{by_mail}>")
    if switch_url.startswith("https://"):  # RFC 8058 allows no other
        mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"

    context = {**letter.context, "title": letter.title, "switch_url": switch_url}
    context["is_to_operator"] = letter.recipient == smtp.operator
    text, html = (environment(form).get_template(f"{letter.kind}.j2").render(context) for form in ("txt", "html"))
    mail.set_content(re.sub(r"\n{3,}", "\n\n", text).replace(filters.TIE, " "))
    mail.add_alternative(html, subtype="html")
    for name, content in letter.tables.items():
        mail.add_attachment(content, "text", "csv", filename=_for_a_header(name), params={"charset": "utf-8"})
    return mail


def _for_a_header(text: str) -> str:
    """Make text safe for a header. An encoded word would be decoded, and can hold a line break too."""
    return filters.one_line(text).replace("=?", "= ?")


@cache
def environment(form: str) -> jinja2.Environment:
    """Return the templates for `txt` or `html`. They extend `layout` and use `ui`, which differ between the two."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("cameo_ops.email_templates", ""),
        autoescape=form == "html",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
        # PostgreSQL's text is sound, but an exception's may hold lone surrogates, which cannot be encoded.
        finalize=filters.encodable,
    )
    templates.filters.update(filters.FILTERS)
    templates.globals.update(
        TIE=filters.TIE, layout=f"layout.{form}.j2", ui=templates.get_template(f"parts.{form}.j2").module
    )
    return templates
