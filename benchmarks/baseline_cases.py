"""Single chains with their first hits: the bundled targets, and others from the sample archive."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gemmi

from cameo_ops.baselines.builder import Model, build_chain
from cameo_ops.baselines.template_choice import rank_templates
from cameo_ops.baselines.template_structure import TemplateStructure
from cameo_ops.bundled import TARGETS, TEMPLATES
from cameo_ops.templates.library import Template, TemplateView
from cameo_ops.wwpdb.entries import read_entry, read_structure
from cameo_ops.wwpdb.library import open_library

# An entry and one of its polymers, from 0. Each has a first hit of 25 to 80% identity among older entries, and none
# is behind the residue shapes or the confidence weights.
HELD_OUT = "1a02:4 1igy:1 1n8z:0 2osl:1 3ogo:1 6w41:0 7cth:3 7jz1:1 7zzx:0 8coh:0 8s6z:2 8u4l:0 9d3d:2 9r41:3 9rbl:0"


@dataclass(frozen=True)
class Case:
    name: str
    sequence: str
    reference: Path  # that chain alone
    templates: TemplateView
    template: Template
    hit: str

    def source(self) -> TemplateStructure:
        return TemplateStructure(self.templates.structure(self.template))

    def build(self) -> Model:
        return build_chain(self.source(), self.sequence, self.hit)


def bundled(work: Path) -> Iterator[Case]:
    templates = open_library(str(TEMPLATES), work).before(None)
    return (_case(path, 0, templates, work) for path in sorted(TARGETS.iterdir()))


def held_out(work: Path) -> Iterator[Case]:
    """None without CAMEO_TEST_DATA."""
    if data := os.environ.get("CAMEO_TEST_DATA"):
        archive = Path(data, "pdb-sample/archive")
        library = open_library(str(archive), work)
        released = {template.label.lower(): template.release_date for template in library.templates}
        for entry, polymer in (name.split(":") for name in HELD_OUT.split()):
            path = archive / f"pub/pdb/data/structures/divided/mmCIF/{entry[1:3]}/{entry}.cif.gz"
            yield _case(path, int(polymer), library.before(released[entry]), work)


def write_residues(residues: list[gemmi.Residue], path: Path) -> None:
    chain, model, structure = gemmi.Chain("A"), gemmi.Model(1), gemmi.Structure()
    chain.append_residues(residues)
    model.add_chain(chain)
    structure.add_model(model)
    structure.write_minimal_pdb(str(path))


def _case(path: Path, polymer: int, templates: TemplateView, work: Path) -> Case:
    name = path.name[:4]
    sequence = read_entry(path.read_bytes(), name).entry.polymers[polymer].sequence
    source = TemplateStructure(read_structure(path.read_bytes(), name))
    reference = work / name / "reference.pdb"
    reference.parent.mkdir(exist_ok=True)
    write_residues(list(source.most_complete(sequence).chain.residues.values()), reference)
    first = rank_templates([sequence], templates)[0]
    return Case(name, sequence, reference, templates, first.template, first.hits[sequence])
