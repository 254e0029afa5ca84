"""Close the breaks that insertions, deletions and unresolved residues leave in a threaded chain.

A *stem* is the residue that stays at either end of a loop. Each trial starts from likely torsions, and is bent by
cyclic coordinate descent until its copy of the far stem lies on the real one.
"""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from cameo_ops.baselines.geometry import frame, internal_clashes, next_atom, torsions
from cameo_ops.baselines.kernels import steric_costs, turn_bonds
from cameo_ops.baselines.proteins import amino_acid, carbonyl_oxygen
from cameo_ops.baselines.residues import (
    RAMACHANDRAN_STEP,
    Chain,
    Residue,
    Slot,
    Spheres,
    radii_of,
    ramachandran,
    ramachandran_cell,
    residue_type,
    spheres_of,
    within,
)
from cameo_ops.structure.arrays import Floats

LONGEST_LOOP = 30  # residues, with those taken from either side

_SHORTEST_PEPTIDE_BOND, _LONGEST_PEPTIDE_BOND = 1.0, 1.8  # Å
_TO_N, _TO_CA, _TO_C = (1.33, 116.6), (1.458, 121.5), (1.525, 111.0)  # the bond in Å, and the angle before it
_MOST_RELEASED = 10  # residues of the template's that a loop may replace
_STEM_PAIRS, _TRIALS, _SWEEPS, _FINALISTS = 4, 160, 24, 48
_SPAN = 3.1  # Å that a loop is trusted to bridge with each residue
_WIDEST_MISS = 1.0  # Å of RMSD at the far stem, which relaxation can mend
_N_ATOMS = len(Slot)  # of each residue in a trial
_RADII = radii_of(slot.name[0] for slot in Slot)
_COST_OF_MISS, _COST_OF_TORSIONS, _COST_OF_STRAYING, _COST_OF_RELEASE, _ATTRACTION = 20.0, 0.5, 1.0, 1.0, 0.04


class _Loop(NamedTuple):
    cost: float
    first: int  # the stems, by their index in the chain
    last: int
    residues: Chain


def close_breaks(target: str, chain: Chain, other_chains: Spheres) -> None:
    """Build the missing residues of the sequence `target` into the chain. A break that cannot be closed stays."""
    random = np.random.RandomState(0)  # NumPy promises its stream for ever
    at = 0
    while at < len(chain) - 1:
        before, after = chain[at], chain[at + 1]
        is_next, bond = after.number == before.number + 1, np.linalg.norm(before.xyz[Slot.C] - after.xyz[Slot.N])
        if is_next and _SHORTEST_PEPTIDE_BOND < bond < _LONGEST_PEPTIDE_BOND:
            at += 1
            continue
        stem_pairs = islice(_stem_pairs(chain, at), _STEM_PAIRS)
        loops = [_best_loop(target, chain, first, last, other_chains, random) for first, last in stem_pairs]
        if loop := min(filter(None, loops), key=lambda loop: loop.cost, default=None):
            chain[loop.first + 1 : loop.last] = loop.residues
            at = loop.first + len(loop.residues) + 1
        elif is_next:
            del chain[at + 1]  # consecutive numbers would claim a bond
        else:
            at += 1


def _stem_pairs(chain: Chain, at: int) -> Iterator[tuple[int, int]]:
    """Stems around the break after `at`, between which a loop is free and long enough to close; nearest first."""
    for released in range(_MOST_RELEASED + 1):
        for left in sorted(range(released + 1), key=lambda left: abs(2 * left - released))[:3]:
            first, last = at - left, at + 1 + released - left
            if first >= 0 and last < len(chain):
                length = chain[last].number - chain[first].number - 1
                gap = np.linalg.norm(chain[first].xyz[Slot.CA] - chain[last].xyz[Slot.CA])
                if 3 <= length <= LONGEST_LOOP and gap < _SPAN * (length + 1):
                    yield first, last


def _best_loop(
    target: str, chain: Chain, first: int, last: int, other_chains: Spheres, random: np.random.RandomState
) -> _Loop | None:
    """The trial that closes well, has likely torsions, stays near the residues that it replaces, and clashes least."""
    start, end = chain[first], chain[last]
    residues = [amino_acid(target[number - 1], number) for number in range(start.number + 1, end.number)]
    names = [residue.type.name for residue in [*residues, end]]
    trials = _closed_trials(start, end, names, random)

    squared_miss = ((trials[:, -1, : Slot.O] - end.xyz[: Slot.O]) ** 2).sum(axis=2).mean(axis=1)
    trials[:, -1, : Slot.CB] = end.backbone
    costs = _COST_OF_MISS * squared_miss + _COST_OF_TORSIONS * _torsion_costs(start, trials, names)
    costs += _COST_OF_RELEASE * (last - first - 1)
    for released in chain[first + 1 : last]:
        index, guides = released.number - start.number - 1, [Slot.CA, Slot.O]
        residues[index].similarity = released.similarity
        costs += _COST_OF_STRAYING * np.linalg.norm(trials[:, index, guides] - released.xyz[guides], axis=2).sum(axis=1)

    finalists = np.argsort(costs, kind="stable")[:_FINALISTS]
    finalists = finalists[squared_miss[finalists] < _WIDEST_MISS**2]
    if not len(finalists):
        return None
    obstacles = np.vstack([other_chains, spheres_of(chain[:first] + chain[last + 1 :])])
    outer, inner = _clash_costs(trials[finalists, :-1], names[:-1], obstacles)
    costs = costs[finalists] + outer + inner
    for residue, xyz in zip(residues, trials[finalists[costs.argmin()], :-1], strict=True):
        residue.backbone[:] = xyz[: Slot.CB]
    return _Loop(costs.min(), first, last, residues)


def _torsion_costs(start: Residue, trials: Floats, names: list[str]) -> Floats:
    """For each trial, how much rarer its φ and ψ are than the commonest, as a sum of -ln p."""
    carbons = np.concatenate([np.broadcast_to(start.xyz[Slot.C], (len(trials), 1, 3)), trials[:, :-1, Slot.C]], axis=1)
    phi, to_oxygen = torsions(np.concatenate([carbons[:, :, None], trials[:, :, : Slot.CB]], axis=2)).T
    cells = zip(map(ramachandran, names), ramachandran_cell(phi, to_oxygen + 180), strict=True)
    return sum((-np.log(chances[cell] / chances.max()) for chances, cell in cells), np.zeros(len(trials)))


def _clash_costs(trials: Floats, names: list[str], obstacles: Spheres) -> tuple[Floats, Floats]:
    """For each trial, the cost of its clashes with the obstacles, and that of those within itself."""
    has_atom = np.array([[name not in ("GLY", "UNK") or slot is not Slot.CB for slot in Slot] for name in names])
    xyz, radii = np.ascontiguousarray(trials[:, has_atom]), np.tile(_RADII, (len(names), 1))[has_atom]
    centre = xyz.mean(axis=(0, 1))
    obstacles = within(obstacles, centre, np.linalg.norm(xyz - centre, axis=2).max() + 6)
    atom_residue = np.nonzero(has_atom)[0]
    is_apart = atom_residue[:, None] + 1 < atom_residue
    return steric_costs(xyz, radii, obstacles, _ATTRACTION), internal_clashes(xyz, radii, is_apart, give=0.3)


def _closed_trials(start: Residue, end: Residue, names: list[str], random: np.random.RandomState) -> Floats:
    """Trials (n_trials, n_residues, 5, 3) for the residues after `start`, of which the last is bent onto `end`."""
    size, cells_a_side = len(names), 360 // RAMACHANDRAN_STEP
    n, ca, c, _ = start.backbone
    next_n = next_atom(n, ca, c, *_TO_N, torsions(start.backbone)[0] + 180)
    next_ca = next_atom(ca, c, next_n, *_TO_CA, 180)
    trials = np.tile(_straight_chain()[:size].reshape(-1, 3) @ frame(c, next_n, next_ca) + next_n, (_TRIALS, 1, 1))

    cells = np.column_stack([random.choice(cells_a_side**2, _TRIALS, p=ramachandran(name)) for name in names])
    # The straight chain has torsions of 180°, where the first cell begins.
    angles = (np.stack(np.divmod(cells, cells_a_side), axis=2) + random.rand(_TRIALS, size, 2)) * RAMACHANDRAN_STEP
    # The bonds of φ and ψ each carry all later atoms, except that ψ leaves CB.
    atoms = np.arange(_N_ATOMS * size)
    axes = atoms.reshape(size, _N_ATOMS)[:, [Slot.N, Slot.CA, Slot.CA, Slot.C]].reshape(-1, 2)
    moves = atoms > axes[:, 1:]
    moves[2 * np.arange(size) + 1, atoms[Slot.CB :: _N_ATOMS]] = False
    goals = np.full(trials.shape, np.nan)
    goals[:, -_N_ATOMS : Slot.O - _N_ATOMS] = end.xyz[: Slot.O]
    turn_bonds(trials, np.ascontiguousarray(axes), moves, np.radians(angles).reshape(_TRIALS, -1), goals, 0)
    is_free = np.array([[name != "PRO", True] for name in names]).ravel()  # the ring holds proline's φ
    turn_bonds(trials, axes[is_free], moves[is_free], np.zeros((_TRIALS, is_free.sum())), goals, _SWEEPS)
    return trials.reshape(_TRIALS, size, _N_ATOMS, 3)


@cache
def _straight_chain() -> Floats:
    """An extended polyalanine (n_residues, 5, 3), in the frame of the carbon before it and its first N and CA."""
    path = [np.array([-1.0, 1, 0]), np.zeros(3), np.array([1.33, 0, 0])]
    residues = []
    for _ in range(LONGEST_LOOP + 1):
        for length, angle in (_TO_CA, _TO_C, _TO_N):
            path.append(next_atom(path[-3], path[-2], path[-1], length, angle, 180))
        n, ca, c = path[-4:-1]
        cb = ca + residue_type("ALA").rotamers[0, 0] @ frame(n, ca, c)
        residues.append([n, ca, c, carbonyl_oxygen(n, ca, c, psi=-180), cb])
    return (np.array(residues) - path[2]) @ frame(path[1], path[2], path[3]).T
