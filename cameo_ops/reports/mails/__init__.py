"""What each mail says, and to whom. The wording is in `email_templates/`, and `steps.mailing` sends.

After a call is scored, `closing` reads its `call_results`, which hold its `week` of scores and its `estimation`, and
makes the `summary`, the `alert` and the `digest`. While it is open, owners get a `refusal`, a `reminder` or a mail
about `titles`. The operator hears of `faults` and `troubles`. `examples` makes every kind from invented results.
"""
