"""RF3: it takes over the names of AlphaFold 3's files, so `alphafold` reads them, and only their content differs."""

from cameo_ops.participants.programs.outputs.layouts.layout import Summary

PROGRAM = "RF3"


def has_written(summary: Summary) -> bool:
    """Whether a summary has one of the values that RF3 adds to AlphaFold's."""
    return "overall_plddt" in summary
