"""What several commands share. No command imports another.

`options`, `round_options` and `days` read the command line; `home` opens the database; `output` prints. `templates`,
`rounds`, `scoring`, `round_tables`, `places` and `copying` each serve a few commands, and `full_disk` serves `main`.
"""
