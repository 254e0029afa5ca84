"""Rounds of structures that are at hand: a lab's own files, or PDB entries by id.

`draft` works out what the round would be, with no database, and `creation` stores it. `recognition` later finds
in-house structures that the PDB has released, so that none is a template for itself.
"""
