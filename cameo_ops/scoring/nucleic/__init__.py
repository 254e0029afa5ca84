"""Scores of RNA and DNA.

`base_interactions` finds pairs and stacks, and `inf` compares them.
"""
