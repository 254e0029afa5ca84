"""The words that every layer shares. Standard library only.

Start with `scores`, the catalogue, and `reasons`, why a value can be missing. `weeks`, `rounds`, `entries` and `ids`
describe a round and its targets, and `errors` and `words` what a user is told.
"""
