"""Write cameo_ops/baselines/data/residue_shapes.json: ideal geometry, rotamers and φ/ψ counts of the standard residues.

All are averages over the wwPDB crystal structures (CC0) that the file names, which are read from a copy of the archive.
A change to the file changes the baselines' models, and so needs new versions.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gemmi
import numpy as np

from cameo_ops.baselines import residues
from cameo_ops.baselines.geometry import chiral_volumes, frame, torsions
from cameo_ops.structure.components import component

# To 2.3 Å, or 2.6 Å with nucleic acids; the sharpest first.
ENTRIES = """
1cbn 5o45 1pfe 2igd 3o5r 1a6n 3oqp 7rpz 4pnj 2rtg 1mk5 3bkr 2hyv 7n0r 1aki 1cyo 4zey 5db0 6gja 8jjs 4opj 5fcp 5h73 4i39
4wve 5kds 7eow 1mg5 1dix 5hdn 1a8o 1nb0 1tdy 2d7t 2wqi 3rer 7xl0 1b5f 2hhb 4hhb 5bp2 3ch4 133l 1a3n 1cj6 1ckd 1di3 1dul
1gb5 1gb7 1gb8 1gfr 1i1z 1i22 1lhh 1lhl 1ten 1ubq 1wqn 1wqo 1yan 2fur 3lhm 4eiy 1a34 2pny 6tzg 102m 1k1a 1r8q 5ugo 1a5v
1bna 1i20 1lol 1ssp 1yea 2mnr 3of4 5wrd 7cnw 6yrq 1ehz 5zyh 4jne 2hw3 4p5j 1acb 1g13 1g2f 1gbt 1pah 1ubz 2hlj 2uzi 4dmd
4ma6 5hoh 3imj 3ln2 3vfj 3vd8 1pga 5pgy 2d0f 6bmy 1a2c 1bni 1dyo 1exb 1onx 2hvc 3e6p 3ivq 3mrp 7avw 7d81 7kga 4e2o 5dx9
6lu7 5zng 1k6p 2hsn 4d1m 4dme 5kc1 7fgz 3o21 3vbt 3gnn 3nig 1jqd 1a8m 1am7 1ass 1fix 1k4z 1out 2wmg 3l4q 3qkg 1a9n 6w13
1j59 4un3
"""
STANDARD = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL A C G U DA DC DG DT"
SUGAR_PHOSPHATE = ("P", "OP1", "OP2", "O5'", "C5'", "C4'", "O4'", "C3'", "O3'", "C2'", "O2'", "C1'")
PEPTIDE_LINK = [("-CA", "-C"), ("-O", "-C"), ("-C", "N")]
NUCLEIC_LINK = [("-C3'", "-O3'"), ("-O3'", "P")]
MOST_ROTAMERS = 60
CLUSTER_RADIUS = 0.3  # Å of RMSD for one atom; it grows with the side chain
MOST_B = 60


class Sample(NamedTuple):
    xyz: np.ndarray  # of `atom_names`, then of the link's
    phi: float
    psi: float
    in_helix: bool


def atom_names(name: str) -> list[str]:
    own = [atom for atom in component(name).atom_names if atom not in ("OXT", "OP3")]
    backbone = residues.BACKBONE if "CA" in own else SUGAR_PHOSPHATE
    return sorted(own, key=lambda atom: backbone.index(atom) if atom in backbone else len(backbone))


def link(name: str) -> list[tuple[str, str]]:
    return PEPTIDE_LINK if len(name) == 3 else NUCLEIC_LINK


def with_link(name: str) -> list[str]:
    return atom_names(name) + [before for before, _ in link(name)]


def distinct_chains(archive: Path) -> Iterator[gemmi.ResidueSpan]:
    """One of each protein: a chain is passed over if half its words of six residues were seen before."""
    seen: set[tuple[str, ...]] = set()
    for entry in ENTRIES.split():
        structure = gemmi.read_structure(
            str(archive / f"pub/pdb/data/structures/divided/mmCIF/{entry[1:3]}/{entry}.cif.gz")
        )
        structure.remove_alternative_conformations()
        for chain in structure[0]:
            names = chain.get_polymer().extract_sequence()
            words = {tuple(names[i : i + 6]) for i in range(len(names) - 5)}
            if 2 * len(words & seen) < len(words):
                seen |= words
                yield chain.get_polymer()


def samples(archive: Path) -> dict[str, list[Sample]]:
    found = defaultdict(list)
    wanted = {name: with_link(name) for name in STANDARD.split()}
    for chain in distinct_chains(archive):
        for before, residue, after in zip(chain, list(chain)[1:], list(chain)[2:], strict=False):
            atoms = {atom.name: atom for atom in residue} | {f"-{atom.name}": atom for atom in before}
            names = wanted.get(residue.name, ["?"])
            if after.label_seq - before.label_seq == 2 and all(n in atoms and atoms[n].b_iso < MOST_B for n in names):
                xyz = np.array([atoms[name].pos.tolist() for name in names])
                phi, psi = np.degrees(gemmi.calculate_phi_psi(before, residue, after))
                oxygen, later = before.find_atom("O", "*"), chain[str(residue.seqid.num + 3)]
                donor = later[0].find_atom("N", "*") if len(later) else None
                in_helix = bool(oxygen and donor and oxygen.pos.dist(donor.pos) < 3.4)
                found[residue.name].append(Sample(xyz, phi, psi, in_helix))
    return found


def restraints(name: str, xyz: np.ndarray) -> dict[str, dict[str, float]]:
    names, entry = with_link(name), component(name)
    bonds = [(entry.atom_names[a], entry.atom_names[b]) for a, b in entry.bonds]
    bonds = [bond for bond in bonds if set(bond) <= set(names)] + link(name)
    groups = [group for group in residues.restrained_groups(bonds) if any(atom[0] != "-" for atom in group)]

    def sizes(group: tuple[str, ...]) -> np.ndarray:
        points = xyz[:, [names.index(atom) for atom in group]]
        if len(group) == 4:
            return np.abs(chiral_volumes(points))
        return np.linalg.norm(points[:, 0] - points[:, 1], axis=1)

    ideals = {group: float(np.median(sizes(group))) for group in groups}
    ideals |= {group: 0 for group, size in ideals.items() if len(group) == 4 and size < 0.5}
    for path in (path for bond in bonds for path in residues.torsions_about(bond, bonds)):
        angles = np.radians(torsions(xyz[:, [names.index(atom) for atom in path]]))
        if np.quantile(np.abs(np.sin(angles)), 0.8) < 0.2:  # flat: a ring, an amide or a guanidinium group
            ideals[path] = 0
    return {
        kind: {" ".join(group): round(size, 3) for group, size in ideals.items() if len(group) == count}
        for kind, count in (("distances", 2), ("volumes", 4))
    }


def rotamers(name: str, found: list[Sample]) -> dict[str, list[Any]]:
    """The means of the densest clusters of side chains in the backbone's frame. A base has one, in its own."""
    names, xyz = atom_names(name), np.array([sample.xyz for sample in found])
    axes = ("N", "CA", "C") if "CA" in names else ("C1'", "N9", "C4") if "N9" in names else ("C1'", "N1", "C2")
    first, origin, last = (xyz[:, names.index(atom)] for atom in axes)
    side = [i for i, atom in enumerate(names) if atom not in residues.BACKBONE + SUGAR_PHOSPHATE]
    local = np.einsum("nij,naj->nai", frame(first, origin, last), xyz[:, side] - origin[:, None])
    local = local.reshape(len(found), 3 * len(side))
    regions = residues.region(*np.array([(sample.phi, sample.psi) for sample in found]).T)
    radius = CLUSTER_RADIUS * len(side) ** 0.4 if len(name) == 3 and len(side) > 1 else np.inf
    squares = (local**2).sum(axis=1)
    is_near = squares[:, None] + squares - 2 * local @ local.T <= max(len(side), 1) * radius**2
    is_left = np.ones(len(found), bool)
    shapes, counts = [], []
    while is_left.any() and len(shapes) < MOST_ROTAMERS:
        members = is_near[(is_near[:, is_left].sum(axis=1) * is_left).argmax()] & is_left
        if members.sum() < max(3, len(found) / 400):
            break
        is_left &= ~members
        shapes.append(local[members].mean(axis=0).round(2).tolist())
        counts.append(np.bincount(regions[members], minlength=len(residues.REGIONS)).tolist())
    return {"rotamers": shapes, "counts": counts}


def ramachandran(found: dict[str, list[Sample]]) -> dict[str, list[int]]:
    angles = defaultdict(list)
    for name in (name for name in STANDARD.split() if len(name) == 3):
        angles[residues.ramachandran_class(name)] += [
            (sample.phi, sample.psi) for sample in found[name] if not sample.in_helix and np.isfinite(sample.psi)
        ]
    cells = (360 // residues.RAMACHANDRAN_STEP) ** 2
    return {
        name: np.bincount(residues.ramachandran_cell(*np.array(pairs).T), minlength=cells).tolist()
        for name, pairs in angles.items()
    }


def lines(table: dict[str, Any]) -> str:
    return ",\n".join(f'  "{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in table.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("archive", type=Path, help="the folder that holds pub/pdb")
    found = samples(parser.parse_args().archive)
    shapes = {
        name: {"atoms": " ".join(atom_names(name))}
        | restraints(name, np.array([sample.xyz for sample in found[name]]))
        | rotamers(name, found[name])
        for name in STANDARD.split()
    }
    about = {
        "source": f"averages over {sum(map(len, found.values()))} residues of these wwPDB entries (CC0)",
        "entries": " ".join(ENTRIES.split()),
        "made_by": "scripts/make_residue_shapes.py",
    }
    tables = {"about": about, "residues": shapes, "ramachandran": ramachandran(found)}
    parts = ",\n".join(f' "{name}": {{\n{lines(table)}\n }}' for name, table in tables.items())
    residues.SHAPES.write_text(f"{{\n{parts}\n}}\n")


if __name__ == "__main__":
    main()
