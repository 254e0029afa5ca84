"""`cameo round withdraw`, `reinstate`, `replace-reference` and `delete`."""

from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.home import open_stored_home
from cameo_ops.cli.common.options import ReasonOption, TargetArgument, YesOption
from cameo_ops.cli.common.scoring import score_round
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import split_target_name
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.rounds.corrections import replacement
from cameo_ops.steps.rounds.corrections.deletion import deletable_round, delete_round
from cameo_ops.steps.rounds.corrections.withdrawal import reinstate_target, withdraw_target


def withdraw(target: TargetArgument, reason: ReasonOption) -> None:
    """Take a target out of every ranking.

    Its models and the seals stay. The reason is shown on the site and in archives.
    """
    round_name, _ = split_target_name(target)
    with open_stored_home(round_name) as services:
        is_new = withdraw_target(services, target, reason)
        aggregate(services, round_name)
    print(f"{target} {'is withdrawn' if is_new else 'was withdrawn already'}. `cameo round reinstate` puts it back.")


def reinstate(target: TargetArgument, reason: ReasonOption = "") -> None:
    """Put a withdrawn target back into the rankings."""
    round_name, _ = split_target_name(target)
    with open_stored_home(round_name) as services:
        is_new = reinstate_target(services, target, reason)
        aggregate(services, round_name)
    print(f"{target} counts again." if is_new else f"{target} is not withdrawn, so nothing changed.")


def replace_reference(
    target: TargetArgument,
    file: Annotated[Path, typer.Argument(help="PDB or mmCIF, gzipped or not.")],
    ligands: Annotated[
        list[Path] | None,
        typer.Option("--ligand", metavar="FILE", help="A ligand in place of the file's own. May be repeated."),
    ] = None,
    reason: ReasonOption = "",
) -> None:
    """Correct a target's reference, and score its models again."""
    round_name, _ = split_target_name(target)
    with open_stored_home(round_name) as services:
        is_new = replacement.replace_reference(services, target, file, ligands or (), reason)
        scored = score_round(services, round_name).total()  # also what an interrupted run has left
    outcome = f"{target} has its new reference" if is_new else f"This is the reference of {target} already"
    print(f"{outcome}. {scored} {'model was' if scored == 1 else 'models were'} scored.")


def delete(
    name: Annotated[str, typer.Argument(help="A replay or a custom round.")],
    yes: YesOption = False,
    reason: ReasonOption = "",
) -> None:
    """Delete a round that is not blind.

    Its targets, models and scores go with it.
    """
    with open_stored_home(name) as services:
        with services.engine.connect() as db:
            if deletable_round(db, name) and not yes:
                raise InputError(f"this deletes round {name} with its targets, models and scores, for good. Add --yes")
        is_new = delete_round(services, name, reason)
    print(f"Round {name} {'is deleted' if is_new else 'was deleted already'}.")
