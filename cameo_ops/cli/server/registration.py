"""`cameo server add` and `edit`, which take the same options."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from cameo_ops.cli.common.home import open_home, server_named
from cameo_ops.cli.common.output import warn
from cameo_ops.domain.errors import InputError
from cameo_ops.participants.profile import OptIn, Profile, Registration
from cameo_ops.participants.programs.commands import PLACEHOLDERS
from cameo_ops.participants.registration import KEYS, read_values, registration_of, stored_values
from cameo_ops.steps.accounts.servers import add_server, update_server
from cameo_ops.steps.runners.network_access import describe_access
from cameo_ops.steps.tasks import TASKS
from cameo_ops.store.rows import Server

ADD_HELP = "Register a web server or a program.\n\nIt is asked from the next call on."
EDIT_HELP = "Change a server's registration.\n\nOnly what is given changes. An empty value restores the default."

Text = str | None  # None where the option is not given; an empty one restores the default
_DEFAULT_TASK, *_OTHER_TASKS = TASKS
_SERVER, _TARGETS, _WEB, _PROGRAM = "The server", "Its targets", "A web server", "A local program"


def _option(panel: str, words: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=words, metavar=metavar, rich_help_panel=panel, show_default=False)


def add_or_edit(
    context: typer.Context,
    name: Annotated[Text, typer.Argument(help="Its name: up to 64 letters, digits, spaces and . + - _ ( ).")] = None,
    file: Annotated[
        Path | None, typer.Option(help="A TOML file with the options as keys. Options override it.")
    ] = None,
    owner: Annotated[Text, _option(_SERVER, "The address that gets summaries and alerts.")] = None,
    public: Annotated[
        bool | None, _option(_SERVER, "Whether others see its name. Default: development.", "--public/--development")
    ] = None,
    task: Annotated[Text, _option(_SERVER, " or ".join([f"{_DEFAULT_TASK} (default)", *_OTHER_TASKS]) + ".")] = None,
    method_version: Annotated[Text, _option(_SERVER, "The method's version. Each has its own results.")] = None,
    confidence: Annotated[Text, _option(_SERVER, "B-factors: none, error-angstrom, plddt-1 or plddt-100.")] = None,
    training_cutoff: Annotated[
        Text, _option(_SERVER, "Its training data was released before this day.", metavar="DATE")
    ] = None,
    takes: Annotated[Text, _option(_TARGETS, f"Any of {', '.join(OptIn)}. Default: protein,heteromer.")] = None,
    max_length: Annotated[
        Text, _option(_TARGETS, "The most residues in all sequences of a target.", metavar="N")
    ] = None,
    max_targets: Annotated[Text, _option(_TARGETS, "The most targets in one round.", metavar="N")] = None,
    url: Annotated[Text, _option(_WEB, "Where requests go.")] = None,
    method: Annotated[Text, _option(_WEB, "post (a form; default), multipart or get.")] = None,
    title_parameter: Annotated[Text, _option(_WEB, "The field for the target's name. Default: title.")] = None,
    email_parameter: Annotated[Text, _option(_WEB, "The field for the reply address. Default: email.")] = None,
    sequence_parameter: Annotated[
        Text, _option(_WEB, "The field for sequences; {n} numbers it from 1, {n0} from 0. Default: sequence.")
    ] = None,
    peptide_parameter: Annotated[Text, _option(_WEB, "The field for peptides, if they have their own.")] = None,
    dna_parameter: Annotated[Text, _option(_WEB, "The field for DNA, if it has its own.")] = None,
    rna_parameter: Annotated[Text, _option(_WEB, "The field for RNA, if it has its own.")] = None,
    sequence_format: Annotated[Text, _option(_WEB, "Sequences as bare (default) or fasta.")] = None,
    sequence_separator: Annotated[
        Text, _option(_WEB, r"Joins the sequences, as : or \n. Default: a field for each.")
    ] = None,
    ligand_parameter: Annotated[Text, _option(_WEB, "The field for ligands, with {n} too. Default: ligand.")] = None,
    ligand_format: Annotated[Text, _option(_WEB, "Ligands as inchi (default), smiles or component.")] = None,
    ligand_separator: Annotated[Text, _option(_WEB, "Joins the ligands. Default: a field for each.")] = None,
    model_parameter: Annotated[Text, _option(_WEB, "The field for a model to judge. Default: model.")] = None,
    extra_parameters: Annotated[
        list[str] | None,
        _option(_WEB, "A field of every request. May be repeated.", "--extra-parameter", metavar="NAME=VALUE"),
    ] = None,
    senders: Annotated[
        list[str] | None,
        _option(_WEB, "Take its mail, and the owner's, by title. May be repeated.", "--sender", metavar="ADDRESS"),
    ] = None,
    interval_seconds: Annotated[
        Text, _option(_WEB, "The pause between requests. Default: dispatch.interval_seconds.", metavar="N")
    ] = None,
    command: Annotated[
        Text, _option(_PROGRAM, f"Run for each target, with {', '.join(f'{{{name}}}' for name in PLACEHOLDERS)}.")
    ] = None,
    time_limit_minutes: Annotated[
        Text, _option(_PROGRAM, "The time for one target. Default: 120.", metavar="N")
    ] = None,
) -> None:
    given = {key: value for key, value in context.params.items() if key in KEYS and value not in (None, (), [])}
    if name and not file and name.lower().endswith(".toml"):
        file, name = Path(given.pop("name")), None
    in_file = read_values(file) if file else {}
    sources = {key: f"{file}: {key}" for key in in_file if file and key not in given}
    if context.info_name == "add":
        _add(registration_of(in_file | given, sources))
    else:
        given.pop("name", None)  # it says which server; only a file can rename it
        _edit(name or str(in_file.get("name", "")), in_file | given, sources)


def _add(registration: Registration) -> None:
    with open_home() as services:
        number = add_server(services, registration)
        added = server_named(services, f"server{number}")
    print(f"Registered {registration.name} as server{number}. It takes: {', '.join(registration.profile.takes)}.")
    _describe(added)
    if TASKS[registration.task].is_about_models:
        print(f"It gets others' blind models only after `cameo server approve server{number}`.")


def _edit(name: str, changes: dict[str, Any], sources: dict[str, str]) -> None:
    if not name:
        raise InputError("NAME: must be given")
    with open_home() as services:
        current = server_named(services, name)
        if current.transport.is_built_in:
            raise InputError(f"{current.name} is built in. It can be paused, but not edited")
        before = stored_values(current)
        registration = registration_of(changes, sources, before).model_copy(update={"is_paused": current.is_paused})
        update_server(services, current.id, registration)
        edited = server_named(services, f"server{current.id}")
    after = stored_values(edited)
    changed = [key for key in after if after[key] != before[key]]
    print(f"Changed {registration.name}: {', '.join(changed)}." if changed else f"{current.name} is as it was.")
    if "command" in changed:
        _describe(edited)


def _describe(server: Server) -> None:
    """Say how a program will be run, and warn of a command that is likely to fail."""
    profile = Profile(**server.profile)
    if not server.transport.can_be_asked:
        print(f"With no url or command, it takes part by `cameo submit {shlex.quote(server.name)} DIR`.")
    if not profile.command:
        return
    print(f"For each target, this machine will run: {shlex.join(profile.command)}")
    print(describe_access(server))
    if not shutil.which(profile.command[0]):
        warn(f"{profile.command[0]} is not a program that can be run here")
    for word in profile.command[1:]:
        if len(word) < 255 and not Path(word).is_absolute() and Path(word).is_file():
            warn(f"the command runs in a folder of its own; if {word} is a file, write ./{word}")
