"""A structure's small molecules, as `molecules`.

Start at `contents`. It takes them from the structure's own `residues`, or from separate `files`: `molfiles`, `mol2` and
`pose_files`. `elements` mends a missing or cut element column, and `rdkit_molecules` builds RDKit's objects.
"""
