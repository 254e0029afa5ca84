"""Which model chain stands for which reference chain, and which residue and atom for which.

In the order of the work:

1. `recutting` cuts and joins a model's chains, and `open_seams` settles a reference's. Both go by the `pieces` that
   have each sequence, which `segments` finds.
2. `mappable` picks the residues that count, `alignment` pairs those of two chains, and `groups` sorts chains by
   sequence. `handedness` and `surplus` set aside mirror images and extra guesses.
3. `mapping` pairs the chains by an `objective` over their `contacts`, with `greedy` where there are too many ways.
   `rigid` does so for the lowest RMSD, and `closest` for the most residues that superpose. Both rate the possible
   `pairs` by their `moments`.
4. `residues` and `atoms` then pair what is in the chains.
"""
