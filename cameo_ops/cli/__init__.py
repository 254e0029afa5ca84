"""The `cameo` command.

Start at `main.py`, which lists the commands. Each has a module or folder of its name, with a `command` in it that
reads the arguments, calls a step or a report, and prints. What several commands need is in `common/`.
"""
