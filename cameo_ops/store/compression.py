"""The form in which the store keeps a file: zstd, with base64 decoded, and perhaps as a delta against another file.

A file's *content* is its bytes with each long run of base64 lines decoded. So the content of a mail holds its
attachments as they are, and a model is a delta of a few bytes against it. What is needed beside the content stands
before it as JSON, in a frame that zstd skips. Files of schema 0005 and before are plain gzip.
"""

import binascii
import gzip
import json
import re
import struct
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP_MAGIC, _NOTE_MAGIC = b"\x1f\x8b", b"\x5c\x2a\x4d\x18"
_NOTE_HEAD = struct.Struct("<4sI")
_LONGEST_TAIL = 57  # bytes in the last line of an attachment, which may stay base64
_PROBE = 256  # bytes that tell a model from its siblings, and are quicker to search for than all of it
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 4,  # 5 saves 6% more, in twice as long
    zstd.CompressionParameter.min_match: 6,  # shorter runs of digits repeat only by chance
    zstd.CompressionParameter.enable_long_distance_matching: 1,  # which finds a model in a large mail
    zstd.CompressionParameter.window_log: 27,  # the most that zstd reads without being told
    zstd.CompressionParameter.checksum_flag: 1,
}

# Whole lines without padding, of the widths that mailers use, encode back to the same bytes. Stored deltas are made
# against what this leaves of their base, so it must never change.
_BASE64_RUN = re.compile(
    rb"\n(?=[A-Za-z0-9+/]{60})(%s)"
    % b"|".join(
        rb"(?:[A-Za-z0-9+/]{%d}%s){32,}+" % (width, end) for width in (76, 72, 64, 60) for end in (b"\r\n", b"\n")
    )
)

# What bytes may raise that are not as they were written.
DAMAGE = (zstd.ZstdError, gzip.BadGzipFile, zlib.error, struct.error, EOFError, ValueError, TypeError, LookupError)


class _Run(NamedTuple):
    """A part of the content that the file has as lines of base64."""

    start: int
    stop: int
    width: int
    line_end: str


class _Note(NamedTuple):
    """What it takes, beside the compressed content, to get a file's bytes back."""

    base: str | None = None
    span: tuple[int, int] = (0, 0)  # of the base's content, which zstd has taken for what came before
    base64: Sequence[_Run] = ()


class Base(NamedTuple):
    """A stored file against which others can be compressed."""

    sha256: str
    content: bytes

    @classmethod
    def of(cls, sha256: str, data: bytes) -> Self:
        return cls(sha256, _decode_runs(data)[0])

    def span_of(self, content: bytes) -> tuple[int, int]:
        """The part that is worth compressing against: where the same content stands, or else all."""
        middle = len(content) // 2
        start = self.content.find(content[middle : middle + _PROBE], middle) - middle
        is_there = start > 0 and self.content.startswith(content[:-_LONGEST_TAIL], start)
        return (start, start + len(content)) if is_there else (0, len(self.content))


@dataclass(frozen=True)
class Compressed:
    """A file as it is stored. Reading one that is damaged may raise any of DAMAGE."""

    stored: bytes

    @classmethod
    def of(cls, data: bytes, base: Base | None = None) -> Self:
        """Compress a file, by itself or as a delta."""
        content, runs = _decode_runs(data)
        note = _Note(base.sha256, base.span_of(content), runs) if base else _Note(base64=runs)
        prefix = _as_prefix(base.content if base else b"", note)
        frame = zstd.ZstdCompressor(None, _OPTIONS, prefix).compress(content, zstd.ZstdCompressor.FLUSH_FRAME)
        text = json.dumps(note._asdict()).encode()
        return cls(_NOTE_HEAD.pack(_NOTE_MAGIC, len(text)) + text + frame if base or runs else frame)

    @property
    def is_gzip(self) -> bool:
        return self.stored.startswith(_GZIP_MAGIC)

    @property
    def base(self) -> str | None:
        """The hash of the file whose content is needed to read this one."""
        return self._note.base

    def content(self, base_content: bytes) -> bytes:
        if self.is_gzip:
            return _decode_runs(self.data(b""))[0]
        return zstd.decompress(self.stored, _as_prefix(base_content, self._note))

    def data(self, base_content: bytes) -> bytes:
        """Return the bytes that were compressed."""
        if self.is_gzip:
            return gzip.decompress(self.stored)
        return _encode_runs(self.content(base_content), self._note.base64)

    @cached_property
    def _note(self) -> _Note:
        if not self.stored.startswith(_NOTE_MAGIC):
            return _Note()
        note = _Note(**json.loads(self.stored[_NOTE_HEAD.size :][: _NOTE_HEAD.unpack_from(self.stored)[1]]))
        if note.base is not None and not re.fullmatch("[0-9a-f]{64}", note.base):
            raise ValueError("the base is no hash")
        return note


def _as_prefix(base_content: bytes, note: _Note) -> tuple[zstd.ZstdDict, int] | None:
    prefix = base_content[slice(*note.span)]
    return zstd.ZstdDict(prefix, is_raw=True).as_prefix if len(prefix) >= 8 else None  # the least that zstd takes


def _decode_runs(data: bytes) -> tuple[bytes, list[_Run]]:
    pieces, runs, size = _BASE64_RUN.split(data), [], 0
    for place in range(1, len(pieces), 2):
        lines, pieces[place - 1] = pieces[place], pieces[place - 1] + b"\n"
        pieces[place] = binascii.a2b_base64(lines)
        start = size + len(pieces[place - 1])
        size, line_end = start + len(pieces[place]), "\r\n" if lines.endswith(b"\r\n") else "\n"
        runs.append(_Run(start, size, lines.index(line_end.encode()), line_end))
    return b"".join(pieces), runs


def _encode_runs(content: bytes, runs: Sequence[_Run]) -> bytes:
    pieces, done = [], 0
    for start, stop, width, line_end in runs:
        letters, end = binascii.b2a_base64(content[start:stop], newline=False), line_end.encode()
        lines = [letters[place : place + width] for place in range(0, len(letters), width)]
        pieces += [content[done:start], end.join(lines), end]
        done = stop
    return b"".join([*pieces, content[done:]])
