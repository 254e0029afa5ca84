"""Any structure file into clean arrays.

In the order of the work: `files` opens and parses it, `atoms` lays its records out as arrays, and `cleaning` makes
`polymers` of them, by the rules in `residues` and the dictionary in `components`. `assemblies` and `entities` read what
the file says about its chains; `ligands` and `molfiles` give its small `molecules`. `limits`, `parsing` and
`plausibility` refuse what is too large or absurd. `models` takes these steps for a predicted structure.
"""
