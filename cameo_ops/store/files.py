"""The file store: gzipped files, reached only by the SHA-256 of their uncompressed bytes."""

import gzip
import hashlib
import os
import secrets
from pathlib import Path

import fsspec
import sqlalchemy as sa
from fsspec.implementations.local import LocalFileSystem
from sqlalchemy.dialects.postgresql import insert

from cameo_ops.domain.errors import CameoError
from cameo_ops.store import tables


class FileStore:
    def __init__(self, url: str) -> None:
        self._filesystem, self._root = fsspec.url_to_fs(url)

    def put(self, db: sa.Connection, data: bytes) -> str:
        """Store the bytes durably, before the transaction that names them commits."""
        sha256 = hashlib.sha256(data).hexdigest()
        path = self._path(sha256)
        if not self._filesystem.exists(path):
            packed = gzip.compress(data, compresslevel=4, mtime=0)
            if isinstance(self._filesystem, LocalFileSystem):
                _write_durably(Path(path), packed)
            else:
                self._filesystem.pipe_file(path, packed)  # an object appears whole or not at all
        db.execute(insert(tables.file).values(sha256=sha256, size_bytes=len(data)).on_conflict_do_nothing())
        return sha256

    def get(self, sha256: str) -> bytes:
        return self.get_both(sha256)[0]

    def get_both(self, sha256: str) -> tuple[bytes, bytes]:
        """As it is, and gzipped."""
        packed = self._filesystem.cat_file(self._path(sha256))
        if hashlib.sha256(data := gzip.decompress(packed)).hexdigest() != sha256:
            raise CameoError(f"{self._path(sha256)} no longer has the bytes that were stored")
        return data, packed

    def _path(self, sha256: str) -> str:
        return f"{self._root}/{sha256[:2]}/{sha256}.gz"


def _write_durably(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(8)}.part")
    try:
        with partial.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    for folder in path.parents[:2]:  # the new names must survive a power cut too
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
