"""Areas of the quality baselines and VoroMQA on real predictions: python benchmarks/quality_areas.py DATA

DATA holds `scoring-cases` and `pdb-sample`. Targets with a homologue among the chains that the potential was fitted to
are left out. Conservation searches the sample's proteins. Also times the potential against parsing, and compares every
area with scikit-learn's.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from pyhmmer import easel, hmmer

from cameo_ops.baselines.quality.conservation import conservation_errors, open_search
from cameo_ops.baselines.quality.potential import shipped_potential
from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.participants.quality.confidence import ModelFile
from cameo_ops.participants.quality.estimates import read_estimates
from cameo_ops.participants.quality.judged_models import write_model
from cameo_ops.participants.replies.unpacking import ReplyFile
from cameo_ops.ranking.quality.calibration import calibrate, calibration_sums
from cameo_ops.ranking.quality.curves import ResiduePool, pack_outcomes
from cameo_ops.ranking.quality.levels import ERROR_SCALE, NO_ESTIMATE, to_levels
from cameo_ops.scoring import score
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.cleaning import clean_polymers
from cameo_ops.structure.files import open_structure, read_bytes
from cameo_ops.templates.alignment import standard_letters
from cameo_ops.wwpdb.archive import Archive
from cameo_ops.wwpdb.chain_lists import listed_chain
from cameo_ops.wwpdb.library import open_library

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.estimates import sklearn_areas


def digital(sequences):
    texts = (
        easel.TextSequence(name=str(n), sequence=standard_letters(sequence)) for n, sequence in enumerate(sequences)
    )
    return [text.digitize(easel.Alphabet.amino()) for text in texts]


def sequences_of(polymers):
    return list({polymers.sequence(chain): None for chain in range(polymers.n_chains)})


def fitted_sequences(data, folder):
    archive = Archive(str(data / "pdb-sample/archive"), 10, folder)
    names = (entry.split("_") for entry in shipped_potential().entries)
    return digital(listed_chain(archive, long_pdb_id(entry), chain)[1].sequence(0) for entry, chain in names)


def scored_models(data, fitted):
    """The predictions of proteins that have an experimental reference, with each residue's lDDT."""
    for path in sorted(data.glob("scoring-cases/*/expected.json")):
        case = json.loads(path.read_text())
        files = (path.parent / case["files"][name] for name in ("model", "reference"))
        model, reference = map(str, files)
        read = ModelFile.read(read_bytes(model))
        is_real = (case["model_kind"], case["reference_kind"]) == ("prediction", "experiment")
        if is_real and not read.polymers.chain_is_nucleic.any():
            if any(
                hits.reported for hits in hmmer.phmmer(digital(sequences_of(read.polymers)), fitted, E=1e-3, cpus=1)
            ):
                print(f"Left out, as the fit has seen a homologue: {path.parent.name}")
                continue
            truth = score(model, reference, scores=["local_lddt"]).mapped_local_lddt
            yield read.polymers, np.array([truth[key] for key in read.keys], float)


def voromqa(sent, folder):
    model, scores = folder / "model.pdb", folder / "scores.pdb"
    model.write_bytes(sent)
    command = ["voronota-voromqa", "-i", model, "--output-residue-scores-pdb", scores]
    subprocess.run(command, check=True, capture_output=True)
    return read_estimates([ReplyFile("scores.pdb", scores.read_bytes())], sent, [], "plddt-1", "").levels


def seconds(function, *arguments):
    times = []
    for _ in range(5):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def main(data, folder, stack):
    proteins = open_library(str(data / "pdb-sample/archive"), folder).before(None).proteins
    listed = (data / "pdb-sample/holdings/pdb_seqres_2022-09-28_sample1000.txt").read_text().splitlines()
    proteins += [line for line in listed if not line.startswith(">")]
    engines = ["pyhmmer", *["psiblast"] * bool(shutil.which("psiblast"))]
    searches = {engine: stack.enter_context(open_search(engine, proteins)) for engine in engines}
    random, found, truths, ratios = np.random.default_rng(0), defaultdict(list), [], []
    for polymers, lddt in scored_models(data, fitted_sequences(data, folder)):
        truths.append(lddt)
        sent = write_model(polymers)[1]
        found["random"].append(to_levels(random.random(len(lddt)), "plddt-1"))
        for engine, search in searches.items():
            errors = conservation_errors(polymers, sequences_of(polymers), search).round(2)
            found[f"naive-conservation, {engine}"].append(to_levels(errors, ERROR_SCALE))
        found["baseline-potential"].append(to_levels(shipped_potential().plddt(polymers).round(4), "plddt-1"))
        if shutil.which("voronota-voromqa"):
            found["VoroMQA"].append(voromqa(sent, folder))
        (path := folder / "timed.pdb").write_bytes(sent)
        parsing = seconds(lambda path: clean_polymers("", read_atoms(open_structure(path))), path)
        ratios.append(seconds(shipped_potential().plddt, polymers) / parsing)
    lddt = np.concatenate(truths)
    known = ~np.isnan(lddt)
    print(f"{len(truths)} models, {known.sum()} residues, {np.mean(lddt[known] >= 0.6):.0%} correct")
    print(f"{len(proteins)} sequences were searched")
    for name, by_model in found.items():
        levels = np.concatenate(by_model)
        counts, pool = known & (levels != NO_ESTIMATE), ResiduePool.of([pack_outcomes(levels, lddt)])
        areas, theirs = pool.areas(), sklearn_areas(-levels[counts].astype(float), lddt[counts])
        apart = max(abs(areas[area] - theirs[area]) for area in areas)
        packed = [pack_outcomes(*pair) for pair in zip(by_model, truths, strict=True)]
        drawn = np.random.default_rng(0).integers(len(packed), size=(1000, len(packed)))
        resampled = [ResiduePool.of([b"".join(packed[n] for n in row)]).areas()["roc_auc"] for row in drawn]
        low, high = np.percentile(resampled, (2.5, 97.5))
        print(f"{name:30}", *(f"{area} {value:.3f}" for area, value in areas.items()), end=" ")
        print(f"(roc_auc {low:.2f}-{high:.2f} over resampled models); {apart:.0e} from scikit-learn")
        if name == "baseline-potential":
            print(
                f"{'':30} mean absolute error {calibrate(pool, calibration_sums(levels, lddt)).mean_absolute_error:.3f}"
            )
    print(f"Potential / parsing, CPU time: median {np.median(ratios):.1f}, at most {max(ratios):.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as searches:
        main(Path(sys.argv[1]), Path(temporary), searches)
