"""mmCIF text as BinaryCIF, by Biotite's writer."""

import io
from contextlib import suppress

from biotite.structure.io import pdbx


def binary_cif(mmcif):
    """Columns of numbers become numbers, so that the file has all the encodings that the PDB's files have."""
    file = pdbx.BinaryCIFFile()
    for name, block in pdbx.CIFFile.deserialize(mmcif.decode()).items():
        file[name] = pdbx.BinaryCIFBlock()
        for category, columns in block.items():
            file[name][category] = pdbx.BinaryCIFCategory({tag: _column(column) for tag, column in columns.items()})
    pdbx.compress(file, atol=1e-5).write(stream := io.BytesIO())
    return stream.getvalue()


def _column(column):
    mask = None if column.mask is None else column.mask.array
    for kind in (int, float):
        with suppress(ValueError):
            return pdbx.BinaryCIFColumn(column.as_array(kind, 0), mask)
    return pdbx.BinaryCIFColumn(column.as_array(str), mask)
