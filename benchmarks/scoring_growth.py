"""Time and memory of `cameo score` as structures grow, on packed copies of a bundled protein."""

import argparse
import itertools
import tempfile
from pathlib import Path

import gemmi
import numpy as np
from scoring_common import BUNDLE, ours

from cameo_ops import bundled

CHAIN = bundled.bundled_file("1lfm")  # 800 heavy atoms
SPACING = 28.0  # Å, at which the copies touch


def write_block(path: Path, copies: int, seed: int) -> int:
    """Copies on a cubic lattice, each a little out of place, in shuffled order. Returns the number of atoms."""
    source = gemmi.read_structure(str(CHAIN))
    source.remove_ligands_and_waters()
    random = np.random.default_rng(seed)
    side = int(np.ceil(copies ** (1 / 3)))
    places = np.array(list(itertools.product(range(side), repeat=3)))[:copies] * SPACING
    structure, model = gemmi.Structure(), gemmi.Model(1)
    for number, place in enumerate(random.permutation(places + random.normal(0, 0.6, places.shape))):
        chain = model.add_chain(source[0][0])
        chain.name = f"C{number}"
        for residue in chain:
            residue.subchain = chain.name
            for atom in residue:
                atom.pos += gemmi.Position(*(place + random.normal(0, 0.02, 3)))
    structure.add_model(model)
    structure.make_mmcif_document().write_file(str(path))
    return model.count_atom_sites()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle-only", action="store_true", help="leave out the runs with all scores")
    choices = {"the bundle": ["--scores", BUNDLE]} | ({} if parser.parse_args().bundle_only else {"all": []})
    points: dict[str, list[tuple[int, float]]] = {label: [] for label in choices}
    print("chains   atoms  scores      CPU s  net of start-up  peak MB")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "pairs.tsv")
        for copies, more in ((6, 40), (60, 4), (240, 1)):
            # Each pair is drawn anew: a few chains may fit so well by chance that the searches end at once.
            paths = [Path(folder, f"{seed}.cif") for seed in range(2 + 2 * more)]
            atoms = max(write_block(path, copies, seed) for seed, path in enumerate(paths))
            rows = [f"{model}\t{reference}\n" for model, reference in zip(paths[::2], paths[1::2], strict=True)]
            table.write_text("".join(["model\treference\n", *rows]))
            for label, options in choices.items():
                once = ours(*paths[:2], *options, repeats=1)
                net = (ours("--pairs", table, *options, repeats=1).cpu - once.cpu) / more
                print(f"{copies:6} {atoms:7}  {label:10} {once.cpu:6.2f} {net:16.3f} {once.megabytes:8.0f}", flush=True)
                points[label].append((atoms, net))
    for label, measured in points.items():
        power, _ = np.polyfit(*np.log(measured).T, deg=1)
        print(f"{label}: the net time grows with the power {power:.2f} of the atoms")


if __name__ == "__main__":
    main()
