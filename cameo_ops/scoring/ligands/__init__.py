"""Scores of single ligands: their poses, and the sites that bind them.

Start with `evaluation` and `pose_scores`. The scores are `bisyrmsd`, `lddt_lp`, `lddt_pli`, `contacts`, `validity` and
`lddt_bs`. Before any of them, ligands get their `bonds` and are taken apart into `fragments`. The reference's are
`copies` with `identities`, the model's are `poses`, and `assignment` pairs the two, under each `symmetry`.
`surroundings`, `receptors` and `surplus` find the polymer atoms and chains of a site. `controls` and `budget` tell
whose fault a missing value is.
"""
