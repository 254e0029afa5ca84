"""Draft a migration from the difference between `store/tables/` and the existing migrations.

Usage: python scripts/draft_migration.py "Add a column for the new score"

Read the draft before committing it: Alembic does not see renamed columns, nor keys that close a cycle.
"""

import sys
import tempfile
from pathlib import Path

from alembic import command
from alembic.script import ScriptDirectory

from cameo_ops.local.postgres.database import local_services
from cameo_ops.settings import Database, load_settings
from cameo_ops.store.database import alembic_config


def main(message: str) -> None:
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(Path(home)).model_copy(update={"database": Database()})
        with local_services(settings) as services, services.engine.begin() as db:
            config = alembic_config(db)
            number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
            command.revision(config, message, autogenerate=True, rev_id=f"{number:04d}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1])
