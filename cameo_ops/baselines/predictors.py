"""The built-in predictors: which template each takes, and how much of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from cameo_ops.domain.entries import Ligand
from cameo_ops.templates.library import TemplateView

_EVERYTHING = ("protein", "peptide", "dna", "rna", "heteromer", "ligand")


@dataclass(frozen=True)
class Prediction:
    files: dict[str, bytes]  # one model, by its files' names: the polymers first, then an SDF file for each compound
    note: str  # the template and what became of each ligand, for the log


@dataclass(frozen=True)
class Predictor:
    """A template-based method, with the facts that it is registered by as a server."""

    version: str  # raised with any change to the models
    takes: tuple[str, ...] = _EVERYTHING
    confidence: str = "plddt-100"
    one_chain: bool = False  # the first hit's chain alone, and not its assembly with partners and ligands
    side_chains: bool = True
    weakest_first: bool = False  # from the weakest significant template

    def predict(
        self, sequences: Sequence[str], templates: TemplateView, ligands: Sequence[Ligand] = ()
    ) -> Prediction | None:
        """Build a model on the first usable template, if any. Residues are numbered by their sequence, from 1."""
        # Slow to import, and most processes only list the predictors.
        from rdkit import rdBase

        from cameo_ops.baselines.builder import build_chain, build_complex
        from cameo_ops.baselines.compounds import read_compound
        from cameo_ops.baselines.template_choice import prefer_partners, rank_templates
        from cameo_ops.baselines.template_structure import TemplateStructure
        from cameo_ops.baselines.writing import model_files

        targets = [sequence for sequence in dict.fromkeys(map(str.upper, sequences)) if sequence]
        with rdBase.BlockLogs():
            read = {ligand: read_compound(ligand) for ligand in ligands} if "ligand" in self.takes else {}
            compounds = [compound for compound in read.values() if compound]
            ranked = rank_templates(targets, templates)
            if self.weakest_first:
                ranked.reverse()
            elif not self.one_chain:
                ranked = prefer_partners(ranked, targets, compounds)
            for candidate in ranked:
                if not (structure := templates.structure(candidate.template)):
                    continue
                template = TemplateStructure(structure)
                if self.one_chain:
                    model = build_chain(template, *next(iter(candidate.hits.items())))
                else:
                    model = build_complex(template, targets, candidate.hits, compounds, self.side_chains)
                if model:
                    notes = [f"template {candidate.template.label}"]
                    notes += [f"{placement.compound.name} {placement.note}" for placement in model.ligands]
                    notes += [f"{ligand.component_id} has no readable formula" for ligand in read if not read[ligand]]
                    return Prediction(model_files(model, candidate.template.label), "; ".join(notes))
        return None


BASELINES = {
    "naive-template": Predictor(version="1", takes=("protein",), one_chain=True),
    "naive-complex": Predictor(version="1"),
}
DEMO_PREDICTORS = {
    "best-hit": Predictor(version="1"),
    "backbone-only": Predictor(version="1", takes=("protein", "peptide", "heteromer"), side_chains=False),
    "distant-hit": Predictor(version="1", weakest_first=True),
}
