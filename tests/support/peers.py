"""Real HTTP and SMTP servers on loopback, which stand for participants and for the operator's mail server."""

import threading
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from aiosmtpd.controller import Controller

from cameo_ops.local.ports import free_port


class WebServer:
    """Records each request's fields in `requests`. `behaviour(handler, fields)` returns a status, or answers itself."""

    def __init__(self, behaviour=lambda handler, fields: 200, port=0):
        self.requests = []
        self.behaviour = behaviour
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.peer = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/submit"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(parse_qs(urlsplit(self.path).query))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_multipart = self.headers.get_content_type() == "multipart/form-data"
        self._answer(_form_data(self.headers["Content-Type"], body) if is_multipart else parse_qs(body.decode()))

    def _answer(self, fields):
        self.server.peer.requests.append(fields)
        if status := self.server.peer.behaviour(self, fields):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


def _form_data(content_type, body):
    """An uploaded file is a pair of its name and its bytes."""
    fields = {}
    form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
    for field in form.iter_parts():
        data, file_name = field.get_payload(decode=True), field.get_filename()
        name = field.get_param("name", header="Content-Disposition")
        fields.setdefault(name, []).append((file_name, data) if file_name else data.decode())
    return fields


def hang(handler, fields):
    handler.server.peer.closing.wait(60)


def dead_url():
    return f"http://127.0.0.1:{free_port()}/submit"


class Mailbox:
    """`refusal`, while it is set, is the answer to every recipient."""

    def __init__(self):
        self.mails = []
        self.refusal = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.original_content, policy=policy.default))
        return "250 OK"

    def find(self, recipient, words):
        """The one mail to that address with these words in its subject."""
        (mail,) = (mail for mail in self.mails if mail["To"] == recipient and words in mail["Subject"])
        return mail


@contextmanager
def mail_server(port=None, handler=Mailbox, **options):
    mailbox = handler()
    controller = Controller(mailbox, "127.0.0.1", port or free_port(), ready_timeout=60, **options)
    controller.start()
    mailbox.port = controller.port
    try:
        yield mailbox
    finally:
        controller.stop()


def part(mail, kind="plain"):
    return mail.get_body((kind,)).get_content()


def reply(*attachments, body="Our models.", to="cameo@localhost", subject="Results"):
    """A mail with (file name, bytes) attached."""
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "server@example.test", to, subject
    mail.set_content(body)
    for name, data in attachments:
        mail.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return mail


def eventually(look, seconds=60, pause=0.1):
    """The first true value of `look()`."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)
    return seen
