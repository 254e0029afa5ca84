"""Everything that writes: a plain function for each stage of a round. All are safe to repeat.

In the order of a week: `rounds/` selects the targets, `calls/` asks the servers, `runners/` answers for the local ones,
`replies/` takes in and seals what comes back, `rounds/` fetches the references, and `evaluation/` scores the models.
On the way, `tasks/` says what differs between structures and quality estimates, `workers/` opens other people's files,
and `mailing/` sends mail. `accounts/` and `upkeep/` belong to no round. Every step is handed the `services`.
"""
