"""`cameo score`: score models against references, with no service.

`arguments` reads the command line and `pairs` a table of pairs, `batch` scores them, and `report` prints.
"""

from cameo_ops.cli.score.arguments import command

__all__ = ["command"]
