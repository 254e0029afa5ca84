"""The SMTP receiver under a stream of one-megabyte mails, and the cost of refusing bad ones.

python benchmarks/intake_speed.py [--mails 300] [--rate 20]
"""

import argparse
import gzip
import io
import os
import smtplib
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from email import policy
from email.message import EmailMessage
from pathlib import Path

import psutil
import sqlalchemy as sa

from cameo_ops import bundled
from cameo_ops.domain.errors import InputError
from cameo_ops.local.ports import answers, free_port
from cameo_ops.local.postgres.database import local_services
from cameo_ops.participants.profile import Profile, Registration
from cameo_ops.participants.replies.models import read_models
from cameo_ops.participants.replies.opening import read_reply
from cameo_ops.settings import load_settings
from cameo_ops.steps.accounts.servers import add_server
from cameo_ops.steps.calls import opening
from cameo_ops.steps.replies.checking import checks
from cameo_ops.steps.rounds.custom.creation import create_custom_round
from cameo_ops.steps.services import Services
from cameo_ops.store.tables import message, request

TARGET = bundled.bundled_file("2f91")
RECEIVER = """
import sys
from cameo_ops.courier.receiver import receiving
from cameo_ops.steps.services import open_services
with open_services() as services, receiving(services):
    sys.stdin.read()
"""


def five_models() -> bytes:
    """Real coordinates, so that compressing them takes as long as in earnest."""
    mail, model = EmailMessage(policy.SMTP), gzip.decompress(TARGET.read_bytes())
    mail.set_content("Our models.")
    atoms = b"".join(line for line in model.splitlines(True) if line.startswith(b"ATOM"))
    for rank in range(1, 6):
        data = (b"REMARK %d\n" % rank + atoms + b"END\n" + atoms.replace(b"ATOM  ", b"REMARK"))[:146_500]
        mail.add_attachment(data, maintype="chemical", subtype="x-pdb", filename=f"model_{rank}.pdb")
    return bytes(mail)


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def stream(services: Services, receiver: psutil.Process, port: int, count: int, rate: float) -> None:
    with services.engine.connect() as db:
        address = f"cameo+{db.scalar(sa.select(request.c.token))}@localhost"
    mail = five_models()

    def send(number: int) -> tuple[float, int]:
        time.sleep(max(0, start + number / rate - time.monotonic()))
        with smtplib.SMTP("127.0.0.1", port, "localhost") as client:
            client.sendmail("server@example.org", [address], b"Subject: %d\r\n" % number + mail)
        return time.monotonic() - start - number / rate, receiver.memory_info().rss

    used, start = cpu_seconds(receiver), time.monotonic()
    with ThreadPoolExecutor(16) as senders:
        delays, memory = zip(*senders.map(send, range(count)), strict=True)
    took, used = time.monotonic() - start, cpu_seconds(receiver) - used
    with services.engine.connect() as db:
        stored = db.scalar(sa.select(sa.func.count()).select_from(message))
    peaks = [max(memory[part * count // 4 : (part + 1) * count // 4]) / 1e6 for part in range(4)]
    print(f"{stored} mails of {len(mail) / 1e6:.2f} MB offered at {rate:g}/s, taken at {count / took:.1f}/s")
    print(f"delay until 250: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")
    print(f"receiver: {1000 * used / count:.0f} ms of CPU a mail; peak MB by quarter", *(f"{p:.0f}" for p in peaks))


def check_times(services: Services, count: int = 10) -> None:
    with checks.reply_checker(services) as checker:
        checks.check_next(services, checker)
        me = psutil.Process()
        processes = [me, *(child for child in me.children() if "cameo_ops.steps.workers.isolation" in child.cmdline())]
        used = sum(map(cpu_seconds, processes))
        for _ in range(count):
            checks.check_next(services, checker)
        print(f"check of a mail with five models: {(sum(map(cpu_seconds, processes)) - used) / count:.2f} s of CPU")


def attached(name: str, data: bytes) -> bytes:
    return f"Content-Type: application/octet-stream; name={name}\r\n\r\n".encode() + data


def refusals() -> None:
    zeros, archive = gzip.compress(bytes(100_000_000), 1), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as bombs:
        for number in range(20):
            bombs.writestr(f"{number}.gz", zeros * 3)
    header = (b"REMARK".ljust(79) + b"\n") * 2_375_000
    atoms = b"".join(b"ATOM  %5d  CA  ALA A%4d    %8.3f   0.000   0.000\n" % (n, n, 3.8 * n) for n in range(1, 200))
    models = b"".join(b"MODEL %d\n%bENDMDL\n" % (number, atoms) for number in range(1, 51))
    mails = {
        "gzip of 10 GB": attached("m.gz", zeros * 100),
        "zip of 20 gzips of 300 MB": attached("m.zip", archive.getvalue()),
        "gzip of a 190 MB header and 50 models": attached("m.gz", gzip.compress(header + models, 1)),
        "a million parts": b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 1_000_000,
        "nested 100,000 deep": b"Content-Type: message/rfc822\n\n" * 100_000,
    }
    for name, mail in mails.items():
        start = time.process_time()
        try:
            reason = read_reply(mail, read_models)[0].reason
        except InputError as error:
            reason = error.reason
        print(f"{name}: {reason} in {time.process_time() - start:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=300)
    parser.add_argument("--rate", type=float, default=20)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith("CAMEO_")]:
            del os.environ[name]
        port = free_port()
        os.environ.update(CAMEO_HOME=home, CAMEO_INTAKE__PORT=str(port), CAMEO_INTAKE__MAX_REPLIES=str(options.mails))
        with local_services(load_settings(Path(home))) as services:
            profile = Profile(url="http://127.0.0.1/never-asked")
            add_server(services, Registration(name="one", owner="one@example.org", profile=profile))
            create_custom_round(services, "speed", [TARGET])
            opening.open_call(services, "speed", ["one"])
            url = services.settings.database.url.get_secret_value()
            environment = os.environ | {"CAMEO_DATABASE__URL": url, "CAMEO_DATABASE__AIRFLOW_URL": url}
            with subprocess.Popen([sys.executable, "-c", RECEIVER], env=environment, stdin=subprocess.PIPE) as receiver:
                while not answers("127.0.0.1", port) and receiver.poll() is None:
                    time.sleep(0.1)
                stream(services, psutil.Process(receiver.pid), port, options.mails, options.rate)
            check_times(services)
    refusals()


if __name__ == "__main__":
    main()
