"""Runs the service on one machine.

Start at `service.py`, which starts and watches the `parts`; `daemon` puts it in the background, and `state` tells
other commands of it. `postgres/` and `airflow/` set those two up, and `demo/` plays a round on them. `doctor`, with
its `mail_probe`, and `backups` serve the commands of their names, and `prepare` serves `make install`. The rest are
what these share: the `home` folder, `logs`, `ports`, `processes`, and the `catcher` of mails that must not leave.
"""

from collections.abc import Callable

Report = Callable[[str], None]  # shows a line of progress to the user
