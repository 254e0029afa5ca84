import base64
import json
import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from cameo_ops.mail import transport
from cameo_ops.settings import Smtp
from tests.support.peers import Mailbox, WebServer, mail_server, reply

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


class OAuthMailbox(Mailbox):
    async def auth_XOAUTH2(self, server, arguments):
        """Google's dialogue: a refusal is a challenge, which wants an empty answer."""
        is_good = base64.b64decode(arguments[1]) == b"user=cameo\x01auth=Bearer for-good\x01\x01"
        if not is_good:
            assert await server.challenge_auth('{"status":"401"}') == b""
        return AuthResult(success=is_good, handled=False)


@pytest.fixture(params=["starttls", "tls"])
def secured(request, tmp_path, monkeypatch):
    """A mail server that wants TLS and a login, and settings that fit it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"cameo", b"secret"), handled=False)

    tls = (
        {"tls_context": context} if request.param == "starttls" else {"ssl_context": context, "auth_require_tls": False}
    )
    with mail_server(handler=OAuthMailbox, authenticator=authenticator, auth_required=True, **tls) as mailbox:
        yield mailbox, {"host": "127.0.0.1", "port": mailbox.port, "security": request.param, "user": "cameo"}


def test_mail_goes_out_over_tls_with_a_login(secured):
    mailbox, values = secured
    with transport.connect(Smtp(**values, password="secret")) as client:
        client.send_message(reply())
    assert len(mailbox.mails) == 1
    with pytest.raises(OSError, match="535"), transport.connect(Smtp(**values, password="wrong")):
        pass


def test_an_unknown_certificate_gets_no_password(secured, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ssl.SSLCertVerificationError), transport.connect(Smtp(**secured[1], password="secret")):
        pass


def test_a_password_that_smtplib_cannot_send_fails_like_a_wrong_one(secured):
    with pytest.raises(OSError, match="plain ASCII"), transport.connect(Smtp(**secured[1], password="sécret")):
        pass


def test_xoauth2(secured, home):
    mailbox, values = secured

    def grant(handler, fields):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(json.dumps({"access_token": f"for-{fields['refresh_token'][0]}"}).encode())

    with WebServer(grant) as provider:
        values |= {"oauth_token_url": provider.url, "oauth_client_id": "cameo"}
        with transport.connect(Smtp(**values, oauth_refresh_token="good")) as client:
            client.send_message(reply())
        with pytest.raises(OSError, match="535"), transport.connect(Smtp(**values, oauth_refresh_token="revoked")):
            pass
    assert len(mailbox.mails) == 1
