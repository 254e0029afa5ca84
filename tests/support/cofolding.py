"""The output of co-folding programs: real folders, and any models laid out as each program would.

A writer takes a folder, a job's name and the models, each as (bytes, the program's ranking score) or as a `Written`.
Every five models are one seed, from seed 1. It returns the models' paths, in the order given.
"""

import json
import tarfile
import zipfile
from dataclasses import dataclass
from itertools import combinations
from string import ascii_uppercase

import numpy as np
import pytest

from tests.support.output_trees import put


@pytest.fixture(scope="session")
def cofolding(test_data, tmp_path_factory):
    """The shared outputs, read-only: `8c3u/outputs/PROGRAM`, `8c3u/ground_truth` and `aurka-tpx2`."""
    folder = tmp_path_factory.getbasetemp() / "cofolding"
    if not folder.exists():  # each module that imports the fixture has its own
        with tarfile.open(test_data / "cofolding" / "outputs.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folder


@dataclass(frozen=True)
class Written:
    data: bytes
    score: float
    iptm: float = 0.5
    ptm: float = 0.75
    pair_iptm: list | None = None  # a matrix over the model's chains, which are A, B and so on
    pae: list | None = None  # a matrix over its tokens

    def summary(self, score_key, digits=None, **more):
        score = round(self.score, digits) if digits else self.score
        return json.dumps({score_key: score, "iptm": self.iptm, "ptm": self.ptm, **more}, indent=1)

    def full(self, key="pae"):
        """Programs that always write a PAE get one of a single token, unless one is given."""
        return json.dumps({key: np.asarray([[1.0]] if self.pae is None else self.pae).tolist()})

    def by_letters(self, pattern):
        pairs = combinations(range(len(self.pair_iptm or ())), 2)
        return {pattern.format(ascii_uppercase[i], ascii_uppercase[j]): self.pair_iptm[i][j] for i, j in pairs}


def _written(models):
    return [model if isinstance(model, Written) else Written(*model) for model in models]


def _places(models, size=5, is_sorted=False):
    """Each model with its seed and its number there, which some programs give by the score."""
    models = _written(models)
    for start in range(0, len(models), size):
        batch = models[start : start + size]
        order = sorted(range(len(batch)), key=lambda n: -batch[n].score if is_sorted else n)
        yield from ((model, 1 + start // size, order.index(n)) for n, model in enumerate(batch))


def _put(path, model):
    put(path, model.data)
    return path


def alphafold3(
    root, job, models, prefixed=True, summary=lambda m: m.summary("ranking_score", 2, chain_pair_iptm=m.pair_iptm)
):
    """Up to version 3.0.1 the name is in lower case, and a sample's files have no prefix."""
    job = job if prefixed else job.lower()
    folder, rows, paths = root / job, ["seed,sample,ranking_score"], []
    for model, seed, number in _places(models):
        name = f"seed-{seed}_sample-{number}"
        prefix = f"{job}_{name}_" if prefixed else ""
        paths.append(_put(folder / name / f"{prefix}model.cif", model))
        put(folder / name / f"{prefix}summary_confidences.json", summary(model))
        put(folder / name / f"{prefix}confidences.json", model.full())
        rows.append(f"{seed},{number},{model.score}")
    best = max(_written(models), key=lambda model: model.score)
    put(folder / f"{job}_model.cif", best.data + b"\n# the copy has a later time stamp\n")
    put(folder / f"{job}_summary_confidences.json", summary(best))
    put(folder / f"{job}_confidences.json", best.full())
    put(folder / (f"{job}_ranking_scores.csv" if prefixed else "ranking_scores.csv"), "\r\n".join(rows))
    return paths


def rf3(root, job, models):
    """It gives no ipTM for pairs."""
    return alphafold3(root, job, models, summary=lambda model: model.summary("ranking_score", 4, overall_plddt=0.8))


def alphafold_server(root, job, models):
    """Unpacked, as one job. Its scores have two digits."""
    name = "".join(letter if letter.isalnum() else "_" for letter in job.lower())
    prefix, paths = f"{name}/fold_{name}", []
    put(root / name / "templates" / f"fold_{name}_template_hit_0_chains_a.cif", b"a template")
    put(root / f"{prefix}_job_request.json", json.dumps([{"name": job, "modelSeeds": ["1"]}]))
    for model, _, n in _places(models, len(models), is_sorted=True):
        paths.append(_put(root / f"{prefix}_model_{n}.cif", model))
        summary = model.summary("ranking_score", 2, chain_pair_iptm=model.pair_iptm)
        put(root / f"{prefix}_summary_confidences_{n}.json", summary)
        put(root / f"{prefix}_full_data_{n}.json", model.full())
    return paths


def boltz(root, job, models):
    """One run for each seed."""
    paths = []
    for model, seed, n in _places(models, is_sorted=True):
        run = root / f"seed_{seed}" / f"boltz_results_{job}"
        folder, stem = run / "predictions" / job, f"{job}_model_{n}"
        put(run / "processed" / "templates" / f"{job}_1abc.cif", b"a template")
        paths.append(_put(folder / f"{stem}.cif", model))
        pairs = {i: dict(enumerate(row)) for i, row in enumerate(model.pair_iptm or ())}
        put(folder / f"confidence_{stem}.json", model.summary("confidence_score", pair_chains_iptm=pairs))
        if model.pae is not None:
            np.savez_compressed(folder / f"pae_{stem}.npz", pae=np.float32(model.pae))
    return paths


def chai(root, job, models):
    """It writes no PAE."""
    paths = []
    for model, seed, n in _places(models):
        folder = root / job / f"seed_{seed}"
        put(folder / "templates" / "1abc.cif.gz", b"a template")
        paths.append(_put(folder / f"pred.model_idx_{n}.cif", model))
        values = {"aggregate_score": model.score, "iptm": model.iptm, "ptm": model.ptm}
        values |= {"per_chain_pair_iptm": model.pair_iptm} if model.pair_iptm else {}
        np.savez(folder / f"scores.model_idx_{n}.npz", **{key: np.float32([value]) for key, value in values.items()})
    return paths


def colabfold(root, job, models):
    """It writes no ranking score."""
    put(root / f"{job}_env" / "templates_101" / "1abc.cif", b"a template")
    paths = []
    for n, (model, _, rank) in enumerate(_places(models, len(models) or 1, is_sorted=True)):
        tag = f"rank_{rank + 1:03d}_alphafold2_multimer_v3_model_{1 + n % 5}_seed_{1 + n // 5:03d}"
        paths.append(_put(root / f"{job}_unrelaxed_{tag}.pdb", model))
        scores = {"max_pae": 31.75, **json.loads(model.full()), "pairwise_iptm": model.by_letters("{}-{}")}
        put(root / f"{job}_scores_{tag}.json", json.dumps(scores | {"ptm": model.ptm, "iptm": model.iptm}))
    return paths


def protenix(root, job, models):
    paths = []
    for model, seed, n in _places(models, is_sorted=True):
        folder = root / job / f"seed_{seed}" / "predictions"
        paths.append(_put(folder / f"{job}_sample_{n}.cif", model))
        summary = model.summary("ranking_score", chain_pair_iptm=model.pair_iptm)
        put(folder / f"{job}_summary_confidence_sample_{n}.json", summary)
        if model.pae is not None:
            put(folder / f"{job}_full_data_sample_{n}.json", model.full("token_pair_pae"))
    return paths


def openfold3(root, job, models):
    paths = []
    for model, seed, n in _places(models):
        prefix = f"{job}/seed_{seed}/{job}_seed_{seed}_sample_{n + 1}"
        paths.append(_put(root / f"{prefix}_model.cif", model))
        summary = model.summary("sample_ranking_score", chain_pair_iptm=model.by_letters("({}, {})"))
        put(root / f"{prefix}_confidences_aggregated.json", summary)
        if model.pae is not None:
            put(root / f"{prefix}_confidences.json", model.full())
    return paths


def table(root, job, models):
    """Plain files, added to `samples.csv` at the top of the folder."""
    listing, paths = root / "samples.csv", []
    rows = listing.read_text().splitlines() if listing.exists() else ["path,target,ranking_score,seed,iptm"]
    for model, seed, _ in _places(models):
        paths.append(_put(root / "models" / f"{len(rows)}.cif", model))
        rows.append(f"models/{len(rows)}.cif,{job},{model.score},{seed},{model.iptm}")
    put(listing, "\n".join(rows) + "\n")
    return paths


def zipped(folder, archive):
    """Pack what is in a folder, as AlphaFold Server and ColabFold do."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    archive.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        for path in files:
            packed.write(path, path.relative_to(folder))
    return archive


WRITERS = {
    "AlphaFold 3": alphafold3,
    "AlphaFold Server": alphafold_server,
    "Boltz": boltz,
    "Chai": chai,
    "ColabFold": colabfold,
    "Protenix": protenix,
    "OpenFold3": openfold3,
    "RF3": rf3,
}
