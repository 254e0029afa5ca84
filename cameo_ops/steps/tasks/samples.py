"""From the samples in a folder to the bundles that are stored as a reply."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.rounds import MAX_MODELS, MAX_SAMPLES
from cameo_ops.domain.samples import Sample
from cameo_ops.participants.programs.outputs import ModelFile, RankedSample, rank_samples, read_sample
from cameo_ops.participants.programs.outputs.locations import Location
from cameo_ops.participants.replies.bundles import Bundle
from cameo_ops.steps.workers.isolation import Caller


def ordered_samples(models: Sequence[ModelFile], *, by_name: bool) -> list[RankedSample]:
    """Return one target's samples as they are to be ranked. Raises InputError as `rank_samples` does.

    Names give five ranks at most. Samples without a place follow in the order of their hashes, which no name can sway.
    """
    samples = rank_samples(models, by_name=by_name)
    if len(samples) > MAX_SAMPLES:
        raise InputError(f"it has {len(samples):,} samples, and the limit is {MAX_SAMPLES:,}")
    if not any(sample.facts.has_own_place for sample in samples):
        return samples[:MAX_MODELS]
    unranked = (sample for sample in samples if not sample.facts.is_ranked)
    by_hash = sorted(unranked, key=lambda sample: list(map(_hash, _read(sample, 1)[0].values())))
    return [*(sample for sample in samples if sample.facts.is_ranked), *by_hash]


def digest_of(samples: Sequence[RankedSample], *, with_places: bool) -> str:
    """Return a hash that changes with the samples' files, their order and their confidence, or also if they move."""
    said: list[object] = []
    for rank, sample in enumerate(samples, 1):
        said += [(name, _hash(data)) for name, data in _read(sample, rank)[0].items()]
        if (facts := sample.facts).has_own_place:
            said.append((facts.is_ranked, facts.seed, facts.ranking_score, facts.iptm))
        if origin := sample.model.origin:
            said += map(_size, (origin.summary, origin.pae))  # a PAE is too large to read on every run
        if with_places:
            said.append(sample.model.location.path)
    return "sha256 " + _hash(repr(said).encode())


def bundles_of(samples: Sequence[RankedSample], call: Caller) -> Iterator[Bundle]:
    """Yield the samples five at a time, with all that their program says of them."""
    for start in range(0, len(samples), MAX_MODELS):
        files, facts = dict[str, bytes](), {}
        for rank, sample in enumerate(samples[start : start + MAX_MODELS], start + 1):
            its_files, fault = _read(sample, rank)
            files |= its_files
            facts[rank] = replace(sample.facts, fault=fault) if fault else _facts(sample, call)
        yield Bundle(files, samples=facts)


def _read(sample: RankedSample, rank: int) -> tuple[dict[str, bytes], str]:
    """A sample's files. If they cannot be read, an empty one that keeps its rank, and the cause."""
    try:
        return sample.files(rank), ""
    except InputError as error:
        return {f"model_{rank}.cif": b""}, error.message


def _facts(sample: RankedSample, call: Caller) -> Sample:
    try:
        return call(read_sample, sample) if sample.model.origin else sample.facts
    except InputError as error:  # the worker has crashed
        return replace(sample.facts, fault=f"its confidence could not be read: {error.message}")


def _size(file: Location | None) -> int | None:
    try:
        return file.size() if file else None
    except InputError:
        return None


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
