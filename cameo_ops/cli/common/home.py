"""Opens the home's database and file store for one command."""

from contextlib import AbstractContextManager

from cameo_ops.domain.errors import InputError
from cameo_ops.local.demo.home import ROUND as DEMO_ROUND
from cameo_ops.local.demo.home import demo_settings
from cameo_ops.local.postgres.database import has_database, local_services
from cameo_ops.settings import Settings, load_settings
from cameo_ops.steps.services import Services
from cameo_ops.store.queries import servers_named
from cameo_ops.store.rows import Server


def open_home() -> AbstractContextManager[Services]:
    """Open CAMEO_HOME, and create its database if it has none."""
    return local_services(load_settings())


def open_stored_home(round_name: str | None = None) -> AbstractContextManager[Services]:
    """Open the home that holds a round, and refuse one in which nothing is stored."""
    return local_services(stored_settings(round_name))


def stored_settings(round_name: str | None) -> Settings:
    """Return the settings of the home that holds a round: the demo's for its round, and otherwise CAMEO_HOME."""
    settings = demo_settings() if round_name == DEMO_ROUND else load_settings()
    if not has_database(settings):
        named = f"there is no round named {round_name!r}: " if round_name else ""
        raise InputError(f"{named}nothing is stored in {settings.home} yet. CAMEO_HOME chooses the home")
    return settings


def server_named(services: Services, name: str) -> Server:
    """Return the server of a name, a former name or serverN. Raises InputError if there is none."""
    with services.engine.connect() as db:
        return servers_named(db, [name])[0]
