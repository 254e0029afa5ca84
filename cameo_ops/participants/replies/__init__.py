"""From the bytes of a reply to its models.

A reply is stored as a mail (`headers`) or as a bundle of files (`bundles`). In a worker, `opening` gives
either one's files (`mime`, `unpacking`) to a task's reader. That for structures is in `models`: it cuts the files into
models and ligands (`splitting`, `cutting`), orders them (`ranks`), checks each, and returns `parts` with their
`anonymous` copies, whose lines come from `writing`. `control` makes a sound model, for testing that check.
"""
