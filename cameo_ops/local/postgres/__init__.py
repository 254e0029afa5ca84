"""A home's PostgreSQL.

`database` is what commands call. Unless the settings name a server, it starts the private one of `server`, whose
programs `binaries` finds or fetches. `dumps` serves the backups.
"""
