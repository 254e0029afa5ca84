"""The demo's participants: baselines behind real HTTP servers that answer by real mail."""

import smtplib
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs

from cameo_ops.baselines import Prediction, Predictor
from cameo_ops.domain.entries import Ligand
from cameo_ops.local.ports import LOOPBACK
from cameo_ops.templates.library import TemplateView

_MAX_REQUEST_BYTES = 1_000_000


@contextmanager
def serving(predictor: Predictor, templates: TemplateView, sender: str, smtp_port: int) -> Iterator[str]:
    """Serve a predictor for the block, and yield its URL. It knows the request and the templates, and no more."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            length = min(int(self.headers.get("Content-Length", 0)), _MAX_REQUEST_BYTES)
            form = parse_qs(self.rfile.read(length).decode())
            if not form.keys() >= {"title", "sequence", "email"}:
                self.send_error(HTTPStatus.BAD_REQUEST, "title, sequence and email are needed")
                return
            ligands = [Ligand("LIG", inchi=text) for text in form.get("ligand", ())]
            model = predictor.predict(form["sequence"], templates, ligands)
            # Mail first: if the demo is interrupted in between, the request is repeated and no model is lost.
            mail = _reply(sender, form["email"][0], form["title"][0], model)
            with smtplib.SMTP(LOOPBACK, smtp_port, "localhost", timeout=60) as client:
                client.send_message(mail)
            self.send_response(HTTPStatus.NO_CONTENT)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            """Requests are recorded by the service, and would garble the demo's progress."""

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/predict"
        finally:
            server.shutdown()


def _reply(sender: str, recipient: str, title: str, model: Prediction | None) -> EmailMessage:
    mail = EmailMessage()
    mail["From"], mail["To"] = sender, recipient
    mail["Subject"] = title if model else f"{title}: no template found"
    mail.set_content("The model is attached." if model else "No template was found for this target.")
    for name, content in model.files.items() if model else ():
        mail.add_attachment(content, maintype="application", subtype="octet-stream", filename=name)
    return mail
