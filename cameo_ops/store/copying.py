"""Copying files from one store to another, as for a backup, and repairing either side from the other."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from cameo_ops.store.compression import DAMAGE, Compressed
from cameo_ops.store.files import LONGEST_CHAIN, FileStore, for_each_file


@dataclass(frozen=True)
class Transfers:
    """The hashes of the files that were not whole on both sides."""

    new: list[str] = field(default_factory=list)
    in_source: list[str] = field(default_factory=list)  # repaired there
    in_destination: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    unrepaired: list[str] = field(default_factory=list)


def copy_files(hashes: Sequence[str], source: FileStore, destination: FileStore) -> Transfers:
    """Verify each file on both sides, and copy it from whichever is whole. A damaged one must not cost the rest.

    A delta stays one only if its base is among the files, so that the destination needs no others to read them.
    """
    done, waiting, fit_bases = Transfers(), set(hashes), {None, *hashes}

    def copy(sha256: str, may_wait: bool) -> None:
        original, kept = source.fetch(sha256), destination.fetch(sha256)
        base, kept_base = _base_of(original), _base_of(kept)
        if may_wait and not waiting.isdisjoint((base, kept_base)):  # a base may need repair first
            return
        data, kept_data = source.verified(sha256, original), destination.verified(sha256, kept)
        if original and data is not None:
            if kept_data is None:
                (done.in_destination if destination.has(sha256) else done.new).append(sha256)
                destination.write(sha256, original if base in fit_bases else Compressed.of(data))
            elif kept_base and (kept_base != base or base not in fit_bases):
                destination.write(sha256, Compressed.of(data))
        elif kept and kept_data is not None:
            try:
                source.write(sha256, Compressed.of(kept_data) if kept_base else kept)
                done.in_source.append(sha256)
            except OSError:  # a backup may be mounted read-only
                done.unrepaired.append(sha256)
        else:
            done.damaged.append(sha256)
            fit_bases.remove(sha256)
        waiting.remove(sha256)

    for passes_left in reversed(range(LONGEST_CHAIN)):
        for_each_file(sorted(waiting), partial(copy, may_wait=passes_left > 0))
    for listed in vars(done).values():
        listed.sort()
    return done


def _base_of(compressed: Compressed | None) -> str | None:
    with suppress(*DAMAGE):
        return compressed.base if compressed else None
    return None
