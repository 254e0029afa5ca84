"""Files that hold secrets."""

import os
import tempfile
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    """With mode 600, and whole or not at all."""
    descriptor, partial = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(descriptor)  # or a power cut may leave an empty file
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
