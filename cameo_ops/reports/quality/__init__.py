"""How well servers estimate quality: quality servers for others' models, and structure servers for their own.

`scope` selects requests, and `packs` reads their judgements. `matrix` lays those out by server and case, `pooled` adds
up their residues, and `ranking` orders the servers.
"""
