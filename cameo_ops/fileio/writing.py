"""Writing a file whole or not at all, since others may be reading it and the writer may be killed."""

import os
import secrets
from functools import partial
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666, is_durable: bool = False) -> None:
    """Write a file under another name, then rename it. Missing folders are made, and the umask applies to `mode`.

    With `is_durable` the content is on the disk before it has its name, so a power cut leaves no empty file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as stream:
            stream.write(data)
            if is_durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    """Write a file of secrets, which only its owner can read."""
    write_atomically(path, text.encode(), mode=0o600, is_durable=True)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
