"""Fetches one file over HTTP."""

import time
from datetime import UTC, datetime

import httpx

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.retry_after import seconds_to_wait
from cameo_ops.fileio.compression import MAX_BYTES

RETRY_SECONDS = (0.5, 1.0, 2.0)  # short: the sensors and Airflow's retries see longer outages through
_LONGEST_RETRY_AFTER = 120  # seconds


class DownloadError(CameoError):
    """A file could not be fetched, or is not what it should be. A later try may work."""


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def download(url: str, timeout_seconds: float, max_bytes: int = MAX_BYTES, post: object = None) -> bytes | None:
    """Return a file's bytes, or None where the server says that there is no such file.

    `post` is a query to send as JSON. A failure that may pass is tried again; the last raises DownloadError.
    """
    waits, method = list(RETRY_SECONDS), "GET" if post is None else "POST"
    while True:
        asked_to_wait = 0.0
        try:
            with httpx.stream(method, url, json=post, timeout=timeout_seconds, follow_redirects=True) as response:
                if response.status_code == httpx.codes.OK:
                    return _read(response, url, max_bytes)
                if response.status_code in (httpx.codes.NOT_FOUND, httpx.codes.GONE):
                    return None
                cause = f"HTTP {response.status_code} {response.reason_phrase}"
                is_temporary = response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS
                retry_after = response.headers.get("Retry-After", "")
                asked_to_wait = seconds_to_wait(retry_after, datetime.now(UTC), _LONGEST_RETRY_AFTER)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"{type(error).__name__}: {error}"
            is_temporary = isinstance(error, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError)
        if not (is_temporary and waits):
            raise DownloadError(f"{url}: {cause}")
        time.sleep(max(waits.pop(0), asked_to_wait))


def _read(response: httpx.Response, url: str, max_bytes: int) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes:
            raise DownloadError(f"{url}: the file holds more than {max_bytes:,} bytes")
    return bytes(body)
