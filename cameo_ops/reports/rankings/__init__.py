"""Structure servers compared over rounds.

`grids` turns a round's scores into arrays, which are stored. `filters` says which rounds, targets and servers a reader
wants, and `matrix` puts the arrays of those side by side. From that matrix come the `ranking`, a `head_to_head` and
one server's `trends`. `round_means` is the ranking of a single round. The statistics are in `cameo_ops.ranking`.
"""
