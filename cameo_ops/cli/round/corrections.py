"""`cameo round withdraw`, `reinstate`, `replace-reference` and `delete`."""

from pathlib import Path
from typing import Annotated

import typer

from cameo_ops.cli.common.output import ReasonOption, YesOption, progress
from cameo_ops.cli.results import settings_for
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import split_target_name
from cameo_ops.local.postgres.database import local_services
from cameo_ops.steps.evaluation.aggregation import aggregate
from cameo_ops.steps.evaluation.estimates import judge_estimates
from cameo_ops.steps.evaluation.scoring import plan_batches, score_batch
from cameo_ops.steps.rounds.corrections import reinstate_target, withdraw_target
from cameo_ops.steps.rounds.deletion import deletable_round, delete_round

Target = Annotated[str, typer.Argument(help="A target's name, such as 2026-05-16_00000012.")]


def withdraw(
    target: Target, reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown on the site and in archives.")]
) -> None:
    """Take a target out of every ranking. Its models and the seals stay."""
    round_name, _ = split_target_name(target)
    with local_services(settings_for(round_name)) as services:
        is_new = withdraw_target(services, target, reason)
        aggregate(services, round_name)
    print(f"{target} {'is withdrawn' if is_new else 'was withdrawn already'}. `cameo round reinstate` puts it back.")


def reinstate(target: Target, reason: ReasonOption = "") -> None:
    """Put a withdrawn target back into the rankings."""
    round_name, _ = split_target_name(target)
    with local_services(settings_for(round_name)) as services:
        is_new = reinstate_target(services, target, reason)
        aggregate(services, round_name)
    print(f"{target} counts again." if is_new else f"{target} is not withdrawn, so nothing changed.")


def replace_reference(
    target: Target,
    file: Annotated[Path, typer.Argument(help="PDB or mmCIF, gzipped or not.")],
    ligands: Annotated[
        list[Path] | None,
        typer.Option("--ligand", metavar="SDF", help="In place of the file's own ligands. Repeatable."),
    ] = None,
    reason: ReasonOption = "",
) -> None:
    """Give a target a corrected reference, and score its models again."""
    from cameo_ops.steps.rounds import replacement  # the scorer is slow to import

    round_name, _ = split_target_name(target)
    with local_services(settings_for(round_name)) as services:
        is_new = replacement.replace_reference(services, target, file, ligands or (), reason)
        batches, done = plan_batches(services, round_name), 0  # also what an interrupted run has left
        for batch in batches:
            done += score_batch(services, round_name, batch).total()
            progress(f"{round_name}: {done} of {sum(map(len, batches))} models")
        judge_estimates(services, round_name)
        aggregate(services, round_name)
    outcome = f"{target} has its new reference" if is_new else f"This is the reference of {target} already"
    print(f"{outcome}. {done} {'model was' if done == 1 else 'models were'} scored.")


def delete(
    name: Annotated[str, typer.Argument(help="A replay or a custom round.")],
    yes: YesOption = False,
    reason: ReasonOption = "",
) -> None:
    """Delete a round that is not blind, with its targets, models and scores."""
    with local_services(settings_for(name)) as services:
        with services.engine.connect() as db:
            if deletable_round(db, name) and not yes:
                raise InputError(f"this deletes round {name} with its targets, models and scores, for good. Add --yes")
        is_new = delete_round(services, name, reason)
    print(f"Round {name} {'is deleted' if is_new else 'was deleted already'}.")
