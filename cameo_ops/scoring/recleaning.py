"""A pair under a lighter clean-up, for the scores that must see modified residues as they are."""

from dataclasses import replace

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.reference import Assembly
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.ligands import FileContents
from cameo_ops.structure.polymers import Polymers
from cameo_ops.structure.residues import Cleanup


def recleaned(pair: Comparison, model: FileContents, cleanup: Cleanup) -> Comparison:
    """Match the model to the same assembly again, with both cleaned in this way."""
    return Comparison.of(_polymers(model, cleanup), recleaned_assembly(pair.assembly, cleanup), pair.options)


@memoised
def _polymers(contents: FileContents, cleanup: Cleanup) -> Polymers:
    return clean_polymers(contents.name, contents.receptor, cleanup)[0]


@memoised
def recleaned_assembly(assembly: Assembly, cleanup: Cleanup) -> Assembly:
    """Build the assembly again from its file's atoms, cleaned in this way."""
    polymers = _polymers(assembly.contents, cleanup)
    sources = list(range(polymers.n_chains))
    if assembly.plan:
        polymers, sources = assembly.plan.build(polymers)
    declared = dict(zip(assembly.polymers.chain_names, assembly.entities or (), strict=False))
    entities = (
        tuple(declared[name] for name in polymers.chain_names) if {*polymers.chain_names} <= {*declared} else None
    )
    return replace(assembly, polymers=polymers, sources=tuple(sources), entities=entities)
