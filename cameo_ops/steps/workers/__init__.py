"""Work on other people's files in a child process, where a crash or a hang costs one file.

`isolation` is the worker, `jobs` and `job_types` are what it can be given, and `faults` decides who is to blame when it
fails. The `*_jobs` modules and `mmcif_writer` run in the child, and use no database. `reply_jobs` has no file here:
it is the name in `jobs` for `participants.replies.models`.
"""
