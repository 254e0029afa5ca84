"""What the child process does for the baselines. It is handed requests and older templates, never a reference."""

from collections.abc import Sequence
from functools import lru_cache

from cameo_ops.baselines import BASELINES, Prediction
from cameo_ops.domain.entries import Ligand
from cameo_ops.steps.rounds.library import TemplateSource
from cameo_ops.templates.library import TemplateView


@lru_cache(1)
def _templates(source: TemplateSource) -> TemplateView:
    return source.view()


def count_templates(source: TemplateSource) -> int:
    """Load the templates, which may take long, and return their number."""
    return len(_templates(source))


def predict(
    source: TemplateSource, name: str, sequences: Sequence[str], ligands: Sequence[Ligand]
) -> Prediction | None:
    """Run the baseline of this name. None if it finds no template."""
    return BASELINES[name].predict(sequences, _templates(source), ligands)
