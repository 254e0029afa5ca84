"""Scores of the contacts between chains: `qs`, `ics` and `dockq`.

`partners` says what the two sides of an interface are, and `evaluation` scores each interface on its own.
"""
