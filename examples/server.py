"""The smallest prediction server: it takes a request by HTTP, and mails a model to the reply address.

Usage: python examples/server.py --port 8700 --smtp-port 2525

`predict` stands in for a method. A real server would also queue its jobs, so that none is lost in a restart.
"""

import argparse
import gzip
import smtplib
from email.message import EmailMessage
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs

STORED_MODEL = Path(__file__).parent / "predictions/best-hit/1lfm.pdb.gz"


def predict(sequences: list[str]) -> bytes:
    """Return a model of cytochrome c in PDB format, whatever the sequences are."""
    return gzip.decompress(STORED_MODEL.read_bytes())


def mail_model(model: bytes, title: str, reply_address: str) -> None:
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "server@example.org", reply_address, title
    mail.add_attachment(model, maintype="chemical", subtype="x-pdb", filename="model_1.pdb")
    with smtplib.SMTP("127.0.0.1", options.smtp_port, local_hostname="localhost") as smtp:
        smtp.send_message(mail)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        # Accept the request before the work starts: the service waits only 30 seconds for this answer.
        self.send_response(HTTPStatus.ACCEPTED)
        self.send_header("Content-Length", "0")
        self.end_headers()
        mail_model(predict(form["sequence"]), form["title"][0], form["email"][0])

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet, since the guide runs this in the background of its terminal."""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8700, help="where requests arrive")
    parser.add_argument("--smtp-port", type=int, default=2525, help="the mail server on this machine")
    options = parser.parse_args()
    HTTPServer(("127.0.0.1", options.port), Handler).serve_forever()
