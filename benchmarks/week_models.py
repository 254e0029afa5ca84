"""Real entries of mixed sizes for a made-up week, and any number of different models of them."""

import csv
import json
import subprocess
from pathlib import Path

import gemmi
import numpy as np

from benchmarks.scoring_common import CAMEO
from tests.support.wwpdb import entry_file, prerelease_files

_LARGE_ATOMS, _MOST_ATOMS = 6_000, 60_000


def choose_entries(archive: Path, templates: Path, count: int, large: int, week, scratch: Path) -> list[Path]:
    """Of those that selection takes, evenly by size among the large, and among the rest."""
    with (archive / "index.tsv").open() as table:
        listed = [row for row in csv.DictReader(table, delimiter="\t") if int(row["assembly_sizes"].split(",")[0]) < 60]
    is_sharp = {row["id"] for row in listed if float(row["resolution"] or 0) <= 4.5}
    paths = {name: archive / entry_file(name) for name in sorted(is_sharp)}
    for name, data in prerelease_files(paths).items():
        (scratch / name).write_bytes(data)
    command = [CAMEO, "targets", scratch, "--archive", templates, "--week", str(week), "--json"]
    lines = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    atoms = {
        path: assembly(path)[0].count_atom_sites()
        for path in (paths[line["pdb_id"].lower()] for line in lines if line["selected"])
    }
    ordered = sorted((path for path in atoms if atoms[path] <= _MOST_ATOMS), key=atoms.get)
    first_large = sum(atoms[path] <= _LARGE_ATOMS for path in ordered)
    places = *np.linspace(0, first_large - 1, count - large), *np.linspace(first_large, len(ordered) - 1, large)
    chosen = [ordered[round(place)] for place in places]
    sizes = [atoms[path] for path in chosen]
    print(f"{len(set(chosen))} targets of {sizes[0]:,} to {sizes[-1]:,} atoms; median {np.median(sizes):,.0f}", end="")
    print(f", mean {np.mean(sizes):,.0f}", flush=True)
    return chosen


def assembly(path: Path) -> gemmi.Structure:
    structure = gemmi.read_structure(str(path))
    del structure[1:]
    structure.transform_to_assembly(structure.assemblies[0].name, gemmi.HowToNameCopiedChain.Short)
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    structure.remove_waters()
    structure.remove_empty_chains()
    return structure


def with_single_ligands(structure: gemmi.Structure) -> gemmi.Structure:
    """One copy of each, as the pre-release gives no counts."""
    seen = set()
    for chain in structure[0]:
        for place in reversed(range(len(chain))):
            if chain[place].entity_type == gemmi.EntityType.NonPolymer:
                name = chain[place].name
                if name in seen:
                    del chain[place]
                seen.add(name)
    structure.remove_empty_chains()
    return structure


def bent(structure: gemmi.Structure, seed: list[int], angstroms: float) -> bytes:
    """Moved by long waves, which keep most bonds sound, with a pLDDT that falls where it moved most."""
    random, flat = np.random.default_rng(seed), gemmi.FlatStructure(structure)
    waves = np.sin(flat.pos @ random.normal(0, 0.02, (3, 4)) + random.uniform(0, 7, 4))
    shifts = waves @ random.normal(0, angstroms / 2, (4, 3))
    flat.pos[:] = (flat.pos + shifts).round(3)
    flat.b_iso[:] = np.clip(98 - 10 * np.linalg.norm(shifts, axis=1), 20, 100).round()
    groups = gemmi.MmcifOutputGroups(False, atoms=True, block_name=True, entity=True, group_pdb=True, auth_all=True)
    return flat.generate_structure().make_mmcif_document(groups).as_string().encode()
