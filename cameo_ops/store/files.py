"""The file store: compressed files, reached only by the SHA-256 of their uncompressed bytes.

A file may be a delta against a *base*: an anonymous copy against its model, and that against its reply. The file's row
names the base, and never changes. So every copy of it, in a backup too, is either whole or a delta against that base.
"""

import errno
import hashlib
from collections.abc import Callable, Iterator, Sequence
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
from cameo_ops.store.compression import DAMAGE, Base, Compressed
from cameo_ops.store.pruning import is_pruned
from cameo_ops.store.tables import file, pruned

_TRANSFERS = 8  # at once, since each waits for a disk or for S3

# On a disk, these errors concern one file and not the whole store.
_OF_ONE_FILE = (errno.EIO, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.EBADMSG)

LONGEST_CHAIN = 3  # of files that it takes to read one
_LARGEST_BASE = 64  # times the size of the delta's own file, so that a small one stays quick to read

_base, _its_base = file.alias("base"), file.alias("its_base")
_FIT_BASE = (
    sa.select(_base.c.sha256)
    .outerjoin(_its_base, _its_base.c.sha256 == _base.c.base)
    .where(_base.c.sha256 == sa.bindparam("wanted_base"), ~is_pruned(_base.c.sha256))
    .where(_its_base.c.base.is_(None))  # which keeps to LONGEST_CHAIN
    .where(_base.c.size_bytes // _LARGEST_BASE <= sa.bindparam("size"))
)
_NEW_FILE = (
    insert(file)
    .values(sha256=sa.bindparam("hash"), size_bytes=sa.bindparam("size"), base=_FIT_BASE.scalar_subquery())
    .on_conflict_do_nothing()
    .returning(file.c.base)
    .add_cte(sa.delete(pruned).where(pruned.c.file == sa.bindparam("hash")).cte("revived"))
)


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
        self._durable_folders: set[Path] = set()

    @property
    def folder(self) -> Path | None:
        """The store's folder, or None if it is not on this machine's disks."""
        return Path(self._root) if isinstance(self._filesystem, LocalFileSystem) else None

    def put(self, db: sa.Connection, data: bytes, base: Base | None = None) -> str:
        """Store the bytes and return their hash. A damaged copy is replaced.

        They are durable before the transaction that names them commits. `base` is a stored file that holds much of
        them, as a mail does its models: a new file is then a delta against that.
        """
        sha256 = hashlib.sha256(data).hexdigest()
        # First, because this also keeps pruning away from the file and its base until the transaction ends.
        new = db.execute(_NEW_FILE, {"hash": sha256, "size": len(data), "wanted_base": base and base.sha256}).first()
        if new or self.read(sha256) is None:
            self.write(sha256, Compressed.of(data, base if new and new.base else None))
        return sha256

    def as_base(self, sha256: str) -> Base | None:
        """Return a stored file for `put` to take as a base, or None if it cannot be one."""
        with suppress(*DAMAGE):
            return Base(sha256, self._content(sha256, LONGEST_CHAIN - 1))
        return None

    def get(self, sha256: str) -> bytes:
        """Return a file's bytes. Raises DamagedFileError, or CameoError if the whole store is away."""
        if (data := self.read(sha256)) is not None:
            return data
        if not self._filesystem.exists(self._root) or (self.folder and not any(self.folder.iterdir())):
            raise CameoError(f"the file store at {self._root} is missing or empty. Is its disk mounted?")
        raise DamagedFileError(sha256)

    def read(self, sha256: str) -> bytes | None:
        """Return a file's bytes, or None if it or its base is missing or damaged."""
        for _ in range(2):  # a base may be erased meanwhile, after its delta has been stored whole
            for compressed in self._forms(sha256):
                if (data := self.verified(sha256, compressed)) is not None:
                    return data
        return None

    def fetch(self, sha256: str) -> Compressed | None:
        """Return a file as it is stored, unchecked, or None if it is missing or cannot be read."""
        return next(self._forms(sha256), None)

    def verified(self, sha256: str, compressed: Compressed | None) -> bytes | None:
        """Return the bytes of a fetched file, or None unless they have this hash."""
        with suppress(*DAMAGE):
            if compressed:
                data = compressed.data(self._content(compressed.base, LONGEST_CHAIN - 1))
                return data if hashlib.sha256(data).hexdigest() == sha256 else None
        return None

    def has(self, sha256: str) -> bool:
        return any(map(self._filesystem.exists, self._paths(sha256)))

    def write(self, sha256: str, compressed: Compressed) -> None:
        """Write a file that is compressed already, without a row in the database."""
        as_zstd, as_gzip = self._paths(sha256)
        path = as_gzip if compressed.is_gzip else as_zstd
        if self.folder:
            write_atomically(Path(path), compressed.stored, is_durable=True)
            sync_folder(folder := Path(path).parent)
            if folder not in self._durable_folders:  # it may be new too
                sync_folder(folder.parent)
                self._durable_folders.add(folder)
        else:
            self._filesystem.pipe_file(path, compressed.stored)  # an object appears whole or not at all
        if compressed.is_gzip:
            self._remove(as_zstd)  # which would be read first

    def make_whole(self, hashes: Sequence[str]) -> list[str]:
        """Store these files so that they need no base. Returns those that are there but cannot be read."""
        failed = []

        def rewrite(sha256: str) -> None:
            compressed = self.fetch(sha256)
            data = self.verified(sha256, compressed)
            if data is not None and compressed and compressed.base:
                self.write(sha256, Compressed.of(data))
            elif data is None and self.has(sha256):
                failed.append(sha256)

        for_each_file(hashes, rewrite)
        return failed

    def remove(self, hashes: Sequence[str]) -> None:
        """Remove files, which must be the base of none that stays."""
        for_each_file([path for sha256 in hashes for path in self._paths(sha256)], self._remove)

    def damaged(self, hashes: Sequence[str]) -> list[str]:
        """Read all these files, and return the hashes of those that are missing or damaged."""
        damaged: list[str] = []
        for_each_file(hashes, lambda sha256: damaged.append(sha256) if self.read(sha256) is None else None)
        return sorted(damaged)

    def _forms(self, sha256: str) -> Iterator[Compressed]:
        """Yield the file as zstd and as gzip. It has both after a repair, or after a return to older code."""
        for path in self._paths(sha256):
            try:
                yield Compressed(self._filesystem.cat_file(path))
            except OSError as error:
                if not (isinstance(error, FileNotFoundError) or (self.folder and error.errno in _OF_ONE_FILE)):
                    raise

    def _content(self, base: str | None, most_files: int) -> bytes:
        """The content of a base. Raises any of DAMAGE, also if it would take more than `most_files` to read it."""
        if base is None:
            return b""
        if not most_files or not (compressed := self.fetch(base)):
            raise LookupError(base)
        return compressed.content(self._content(compressed.base, most_files - 1))

    def _remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._filesystem.rm_file(path)

    def _paths(self, sha256: str) -> tuple[str, str]:
        stem = f"{self._root}/{sha256[:2]}/{sha256}"
        return f"{stem}.zst", f"{stem}.gz"


def for_each_file(hashes: Sequence[str], work: Callable[[str], None]) -> None:
    """Work on several files at once. Each thread takes a share, since a future for each of millions would not fit."""

    def work_on(share: Sequence[str]) -> None:
        for sha256 in share:
            work(sha256)

    with ThreadPoolExecutor(_TRANSFERS) as pool:
        list(pool.map(work_on, (hashes[start::_TRANSFERS] for start in range(_TRANSFERS))))
