"""Print the weights of cameo_ops/baselines/confidence.py: least squares against local lDDT on the bundled targets.

Each target is built on every template that the search finds, so that weak ones are covered too.
A change to the weights changes the baselines' models, and so needs new versions.
"""

import tempfile
from pathlib import Path

import gemmi
import numpy as np

from cameo_ops import bundled
from cameo_ops.baselines.builder import build_chain
from cameo_ops.baselines.confidence import features
from cameo_ops.baselines.template_choice import rank_templates
from cameo_ops.baselines.template_structure import TemplateStructure
from cameo_ops.baselines.writing import model_files
from cameo_ops.scoring import score
from cameo_ops.wwpdb.entries import read_entry
from cameo_ops.wwpdb.library import open_library


def main() -> None:
    rows, values = [], []
    with tempfile.TemporaryDirectory() as folder:
        templates, path = open_library(str(bundled.TEMPLATES), Path(folder)).before(None), Path(folder, "model.pdb")
        for target in sorted(bundled.TARGETS.iterdir()):
            sequence = read_entry(target.read_bytes(), target.name).entry.polymers[0].sequence
            for candidate in rank_templates([sequence], templates):
                model = build_chain(
                    TemplateStructure(templates.structure(candidate.template)), sequence, candidate.hits[sequence]
                )
                path.write_bytes(model_files(model, "")["model_1.pdb"])
                local = score(path, first_chain(target, Path(folder)), scores=["local_lddt"]).local_lddt
                for residue, row in zip(model.chains[0], features(model.chains[0]), strict=True):
                    if (value := local.get(f"A.{residue.number}.")) is not None:
                        rows.append(row)
                        values.append(value)
    weights = np.linalg.lstsq(np.array(rows), np.array(values))[0]
    print(f"WEIGHTS = {tuple(weights.round(3).tolist())}")
    print(f"{len(values)} residues, r = {np.corrcoef(np.array(rows) @ weights, values)[0, 1]:.2f}")


def first_chain(target: Path, folder: Path) -> Path:
    """Alone, so that a neighbour which the model lacks does not count against it."""
    structure = gemmi.read_structure(str(target))
    del structure[0][1:]
    structure.write_minimal_pdb(str(folder / "reference.pdb"))
    return folder / "reference.pdb"


if __name__ == "__main__":
    main()
