"""wwPDB's files: the weekly pre-release, the archive of released entries, and the template library made from it.

- The pre-release: `prerelease` fetches and vets it, `announcement` reads its entries, and `rows` splits its tables.
  `replay` rebuilds a past one, with ligands from `descriptors`.
- Released entries: `archive` fetches them, by `download` or from a mirror. `entries` reads one, or any other structure,
  with its `entities` and `coordinates`. `single_chain` cuts one protein out of it; `stoichiometry` counts its copies.
- The template library: `library` keeps its `index` up to date, asking `rcsb` where that spares a download.
- Other lists: `annotations` (CATH, DrugBank) and `chain_lists`.
"""
