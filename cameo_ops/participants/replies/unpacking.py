"""From a mail or a bundle to its files. Content types are no guide, since servers send any: the content decides."""

import bz2
import gzip
import html
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from email.message import Message
from functools import partial
from typing import IO, Any

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ReplyReason
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.participants.replies.headers import decoded
from cameo_ops.participants.replies.mime import MAX_PARTS, parse_mail
from cameo_ops.structure.limits import MAX_FILE_BYTES

MAX_UNPACKED_BYTES = 500_000_000  # of one reply
MAX_MEMBERS = 1_000  # of one reply's archives
MAX_ARCHIVE_DEPTH = 4

# Long enough that no text has them by chance.
_STREAMS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_TAR = re.compile(rb".{257}ustar(  )?\0", re.DOTALL)
# AlphaFold Server's archive holds the templates, which are structures too.
_NO_MODELS_IN = re.compile(r"(^|/)(templates/|msas/|__MACOSX/|\._)")


@dataclass(frozen=True)
class ReplyFile:
    """One file of a reply, or the body of a mail."""

    name: str  # empty for the body
    data: bytes = b""
    is_body: bool = False
    is_html: bool = False
    fault: InputError | None = None  # why it could not be unpacked


def unpack_mail(mail: bytes) -> list[ReplyFile]:
    """The body and every file, out of its archives, in order. Raises InputError if the mail passes a limit."""
    opener = _ArchiveOpener()
    parts = (part for part in parse_mail(mail).walk() if not part.is_multipart())
    return [file for part in parts for file in opener.open(_as_file(part))]


def unpack_bundle(bundle: Bundle) -> list[ReplyFile]:
    """Every file, out of its archives, in order. Raises InputError if the bundle passes a limit."""
    if bundle.form_type:  # a form is a MIME body, which takes the parser of mails
        return unpack_mail(b"".join([f"Content-Type: {bundle.form_type}\r\n\r\n".encode(), *bundle.files.values()]))
    if len(bundle.files) > MAX_PARTS:
        raise InputError(f"it has too many parts, limit {MAX_PARTS}", ReplyReason.UNREADABLE_MAIL)
    opener = _ArchiveOpener()
    names = (" ".join(name.encode(errors="replace").decode().split()) for name in bundle.files)
    return [file for packed in map(ReplyFile, names, bundle.files.values()) for file in opener.open(packed)]


def _as_file(part: Message) -> ReplyFile:
    name, payload = decoded(part.get_filename("")), part.get_payload(decode=True)
    data = payload if isinstance(payload, bytes) else b""
    is_body = (
        not name and part.get_content_disposition() != "attachment" and part.get_content_maintype() != "application"
    )
    is_html = is_body and part.get_content_type() == "text/html"
    if is_html:
        text = re.sub(r"<[^<>]*>", "", re.sub(r"(?i)<(br ?/?|/p|/div|pre)>\r?\n?", "\n", data.decode(errors="replace")))
        text = re.sub(r"&#[0-9]{20,}", "", text)  # no character, and `int` refuses thousands of digits
        data = html.unescape(text).replace("\xa0", " ").encode()
    elif str(part.get_param("format", "")).lower() == "flowed":  # RFC 3676 doubles a line's leading space
        data = data.replace(b"\n ", b"\n")
    return ReplyFile(name, data, is_body, is_html)


class _ArchiveOpener:
    """Keeps the account of what one reply's archives may still unpack to."""

    def __init__(self) -> None:
        self._bytes, self._members = MAX_UNPACKED_BYTES, MAX_MEMBERS

    def open(self, file: ReplyFile, depth: int = 0) -> Iterator[ReplyFile]:
        """The file itself, or the files in it. An archive that cannot be opened comes back with its fault."""
        try:
            members = _members_of(file)
            if members is None:
                yield file
                return
            if depth == MAX_ARCHIVE_DEPTH:
                raise InputError(f"archives are nested over {depth} deep", ReplyReason.UNREADABLE_MAIL)
            for name, reader in members:
                self._members -= 1
                if self._members < 0:
                    raise InputError(f"over {MAX_MEMBERS:,} files in archives", ReplyReason.UNREADABLE_MAIL)
                if reader and not _NO_MODELS_IN.search(name):
                    yield from self.open(self._member(name, reader), depth + 1)
        except Exception as error:
            yield replace(file, data=b"", fault=_fault(error))

    def _member(self, name: str, reader: Callable[[], Any]) -> ReplyFile:
        """Read one member. A damaged one costs no other, unless it has used up what the reply may unpack to."""
        try:
            return ReplyFile(name, self._read(reader()))
        except Exception as error:
            if self._bytes < 0:
                raise
            return ReplyFile(name, fault=_fault(error))

    def _read(self, stream: IO[bytes]) -> bytes:
        limit, data = min(MAX_FILE_BYTES, self._bytes), io.BytesIO()
        while chunk := stream.read(1_000_000):
            if not data.tell() and _TAR.match(chunk):  # the limit of a file is for its members
                limit = self._bytes
            self._bytes -= data.write(chunk)
            if data.tell() > limit:
                sizes = f"{MAX_FILE_BYTES // 10**6} MB for a file, {MAX_UNPACKED_BYTES // 10**6} MB for a reply"
                raise InputError(f"limit {sizes}", ReplyReason.TOO_LARGE)
        return data.getvalue()


def _fault(error: Exception) -> InputError:
    """Any error as a refusal: the libraries report damage by errors of a dozen kinds."""
    if isinstance(error, InputError):
        return InputError(error.message, error.reason)  # without the traceback, which holds what was unpacked
    return InputError(f"broken archive: {error}", ReplyReason.UNREADABLE_MAIL)


def _members_of(file: ReplyFile) -> Iterator[tuple[str, Callable[[], Any] | None]] | None:
    """The name of each member of an archive, and how to open it if it is a file. None for what is no archive.

    BinaryCIF counts as packed mmCIF, and so against what a reply may unpack to.
    """
    from cameo_ops.structure import binary_cif  # only a worker needs gemmi

    stream = io.BytesIO(file.data)
    for magic, opener in _STREAMS.items():
        if re.match(magic, file.data):
            return iter([(re.sub(r"(?i)\.(gz|bz2|xz)$", "", file.name), partial(opener, stream))])
    if binary_cif.is_binary_cif(file.data):
        return iter([(file.name, partial(_as_mmcif, file))])
    if file.data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(stream)
        return ((info.filename, partial(_zip_member, archive, info)) for info in archive.infolist())
    if _TAR.match(file.data):
        tar = tarfile.TarFile(fileobj=stream)
        return ((info.name, partial(tar.extractfile, info) if info.isreg() else None) for info in tar)
    return None


def _as_mmcif(file: ReplyFile) -> IO[bytes]:
    from cameo_ops.structure.files import parse_structure

    try:
        return io.BytesIO(parse_structure(file.data, file.name).text)
    except InputError as error:
        raise InputError(error.without_reason, error.reason) from None


def _zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile unpacks the other methods with no bound: gigabytes at once from a kilobyte.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("a zip's files must be stored or deflated, as is usual", ReplyReason.UNREADABLE_MAIL)
    return archive.open(info)
