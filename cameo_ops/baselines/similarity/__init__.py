"""How like a method's training set each chain, interface and ligand is.

Start with `nearest`. It asks the `training_set` for the `identity` of sequences, which settles a chain. For
`interfaces` and ligands in their `pockets` it is a ceiling, by which the most promising `structures` are opened.
"""

from cameo_ops.baselines.similarity.nearest import nearest_entries
from cameo_ops.baselines.similarity.training_set import Nearest

__all__ = ["Nearest", "nearest_entries"]
