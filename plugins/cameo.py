"""Registers the timetable and the pages, through the package's entry point. Airflow needs it to store `cameo_week`."""

from airflow.plugins_manager import AirflowPlugin

from cameo_ops.orchestration.page_mount import PREFIX, lazy_pages, page_url
from cameo_ops.orchestration.timetable import PdbWeekTimetable


class CameoPlugin(AirflowPlugin):
    name = "cameo"
    timetables = [PdbWeekTimetable]  # noqa: RUF012
    fastapi_apps = [{"app": lazy_pages, "url_prefix": PREFIX, "name": "cameo-ops"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Round",
            "destination": "dag_run",
            "url_route": "cameo-round",
            "href": page_url("/runs/{DAG_ID}/{RUN_ID}"),
        },
        {"name": "Servers", "destination": "nav", "url_route": "cameo-servers", "href": page_url("/servers")},
    ]
