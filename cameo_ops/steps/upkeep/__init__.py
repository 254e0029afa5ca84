"""Keeps an unattended service well, and small.

`health` lists its troubles, from `heartbeats`, `overdue` stages and `disks`, and `monitor` tells the operator of them.
`housekeeping` drops what is old: stored files with `pruning`, plain ones with `dropping`, and Airflow's runs with
`airflow_history`. `outages` notes when we could take no mail.
"""
