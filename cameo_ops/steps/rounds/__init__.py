"""A round's life before and after its calls: where its entries come from, which are targets, and their references.

1. The source is a live week's `prerelease`, the `replay` of a past week, or the structures of a `custom/` round.
2. `targets` selects among its entries, against the template `library`.
3. `references` gives each target its structure once the PDB has released it.
4. `annotations` adds CATH domains and drugs, `shortfalls` says what a round lacks, and `corrections/` mends mistakes.
5. `erasing` takes the files out of the store that a correction, a removal or pruning has let go.
"""
