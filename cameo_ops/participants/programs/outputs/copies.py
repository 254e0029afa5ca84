"""Finding the files that hold the same sample, so that it counts once."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from cameo_ops.domain.errors import InputError
from cameo_ops.participants.programs.outputs.model_file import POSTPROCESSED, ModelFile, natural_order, stem_of
from cameo_ops.structure.limits import MAX_FILE_BYTES

_GLIMPSE_BYTES = 4096


def without_named_copies(models: Sequence[ModelFile]) -> list[ModelFile]:
    """One file for each sample, as far as names tell: not its other formats, nor what programs and tools repeat."""
    full_runs = {model.origin.run for model in models if model.origin and not model.origin.is_stand_in}
    distinct: dict[tuple[str, str], ModelFile] = {}
    for model in sorted(models, key=_preference):
        if not (model.origin and model.origin.is_stand_in and model.origin.run in full_runs):
            distinct.setdefault((model.location.parent.path, model.sample_name), model)
    return list(distinct.values())


def with_same_bytes(models: Sequence[ModelFile]) -> list[list[ModelFile]]:
    """The groups of models that are identical, in their ligands' files too. Each keeps the given order.

    Samples often have one size, but a glimpse of their atoms tells them apart. So hardly any is read whole.
    """
    groups = [list(models)]
    for key in (_sizes, _glimpses, _digests):
        groups = [alike for group in groups if len(group) > 1 for alike in _grouped(group, key)]
    return groups


def _preference(model: ModelFile) -> tuple[object, ...]:
    is_second_best = bool(model.origin and model.origin.is_unrelaxed)
    return is_second_best, stem_of(model.location.name).endswith(POSTPROCESSED), natural_order(model.source)


def _grouped(models: list[ModelFile], key: Callable[[ModelFile], Hashable]) -> list[list[ModelFile]]:
    """The models with one key. A file that is empty or cannot be read is like no other: each is a broken sample."""
    groups = defaultdict(list)
    for model in models:
        try:
            if value := key(model):
                groups[value].append(model)
        except InputError:
            continue
    return list(groups.values())


def _sizes(model: ModelFile) -> tuple[int, ...]:
    sizes = tuple(part.size() for part in model.parts().values())
    return sizes if any(sizes) else ()


def _glimpses(model: ModelFile) -> tuple[bytes, ...]:
    return tuple(part.read_part(part.size() * 2 // 3, _GLIMPSE_BYTES) for part in model.parts().values())


def _digests(model: ModelFile) -> tuple[bytes, ...]:
    return tuple(hashlib.sha256(part.read(MAX_FILE_BYTES)).digest() for part in model.parts().values())
