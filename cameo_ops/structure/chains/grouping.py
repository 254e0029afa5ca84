"""Group atom records into residues, also where several share a number or one is written in several places."""

from collections import Counter
from dataclasses import replace

import numpy as np

from cameo_ops.structure.arrays import Indices, Mask, run_starts, spread, steps_of
from cameo_ops.structure.links import LONGEST_BOND
from cameo_ops.structure.names.force_fields import RESIDUES, STANDARD_RESIDUES
from cameo_ops.structure.records.outlines import is_trace
from cameo_ops.structure.records.table import Records, name_codes, numbering, text_of

_SAME_PLACE = 2.5  # Å; the CA atoms of two residues are further apart
_RESIDUE_NAMES = STANDARD_RESIDUES | RESIDUES.keys()
_MOST_ATOMS = 60  # of a standard residue, with hydrogens and patches


def group_residues(records: Records) -> tuple[Records, Indices]:
    """The records with each residue's together, and where each residue starts.

    Alternate residues of one position count as one, whatever their names.
    """
    starts = run_starts(records.span, records.number, records.insertion, name_codes(records.residue_name))
    has_trace = is_trace(records.residue_name, records.name)
    first = starts[:-1]
    if len(run_starts(records.span[first], records.number[first], records.insertion[first])) < len(starts):
        records = _without_patch_names(records, has_trace)
        starts = run_starts(records.span, records.number, records.insertion, name_codes(records.residue_name))
    is_sole_trace = has_trace & ~records.is_alternate
    if (crowded := (steps_of(is_sole_trace.nonzero()[0].searchsorted(starts)) > 1).nonzero()[0]).size:
        inner = [_inner_starts(records, is_sole_trace, starts[run], starts[run + 1]) for run in crowded.tolist()]
        starts = np.union1d(starts, np.concatenate(inner))

    residue = _reunited(records, starts, has_trace)
    if residue is None:
        return records, starts
    atom_residue = spread(residue, starts)
    order = np.argsort(atom_residue, kind="stable")
    return records.take(order), run_starts(atom_residue[order])


def _without_patch_names(records: Records, has_trace: Mask) -> Records:
    """Give one name to a residue whose atoms have several. PDB2PQR names them after patches, such as NTER or DISU."""
    starts, residue_name = run_starts(records.span, records.number, records.insertion), records.residue_name.copy()
    codes = name_codes(residue_name)
    is_mixed = np.minimum.reduceat(codes, starts[:-1]) != np.maximum.reduceat(codes, starts[:-1])
    is_mixed &= (np.add.reduceat(has_trace, starts[:-1], dtype=np.int64) == 1) & (np.diff(starts) <= _MOST_ATOMS)
    for run in np.flatnonzero(is_mixed).tolist():
        rows = slice(starts[run], starts[run + 1])
        xyz, counts = records.xyz[rows], Counter(residue_name[rows].tolist())
        known = [name for name, _ in counts.most_common() if text_of(name) in _RESIDUE_NAMES]
        if not known or len(set(records.name[rows].tolist())) < len(xyz):  # as with a cap, or an alternate residue
            continue
        is_bond = np.linalg.norm(xyz[:, None] - xyz, axis=2) < LONGEST_BOND
        if all(is_bond[own := residue_name[rows] == name][:, ~own].any() for name in counts):
            residue_name[rows] = known[0]
    return replace(records, residue_name=residue_name)


def _inner_starts(records: Records, is_sole_trace: Mask, start: int, end: int) -> Indices:
    """Where further residues start in a run of one name and number: at the first repeated name before their CA."""
    names, traces = records.name[start:end].tolist(), np.flatnonzero(is_sole_trace[start:end])
    steps = np.linalg.norm(np.diff(records.xyz[start + traces], axis=0), axis=1)
    is_apart = (steps > _SAME_PLACE) & (records.name[start + traces[1:]] == records.name[start + traces[:-1]])
    starts = [0]
    for before, after in zip(traces[:-1][is_apart].tolist(), traces[1:][is_apart].tolist(), strict=True):
        seen = set(names[starts[-1] : before + 1])
        starts.append(next(row for row in range(before + 1, after + 1) if names[row] in seen))
    return start + np.array(starts)


def _reunited(records: Records, starts: Indices, has_trace: Mask) -> Indices | None:
    """For each run, the first run of its residue; None if every run is a residue."""
    first = starts[:-1]
    chains: dict[tuple[str, str, str, int], int] = {}
    labels = [chains.setdefault((*span[:3], span.section), len(chains)) for span in records.spans]
    key = (np.array(labels)[records.span[first]] << 40) + numbering(records.number[first], records.insertion[first])
    ordered = np.sort(key)
    if not (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        return None

    trace = np.maximum.reduceat(np.where(has_trace, np.arange(len(has_trace)), -1), first)
    runs = np.flatnonzero(np.isin(key, np.intersect1d(repeated, key[trace >= 0])))
    residue, latest = np.arange(len(first)), dict[int, int]()
    for run in runs.tolist():
        earlier = latest.get(int(key[run]))
        if earlier is None:
            latest[int(key[run])] = run
        elif _is_same_residue(records, first[[earlier, run]], trace[[earlier, run]], run - earlier):
            residue[run], trace[earlier] = earlier, max(trace[[earlier, run]])
        elif trace[run] >= 0 or trace[earlier] < 0:
            latest[int(key[run])] = run
    return residue


def _is_same_residue(records: Records, rows: Indices, traces: Indices, runs_apart: int) -> bool:
    """Whether two runs with the same chain and number, which start at these rows, are of one residue."""
    has_same_name = records.residue_name[rows[0]] == records.residue_name[rows[1]]
    if traces.min() < 0:
        return bool(has_same_name or (records.is_alternate[rows[1]] and runs_apart == 1))
    is_close = np.linalg.norm(records.xyz[traces[0]] - records.xyz[traces[1]]) < _SAME_PLACE
    return bool(is_close and (runs_apart == 1 or records.is_alternate[traces[1]]))
