"""CPU time of the three pose scores against OpenStructure's recorded times, and of inputs that strain the searches.

Start-up is taken off ours by difference, as in `scoring_speed.py`.
"""

import tempfile
from collections import Counter
from pathlib import Path

import gemmi
import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor
from scoring_common import Case, cases, cpu_time, ours
from scoring_speed import calibration

from cameo_ops.scoring import score

POSE = "bisyrmsd,lddt_lp,lddt_pli"
EVERY = [*POSE.split(","), "ligand_drmsd", "ligand_contacts", "lddt_bs"]
REPEATS = 4


def table(chosen: list[Case], times: int, folder: Path) -> Path:
    lines = ["model\treference\talignment\tassembly\tmodel_ligands\treference_ligands"]
    for repeat in range(times):
        if not (link := folder / f"cases-{repeat}").exists():
            link.symlink_to(chosen[0].reference.parents[1])
        for case in chosen:
            ligands = (
                "|".join(map(str, case.model.parent.glob(f"{side}_ligand_*"))) for side in ("model", "reference")
            )
            row = case.model, link / case.name / case.reference.name, case.alignment, case.assembly, *ligands
            lines.append("\t".join(map(str, row)))
    (path := folder / f"pairs-{times}.tsv").write_text("\n".join(lines))
    return path


def with_atoms(source: Path, path: Path, name: str, element: str, count: int) -> Path:
    """The structure with single-atom residues strewn beside its own atoms."""
    structure = gemmi.read_structure(str(source))
    points = np.array([site.atom.pos.tolist() for site in structure[0].all()])
    random = np.random.default_rng(0)
    chain = gemmi.Chain("z")
    for number, point in enumerate(random.choice(points, count) + random.normal(0, 1.5, (count, 3)), 1):
        residue, atom = gemmi.Residue(), gemmi.Atom()
        residue.name, residue.het_flag, residue.seqid = name, "H", gemmi.SeqId(number % 10_000, " ")
        atom.name, atom.element, atom.pos = element.upper(), gemmi.Element(element), gemmi.Position(*point)
        residue.add_atom(atom)
        chain.add_residue(residue)
    structure[0].add_chain(chain)
    structure.write_minimal_pdb(str(path))
    return path


def symmetric(source: Path, path: Path, groups: int) -> Path:
    """A molecule with that many CF3 groups, each of six symmetries."""
    molecule = Chem.MolFromSmiles("O" + "C(C(F)(F)F)" * groups + "N")
    rdDepictor.Compute2DCoords(molecule)
    centre = gemmi.read_structure(str(source))[0][0][20][0].pos.tolist()
    molecule.GetConformer().SetPositions(molecule.GetConformer().GetPositions() + centre)
    path.write_text(Chem.MolToMolBlock(molecule))
    return path


def strain(title: str, model: Path, reference: Path, ligands: tuple[Path, ...] = ()) -> None:
    options = {"scores": EVERY, "assembly": "none", "model_ligands": ligands, "reference_ligands": ligands}
    results = []
    seconds = cpu_time(lambda: results.append(score(model, reference, **options)), repeats=2)
    outcomes = Counter(ligand.unscored.get("lddt_pli", "scored") for ligand in results[0].ligands)
    print(f"{title:44} {seconds:5.2f} s  {dict(outcomes)}")


def main() -> None:
    everything = {case.name: case for case in cases()}
    chosen = [case for case in everything.values() if case.record["openstructure_ligands"]]
    timings = [case.record["timings"] for case in chosen]
    scale = calibration() / timings[0]["calibration_cpu_s"]
    theirs = scale * sum(row["ost_ligands"]["cpu_s"] - row["ost_startup"]["cpu_s"] for row in timings)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        once, often = (ours("--pairs", table(chosen, n, folder), "--scores", POSE).cpu for n in (1, 1 + REPEATS))
        net = (often - once) / REPEATS
        print(f"{len(chosen)} cases: OpenStructure {theirs:.2f} s, ours {net:.3f} s, {theirs / net:.0f} times")

        monomer, oligomer = everything["mono_t1118_iron"].reference, everything["homo12_dodecin"].reference
        ions = with_atoms(monomer, folder / "ions.pdb", "MG", "Mg", 200)
        strain("200 ions on both sides, one chain", ions, ions)
        many = with_atoms(oligomer, folder / "many.pdb", "MG", "Mg", 200)
        strain("200 ions on both sides, twelve chains", many, many)
        one_ion = with_atoms(monomer, folder / "one.pdb", "MG", "Mg", 1)
        strain("a model with 30,000 waters", with_atoms(one_ion, folder / "wet.pdb", "HOH", "O", 30_000), one_ion)
        strain("a model with 9,000 ions", with_atoms(monomer, folder / "salty.pdb", "MG", "Mg", 9000), one_ion)
        for groups in (5, 12):
            ligand = symmetric(monomer, folder / "ligand.sdf", groups)
            strain(f"a ligand of {6**groups:,} symmetries", monomer, monomer, (ligand,))


if __name__ == "__main__":
    main()
