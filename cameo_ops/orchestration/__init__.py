"""Airflow's side: when each step runs.

Start at `graph.py`, which wires the tasks of the DAGs in dags/. A round's tasks are the `operators`, and the `sensors`
with their `triggers`; the daily ones are in `sweep`. `timetable`, `policy`, `executor`, `scheduler` and `pages` extend
Airflow itself. Its database stores the import paths of the timetable and the triggers, so those must not move.
"""
