"""What surrounds the service in a fault drill: participants, a mail server that can be taken away, a small volume."""

import asyncio
import errno
import queue
import smtplib
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from email import policy
from pathlib import Path

from aiosmtpd.controller import Controller

from cameo_ops.local.ports import free_port
from tests.support.peers import Mailbox, WebServer, reply

VOLUME_MEGABYTES = 32
_OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


class Participant:
    """Takes a while to accept a request, and mails `models(sequence)` later. It retries as a mail relay does."""

    def __init__(self, models, intake_port, seconds):
        self.acknowledged = []  # the mails that got a 250
        self.put_off = 0  # answers of "try again later"
        self.web = WebServer(self._accept)
        self._models, self._intake_port, self._seconds = models, intake_port, seconds
        self._spool = queue.Queue()

    def __enter__(self):
        self.web.__enter__()
        threading.Thread(target=self._deliver, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.web.__exit__()
        self._spool.put(None)

    @property
    def has_mail_to_send(self):
        return self._spool.unfinished_tasks > 0

    def _accept(self, handler, fields):
        (address,), (title,) = fields["email"], fields["title"]
        models = enumerate(self._models(fields["sequence"][0]), 1)
        mail = reply(*((f"model_{rank}.pdb", data) for rank, data in models), to=address, subject=title)
        mail["Message-ID"] = f"<{title}@example.test>"
        mail.set_boundary("models")  # a request that comes twice gets the same answer
        self._spool.put((address, mail.as_bytes(policy=policy.SMTP)))
        self.web.closing.wait(self._seconds)
        return 200

    def _deliver(self):
        for address, mail in iter(self._spool.get, None):
            while not self.web.closing.wait(2 * self._seconds) and not self._is_taken(address, mail):
                self.web.closing.wait(0.5)
            self._spool.task_done()

    def _is_taken(self, address, mail):
        """A final refusal is taken at its word, as a relay would: that model is then lost, and the drill fails."""
        try:
            with smtplib.SMTP("127.0.0.1", self._intake_port, "localhost", timeout=60) as client:
                client.sendmail("server@example.test", [address], mail)
                self.acknowledged.append(mail)
            return True
        except smtplib.SMTPRecipientsRefused as error:
            status = error.recipients[address][0]
        except smtplib.SMTPResponseException as error:
            status = error.smtp_code
        except OSError:
            return False
        self.put_off += 400 <= status < 500
        return status >= 500


class MailServer(Mailbox):
    """Keeps a mail a while before it acknowledges it, so that kills find some in flight."""

    def __init__(self, seconds):
        super().__init__()
        self.port = free_port()
        self.arrivals = defaultdict(list)  # by Message-ID
        self._seconds, self._controller = seconds, None

    async def handle_DATA(self, server, session, envelope):
        answer = await super().handle_DATA(server, session, envelope)
        self.arrivals[self.mails[-1]["Message-ID"]].append(time.monotonic())
        await asyncio.sleep(self._seconds)
        return answer

    def __enter__(self):
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60)
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    @contextmanager
    def away(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()


def can_mount():
    try:
        probe = subprocess.run(
            [*_OWN_MOUNTS, "mount", "-t", "tmpfs", "probe", "/tmp"], capture_output=True, check=False
        )
    except FileNotFoundError:
        return False
    return probe.returncode == 0


@contextmanager
def scratch_volume(mount_point):
    """A tmpfs in a mount namespace of its own, which needs no privilege and goes with the process that holds it."""
    mount_point.mkdir()
    script = f'mount -t tmpfs -o size={VOLUME_MEGABYTES}m drill "$0" && echo mounted && exec cat'
    command = [*_OWN_MOUNTS, "sh", "-c", script, mount_point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n", "no tmpfs can be mounted here"
        yield Path(f"/proc/{holder.pid}/root{mount_point.resolve()}")


@contextmanager
def filled(volume):
    """Writes no more than the volume should hold, so that a mistake cannot fill another disk."""
    with ExitStack() as stack:
        stack.callback((volume / "ballast").unlink)
        with (volume / "ballast").open("wb", buffering=0) as ballast:
            try:
                for _ in range(VOLUME_MEGABYTES + 1):
                    ballast.write(bytes(2**20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            else:
                raise AssertionError(f"{volume} is larger than a scratch volume")
        yield
