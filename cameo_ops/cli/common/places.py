"""Where a running service can be found, for `cameo up` and `cameo status`."""

from cameo_ops.local.airflow.setup import USER, password_file
from cameo_ops.local.catcher import INDEX
from cameo_ops.settings import Settings


def print_places(settings: Settings, airflow_url: str, site_url: str) -> None:
    print(f"  Airflow   {airflow_url}")
    if not settings.airflow.url:
        print(f"  Login     {USER}, with the password in {password_file(settings.home)}")
    print(f"  Site      {site_url}")
    if not settings.smtp.host:
        print(f"  Mails     {(settings.home / 'mail' / INDEX).as_uri()}")
    print(f"  Logs      {settings.home / 'logs'}", flush=True)
