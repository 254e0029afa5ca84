"""Decide which entries of a pre-release become targets.

Start with `pipeline.select`. It takes the steps of `cleaning` and `clustering`, and lets one of the `policies` judge
and order the entries, by the search programs of `engines`. Targets get their `categories`. `statistics` counts what
all this leaves of past releases.
"""

from cameo_ops.selection.categories import categorize
from cameo_ops.selection.engines import Engines
from cameo_ops.selection.pipeline import select
from cameo_ops.selection.policies import POLICIES

__all__ = ["POLICIES", "Engines", "categorize", "select"]
