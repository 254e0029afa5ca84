"""Reading a file up to a limit on its size."""

import io
from pathlib import Path

from cameo_ops.domain.errors import InputError

_MAX_TEXT_BYTES = 100_000_000


def read_file(path: Path, max_bytes: int, *, may_be_pipe: bool = False) -> bytes:
    """Return the bytes of a file that a user has named. Raises InputError with the path and the cause.

    A pipe may never end, so it is refused unless `may_be_pipe`.
    """
    try:
        if not may_be_pipe and path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file")
        if path.stat().st_size <= max_bytes:
            with path.open("rb") as stream:
                if len(data := stream.read(max_bytes + 1)) <= max_bytes:  # a pipe states no size
                    return data
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    raise InputError(f"{path} is larger than {max_bytes // 10**6} MB")


def read_text(path: Path) -> str:
    """Return a user's UTF-8 file without its byte order mark, and with Unix line ends. Raises InputError."""
    data = read_file(path, _MAX_TEXT_BYTES, may_be_pipe=True)
    try:
        return io.StringIO(data.decode("utf-8-sig"), newline=None).read()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
