"""The biological assemblies that a file describes: their size first, their coordinates on request."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import gemmi
import numpy as np

from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.atoms import Atoms
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.records.objects import OpenedStructure, StructureObject

_MATRIX_TAGS = [tag for i in "123" for tag in (*(f"matrix[{i}][{j}]" for j in "123"), f"vector[{i}]")]


@dataclass(frozen=True)
class _Copies:
    names: list[str]  # of chains, ligands' included
    chains: list[int]  # the polymers among them
    factors: list[list[Floats]]  # every product of one 4 × 4 matrix from each list makes a copy

    @property
    def count(self) -> int:
        return math.prod(map(len, self.factors))


@dataclass(frozen=True)
class AssemblyPlan:
    """How to build one assembly from the deposited chains."""

    id: str
    polymers: Polymers  # as deposited
    copies: list[_Copies]
    named_anywhere: frozenset[str]  # the chains of all assemblies of the file

    def size(self) -> tuple[int, int]:
        """The numbers of chains and atoms."""
        atoms = np.diff(self.polymers.residue_start[self.polymers.chain_start])
        return (
            sum(part.count * len(part.chains) for part in self.copies),
            sum(part.count * int(atoms[part.chains].sum()) for part in self.copies),
        )

    def placements(self, chains: Container[str | None]) -> Iterator[tuple[str, int, Floats]]:
        """Each copy of these chains: its chain, its number and its 4 × 4 matrix. 1 is the chain as deposited."""
        moved: Counter[str] = Counter()
        unmoved = set()
        for part in self.copies:
            for factors in itertools.product(*part.factors):
                transform = reduce(np.matmul, factors)
                is_identity = np.abs(transform - np.eye(4)).max() < 1e-5
                for chain in (name for name in part.names if name in chains):
                    if not is_identity:
                        moved[chain] += 1
                        yield chain, moved[chain] + 1, transform
                    elif chain not in unmoved:
                        unmoved.add(chain)
                        yield chain, 1, transform

    def build(self, polymers: Polymers) -> tuple[Polymers, list[int]]:
        """The assembly of these deposited chains, where X is named `1.X`, `2.X` and so on, and the X behind each."""
        position: dict[str | None, int] = {name: index for index, name in enumerate(polymers.chain_names)}
        placed = list(self.placements(position))
        sources, names = [position[chain] for chain, _, _ in placed], [f"{n}.{chain}" for chain, n, _ in placed]
        return polymers.copy_chains(sources, names, [transform for _, _, transform in placed]), sources


def assembly_plans(file: OpenedStructure, atoms: Atoms, polymers: Polymers) -> tuple[list[AssemblyPlan], list[str]]:
    """The assemblies that hold a polymer, and a warning for each one that is described wrongly."""
    position = {name: index for index, name in enumerate(polymers.chain_names)}
    copies: dict[str, list[_Copies]] = {}
    broken = set()
    rows = _generators(file, atoms)
    for assembly_id, names, factors in rows:
        if not factors or not all(factor and all(map(_is_rigid, factor)) for factor in factors):
            broken.add(assembly_id)
        elif chains := [position[name] for name in names if name in position]:
            copies.setdefault(assembly_id, []).append(_Copies(names, chains, factors))
    named = frozenset(name for row in rows for name in row.chain_names)
    plans = [AssemblyPlan(name, polymers, parts, named) for name, parts in copies.items() if name not in broken]
    return plans, [f"assembly {name} was left out: its operators are missing or not rigid" for name in sorted(broken)]


class _Generator(NamedTuple):
    """One row of a file's description of its assemblies."""

    assembly_id: str
    chain_names: list[str]
    factors: list[list[Floats]]  # as in `_Copies`


def _generators(file: OpenedStructure, atoms: Atoms) -> list[_Generator]:
    """The rows of a file's description, with our names for the chains that it means."""
    if not atoms.is_one_section:
        return []
    names: dict[str, list[str]] = {}
    for chain in atoms.chains:
        for chain_id in chain.chain_ids:
            names.setdefault(chain_id, []).append(chain.name)
    return [
        row._replace(
            chain_names=list(dict.fromkeys(name for listed in row.chain_names for name in names.get(listed, ())))
        )
        for row in _rows(file)
    ]


def _rows(file: OpenedStructure) -> list[_Generator]:
    if isinstance(file, StructureObject):
        return _gemmi_rows(file.structure)
    if file.block is not None:
        return _mmcif_rows(file.block)
    return _gemmi_rows(file.structure) if b"REMARK 350" in file.header else []


def _gemmi_rows(structure: gemmi.Structure) -> list[_Generator]:
    """gemmi lists the chains of the PDB format, and the label ids of mmCIF as subchains."""

    def matrix(transform: gemmi.Transform) -> Floats:
        return _matrix(np.column_stack([transform.mat.tolist(), transform.vec.tolist()]))

    return [
        _Generator(
            assembly.name,
            [*part.chains, *part.subchains],
            [[matrix(operator.transform) for operator in part.operators]],
        )
        for assembly in structure.assemblies
        for part in assembly.generators
    ]


def _mmcif_rows(block: gemmi.cif.Block) -> list[_Generator]:
    # Read here, because gemmi leaves out the second factor of a product such as (1-60)(61-88).
    operators = {
        row.str(0): _matrix(np.array([gemmi.cif.as_number(value) for value in list(row)[1:]]))
        for row in block.find("_pdbx_struct_oper_list.", ["id", *_MATRIX_TAGS])
    }
    return [
        _Generator(
            row.str(0),
            re.findall(r"[^,\s]+", row.str(1)),
            [_listed(factor, operators) for factor in re.findall(r"[^()]+", "".join(row.str(2).split()))],
        )
        for row in block.find("_pdbx_struct_assembly_gen.", ["assembly_id", "asym_id_list", "oper_expression"])
    ]


def _listed(expression: str, operators: dict[str, Floats]) -> list[Floats]:
    """The operators of a list such as `1,2,6-10`; none if one of them is not defined."""
    listed = []
    for item in expression.split(","):
        span = re.fullmatch(r"(\d{1,9})-(\d{1,9})", item)
        for name in map(str, range(int(span[1]), int(span[2]) + 1)) if span else [item]:
            if name not in operators:
                return []
            listed.append(operators[name])
    return listed


def _matrix(upper_rows: Floats) -> Floats:
    return np.vstack([upper_rows.reshape(3, 4), [0, 0, 0, 1]])


def _is_rigid(transform: Floats) -> bool:
    rotation = transform[:3, :3]
    return bool(np.abs(transform).max() < 1e5 and np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.05)
