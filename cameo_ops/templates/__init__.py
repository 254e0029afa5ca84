"""Search the known structures for templates of a target.

Start with `library`, the structures that a round may see. `close` and `remote` find hits for single proteins, and
`complexes` joins those into templates of whole complexes. The rest are their tools: `alignment`, the filter by shared
`words`, phmmer in `homologs`, and outside `programs`.
"""
