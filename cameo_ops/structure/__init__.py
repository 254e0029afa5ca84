"""Any structure file or object into clean arrays. Every part of the project reads structures here, and nowhere else.

In the order of the work:

1. `files` opens a file, with `formats`, `parsing` and `binary_cif`, and `records/objects` gemmi's or Biotite's object.
2. `atoms` reads its first model: `records/` as they are written, `names/` as the dictionary in `components` has them,
   and `chains/` from the evidence. `regrouping` changes those chains, where sequences ask for it. `links` has the
   atoms and distances that join residues.
3. `cleaning` makes `polymers` of the atoms, by the rules in `residues`, and `losses` accounts for what it drops.
4. `assemblies` and `entities` read what the file says about its chains, and `ligands/` gives its small molecules.

`models` takes these steps for a predicted structure. `limits` and `plausibility` refuse what is too large or absurd.
"""
