"""Turn BinaryCIF into mmCIF text. Biotite decodes the columns, and every size is checked before it does.

A run length of a few bytes can stand for billions of values, and one long string for every row of a table.
"""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgpack
import numpy as np

from cameo_ops.structure.limits import MAX_FILE_BYTES, MAX_MMCIF_TAGS, MAX_MMCIF_VALUES
from cameo_ops.structure.parsing import TooManyPartsError, mmcif_value

# A MessagePack map, and the first of its three keys.
_START = re.compile(
    rb"(?:[\x81-\x8f]|\xde\0.|\xdf\0\0\0.)(?:[\xa7\xaa]|\xd9.)(?:version|encoder|dataBlocks)", re.DOTALL
)
_LONGEST_LIST, _MOST_KEYS, _MOST_STEPS = 10_000, 32, 8
_MOST_ENTRIES = 50 * MAX_MMCIF_TAGS  # of all lists and maps; it takes about 40 to describe a column
_CHUNK = 2**16  # values
_NULLS = np.array(["", ".", "?"], object)  # by the value of a mask

_Map = dict[str, Any]


class _Column(NamedTuple):
    """Numbers, or the positions of strings among `words`."""

    values: np.ndarray
    mask: np.ndarray
    words: np.ndarray | None

    def text(self, rows: slice) -> list[str]:
        words = self.values[rows].astype(str) if self.words is None else self.words[self.values[rows]]
        return list(np.where(self.mask[rows], _NULLS[self.mask[rows]], words))


def is_binary_cif(content: bytes) -> bool:
    return bool(_START.match(content))


def as_mmcif(content: bytes) -> bytes:
    """The file as text. Raises TooManyPartsError past the limits of mmCIF, and ValueError if it is damaged."""
    try:
        blocks = _unpacked(content)["dataBlocks"]
        _check_counts([category for block in blocks for category in block["categories"]])
        text = bytearray()
        for number, block in enumerate(blocks, 1):
            text += f"data_{'_'.join(str(block.get('header') or number).split())}\n".encode()
            for category in block["categories"]:
                for lines in _loop(category, room=MAX_FILE_BYTES - len(text)):
                    text += lines.encode()
                    _check_bytes(len(text), MAX_FILE_BYTES)
        return bytes(text)
    except TooManyPartsError:
        raise
    except Exception as error:  # the two libraries report damage by errors of a dozen kinds
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error) or "it is not MessagePack"
        raise ValueError(f"its BinaryCIF data are damaged or cut off: {cause}") from error


def _unpacked(content: bytes) -> _Map:
    entries = 0

    def counted(container: list[Any] | _Map) -> list[Any] | _Map:
        nonlocal entries
        if (entries := entries + len(container) + 1) > _MOST_ENTRIES:
            raise TooManyPartsError(f"it has over {_MOST_ENTRIES:,} entries that describe BinaryCIF columns")
        return container

    limits = {"max_array_len": _LONGEST_LIST, "max_map_len": _MOST_KEYS}
    return dict(msgpack.unpackb(content, object_hook=counted, list_hook=counted, **limits))


def _check_counts(categories: list[_Map]) -> None:
    if not all(isinstance(category["rowCount"], int) and category["rowCount"] >= 0 for category in categories):
        raise ValueError("a table has no number of rows")
    if sum(len(category["columns"]) + 1 for category in categories) > MAX_MMCIF_TAGS:
        raise TooManyPartsError(f"it has over {MAX_MMCIF_TAGS:,} mmCIF tags, loops and blocks")
    if sum(category["rowCount"] * len(category["columns"]) for category in categories) > MAX_MMCIF_VALUES:
        raise TooManyPartsError(f"it has over {MAX_MMCIF_VALUES:,} mmCIF values")


def _check_bytes(size: int, room: int) -> None:
    if size > room:
        raise TooManyPartsError(f"over {MAX_FILE_BYTES // 10**6} MB when unpacked")


def _loop(category: _Map, room: int) -> Iterator[str]:
    """Yield a table's text in chunks, unless its strings alone take more than `room` bytes."""
    rows = category["rowCount"]
    if not rows or not category["columns"]:
        return
    columns = []
    for described in category["columns"]:
        columns.append(column := _column(described, rows))
        if column.words is not None:
            size = int(np.array(list(map(len, column.words)))[column.values].sum())
            _check_bytes(size, room)
            room -= size
    yield "loop_\n"
    yield from (f"_{category['name'].lstrip('_')}.{described['name']}\n" for described in category["columns"])
    step = _CHUNK // len(columns)
    for start in range(0, rows, step):
        table = zip(*(column.text(slice(start, start + step)) for column in columns), strict=True)
        yield "\n".join(map(" ".join, table)) + "\n"
    yield "#\n"


def _column(described: _Map, rows: int) -> _Column:
    data, steps, words = described["data"]["data"], described["data"]["encoding"], None
    if steps[0]["kind"] == "StringArray":  # Biotite would pad every row to the length of the longest string
        strings = steps[0]["stringData"]
        offsets = _decoded(steps[0]["offsets"], steps[0]["offsetEncoding"], rows + 1)
        if offsets.min(initial=0) < 0 or (offsets[1:] < offsets[:-1]).any():
            raise ValueError(f"the strings of {described['name']} overlap")
        # The last word is for the position -1, which stands for no value.
        words = np.array([*(_word(strings[a:b]) for a, b in itertools.pairwise(offsets.tolist())), "."], object)
        steps = steps[0]["dataEncoding"]
    values, mask = _decoded(data, steps, rows), described.get("mask")
    mask = _decoded(mask["data"], mask["encoding"], rows) if mask else np.zeros(rows, np.uint8)
    if not len(values) == len(mask) == rows:
        raise ValueError(f"{described['name']} does not have {rows:,} rows")
    return _Column(values, mask, words)


def _decoded(data: Any, steps: list[_Map], rows: int) -> np.ndarray:
    """Undo the encodings of about so many numbers, one at a time."""
    from biotite.structure.io.pdbx import BinaryCIFData  # which is slow to import

    if not 0 < len(steps) <= _MOST_STEPS or any(step["kind"] == "StringArray" for step in steps):
        raise ValueError("a column has an encoding that no program writes")
    for step in reversed(steps):
        size = step.get("srcSize", 0)
        is_sound = step["kind"] != "RunLength" or (data[1::2].min(initial=0) >= 0 and data[1::2].sum() == size)
        if not is_sound or size > 2 * rows + _LONGEST_LIST:  # run lengths come in pairs
            raise ValueError(f"the lengths in a column do not fit its {rows:,} rows")
        with np.errstate(all="ignore"):
            data = BinaryCIFData.deserialize({"data": data, "encoding": [step]}).array
    return np.asarray(data)


def _word(string: str) -> str:
    """A string as a value of mmCIF. Some programs write those for no value without a mask."""
    return (string or ".") if string in ("", ".", "?") else mmcif_value(string)
