"""Judging stored replies. `checks` takes each in turn to its task, and stores the verdict.

For structures, the task reads with `models` and writes with `model_rows`. `precedence` decides which of several
replies counts, and `rechecks` judges refused ones again.
"""
