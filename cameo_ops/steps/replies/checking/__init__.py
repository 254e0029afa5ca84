"""Judging stored replies. `checks` takes each in turn to its task, and stores the verdict.

`precedence` decides which of several replies counts, and `rechecks` judges refused ones again.
"""
