"""Count the five-letter words that sequences share, to spare the alignment of unrelated ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from cameo_ops.structure.arrays import Indices

WORD = 5
_BITS = 5  # for a letter
_BATCH_RESIDUES = 100_000


def sharing_words(queries: Sequence[str], subjects: Sequence[str], needed: Sequence[float]) -> list[list[int]]:
    """List for each query the subjects that have at least `needed` of its words, and at least one; most words first.

    A subject's repeated word counts each time, so the count is never below that of the words an alignment keeps.
    Only the queries are indexed. The subjects stream past in batches, so memory does not grow with the library.
    """
    if not queries or not subjects:
        return [[] for _ in queries]
    # The index: a row for each word of each query, sorted by word, and a slot for each distinct word.
    words, query_of_row = _words(queries)
    words, query_of_row = np.divmod(np.unique(words * len(queries) + query_of_row), len(queries))
    distinct, first_row, n_rows = np.unique(words, return_index=True, return_counts=True)
    slot_of = np.zeros(1 << (WORD * _BITS), np.int32)  # 0 for a word of no query
    slot_of[distinct] = np.arange(1, len(distinct) + 1)
    threshold = np.maximum(needed, 1)
    hits = []
    for start, batch in _batches(subjects):
        batch_words, subject_of_word = _words(batch)
        slots = slot_of[batch_words]
        slots, subject_of_word = slots[slots > 0] - 1, subject_of_word[slots > 0]
        sizes = n_rows[slots]
        rows = np.repeat(first_row[slots] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        pairs = np.repeat(subject_of_word, sizes) * len(queries) + query_of_row[rows]
        counts = np.bincount(pairs, minlength=len(batch) * len(queries)).reshape(len(batch), len(queries))
        subject, query = np.nonzero(counts >= threshold)
        hits.append((query, subject + start, counts[subject, query]))
    query, subject, shared = map(np.concatenate, zip(*hits, strict=True))
    order = np.lexsort((-shared, query))
    return [part.tolist() for part in np.split(subject[order], np.searchsorted(query[order], range(1, len(queries))))]


def _batches(sequences: Sequence[str]) -> Iterator[tuple[int, Sequence[str]]]:
    start = residues = 0
    for end, sequence in enumerate(sequences, 1):
        residues += len(sequence)
        if residues >= _BATCH_RESIDUES or end == len(sequences):
            yield start, sequences[start:end]
            start, residues = end, 0


def _words(sequences: Sequence[str]) -> tuple[Indices, Indices]:
    """Every word as a number, and the index of its sequence. Both are (n_words,)."""
    text = "".join(sequences).encode("ascii", errors="replace")
    letters = np.frombuffer(text, np.uint8).astype(np.intp) & ((1 << _BITS) - 1)
    owners = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
    count = max(len(letters) - WORD + 1, 0)
    words = np.zeros(count, np.intp)
    for offset in range(WORD):
        words = words << _BITS | letters[offset : offset + count]
    within_one = owners[:count] == owners[WORD - 1 :]
    return words[within_one], owners[:count][within_one]
