"""Prediction programs that the operator runs: their `inputs`, their `commands`, and the order of their `outputs`.

`acceptance` fits a target to what a program takes. `no_network` cuts a program off while it has unpublished data.
`cluster` is for runs under Slurm.
"""
