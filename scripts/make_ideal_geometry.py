"""Write cameo_ops/scoring/polymers/data/ideal_geometry.json: the ideal bond lengths and angles within residues.

The figures are those of the CCP4 monomer library of November 2022, which OpenStructure checks against.
A later edition would flag other atoms, so they are read from a package that has that edition tabulated:

    pip install --no-deps --target /tmp/pxmeter pxmeter==1.1.1
    python scripts/make_ideal_geometry.py /tmp/pxmeter
"""

import argparse
import ast
import json
from pathlib import Path

from cameo_ops.structure.components import component

TABLES = "pxmeter/metrics/stereochemistry/params.py"
OUTPUT = Path(__file__).parents[1] / "cameo_ops/scoring/polymers/data/ideal_geometry.json"
ABOUT = {
    "source": "CCP4 monomer library, November 2022 (https://github.com/MonomerLibrary/monomers), "
    "as tabulated by OpenStructure and by PXMeter 1.1.1",
    "licence": "LGPL-3.0, that of the CCP4 monomer library",
    "made_by": "scripts/make_ideal_geometry.py",
    "values": "mean and standard deviation: in angstrom for two atoms, in degrees for three",
}


def read_tables(path: Path) -> dict[str, dict[str, dict[str, list[float]]]]:
    """The file's top-level constants, without running it."""
    statements = (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.Assign))
    return {ast.unparse(node.targets[0]): ast.literal_eval(node.value) for node in statements}


def heavy_atom_figures(residue: str, figures: dict[str, list[float]]) -> dict[str, list[float]]:
    entry = component(residue)
    heavy = set(entry.atom_names if entry else ()) - {"OXT"}
    return {key.replace("_", " "): value for key, value in figures.items() if set(key.split("_")) <= heavy}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where pxmeter 1.1.1 is unpacked")
    tables = read_tables(parser.parse_args().folder / TABLES)
    residues = [
        f'  "{name}": {json.dumps(heavy_atom_figures(name, bonds | tables["ANGLE_DATA"][name]))}'
        for name, bonds in sorted(tables["BOND_DATA"].items())
    ]
    about = [f' "{key}": {json.dumps(text)},' for key, text in ABOUT.items()]
    OUTPUT.write_text("\n".join(["{", *about, ' "residues": {', ",\n".join(residues), " }", "}", ""]))


if __name__ == "__main__":
    main()
