"""Which model chain stands for which reference chain, and which residue and atom for which.

In the order of the work: `mappable` picks the residues that count, `alignment` pairs those of two chains, and `groups`
sorts chains by sequence. `handedness` and `surplus` set aside mirror images and extra guesses. `mapping` chooses among
the `candidates` by an `objective`, with `greedy` where they are too many; `rigid` does so for the lowest RMSD.
`atoms` and `free_residues` then pair what is in the chains.
"""
