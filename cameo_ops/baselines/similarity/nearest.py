"""Find the earlier entry that is nearest to each case."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary, proxy

from cameo_ops.baselines.similarity.interfaces import nearest_interface
from cameo_ops.baselines.similarity.pockets import nearest_ligand
from cameo_ops.baselines.similarity.training_set import Nearest, TrainingSet
from cameo_ops.domain.cases import Case, Part
from cameo_ops.templates.library import TemplateView

_TRAINING_SETS: WeakKeyDictionary[TemplateView, TrainingSet] = WeakKeyDictionary()


def nearest_entries(cases: Sequence[Case], templates: TemplateView) -> list[Nearest]:
    """Find the template that is most like each case; of equals the earliest released, and then the first by name.

    The index and the last searches are kept for as long as the view lives. A view serves one thread at a time here.
    """
    if templates not in _TRAINING_SETS:
        _TRAINING_SETS[templates] = TrainingSet(proxy(templates))
    return [_nearest(case, _TRAINING_SETS[templates]) for case in cases]


def _nearest(case: Case, training: TrainingSet) -> Nearest:
    chains = [chain for side in case.sides for chain in side]
    if case.ligand:
        return nearest_ligand(case.ligand, chains, training)
    if case.part == Part.CHAIN:
        return training.highest(training.identical(chains[0]) / len(chains[0].sequence))
    return nearest_interface(case.sides, training)
