"""Files read into gemmi's and Biotite's objects, as users read them."""

import gzip
import io
from dataclasses import asdict

import gemmi
import pytest
from biotite.structure.io import pdb, pdbx


def text_in(path):
    content = path.read_bytes()
    return (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode()


def is_mmcif(path):
    return "_atom_site." in text_in(path)


def read_gemmi(path):
    if is_mmcif(path):
        return gemmi.read_structure_string(text_in(path), format=gemmi.CoorFormat.Mmcif)
    structure = gemmi.read_pdb_string(text_in(path), max_line_length=78)  # old files have line numbers beyond
    structure.merge_chain_parts()  # as `read_structure` does
    return structure


def read_array(path, model=1, **options):
    text = io.StringIO(text_in(path))
    if is_mmcif(path):
        return pdbx.get_structure(pdbx.CIFFile.read(text), model, **{"use_author_fields": False} | options)
    return pdb.PDBFile.read(text).get_structure(model, **options)


def _flat(value, roughly, place=()):
    if isinstance(value, dict | list | tuple) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, item in items for key, leaf in _flat(item, roughly, (*place, name)).items()}
    return {place: pytest.approx(value, rel=1e-9, abs=1e-9) if roughly and isinstance(value, float) else value}


def assert_same_results(result, expected):
    """In every field. Two parsers may differ in the last bit of a coordinate."""
    assert _flat(asdict(result), roughly=False) == _flat(asdict(expected), roughly=True)
