"""Whether the prediction programs' own parsers take our input files, and build the molecules that were meant.

Usage: python benchmarks/program_inputs.py FORMAT=PYTHON... [--as-smiles]

Each PYTHON is that of an environment with the program, Biotite and pdbeccdutils; no weights or GPU are needed. An input
passes if the parser builds every chain within the time limit, and each ligand with its number of heavy atoms.
`--as-smiles` shows what happens without our changes: every ligand goes as SMILES, and every residue by id.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from cameo_ops.domain.entries import Ligand, Polymer, PolymerType
from cameo_ops.participants.profile import OptIn
from cameo_ops.participants.programs.acceptance import FittedQuery, SentLigand
from cameo_ops.participants.programs.inputs import FORMATS
from cameo_ops.participants.query import Query, make_query
from cameo_ops.wwpdb.descriptors import describe_ligand

DRIVER = Path(__file__).with_name("program_inputs_driver.py")
PEPTIDE = Polymer("MKSAG", PolymerType.PEPTIDE)


def renamed(name: str) -> Ligand:
    """A component as if it were new."""
    return Ligand("A1ZZZ", smiles=describe_ligand(name).smiles)


# Each with its ligand's heavy atoms, from the PDB's formula.
LIGANDS = {
    **{name: (describe_ligand(name), atoms) for name, atoms in [("ATP", 31), ("HEM", 43), ("HEC", 43), ("CLA", 65)]},
    **{name: (describe_ligand(name), atoms) for name, atoms in [("B12", 91), ("NCO", 7), ("SF4", 8), ("ZN", 1)]},
    "new_haem": (renamed("HEC"), 43),
    "new_chlorophyll": (renamed("CLA"), 65),
    "new_hexammine": (renamed("NCO"), 7),
    "aspirin_as_LIG": (Ligand("LIG", smiles="CC(=O)Oc1ccccc1C(=O)O"), 13),
    "aspirin_as_UNL": (Ligand("UNL", smiles="CC(=O)Oc1ccccc1C(=O)O"), 13),
    "aspirin_as_ATP": (Ligand("ATP", smiles="CC(=O)Oc1ccccc1C(=O)O"), 13),
    "sodium_as_SOD": (Ligand("SOD", smiles="[Na+]"), 1),
    "UNL": (describe_ligand("UNL"), 0),
    "UNX": (describe_ligand("UNX"), 0),
}
POLYMERS = {
    "old_residue": Polymer("MKSAG", PolymerType.PEPTIDE, "MK(SEP)AG"),
    "new_residue": Polymer("MKSAG", PolymerType.PEPTIDE, "MK(A1ZZZ)AG"),
    "caps": Polymer("XKSAX", PolymerType.PEPTIDE, "(ACE)KSA(NH2)"),
    "chromophore": Polymer("MKTYGAG", PolymerType.PEPTIDE, "MK(CRO)AG"),
    "new_chromophore": Polymer("MKTYGAG", PolymerType.PEPTIDE, "MK(A1ZZZ)AG"),
    "selenocysteine": Polymer("MKUAG", PolymerType.PEPTIDE),
    "dna": Polymer("GACCG", PolymerType.DNA, "(6OG)(DA)(5CM)(A1ZZZ)(DG)"),
    "rna": Polymer("GUTIC", PolymerType.RNA, "G(PSU)(DT)(I)C"),
    "unknown_residues": Polymer("GAXNC", PolymerType.RNA),
}


def unchanged(query: Query) -> FittedQuery:
    ligands = [compound.ligand for compound in query.compounds]
    sent = (SentLigand(ligand.smiles or ligand.component_id, not ligand.smiles, 1) for ligand in ligands)
    return FittedQuery(query.name, query.chains, tuple(sent), ())


def check(name: str, python: str, as_smiles: bool) -> int:
    """Print a line for each input that fails, and return their number."""
    cases = {case: ([PEPTIDE], [ligand], [atoms] if atoms else []) for case, (ligand, atoms) in LIGANDS.items()}
    cases |= {case: ([polymer], [], []) for case, polymer in POLYMERS.items()}
    form, failures = FORMATS[name], 0
    with tempfile.TemporaryDirectory() as folder:
        for case, (polymers, ligands, _) in cases.items():
            query = make_query(case, polymers, ligands, tuple(OptIn)).with_copies([2], [1] * len(ligands))
            text = form.layout(unchanged(query)) if as_smiles else form.input_for(query).text
            Path(folder, case + form.suffix).write_text(text)
        done = subprocess.run([python, DRIVER, name, folder], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        built = json.loads(Path(folder, "built").read_text())
    for case, (_, _, ligand_atoms) in cases.items():
        chains = built[case]
        if isinstance(chains, str) or len(chains) != 2 + len(ligand_atoms) or chains[2:] != ligand_atoms:
            failures += 1
            print(f"  {case}: {chains if isinstance(chains, str) else f'chains of {chains} atoms'}")
    print(f"{name}: {len(cases) - failures} of {len(cases)} inputs pass", flush=True)
    return failures


if __name__ == "__main__":
    programs = [argument.split("=", 1) for argument in sys.argv[1:] if "=" in argument]
    if not programs:
        sys.exit(__doc__)
    sys.exit(bool(sum(check(name, python, "--as-smiles" in sys.argv) for name, python in programs)))
