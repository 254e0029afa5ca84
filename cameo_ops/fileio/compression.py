"""Reading a file that may be gzipped, up to a limit. The content decides, never the name."""

import gzip
import io
import zlib

from cameo_ops.domain.errors import InputError

MAX_BYTES = 2**30  # for any one file, packed or unpacked

_CHUNK = 2**20  # bytes
_GZIP_MAGIC = b"\x1f\x8b"


def read_unpacked(file: io.BufferedReader, max_bytes: int) -> bytes:
    """Read a file's content, and one byte past the limit if it has more. Damage raises gzip's own errors."""
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
    content = io.BytesIO()  # one read would first reserve room for the whole limit
    while chunk := stream.read(min(_CHUNK, max_bytes + 1 - content.tell())):
        content.write(chunk)
    return content.getvalue()


def unpack(data: bytes, name: str) -> bytes:
    """Return the content of a file that may be gzipped. Raises InputError if it is damaged, empty or too large."""
    if data.startswith(_GZIP_MAGIC):
        try:
            data = read_unpacked(io.BufferedReader(io.BytesIO(data)), MAX_BYTES)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name}: the gzip file is cut off or damaged ({error})") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: the file holds more than {MAX_BYTES:,} bytes")
    if not data or data.isspace():
        raise InputError(f"{name}: the file is empty")
    return data
