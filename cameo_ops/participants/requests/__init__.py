"""Asking a web server: `http` sends a query as the form that it takes.

`tokens` make each request's reply address, and `addresses` keeps strangers' URLs out of our network.
"""
