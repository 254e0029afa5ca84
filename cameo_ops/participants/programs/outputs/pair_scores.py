"""How sure a program is that two chains bind, from its PAE and pLDDT.

A PAE block has a row for each residue of one chain, on which the structures are aligned, and a column for each of the
other chain, in Å. `forward` is (first, second) and `backward` is (second, first). pLDDT runs from 0 to 100.
"""

import math

import numpy as np

from cameo_ops.structure.arrays import Floats, Indices, Singles

IPSAE_CUTOFF = 10.0  # Å of PAE
LIS_CUTOFF = 12.0  # Å of PAE
CONTACT_DISTANCE = 8.0  # Å between Cβ atoms

Contacts = tuple[Indices, Indices]  # a residue of the first chain and one of the second, for each contact

_ROWS_AT_ONCE = 256  # bounds the memory beside the PAE


def ipsae(forward: Singles, backward: Singles, has_nucleic_acid: bool) -> float:
    """ipSAE (Dunbrack 2025): the best TM-score that any residue expects for the residues it places with confidence.

    Each residue's d0 follows from the number of those. Without any, the score is 0.
    """
    best = 0.0
    for rows in (*_in_rows(forward), *_in_rows(backward)):
        is_confident = rows < IPSAE_CUTOFF
        counts = is_confident.sum(axis=1)
        d0 = np.maximum(1.24 * np.cbrt(counts - 15.0) - 1.8, 2.0 if has_nucleic_acid else 1.0)
        sums = _tm_term(rows, d0[:, None]).sum(axis=1, where=is_confident)
        best = max(best, float((sums / counts.clip(min=1)).max()))
    return best


def lis(forward: Singles, backward: Singles) -> float:
    """The local interaction score (Kim et al. 2024): how far the PAEs of 12 Å or less are below that, from 0 to 1.

    It is the mean of both directions, and a direction without such a PAE has 0.
    """
    confident = (block[block <= LIS_CUTOFF] for block in (forward, backward))
    return sum(1 - float(errors.mean(dtype=float)) / LIS_CUTOFF for errors in confident if errors.size) / 2


def contacts(first: Floats, second: Floats, distance: float = CONTACT_DISTANCE) -> Contacts:
    """The pairs within a distance, from (n, 3) positions such as those of each chain's Cβ atoms."""
    near_first, near_second = _near_box(first, second, distance), _near_box(second, first, distance)
    found = [(near_first[:0], near_second[:0])]
    for rows in _in_rows(near_first):
        offsets = first[rows, None] - second[near_second]
        i, j = np.nonzero(np.einsum("ijk,ijk->ij", offsets, offsets) <= distance**2)
        found.append((rows[i], near_second[j]))
    return np.concatenate([i for i, _ in found]), np.concatenate([j for _, j in found])


def pdockq(touching: Contacts, first_plddt: Floats, second_plddt: Floats) -> float:
    """pDockQ (Bryant et al. 2022), from the number of contacts and their residues' pLDDT. Without contacts it is 0."""
    if not len(touching[0]):
        return 0.0
    evidence = _interface_plddt(touching, first_plddt, second_plddt) * math.log10(len(touching[0]))
    return 0.724 / (1 + math.exp(-0.052 * (evidence - 152.611))) + 0.018


def pdockq2(
    touching: Contacts, first_plddt: Floats, second_plddt: Floats, forward: Singles, backward: Singles
) -> float:
    """pDockQ2 (Zhu et al. 2023), from the PAE and pLDDT of the contacts, in the better direction. Without any, 0."""
    i, j = touching
    if not len(i):
        return 0.0
    placed = max(float(_tm_term(errors.astype(float), 10.0).mean()) for errors in (forward[i, j], backward[j, i]))
    evidence = _interface_plddt(touching, first_plddt, second_plddt) * placed
    return 1.31 / (1 + math.exp(-0.075 * (evidence - 84.733))) + 0.005


def _tm_term(errors: np.ndarray, d0: Floats | float) -> Floats:
    return 1 / (1 + (errors / d0) ** 2)


def _interface_plddt(touching: Contacts, first_plddt: Floats, second_plddt: Floats) -> float:
    return float(np.append(first_plddt[np.unique(touching[0])], second_plddt[np.unique(touching[1])]).mean())


def _near_box(points: Floats, others: Floats, margin: float) -> Indices:
    low, high = others.min(axis=0) - margin, others.max(axis=0) + margin
    return np.flatnonzero(((points >= low) & (points <= high)).all(axis=1))


def _in_rows(array: np.ndarray) -> list[np.ndarray]:
    return [array[start : start + _ROWS_AT_ONCE] for start in range(0, len(array), _ROWS_AT_ONCE)]
