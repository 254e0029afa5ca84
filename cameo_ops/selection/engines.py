"""The programs that decide a selection. The defaults need nothing outside Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from cameo_ops.domain.errors import CameoError
from cameo_ops.selection.clustering import Representatives, cluster_by_cd_hit, cluster_greedily
from cameo_ops.templates.close import blast_hits, close_hits
from cameo_ops.templates.complexes import ProteinHits
from cameo_ops.templates.library import TemplateView
from cameo_ops.templates.programs import name_and_version
from cameo_ops.templates.remote import hhblits_hits, phmmer_hits


@dataclass(frozen=True)
class Engines:
    """The chosen program for each step. The fields are the settings under [engines]."""

    clustering: str = "built-in"
    close_templates: str = "built-in"
    remote_templates: str = "pyhmmer"
    hhblits_sequences: str = ""
    hhblits_structures: str = ""

    def cluster(self, proteins: list[str]) -> Representatives:
        return (cluster_by_cd_hit if self.clustering == "cd-hit" else cluster_greedily)(proteins)

    def close_hits(self, proteins: Sequence[str], templates: TemplateView) -> ProteinHits:
        return (blast_hits if self.close_templates == "blast" else close_hits)(proteins, templates)

    def remote_hits(self, proteins: Sequence[str], templates: TemplateView) -> ProteinHits:
        if self.remote_templates == "hhblits":
            return hhblits_hits(proteins, templates, self.hhblits_sequences, self.hhblits_structures)
        return phmmer_hits(proteins, templates)

    def versions(self) -> dict[str, str]:
        """Name each program and its version, for a round to record. Raises CameoError if one cannot be used."""
        built_in = f"built-in 1 (5-mer filter, then local alignment by Biopython {version('biopython')})"
        remote = f"phmmer of pyhmmer {version('pyhmmer')}"
        if self.remote_templates == "hhblits":
            databases = [name for name in (self.hhblits_sequences, self.hhblits_structures) if name]
            for name in databases:
                if not Path(f"{name}_cs219.ffindex").is_file():
                    raise CameoError(f"{name} is no HHblits database: there is no {name}_cs219.ffindex")
            remote = f"{name_and_version('hhblits', '-h')} ({', '.join(Path(name).name for name in databases)})"
        return {
            "clustering": name_and_version("cd-hit", "-h") if self.clustering == "cd-hit" else built_in,
            "close_templates": name_and_version("blastp", "-version") if self.close_templates == "blast" else built_in,
            "remote_templates": remote,
        }
