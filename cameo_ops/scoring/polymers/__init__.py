"""Scores of whole chains and complexes, each a function from a `Comparison` to a float.

Read `completeness` for the smallest, then `lddt`, whose checks are in `stereochemistry` and `violations`.
"""
