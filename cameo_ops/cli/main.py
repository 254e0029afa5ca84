"""The `cameo` command. A command's module is imported only when it is called, so `cameo score` starts fast."""

import importlib
import sys

import typer

from cameo_ops.cli.common.repeats import RefusingRepeats
from cameo_ops.domain.errors import CameoError, InputError

# Each module has `command`: a function, or a Typer group.
COMMANDS = (
    *("demo", "init", "up", "down", "status", "doctor", "backup", "restore", "prune", "backfill", "round"),
    *("server", "submit", "check", "inbox", "mail", "results", "compare", "export", "rescore", "site"),
    *("library", "targets", "stats", "score", "potential"),
)


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(cls=RefusingRepeats, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def cameo() -> None:
        """Continuous blind evaluation of structure prediction."""

    for name in names:
        command = importlib.import_module(f"cameo_ops.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    called = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(called or COMMANDS)(prog_name="cameo")
    except Exception as error:
        from cameo_ops.cli.common.full_disk import full_disk_message  # the settings are slow to import

        if message := full_disk_message(error):
            sys.exit(f"cameo: {message}")
        if not isinstance(error, CameoError):
            raise
        print(f"cameo: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
