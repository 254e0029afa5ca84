"""Hands each method's folder in to the round, and notes what of it could not be taken."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from cameo_ops.cli.common.output import progress
from cameo_ops.cli.evaluate.arguments import GivenMethod
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import short_pdb_id, split_method
from cameo_ops.domain.reasons import describe_reason
from cameo_ops.domain.words import counted, first_few
from cameo_ops.participants.profile import Profile
from cameo_ops.participants.programs.outputs import ModelFile, passed_over
from cameo_ops.reports.cases.problems import Problem, Trouble
from cameo_ops.steps.accounts.methods import method_named, method_versions
from cameo_ops.steps.calls.submissions import Submission, find_submissions, submit
from cameo_ops.steps.services import Services
from cameo_ops.store import queries
from cameo_ops.store.rows import Server


def hand_in(services: Services, round_name: str, methods: Sequence[GivenMethod]) -> tuple[list[str], list[Problem]]:
    """Store what is new in each folder. Returns the names under which rankings know the methods, and the problems."""
    with services.engine.connect() as db:
        entries = {target.number: short_pdb_id(target.entry) for target in queries.targets_of(db, round_name)}
    sorted_out = [_sorted_out(services, round_name, method) for method in methods]
    if methods and not any(submission.models for submission, _ in sorted_out):
        raise InputError(_why_nothing(methods[0], list(entries.values())))
    servers, problems = [], []
    for method, (submission, strays) in zip(methods, sorted_out, strict=True):
        servers.append(server := _server(services, method))
        progress(f"{method.name}: models of {len(submission.models):,} of {counted(len(entries), 'target')}")
        receipt = submit(services, server, submission)
        name = method.name
        problems += [Problem(Trouble.NOT_READ, name, str(method.folder), text) for text in method.outputs.warnings]
        problems += _stray_problems(method, strays)
        for number, models in submission.models.items():
            if deeper := [model.source for model in passed_over(models)]:
                cause = (
                    f"Only the files nearest the top are samples, and not {first_few(deeper)}. A table can list them."
                )
                problems.append(Problem(Trouble.NOT_READ, name, entries[number], cause))
        for number, fault in receipt.faults.items():
            skip = receipt.skips.get(number)
            limits = f". {server.name} is registered so; another name has no limits" * bool(skip)
            problems.append(
                Problem(
                    Trouble.REFUSED_TARGET, name, entries[number], (describe_reason(*skip) if skip else fault) + limits
                )
            )
    return [_ranked_name(services, server) for server in servers], problems


def _sorted_out(services: Services, round_name: str, method: GivenMethod) -> tuple[Submission, list[ModelFile]]:
    """All of a method's models for the round, and those that belong to none of its targets."""
    submissions, strays = find_submissions(services, method.outputs.models, round_name)
    whole = Submission(round_name, any(part.stoichiometry_given for part in submissions), is_whole=True)
    for part in submissions:
        for number, models in part.models.items():
            whole.models[number] += models
    return whole, strays


def _server(services: Services, method: GivenMethod) -> Server:
    """A name without a version is a checkpoint of its own, unless it is that of a server that can be asked."""
    name, version = split_method(method.name)
    with services.engine.connect() as db:
        known = queries.servers_by_name(db).get(name.lower())
    if version is None and not (known and known.transport.can_be_asked):
        version = ""
    return method_named(services, name if version is None else f"{name}@{version}", method.training_cutoff).server


def _ranked_name(services: Services, server: Server) -> str:
    version = Profile(**server.profile).method_version
    with services.engine.connect() as db:
        return server.name if method_versions(db, server.id) == {""} else f"{server.name}@{version}"


def _stray_problems(method: GivenMethod, strays: Sequence[ModelFile]) -> Iterator[Problem]:
    """A problem for each highest folder that holds only strays, and for each other stray."""
    if not method.outputs.models:
        yield Problem(Trouble.NO_REFERENCE, method.name, str(method.folder), "It holds no PDB or mmCIF file.")
    sources = {model.source for model in strays}
    useful = {
        folder
        for model in method.outputs.models
        if model.source not in sources
        for folder in PurePath(model.source).parents
    }
    useful |= {*PurePath(method.folder).parents, PurePath(method.folder)}
    places = Counter(
        next(place for place in (*reversed(path.parents), path) if place not in useful)
        for path in map(PurePath, sorted(sources))
    )
    for place, files in places.items():
        cause = f"No reference is named in the path of its {counted(files, 'model')}."
        yield Problem(Trouble.NO_REFERENCE, method.name, str(place), cause)


def _why_nothing(method: GivenMethod, entries: Sequence[str]) -> str:
    if not method.outputs.models:
        return "; ".join([f"{method.folder} holds no PDB or mmCIF file", *method.outputs.warnings])
    return (
        f"no model's path names a reference. One is {method.outputs.models[0].source}, and the references are "
        f"{first_few(entries)}. A table of path, target and ranking_score can stand in for the folder"
    )
