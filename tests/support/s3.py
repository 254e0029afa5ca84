"""A real S3 server on loopback: SeaweedFS."""

import json
import os
from contextlib import contextmanager, suppress

import fsspec

from cameo_ops.local import processes
from cameo_ops.local.ports import free_port
from tests.support.containers import program
from tests.support.peers import eventually

BUCKET = "cameo"


@contextmanager
def s3_server(folder):
    """Yields the settings for [files]."""
    folder.mkdir()
    keys = {"accessKey": "tests", "secretKey": "only-for-tests"}
    identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": folder / "s3.json", **ports}
    options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 64, "volume.max": 20, "s3.port.iceberg": 0}
    command = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    server = processes.spawn(command, {"PATH": os.environ["PATH"], "HOME": str(folder)}, folder / "weed.log")
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_files():
        assert server.poll() is None, (folder / "weed.log").read_text()[-3000:]
        with suppress(Exception):
            s3 = fsspec.filesystem("s3", endpoint_url=endpoint, key=keys["accessKey"], secret=keys["secretKey"])
            s3.makedirs(BUCKET, exist_ok=True)
            s3.pipe_file(f"{BUCKET}/probe", b"")
            return True

    try:
        eventually(takes_files, 120, 1)
        yield {
            "url": f"s3://{BUCKET}/files",
            "endpoint_url": endpoint,
            "access_key": keys["accessKey"],
            "secret_key": keys["secretKey"],
        }
    finally:
        processes.kill([server])
