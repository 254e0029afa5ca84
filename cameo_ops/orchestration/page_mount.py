"""Where the pages hang in Airflow's API server. Every part loads the plugin, and only that one needs them."""

from typing import Any
from urllib.parse import urlsplit

from airflow.configuration import conf

PREFIX = "/cameo"


def page_url(path: str) -> str:
    return f"{urlsplit(conf.get('api', 'base_url', fallback='')).path.rstrip('/')}{PREFIX}{path}"


async def lazy_pages(scope: Any, receive: Any, send: Any) -> None:
    """Serve the pages as an ASGI application, which imports them at the first request."""
    from cameo_ops.orchestration.pages import app

    await app(scope, receive, send)
