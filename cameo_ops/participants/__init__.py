"""What prediction servers are sent, and what they send back. Nothing here touches the database.

A `profile` says how a server is asked, and `registration` makes one from what people type. `requests/` asks web
servers and `programs/` runs local ones; `replies/` reads models, and `quality/` estimates.
"""
