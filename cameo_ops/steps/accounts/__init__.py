"""Servers and their owners.

`servers` registers and changes a server, `applications` takes registrations from the site, and `removal` removes a
server. Owners have no passwords, but get `links` that are signed with the keys of `signing`.
"""
