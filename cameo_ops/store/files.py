"""The file store: gzipped files, reached only by the SHA-256 of their uncompressed bytes."""

import errno
import gzip
import hashlib
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import fsspec
import sqlalchemy as sa
from fsspec.implementations.local import LocalFileSystem
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import CameoError
from cameo_ops.domain.reasons import WorkerReason
from cameo_ops.fileio.writing import sync_folder, write_atomically
from cameo_ops.store import tables

_TRANSFERS = 8  # at once, since each waits for a disk or for S3

# On a disk, these errors concern one file and not the whole store.
_OF_ONE_FILE = (errno.EIO, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.EBADMSG)


class DamagedFileError(CameoError):
    """One stored file is missing, or is not what was stored. It must cost no other file."""

    reason = WorkerReason.DAMAGED_FILE

    def __init__(self, sha256: str) -> None:
        super().__init__(sha256)
        self.sha256 = sha256
        self.message = f"the stored file {sha256} is missing, or no longer has the bytes that were stored"

    def __str__(self) -> str:
        return f"{self.message}. `cameo backup` repairs it from an earlier backup"


class FileStore:
    """Files by their hash, in a local folder or wherever else fsspec reaches."""

    def __init__(self, url: str, **options: Any) -> None:
        try:
            self._filesystem, self._root = fsspec.url_to_fs(url, **options)
        except (ImportError, ValueError) as error:
            remedy = "S3 needs s3fs, which `make install` in the checkout brings"
            raise CameoError(f"the file store at {url} cannot be opened: {error}. {remedy}") from error

    @property
    def folder(self) -> Path | None:
        """The store's folder, or None if it is not on this machine's disks."""
        return Path(self._root) if isinstance(self._filesystem, LocalFileSystem) else None

    def put(self, db: sa.Connection, data: bytes) -> str:
        """Store the bytes and return their hash. A damaged copy is replaced.

        They are durable before the transaction that names them commits.
        """
        sha256 = hashlib.sha256(data).hexdigest()
        # First, because this also keeps pruning away from the file until the transaction ends.
        revived = sa.delete(tables.pruned).where(tables.pruned.c.file == sha256).cte()
        new = insert(tables.file).values(sha256=sha256, size_bytes=len(data)).on_conflict_do_nothing()
        db.execute(new.add_cte(revived))
        if not self.read(sha256):
            self.write(sha256, gzip.compress(data, compresslevel=4, mtime=0))
        return sha256

    def has(self, sha256: str) -> bool:
        return bool(self._filesystem.exists(self._path(sha256)))

    def write(self, sha256: str, gzipped: bytes) -> None:
        """Write a file that is gzipped already, without a row in the database."""
        if self.folder:
            path = Path(self._path(sha256))
            write_atomically(path, gzipped, is_durable=True)
            for folder in path.parents[:2]:  # its own folder may be new too
                sync_folder(folder)
        else:
            self._filesystem.pipe_file(self._path(sha256), gzipped)  # an object appears whole or not at all

    def remove(self, hashes: Sequence[str]) -> None:
        def remove_one(sha256: str) -> None:
            with suppress(FileNotFoundError):
                self._filesystem.rm_file(self._path(sha256))

        for_each_file(hashes, remove_one)

    def get(self, sha256: str) -> bytes:
        """Return a file's bytes. Raises DamagedFileError, or CameoError if the whole store is away."""
        return self.get_with_gzip(sha256)[0]

    def get_with_gzip(self, sha256: str) -> tuple[bytes, bytes]:
        """Return a file's bytes as `get` does, and beside them the gzipped form that is stored."""
        if both := self.read(sha256):
            return both
        if not self._filesystem.exists(self._root) or (self.folder and not any(self.folder.iterdir())):
            raise CameoError(f"the file store at {self._root} is missing or empty. Is its disk mounted?")
        raise DamagedFileError(sha256)

    def read(self, sha256: str) -> tuple[bytes, bytes] | None:
        """Return a file as `get_with_gzip` does, or None if it is missing or damaged."""
        try:
            gzipped = self._filesystem.cat_file(self._path(sha256))
        except OSError as error:
            if isinstance(error, FileNotFoundError) or (self.folder and error.errno in _OF_ONE_FILE):
                return None
            raise
        with suppress(gzip.BadGzipFile, EOFError, zlib.error):
            if hashlib.sha256(data := gzip.decompress(gzipped)).hexdigest() == sha256:
                return data, gzipped
        return None

    def damaged(self, hashes: Sequence[str]) -> list[str]:
        """Read all these files, and return the hashes of those that are missing or damaged."""
        damaged: list[str] = []
        for_each_file(hashes, lambda sha256: None if self.read(sha256) else damaged.append(sha256))
        return sorted(damaged)

    def _path(self, sha256: str) -> str:
        return f"{self._root}/{sha256[:2]}/{sha256}.gz"


def for_each_file(hashes: Sequence[str], work: Callable[[str], None]) -> None:
    """Work on several files at once. Each thread takes a share, since a future for each of millions would not fit."""

    def work_on(share: Sequence[str]) -> None:
        for sha256 in share:
            work(sha256)

    with ThreadPoolExecutor(_TRANSFERS) as pool:
        list(pool.map(work_on, (hashes[start::_TRANSFERS] for start in range(_TRANSFERS))))
