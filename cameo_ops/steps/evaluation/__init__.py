"""From sealed replies and references to what the rankings read.

`scoring` finds the models that lack scores, has `batches` cut them up, scores each through `fair_scoring`, and hands
the result to `storing`. `estimates` then judges confidence and quality estimates against the local lDDT,
`aggregation` puts the round into the rankings, and `result_mails` tells the owners and the operator.
"""
