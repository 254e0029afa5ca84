"""A home's Airflow, as seen from outside.

`setup` configures it and `api` talks to it. A command gets one from `on_demand`, starts runs with that or with
`backfill`, and shows their progress with `following`.
"""
