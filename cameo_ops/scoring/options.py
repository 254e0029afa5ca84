"""Check what a caller asks for, before any work is done."""

from collections.abc import Iterable

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.domain.scores import LIGAND_MEANS, MODEL_SCORES, RESIDUE_SCORES, Score
from cameo_ops.scoring.matching.alignment import Alignment


def listed(names: Iterable[str]) -> list[str]:
    """The names as a list. A single string is one name, not a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def chosen_scores(names: Iterable[str] | None) -> dict[str, Score]:
    """The catalogue's entries for these names, or all that the scorer computes."""
    known = {entry.name: entry for entry in (*MODEL_SCORES, *LIGAND_MEANS, *RESIDUE_SCORES)}
    if names is None:
        return known
    names = listed(names)
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"there is no score {unknown[0]!r}; choose from {', '.join(known)}", ScoreReason.BAD_OPTION)
    return {name: known[name] for name in names}


def chosen_alignment(name: str) -> Alignment:
    """The alignment of this name."""
    try:
        return Alignment(name)
    except ValueError:
        message = f"there is no alignment {name!r}; choose from {', '.join(Alignment)}"
        raise InputError(message, ScoreReason.BAD_OPTION) from None


def chosen_partners(partners: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    """The groups of chain names, as tuples."""
    groups = list(partners)
    if any(isinstance(names, str) for names in groups):
        raise InputError("each partner is a group of chain names, as in [('H', 'L')]", ScoreReason.BAD_OPTION)
    return tuple(map(tuple, groups))
