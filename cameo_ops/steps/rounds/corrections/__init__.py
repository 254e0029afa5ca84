"""Putting a stored round right, and keeping a record of it.

The operator may take a target out (`withdrawal`), give it another reference (`replacement`) or drop a whole round
(`deletion`). `revisions` does the first two by itself when the PDB changes an entry. `records` is what they share.
"""
