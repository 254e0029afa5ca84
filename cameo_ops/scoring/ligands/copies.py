"""The ligands of an assembly: copies of the deposited small molecules, and its short chains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

import numpy as np

from cameo_ops.domain.ligands import LigandKind
from cameo_ops.scoring.ligands.fragments import reference_fragments
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly
from cameo_ops.scoring.superposition import transformed
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import CARBON, Molecule
from cameo_ops.structure.limits import MAX_LIGANDS

LONGEST_LIGAND_CHAIN = 10  # residues

Ligand = TypeVar("Ligand")


@dataclass(frozen=True, eq=False)
class LigandCopy:
    """One ligand of an assembly."""

    placed: Molecule  # where the assembly has it
    deposited: Molecule  # which all copies take their bonds from
    kind: LigandKind

    @property
    def name(self) -> str:
        return self.placed.name


def has_ligands(assembly: Assembly) -> bool:
    """Whether it has a small molecule or a short chain."""
    return bool(small_molecules(assembly) or short_chains(assembly))


@memoised
def deposited_ligands(contents: FileContents) -> list[Molecule]:
    """The small molecules of a reference's file or of its ligand files, up to one past the limit."""
    return list(islice((part for ligand in contents.ligands for part in reference_fragments(ligand)), MAX_LIGANDS + 1))


@memoised
def small_molecules(assembly: Assembly) -> list[LigandCopy]:
    """Place the small molecules, up to one past the limit. One of a chain that no assembly names stays as it is."""
    ligands, plan = deposited_ligands(assembly.contents), assembly.plan
    by_chain: dict[str | None, list[Molecule]] = {}
    for ligand in ligands:
        by_chain.setdefault(ligand.chain if plan and ligand.chain in plan.named_anywhere else None, []).append(ligand)
    copies = [LigandCopy(ligand, ligand, _kind(ligand)) for ligand in by_chain.pop(None, ())]
    placements = plan.placements(by_chain) if plan and by_chain else ()
    placed = (_placed(ligand, n, transform) for chain, n, transform in placements for ligand in by_chain[chain])
    return [*copies, *islice(placed, MAX_LIGANDS + 1)][: MAX_LIGANDS + 1]


def within_limit(ligands: Sequence[Ligand], side: str, warnings: list[str]) -> list[Ligand]:
    """The ligands up to the limit, with a warning if that leaves some out."""
    if len(ligands) > MAX_LIGANDS:
        warnings.append(f"{side}: only the first {MAX_LIGANDS:,} ligands were looked at")
    return list(ligands[:MAX_LIGANDS])


def _placed(ligand: Molecule, number: int, transform: Floats) -> LigandCopy:
    placed = replace(ligand, name=f"{number}.{ligand.name}", xyz=transformed(ligand.xyz, transform[:3]))
    return LigandCopy(placed, ligand, _kind(ligand))


def _kind(ligand: Molecule) -> LigandKind:
    return LigandKind.ORGANIC if CARBON in ligand.elements or ligand.unreadable else LigandKind.ION


@memoised
def short_chains(assembly: Assembly) -> dict[int, LigandCopy]:
    """By their index, the chains of 2 to 10 residues, counting those that are declared and not resolved."""
    polymers = assembly.polymers
    lengths = list(map(len, assembly.entities)) if assembly.entities else np.diff(polymers.chain_start).tolist()
    copies = {}
    for chain in mappable(polymers, True).residues if min(lengths) <= LONGEST_LIGAND_CHAIN else ():
        if lengths[chain] <= LONGEST_LIGAND_CHAIN:
            sequence = assembly.entities[chain] if assembly.entities else polymers.sequence(chain)
            molecule = Molecule(polymers.chain_names[chain], sequence, xyz=polymers.xyz[polymers.atoms_of(chain)])
            kind = LigandKind.NUCLEOTIDE if polymers.chain_is_nucleic[chain] else LigandKind.PEPTIDE
            copies[chain] = LigandCopy(molecule, molecule, kind)
    return copies
