"""The reference as its own model. What it cannot score, no model is asked for; what it can, every model is."""

from collections.abc import Callable

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, MatchingOptions, Unscored
from cameo_ops.scoring.ligands.assignment import Match, Rate, matches
from cameo_ops.scoring.ligands.bisyrmsd import bisyrmsd
from cameo_ops.scoring.ligands.budget import Budget
from cameo_ops.scoring.ligands.lddt_pli import lddt_pli
from cameo_ops.scoring.ligands.natives import Native
from cameo_ops.scoring.ligands.poses import Pose
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.matching.groups import group_reference
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.molecules import Molecule

RATERS: dict[str, Callable[[Comparison, Molecule, Budget], Rate]] = {"bisyrmsd": bisyrmsd, "lddt_pli": lddt_pli}
_WITHOUT_VALUE = {"bisyrmsd": ScoreReason.TARGET_BINDING_SITE, "lddt_pli": ScoreReason.NO_CONTACT}


@memoised
def against_itself(assembly: Assembly, options: MatchingOptions) -> Comparison:
    by_number = bool(assembly.entities) or options.alignment is Alignment.RESIDUE_NUMBER
    groups = group_reference(mappable(assembly.polymers, options.short_chains), assembly.entities, by_number)
    return Comparison(assembly, groups, groups, by_number, options)


@memoised
def own_match(itself: Comparison, ligand: Molecule, native: Native, lead: str) -> tuple[Match, float]:
    """A ligand matched to itself by one of the `RATERS`, and the steps that this took."""
    ways, budget = native.symmetries(), Budget()
    steps = budget.steps
    found = matches(ligand, native, [(Pose(0, ligand, native.graph), ways)], RATERS[lead](itself, ligand, budget))
    if not found:
        raise Unscored(_WITHOUT_VALUE[lead])
    return found[0], steps - budget.steps
