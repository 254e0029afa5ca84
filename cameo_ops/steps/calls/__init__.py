"""Asking servers about a round, from the first request to the seal.

In the order of a week: `opening` writes a call with the requests that `invitations` chooses, and `dispatch` sends them.
`harvest` takes first models and asks the quality servers about them. `closing` ends and seals the call, and
`withheld_requests` blames owners who kept requests back.

Commands open calls of their own through `held_calls`: `trials` tests one server on one target, and `submissions` takes
in models that were made elsewhere, from the files that `cluster_inputs` writes.
"""
