"""A file's atom records, before anything is made of their labels.

`pdb`, with `pdb_lines`, and `mmcif` read each MODEL or data block into the columns of `table`, and `objects` does so
for gemmi's and Biotite's. `sections` decides which of those make one model, by their `outlines`.
"""
