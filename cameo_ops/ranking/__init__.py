"""The statistics by which servers are compared, on plain arrays.

`means` gives a mean its interval, `pairs` gives each server its place, and `alerts` tells when one does badly.
`quality/` judges per-residue estimates.
"""
