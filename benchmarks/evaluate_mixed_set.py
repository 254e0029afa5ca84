"""A seeded set of references and samples in which successes and failures both occur, for `evaluate_rivals.py`.

A sample is a reference, or a real Protenix model of it, with one partner turned and shifted. Each target's cases are
written down here, so that nothing about them comes from cameo-ops.
"""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import gemmi
import numpy as np
from scipy.spatial.transform import Rotation

METHODS = {"near": 1.0, "far": 2.0}  # how far each moves a partner, relative to the other
SAMPLES = 3
LEFT_OUT = {"near": {"5zng", "8jjs"}, "far": {"7eow", "1g2f", "4eiy"}}


@dataclass(frozen=True)
class Target:
    name: str
    kind: str
    fixed: tuple[str, ...]  # label ids; each of these chains is one case with the moved one
    moved: str
    antibody: bool = False  # the two fixed chains are heavy and light, and so one case together
    scoring_case: str = ""  # the folder with a real model

    @property
    def pairs(self) -> list[str]:
        return [",".join(sorted([chain, self.moved])) for chain in self.fixed[: 1 if self.antibody else None]]

    @property
    def ligand(self) -> str | None:
        return self.moved if self.kind == "protein_ligand" else None


TARGETS = (
    Target("1acb", "protein_protein", ("A",), "B"),
    Target("5zng", "protein_protein", ("A",), "B"),
    Target("1avz", "protein_protein", ("B",), "C"),
    Target("2uzi", "antibody_antigen", ("A", "B"), "C", antibody=True),
    Target("8tuz", "antibody_antigen", ("A", "B"), "C", antibody=True, scoring_case="abag_8tuz"),
    Target("7eow", "antibody_antigen", ("A",), "B"),
    Target("3ivq", "protein_peptide", ("A",), "B"),
    Target("5wrd", "protein_peptide", ("A",), "C"),
    Target("1g2f", "protein_dna", ("A", "B"), "E"),
    Target("7rss", "protein_dna", ("B", "C"), "A", scoring_case="dna_7rss"),
    Target("7d7v", "protein_rna", ("A",), "B"),
    Target("1dul", "protein_rna", ("A",), "B"),
    Target("4eiy", "protein_ligand", ("A",), "B"),
    Target("8pge", "protein_ligand", ("A",), "D"),
    Target("8jjs", "protein_ligand", ("A",), "C"),
)


@dataclass(frozen=True)
class Sample:
    method: str
    target: Target
    ranking_score: float
    path: Path
    rivals_reference: Path
    rivals_path: Path


@dataclass(frozen=True)
class Chain:
    residues: list[gemmi.Residue]
    sequence: list[str]  # empty for a ligand
    polymer_type: gemmi.PolymerType


def read_chains(path: Path, names: tuple[str, ...], model_of: Mapping[str, Chain] | None = None) -> dict[str, Chain]:
    structure = gemmi.read_structure(str(path))
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    chains = {}
    for name in names:
        span = structure[0].get_subchain(name + "0" * bool(model_of))  # Protenix calls chain A "A0"
        if model_of:
            sequence, polymer_type = model_of[name].sequence, model_of[name].polymer_type
        else:
            entity = structure.get_entity_of(span)
            sequence, polymer_type = list(entity.full_sequence), entity.polymer_type
        chains[name] = Chain([residue.clone() for residue in span], sequence, polymer_type)
    return chains


def moved(chain: Chain, angstroms: float, random: np.random.Generator) -> Chain:
    """Shift a chain, and turn it about its centre by three degrees for each ångström."""
    residues = [residue.clone() for residue in chain.residues]
    atoms = [atom for residue in residues for atom in residue]
    xyz = np.array([atom.pos.tolist() for atom in atoms])
    shift, axis = (vector / np.linalg.norm(vector) * angstroms for vector in random.normal(size=(2, 3)))
    centre = xyz.mean(axis=0)
    xyz = Rotation.from_rotvec(3 * axis, degrees=True).apply(xyz - centre) + centre + shift
    for atom, position in zip(atoms, xyz, strict=True):
        atom.pos = gemmi.Position(*position)
    return Chain(residues, chain.sequence, chain.polymer_type)


def for_rivals(target: Target, chains: Mapping[str, Chain]) -> Mapping[str, Chain]:
    """Make heavy and light one chain, since the rivals score only pairs of chains."""
    if not target.antibody:
        return chains
    heavy, light = (chains[name] for name in target.fixed)
    residues = [residue.clone() for residue in light.residues]
    for residue in residues:
        residue.label_seq = len(heavy.sequence) + cast(int, residue.label_seq)
    both = Chain(heavy.residues + residues, heavy.sequence + light.sequence, heavy.polymer_type)
    return {target.fixed[0]: both, target.moved: chains[target.moved]}


def write(path: Path, chains: Mapping[str, Chain]) -> Path:
    structure, model = gemmi.Structure(), gemmi.Model(1)
    for number, (name, chain) in enumerate(sorted(chains.items()), start=1):
        entity, written = gemmi.Entity(str(number)), gemmi.Chain(name)
        entity.entity_type = gemmi.EntityType.Polymer if chain.sequence else gemmi.EntityType.NonPolymer
        entity.polymer_type, entity.full_sequence, entity.subchains = chain.polymer_type, chain.sequence, [name]
        structure.entities.append(entity)
        for residue in chain.residues:
            copy = written.add_residue(residue)
            copy.subchain, copy.entity_id, copy.entity_type = name, entity.name, entity.entity_type
            copy.seqid = gemmi.SeqId(residue.label_seq or 1, " ")
        model.add_chain(written)
    structure.add_model(model)
    structure.name = path.stem
    path.parent.mkdir(parents=True, exist_ok=True)
    structure.make_mmcif_document().write_file(str(path))
    return path


def write_set(data: Path, folder: Path, seed: int) -> list[Sample]:
    """Write `references/` and a table `METHOD.csv` for each method, and return the samples."""
    random, samples = np.random.default_rng(seed), []
    for target in TARGETS:
        names = (*target.fixed, target.moved)
        if target.scoring_case:
            case = data / "scoring-cases" / target.scoring_case
            reference = read_chains(case / "reference.cif.gz", names)
            start = read_chains(case / "model.cif.gz", names, model_of=reference)
        else:
            entries = data / "pdb-sample/archive/pub/pdb/data/structures/divided/mmCIF"
            reference = start = read_chains(entries / target.name[1:3] / f"{target.name}.cif.gz", names)
        write(folder / f"references/{target.name}.cif", reference)
        rivals_reference = write(folder / f"rivals/{target.name}.cif", for_rivals(target, reference))
        for method, reach in METHODS.items():
            for number in range(0 if target.name in LEFT_OUT[method] else SAMPLES):
                angstroms = random.uniform(0, 3.5 if target.ligand else 12) * reach
                chains = {**start, target.moved: moved(start[target.moved], angstroms, random)}
                file = f"{method}/{target.name}_{number}.cif"
                paths = write(folder / file, chains), write(folder / "rivals" / file, for_rivals(target, chains))
                samples.append(Sample(method, target, random.random(), paths[0], rivals_reference, paths[1]))
    for method in METHODS:
        rows = [
            (sample.path, sample.target.name, sample.ranking_score) for sample in samples if sample.method == method
        ]
        with (folder / f"{method}.csv").open("w", newline="") as table:
            csv.writer(table).writerows([("path", "target", "ranking_score"), *rows])
    return samples
