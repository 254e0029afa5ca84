"""The atoms of a file as arrays, with the chain names and residue numbers that scoring goes by."""

import itertools
import re
import string
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gemmi
import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask, Names, Singles
from cameo_ops.structure.files import StructureFile, refusal

_NEVER_SCORED = (gemmi.EntityType.Branched, gemmi.EntityType.Water)
_LONGEST_NAME = 7  # of gemmi's flat arrays
_LONGEST_GAP = 50  # residues
_BAD_COORDINATE = re.compile(rb"\n(?:ATOM  |HETATM).{24}(?:.{8}){0,2}?(?: {8}|[-+. \d]{0,7}[^-+. \deE])")
NO_INSERTION = ord(" ")


@dataclass(frozen=True)
class Atoms:
    """One row for each atom record, before any clean-up."""

    chain_names: tuple[str, ...]
    chain: Indices
    number: Indices  # of the residue
    insertion: Indices  # the character's code
    may_be_polymer: Mask
    entity_type: Indices  # gemmi's code; "unknown" unless an mmCIF file declares it
    residue_name: Names
    name: Names
    xyz: Floats
    is_alternate: Mask
    is_hetero: Mask
    element: Indices  # gemmi's code
    serial: Indices
    b_factor: Singles
    warnings: tuple[str, ...] = ()

    @cached_property
    def residue_types(self) -> tuple[list[str], Indices]:
        """The residue names that occur, in upper case, and which of them each atom has."""
        codes, types = distinct_names(self.residue_name)
        return [name.decode("ascii", "replace").upper() for name in codes.view("S8").tolist()], types


def distinct_names(names: Names) -> tuple[Indices, Indices]:
    """The names that occur, as integers, and the position of each given name among them."""
    codes = np.ascontiguousarray(names, "S8").view("<i8")
    distinct = np.unique(codes)
    return distinct, np.searchsorted(distinct, codes)


def read_atoms(file: StructureFile) -> Atoms:
    """Lay out the atom records of a file's first model as arrays."""
    try:
        return _from_pdb(file) if file.block is None else _from_mmcif(file)
    except (RuntimeError, ValueError) as error:  # names that are too long, or not text
        raise refusal(file.name, ScoreReason.UNREADABLE_FILE, f"a name cannot be read: {error}") from error


def _flatten(structure: gemmi.Structure) -> Any:  # a FlatStructure, whose stubs do not say that its columns are arrays
    flat = gemmi.FlatStructure(structure)
    flat.strings_as_numbers = False
    return flat


def _from_mmcif(file: StructureFile) -> Atoms:
    """Chains are `label_asym_id` and numbers `label_seq_id`; the author's stand in where those are left out."""
    structure = file.structure
    chains: dict[str, int] = {}
    rows: list[tuple[int, int, int, bool, int]] = []  # chain, number, insertion, may be polymer; for how many atoms
    for author_chain in structure[0]:
        for span in author_chain.subchains():
            chain = chains.setdefault(span.subchain_id() or author_chain.name or "A", len(chains))
            if span[0].entity_type == gemmi.EntityType.NonPolymer:
                ordinals: dict[str, int] = {}
                for residue in span:
                    ordinal = ordinals.setdefault(str(residue.seqid), len(ordinals) + 1)
                    rows.append((chain, ordinal, NO_INSERTION, False, len(residue)))
                continue
            if span[0].entity_type in _NEVER_SCORED:
                rows.append((chain, 0, NO_INSERTION, False, sum(map(len, span))))
                continue
            for residue in span:
                number, insertion = residue.label_seq, NO_INSERTION
                if number is None:
                    number, insertion = residue.seqid.num or 0, ord(residue.seqid.icode)
                rows.append((chain, number, insertion, True, len(residue)))
    if max(map(len, [*chains, *(chain.name for chain in structure[0])])) > _LONGEST_NAME:
        structure = _without_chain_names(structure)
    flat = _flatten(structure)
    table = np.array(rows, np.int64)
    chain_of, numbers, insertions, is_polymer = np.repeat(table[:, :4].T, table[:, 4], axis=1)
    columns = _plain_columns(flat, slice(None))
    return Atoms(tuple(chains), chain_of, numbers, insertions, is_polymer == 1, flat.entity_type.copy(), **columns)


def _plain_columns(flat: Any, order: Indices | slice) -> dict[str, Any]:
    """The fields of `Atoms` that both formats take from gemmi as they are."""
    return {
        "residue_name": flat.residue_names[order],
        "name": flat.atom_names[order],
        "xyz": flat.pos[order],
        "is_alternate": flat.altlocs[order] != 0,
        "is_hetero": flat.het_flags[order] == ord("H"),
        "element": flat.elements[order],
        "serial": flat.serials[order],
        "b_factor": flat.b_iso[order],
    }


def _without_chain_names(structure: gemmi.Structure) -> gemmi.Structure:
    structure = structure.clone()
    for chain in structure[0]:
        chain.name = ""
        for residue in chain:
            residue.subchain = residue.entity_id = ""
    return structure


def _from_pdb(file: StructureFile) -> Atoms:
    """A chain is all records with one id. Records without an id are split into chains and named."""
    flat = _flatten(file.structure)
    if not flat.pos.all() and (bad := _BAD_COORDINATE.search(b"\n" + file.text)):  # gemmi reads those as 0
        line = file.text.count(b"\n", 0, bad.start()) + 1
        raise refusal(file.name, ScoreReason.BAD_COORDINATES, f"a coordinate on line {line} is not a number")

    parts = [(part.name.strip(), part.count_atom_sites()) for part in file.structure[0]]
    part = np.repeat(np.arange(len(parts)), [size for _, size in parts])
    names = list(dict.fromkeys(name for name, _ in parts if name))
    position = {name: index for index, name in enumerate(names)}
    chain = np.array([position.get(name, ABSENT) for name, _ in parts], np.int64)[part]
    number = flat.resnums.astype(np.int64)

    order: Indices | slice = slice(None)
    warnings = ["the atoms after the first END were left out"] * file.has_atoms_after_end
    if (blank := np.flatnonzero(chain < 0)).size:
        if np.unique(flat.serials[blank]).size == blank.size:
            # Where numbers start again, gemmi has moved atoms into the earlier residue of their number.
            blank = blank[np.lexsort((flat.serials[blank], part[blank]))]
        chain[blank] = len(names) + _split_blank(number[blank], part[blank])
        order = np.concatenate([np.flatnonzero(chain < len(names)), blank])
        all_names = itertools.chain(string.ascii_uppercase, map(str, itertools.count(1)))
        free = (name for name in all_names if name not in position)
        names += itertools.islice(free, int(chain.max()) + 1 - len(names))
        warnings.append(f"chains without an id were named from {names[len(position)]} on")
    return Atoms(
        tuple(names),
        chain[order],
        number[order],
        flat.icodes.astype(np.uint8).astype(np.int64)[order],
        np.ones(len(chain), bool),
        np.full(len(chain), gemmi.EntityType.Unknown.value),
        **_plain_columns(flat, order),
        warnings=tuple(warnings),
    )


def _split_blank(number: Indices, part: Indices) -> Indices:
    """Number the chains among atoms without a chain id.

    One starts where residue numbers fall, or after a TER that does not merely mark a gap.
    """
    step = np.diff(number, prepend=number[0])
    after_ter = np.diff(part, prepend=part[0]) != 0
    return np.cumsum((step < 0) | (after_ter & ((step <= 1) | (step > _LONGEST_GAP))))
