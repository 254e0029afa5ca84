"""What prediction servers are sent, and what they send back. Nothing here touches the database.

A `query` is what a server is told about a target, and `chemistry` names its ligands. A `profile` says how it is asked,
and `registration` makes one from what people type. `requests/` asks web servers and `programs/` runs local ones;
`replies/` reads models, and `quality/` estimates.
"""
