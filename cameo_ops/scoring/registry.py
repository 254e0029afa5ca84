"""The function behind each score of the catalogue."""

from collections.abc import Callable, Sequence

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.interfaces import dockq, ics, qs
from cameo_ops.scoring.nucleic import inf
from cameo_ops.scoring.polymers import backbone_lddt, cad, chain_lddt, gdt, lddt, stoichiometry, tm_score
from cameo_ops.scoring.polymers.coverage import coverage

# Scores of the whole complex see the one assembly that suits the model best.
OF_BEST_ASSEMBLY: dict[str, Callable[[Comparison], float]] = {
    "oligo_lddt": lddt.oligo_lddt,
    "lddt": lddt.lddt,
    "lddt_no_stereo": lddt.lddt_no_stereo,
    "bb_lddt": backbone_lddt.bb_lddt,
    "ilddt": lddt.ilddt,
    "ilddt_no_stereo": lddt.ilddt_no_stereo,
    "mapped_lddt": lddt.mapped_lddt,
    "mapped_ilddt": lddt.mapped_ilddt,
    "stoichiometry_match": stoichiometry.stoichiometry_match,
    "coverage": coverage,
    "qs_global": qs.qs_global,
    "qs_best": qs.qs_best,
    "ics": ics.ics,
    "ips": ics.ips,
    "dockq_ave": dockq.dockq_ave,
    "dockq_wave": dockq.dockq_wave,
    "dockq_ave_full": dockq.dockq_ave_full,
    "dockq_wave_full": dockq.dockq_wave_full,
    "gdt_ts": gdt.gdt_ts,
    "gdt_ha": gdt.gdt_ha,
    "rmsd": gdt.rmsd,
    "maxsub": gdt.maxsub,
    "tm_score": tm_score.tm_score,
    "cad_lt": cad.cad_lt,
    "inf_all": inf.inf_all,
    "inf_wc": inf.inf_wc,
    "inf_nwc": inf.inf_nwc,
    "inf_stack": inf.inf_stack,
    "deformation_index": inf.deformation_index,
}

# These see the same assembly, with modified amino acids as they are.
WITH_MODIFICATIONS: dict[str, Callable[[Comparison], float]] = {
    "lddt_noncanonical": lddt.lddt,
    "cad_lt_noncanonical": cad.cad_lt,
}

# These take their best over all assemblies. They are given those, and the best one.
OF_ALL_ASSEMBLIES: dict[str, Callable[[Sequence[Comparison], Comparison], float]] = {
    "chain_lddt": chain_lddt.chain_lddt,
}
