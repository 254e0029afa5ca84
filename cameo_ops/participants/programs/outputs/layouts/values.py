"""Values out of JSON and NumPy files, within limits on their size. Whatever is wrong raises InputError."""

import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.programs.outputs.locations import ZIP_ERRORS, Location
from cameo_ops.structure.arrays import Singles

MAX_SUMMARY_BYTES = 20_000_000
MAX_PAE_BYTES = 500_000_000
MAX_TOKENS = 6_000  # the PAE then takes 144 MB; AlphaFold Server's limit is 5,000

_ROW = re.compile(rb"\s*+(\[[^\]]*+\])\s*+([,\]])")
_FLAT_VALUE = rb"(\[[^\[\]]*+\]|\{[^{}]*+\}|[^\s,\[\]{}]++)"


def number_in(value: object) -> float | None:
    """A value that is a finite number, or else None."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) <= sys.float_info.max else None


@contextmanager
def reading(location: Location) -> Iterator[None]:
    """Turn the errors that a damaged file causes into one that names it."""
    try:
        yield
    except InputError:
        raise
    except (OSError, LookupError, TypeError, AttributeError, OverflowError, MemoryError, *ZIP_ERRORS) as error:
        raise InputError(f"{location.source} cannot be read ({str(error)[:120]})") from None


def read_json(location: Location) -> Any:
    with reading(location):
        return json.loads(location.read(MAX_SUMMARY_BYTES))


def read_summary(location: Location) -> dict[str, Any]:
    """The values in a small JSON file, or those in a NumPy archive without their axes of length one."""
    with reading(location):
        if not location.name.endswith(".npz"):
            return dict(read_json(location).items())
        with _arrays(location, location.read(MAX_SUMMARY_BYTES), MAX_SUMMARY_BYTES) as arrays:
            return {key: arrays[key].squeeze().tolist() for key in arrays.files}


class LargeFile:
    """A file with a PAE. Only what is asked for is parsed: as Python's objects, all would take gigabytes."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._data = location.read(MAX_PAE_BYTES)
        self._is_json = location.name.endswith(".json")
        if self._is_json and not self._data[-100:].rstrip().endswith(b"}"):
            raise InputError(f"{location.source} is cut off, or is not JSON")

    def value(self, key: str) -> Any:
        """A number, or a list or an object without others inside it, from JSON; None if there is none."""
        found = self._is_json and re.search(_key(key) + _FLAT_VALUE, self._data)
        with reading(self.location):
            return json.loads(found[1]) if found else None

    def vector(self, key: str, dtype: type) -> np.ndarray:
        """A list from JSON as an array, which is empty if there is none."""
        with reading(self.location):
            return np.array(self.value(key) or [], dtype)

    def pae(self, key: str) -> Singles:
        """The square matrix of predicted aligned errors, in Å."""
        with reading(self.location):
            if self._is_json:
                matrix = self._json_matrix(key)
            else:
                with _arrays(self.location, self._data, MAX_PAE_BYTES) as arrays:
                    matrix = arrays[key].squeeze()
                self._check_tokens(max(matrix.shape))
                matrix = matrix.astype(np.float32, copy=False)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
            raise InputError(f"the PAE in {self.location.source} is not a square matrix")
        if not 0 <= matrix.min() <= matrix.max() < np.inf:
            raise InputError(f"the PAE in {self.location.source} has values that are no distances")
        return matrix

    def _json_matrix(self, key: str) -> Singles:
        if not (start := re.search(_key(key) + rb"\[", self._data)):
            raise InputError(f"{self.location.source} has no PAE")
        matrix, position, count = np.empty((0, 0), np.float32), start.end(), 0
        while row := _ROW.match(self._data, position):
            self._check_tokens(tokens := row[1].count(b",") + 1)
            if not count:
                matrix = np.empty((tokens, tokens), np.float32)
            if tokens != len(matrix) or count == tokens:
                break
            matrix[count], position, count = json.loads(row[1]), row.end(), count + 1
            if row[2] == b"]":
                return matrix[:count]
        return matrix[:0]

    def _check_tokens(self, tokens: int) -> None:
        if tokens > MAX_TOKENS:
            raise InputError(f"the PAE in {self.location.source} has more than {MAX_TOKENS:,} tokens")


def _key(key: str) -> bytes:
    return rb'"%s"\s*+:\s*+' % key.encode()


def _arrays(location: Location, data: bytes, max_bytes: int) -> np.lib.npyio.NpzFile:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise InputError(f"{location.source} is larger than {max_bytes // 10**6} MB when unpacked")
    return np.load(io.BytesIO(data), allow_pickle=False)
