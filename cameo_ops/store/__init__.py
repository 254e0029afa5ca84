"""Where state lives: tables in PostgreSQL, and files by their hash.

Read `tables/` first, then `rows` (rows as dataclasses), `queries` and `files`. `database` connects and migrates.
`embargo`, `seals`, `estimates`, `corrections` and `pruning` hold the queries on one subject each, and `deleting`
follows foreign keys. `packing` and `streaming` save space and time.
"""
