"""The dictionary's names for residues and atoms, whatever program wrote them.

Start at `renaming`. It goes by each residue's `readings` of the table in `force_fields` and, where atoms have no
telling names, by the `skeletons` of the standard residues.
"""
