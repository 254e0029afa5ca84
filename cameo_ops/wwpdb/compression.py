"""Unpacks wwPDB's gzipped files, up to a limit."""

import gzip
import io
import zlib

from cameo_ops.domain.errors import InputError

MAX_BYTES = 2**30  # for any one file, packed or unpacked


def unpack(data: bytes, name: str) -> bytes:
    """Return the content of a file that may be gzipped. Raises InputError if it is damaged, empty or too large."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name}: the gzip file is cut off or damaged ({error})") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: the file holds more than {MAX_BYTES:,} bytes")
    if not data or data.isspace():
        raise InputError(f"{name}: the file is empty")
    return data
