"""Looking at a running service from outside."""

import psutil

from cameo_ops.local.airflow.setup import password
from tests.support.peers import eventually


def task_states(airflow, dag, run):
    return {task.task_id: task.state for task in airflow.tasks(dag, run)}


def wait_for_task(airflow, dag, run, task, state):
    def look():
        states = task_states(airflow, dag, run)
        assert "failed" not in states.values(), states
        return states.get(task) == state

    eventually(look, seconds=240, pause=1)


def wait_for_run(airflow, dag, run):
    """Its final state."""
    return eventually(lambda: {airflow.run_state(dag, run)} & {"success", "failed"}, seconds=300, pause=1).pop()


def task_log(airflow, dag, run, task):
    log = airflow.call("GET", f"/dags/{dag}/dagRuns/{run}/taskInstances/{task}/logs/1?full_content=true")
    return "\n".join(line["event"] for line in log["content"])


def logged_in_page(browser, url, home):
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(90_000)
    page.goto(url)
    page.fill("input[name=username]", "admin")
    page.fill("input[name=password]", password(home))
    page.click("button[type=submit]")
    page.wait_for_url(lambda address: "/auth/" not in address)
    return page


def processes_of(home):
    """Whatever works in a home, by its variable, its arguments or its folder. Airflow rewrites the first two."""
    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "environ", "open_files", "status"]):
        info = process.info
        traces = [*(info["cmdline"] or ()), info["cwd"] or "", *(file.path for file in info["open_files"] or ())]
        traces.append((info["environ"] or {}).get("CAMEO_HOME", ""))
        if any(str(home) in trace for trace in traces) and process != psutil.Process():
            found.append(process)
    return found


def listening_addresses(processes):
    connections = (connection for process in processes for connection in _connections(process))
    return {connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN}


def _connections(process):
    try:
        return process.net_connections()
    except psutil.NoSuchProcess:
        return []
