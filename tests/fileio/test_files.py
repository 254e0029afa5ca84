import os
import threading

import pytest

from cameo_ops.domain.errors import InputError
from cameo_ops.fileio.reading import read_file, read_text
from cameo_ops.fileio.temporary import temporary_files
from cameo_ops.fileio.writing import write_atomically, write_private

MB = 10**6


def test_a_file_is_read_up_to_its_limit(tmp_path):
    (path := tmp_path / "model").write_bytes(bytes(MB + 1))
    assert len(read_file(path, MB + 1)) == MB + 1
    for given, cause in [(path, "larger than 1 MB"), (tmp_path, "is not a file"), (tmp_path / "x", "No such file")]:
        with pytest.raises(InputError, match=cause):
            read_file(given, MB)


def test_a_pipe_is_read_only_where_it_is_expected_and_has_the_limit_too(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="is not a file"):
        read_file(pipe, MB)
    threading.Thread(target=pipe.write_bytes, args=[bytes(MB + 1)]).start()
    with pytest.raises(InputError, match="larger than 1 MB"):
        read_file(pipe, MB, may_be_pipe=True)


def test_text_loses_its_byte_order_mark_and_foreign_line_ends(tmp_path):
    (path := tmp_path / "table").write_bytes(b"\xef\xbb\xbfa\r\nb\rc\n")
    assert read_text(path) == "a\nb\nc\n"


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    write_atomically(path := tmp_path / "new" / "file", b"old")
    with pytest.raises(TypeError):
        write_atomically(path, "no bytes")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_only_its_owner_reads_a_private_file(tmp_path):
    (path := tmp_path / "secret").write_text("open to all")
    write_private(path, "é")
    assert (path.stat().st_mode & 0o777, path.read_text("utf-8")) == (0o600, "é")


def test_errors_never_name_the_temporary_folder():
    with pytest.raises(InputError, match=r"^b: 2$") as caught, temporary_files({"a": b"1", "b": b"2"}) as (_, path):
        raise InputError(f"{path}: {path.read_text()}", "unreadable_file")
    assert (caught.value.reason, path.exists()) == ("unreadable_file", False)
