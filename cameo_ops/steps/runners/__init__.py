"""Answering the requests of methods that run on our own machines.

`batches` divides them among Airflow's tasks, and has a runner for each transport: `programs`, within the rules of
`network_access`, or `baselines` with its `baseline_jobs`, and `quality_baselines`. `open_requests` is what those share.
All hand their files to `replies.receiving`, and from there they are treated like any server's.
"""
