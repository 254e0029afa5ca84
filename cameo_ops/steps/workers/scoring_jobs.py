"""What the child process does with references and models. No database here."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import WorkerReason
from cameo_ops.fileio.temporary import temporary_files
from cameo_ops.scoring import Reference, Result, prepare_reference, score
from cameo_ops.scoring.overlay import shape_of
from cameo_ops.scoring.polymers.cad import import_without_adapters
from cameo_ops.steps.workers.mmcif_writer import as_mmcif
from cameo_ops.wwpdb.chains import copies_of
from cameo_ops.wwpdb.entries import Deposit, read_entry

Files = tuple[bytes, ...]  # a structure, then the SDF files of its ligands

_prepared: dict[Files, Reference] = {}  # the last one: a batch comes target by target


def cut_reference(reference: bytes, name: str, sequence: str) -> bytes:
    return copies_of(sequence, reference, name)


def inspect_reference(reference: bytes, name: str, ligands: Sequence[bytes] = ()) -> tuple[Deposit, int]:
    """What it states, and the fewest chains of any assembly. Raises if models could not be scored against it."""
    assemblies = prepared_reference((reference, *ligands)).assemblies
    return read_entry(reference, name), min(assembly.polymers.n_chains for assembly in assemblies)


def score_model(model: Files, reference: Files, compounds: Sequence[str] = ()) -> Result:
    import_without_adapters()
    prepared = _accepted_reference(reference)
    with as_paths(model, "model") as (path, *ligands):
        return score(path, prepared, model_ligands=ligands, compounds=compounds)


def reference_as_model(reference: Files) -> Files:
    """Its largest assembly with its ligands, which is what a perfect model would hold."""
    largest = max(_accepted_reference(reference).assemblies, key=lambda assembly: len(assembly.polymers.xyz))
    return (as_mmcif("control", shape_of(largest), {}),)


def _accepted_reference(reference: Files) -> Reference:
    """A reference that we took once, so that a refusal, as after an upgrade, is not held against its models."""
    try:
        return prepared_reference(reference)
    except InputError as error:
        raise InputError(error.message, WorkerReason.CRASHED) from None


def prepared_reference(reference: Files) -> Reference:
    if reference not in _prepared:
        _prepared.clear()
        with as_paths(reference, "reference") as (path, *ligands):
            _prepared[reference] = prepare_reference(path, ligands=ligands)
    return _prepared[reference]


def as_paths(files: Files, name: str) -> AbstractContextManager[list[Path]]:
    """The structure and its ligands as temporary files, which results and errors will call by `name`."""
    return temporary_files({f"{name}_ligand_{n}.sdf" if n else name: data for n, data in enumerate(files)})
