"""Scores of the contacts between chains: `qs`, `ics`, `dockq` and `ilddt`.

`partners` says what the two sides of an interface are, `chain_ids` finds the chains that a caller names for them,
`antibodies` those that make one antibody, and `evaluation` scores each interface on its own.
"""
