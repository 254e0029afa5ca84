"""Rounds of structures that are at hand: a lab's own files, or PDB entries by id.

`draft` works out what the round would be, with no database, and `creation` stores it. `recognition` later finds
in-house structures that the PDB has released, so that none is a template for itself.
"""

from cameo_ops.steps.rounds.custom.creation import create_custom_round, publish_round, require_targets, store_round

__all__ = ["create_custom_round", "publish_round", "require_targets", "store_round"]
