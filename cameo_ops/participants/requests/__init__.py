"""Asking a server: the `query` about a target, and its sending by `http`.

`tokens` make each request's reply address, and `addresses` keeps strangers' URLs out of our network.
"""
