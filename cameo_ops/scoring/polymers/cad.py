"""All-atom CAD-score (Olechnovič et al. 2013) by cadscorelt: how well the areas of residue contacts are kept."""

import importlib
import sys
import threading
from contextlib import suppress
from types import ModuleType
from typing import Any, cast

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, Unscored
from cameo_ops.scoring.memo import memoised
from cameo_ops.structure.arrays import ABSENT, Indices
from cameo_ops.structure.polymers import Polymers

# cadscorelt keeps every model that it is given, so it is started afresh when they add up to this.
_MOST_ATOMS_HELD = 100_000
_MOST_ATOMS = 250_000  # of a reference; the tessellations of a larger one and its model would pass 2 GB
_NO_CONTACTS = "Failed to restrict contacts"  # how cadscorelt says that no two residues touch
_LOCK = threading.Lock()


def cad_lt(pair: Comparison) -> float:
    """The CAD-score over the aligned residues of mapped chains, without stereochemistry checks."""
    pair.require_all_atoms()
    if len(pair.reference.xyz) > _MOST_ATOMS:
        raise Unscored(ScoreReason.TOO_LARGE)
    try:
        import cadscorelt  # slow to import, and not built for every platform
    except ImportError:
        raise Unscored(ScoreReason.NOT_INSTALLED) from None
    stands_for = np.full(pair.model.n_residues, ABSENT)
    paired = np.flatnonzero(pair.residue_partner >= 0)
    stands_for[pair.residue_partner[paired]] = paired
    if not paired.size:
        return 0.0
    with _LOCK:
        value = _calculator(pair.reference, cadscorelt).score(pair.reference, pair.model, stands_for)
    if not value >= 0:
        raise Unscored(ScoreReason.NO_DISTANCES)
    return value


def import_without_adapters() -> None:
    """Import cadscorelt without its adapters for other libraries, which take up to a second and are not used here.

    For programs that own their process: a later `import cadscorelt` lacks the adapters too.
    """
    hidden = [name for name in ("pandas", "biotite", "Bio.PDB") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden, cast(ModuleType, None)))  # None makes an import fail
    try:
        with suppress(ImportError):
            importlib.import_module("cadscorelt")
    finally:
        for name in hidden:
            del sys.modules[name]


class _Calculator:
    """Holds the reference's tessellation for its models."""

    def __init__(self, library: ModuleType) -> None:
        self._library = library
        self._computer: Any = None
        self._atoms_held = 0

    def score(self, reference: Polymers, model: Polymers, stands_for: Indices) -> float:
        if self._computer is None or self._atoms_held > _MOST_ATOMS_HELD:
            self._computer, self._atoms_held = None, 0
            computer = self._library.CADScoreComputer.init()
            balls = self._balls(reference, reference, np.arange(reference.n_residues))
            computer.add_target_structure_from_atoms(balls, "reference")
            self._computer = computer
        self._atoms_held += len(model.xyz)
        name = f"model{self._atoms_held}"
        try:
            self._computer.add_model_structure_from_atoms(self._balls(reference, model, stands_for), name)
        except RuntimeError as error:
            if _NO_CONTACTS not in str(error):
                raise
            return 0.0
        return float(self._computer.get_cadscores_residue_residue_summarized_globally("reference", name).cadscore)

    def _balls(self, reference: Polymers, polymers: Polymers, stands_for: Indices) -> list[Any]:
        """The atoms of the residues that stand for a reference residue, under its chain and position."""
        atoms = np.flatnonzero(stands_for[polymers.atom_residue] >= 0)
        atoms = atoms[np.argsort(stands_for[polymers.atom_residue[atoms]], kind="stable")]
        residues = stands_for[polymers.atom_residue[atoms]]
        chains = [f"c{chain}" for chain in range(reference.n_chains)]
        rows = zip(
            reference.residue_chain[residues].tolist(),
            residues.tolist(),
            [polymers.components[entry] for entry in polymers.residue_component[polymers.atom_residue[atoms]].tolist()],
            polymers.atom_slot[atoms].tolist(),
            polymers.xyz[atoms].tolist(),
            strict=True,
        )
        ball = self._library.MolecularAtomBall
        return [
            ball(chains[chain], residue + 1, "", entry.atom_names[slot], entry.id, entry.elements[slot], *xyz)
            for chain, residue, entry, slot, xyz in rows
        ]


@memoised
def _calculator(reference: Polymers, library: ModuleType) -> _Calculator:
    return _Calculator(library)
