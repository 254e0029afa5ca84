"""The SMTP server that takes replies. It accepts mail only for our own reply addresses, and never relays."""

import asyncio
import logging
import ssl
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any, AnyStr, cast

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session, syntax

from cameo_ops.domain.errors import CameoError
from cameo_ops.steps.replies.receiving.intake import Channel, FloodError
from cameo_ops.steps.replies.receiving.mails import receive_mail, takes_address
from cameo_ops.steps.services import Services

log = logging.getLogger(__name__)

MAX_RECIPIENTS = 100
MAX_CONNECTIONS = 100
MAX_REFUSALS = 20  # unknown recipients in one connection
STORING_THREADS = 4  # only these hold a whole mail in memory

_SPOOL_BYTES = 256_000  # a larger mail waits on disk
_END_OF_MAIL = b"\r\n.\r\n"


class _Handler:
    """Decides on each recipient, and stores the mails. One serves all connections."""

    def __init__(self, services: Services, storing: ThreadPoolExecutor) -> None:
        self._services = services
        self._storing = storing
        self.connections: set[SMTP] = set()

    async def handle_RCPT(
        self, connection: "_Connection", session: Session, envelope: Envelope, address: str, _: Any
    ) -> str:
        if len(envelope.rcpt_tos) >= MAX_RECIPIENTS:
            return "452 4.5.3 Too many recipients"
        if connection.refusals >= MAX_REFUSALS:
            connection.loop.call_soon(connection.hang_up)
            return "421 4.7.0 Too many unknown recipients"
        if not await asyncio.to_thread(takes_address, self._services, address):
            connection.refusals += 1
            log.warning("Refused mail from %s to %r, which names no request", session.peer, address)
            return "550 5.1.1 No request has this reply address"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_exception(self, error: Exception) -> str:
        """Ask for another try. On the default answer, a final 500, the sender would give up a model by our fault."""
        log.error("Could not take a mail", exc_info=error)
        return "451 4.3.0 Not stored, try again later"

    async def store(self, recipients: list[str], spool: IO[bytes]) -> str:
        return await asyncio.get_running_loop().run_in_executor(self._storing, self._store, recipients, spool)

    def _store(self, recipients: list[str], spool: IO[bytes]) -> str:
        spool.seek(0)
        mail = (b"\r\n" + spool.read()).replace(b"\r\n.", b"\r\n")[2:-2]  # doubled dots: RFC 5321, 4.5.2
        try:
            receive_mail(self._services, mail, Channel.SMTP, recipients)
        except FloodError as error:
            return f"552 5.2.2 Not stored: {error}"
        return "250 Stored"


class _WithReader(asyncio.StreamReaderProtocol):
    """Keeps the stream that aiosmtpd's `SMTP` hands to asyncio, for which it has no public attribute."""

    def __init__(self, reader: asyncio.StreamReader, *arguments: Any, **options: Any) -> None:
        super().__init__(reader, *arguments, **options)
        self.reader = reader


class _Connection(SMTP, _WithReader):
    """The dialogue with one sender."""

    line_length_limit = 100_000  # the size of the reads; commands have a limit of their own
    refusals = 0  # of unknown recipients

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.event_handler.connections.add(self)
        if len(self.event_handler.connections) > MAX_CONNECTIONS:
            peer = transport.get_extra_info("peername")
            log.warning("Refused a connection from %s: %d are open", peer, MAX_CONNECTIONS)
            cast(asyncio.Transport, transport).write(b"421 4.3.2 Too many connections\r\n")
            self.hang_up()

    def connection_lost(self, error: Exception | None) -> None:
        self.event_handler.connections.discard(self)
        super().connection_lost(error)

    def hang_up(self) -> None:
        if self.transport:
            self.transport.close()

    async def push(self, status: AnyStr) -> None:
        if isinstance(status, str) and status.startswith("552 Error"):  # aiosmtpd's own answer to a declared size
            peer = self.session and self.session.peer
            log.warning("Refused a mail from %s that announced over %d bytes", peer, self.data_size_limit)
        await super().push(status)

    @syntax("DATA")
    async def smtp_DATA(self, arg: str | None) -> None:
        """Spool a mail and store it. aiosmtpd's own method keeps it in memory, and refuses scripts' long lines."""
        envelope = self.envelope
        if not (envelope and envelope.rcpt_tos):
            await self.push("503 5.5.1 No recipient yet")
            return
        await self.push("354 End data with <CR><LF>.<CR><LF>")
        self.envelope = Envelope()  # for the connection's next mail
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            if await self._read_into(spool):
                await self.push(await self.event_handler.store(envelope.rcpt_tos, spool))
            else:
                log.warning("Refused a mail from %r of over %d bytes", envelope.mail_from, self.data_size_limit)
                await self.push(f"552 5.3.4 The limit is {self.data_size_limit} bytes")

    async def _read_into(self, spool: IO[bytes]) -> bool:
        """Read the mail, with its closing dot. Returns False if it is too large."""
        tail, room, fault = b"\r\n", (self.data_size_limit or 0) + len(b".\r\n"), None
        while tail != _END_OF_MAIL:
            try:
                chunk = await self.reader.readuntil(b".\r\n")
            except asyncio.LimitOverrunError as error:
                chunk = await self.reader.read(error.consumed)
            tail, room = (tail + chunk[-len(_END_OF_MAIL) :])[-len(_END_OF_MAIL) :], room - len(chunk)
            if room >= 0:
                try:
                    spool.write(chunk)
                except OSError as error:  # read on, or the rest of the mail would be taken for commands
                    room, fault = -1, error
        if fault:
            raise fault
        return room >= 0


class _Controller(Controller):
    def factory(self) -> SMTP:
        return _Connection(self.handler, **self.SMTP_kwargs)


def _tls(certificate_file: str) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate_file)
    except OSError as error:
        raise CameoError(f"{certificate_file} is no PEM file with a certificate and its key: {error}") from error
    return context


@contextmanager
def receiving(services: Services) -> Iterator[None]:
    """Listen for mail, in a thread of its own, until the block ends."""
    settings = services.settings.intake
    with ThreadPoolExecutor(STORING_THREADS) as storing:
        controller = _Controller(
            _Handler(services, storing),
            hostname=settings.host,
            port=settings.port,
            ready_timeout=60,
            data_size_limit=settings.max_bytes,
            server_hostname=settings.plain_address.rpartition("@")[2],
            ident="cameo-ops",
            tls_context=_tls(settings.certificate_file) if settings.certificate_file else None,
        )
        controller.start()
        try:
            yield
        finally:
            controller.stop()
