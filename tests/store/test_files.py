import gzip

import pytest

from cameo_ops.domain.errors import CameoError
from cameo_ops.store import tables
from cameo_ops.store.compression import Compressed, zstd
from cameo_ops.store.files import DamagedFileError, FileStore
from tests.support.rounds import rows

ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180-2's first example


@pytest.mark.parametrize("remote", [False, True])
def test_a_file_is_stored_once_under_its_hash(services, remote):
    store = FileStore("memory://files") if remote else services.files
    with services.engine.begin() as db:
        assert [store.put(db, b"abc"), store.put(db, b"abc")] == [ABC, ABC]
    assert store.get(ABC) == b"abc"
    assert rows(services, tables.file) == [(ABC, 3, None)]


def test_a_changed_file_is_noticed(services, home):
    with services.engine.begin() as db:
        services.files.put(db, b"abc")
    (path,) = (path for path in (home / "files").rglob("*") if path.is_file())
    assert zstd.decompress(path.read_bytes()) == b"abc"
    path.write_bytes(zstd.compress(b"abd"))
    with pytest.raises(CameoError, match="no longer"):
        services.files.get(ABC)


@pytest.mark.slow
@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("rest", [None, b"", b"\x1f\x8b\x08", gzip.compress(b"abd", mtime=0), zstd.compress(b"abd")])
def test_storing_the_same_bytes_again_repairs_a_file(services, remote, rest):
    store = FileStore("memory://files") if remote else services.files
    with services.engine.begin() as db:
        store.put(db, b"abc")
        store.put(db, b"another")
        store.remove([ABC]) if rest is None else store.write(ABC, Compressed(rest))
        with pytest.raises(DamagedFileError, match=ABC):
            store.get(ABC)
        store.put(db, b"abc")
    assert store.get(ABC) == b"abc"


def test_a_store_that_is_not_mounted_is_an_outage_and_no_damaged_file(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(CameoError, match="mounted") as caught:
            FileStore(str(folder)).get(ABC)
        assert not isinstance(caught.value, DamagedFileError)
