"""Scores of the contacts between chains: `qs`, `ics` and `dockq`.

`partners` says what the two sides of an interface are, `chain_ids` finds the chains that a caller names for them, and
`evaluation` scores each interface on its own.
"""
