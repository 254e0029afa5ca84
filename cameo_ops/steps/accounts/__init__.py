"""Servers and their owners.

`servers` registers and changes a server, `applications` takes registrations from the site, and `removal` removes a
server. `baselines` registers the built-in methods. Owners have no passwords, but get signed `links`.
"""
