"""From atom records to residues and chains, by what the file alone shows.

In the order of the work: `grouping` finds the residues, `backbones` their bonds, `roles` tells chains from ligands, and
`evidence` says where each chain ends.
"""
