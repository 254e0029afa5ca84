"""Give a folder of inputs to a program's parser. `program_inputs.py` runs this with the program's own Python.

It writes, for each input, the heavy atoms of each chain that was built, or the error. The programs download their
dictionaries with their weights; in their place stand the components of Biotite's that were created before 2024.
"""

import json
import logging
import multiprocessing
import pickle
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from datetime import date
from pathlib import Path

import numpy as np
from biotite.sequence import ProteinSequence
from biotite.structure.info import get_ccd, get_from_ccd
from biotite.structure.io.pdbx import CIFBlock, CIFCategory, CIFFile
from rdkit import Chem, rdBase

LIMIT_SECONDS = 60
STANDARD = [*map(ProteinSequence.convert_letter_1to3, "ACDEFGHIKLMNPQRSTVWYX"), *"ACGUNX", *(f"D{n}" for n in "ACGTNX")]

Parser = Callable[[Path], list[int]]


def write_dictionary(inputs: list[Path], path: Path) -> None:
    """Write the standard residues, and the components whose ids occur in the inputs, as mmCIF."""
    words = {word for file in inputs for word in re.findall(r"[A-Z0-9]+", file.read_text())} | {*STANDARD}
    listed = get_ccd()["chem_comp"]
    old = listed["id"].as_array()[listed["pdbx_initial_date"].as_array() < "2024"]
    file = CIFFile({component: CIFBlock() for component in sorted(words.intersection(old.tolist()))})
    for name in ("chem_comp", "chem_comp_atom", "chem_comp_bond"):
        for component, block in file.items():
            if (rows := get_from_ccd(name, component)) is not None:
                block[name] = CIFCategory({key: column.as_array(str) for key, column in rows.items()})
    file.write(path)


def molecules(dictionary: Path) -> dict[str, Chem.Mol]:
    """The dictionary as RDKit's molecules at their ideal coordinates, read as Boltz and Protenix read it."""
    from pdbeccdutils.core.ccd_reader import read_pdb_components_file

    read = {name: result.component.mol for name, result in read_pdb_components_file(str(dictionary)).items()}
    return {name: molecule for name, molecule in read.items() if molecule.GetNumConformers()}


def alphafold3(dictionary: Path) -> Parser:
    from alphafold3.common.folding_input import Input
    from alphafold3.constants.chemical_components import Ccd
    from alphafold3.cpp.cif_dict import parse_multi_data_cif
    from alphafold3.model.atom_layout import atom_layout
    from alphafold3.model.features import get_reference
    from alphafold3.structure.chemical_components import populate_missing_ccd_data

    blocks = {name: block.to_dict() for name, block in parse_multi_data_cif(dictionary.read_text()).items()}
    (pickled := dictionary.with_suffix(".pickle")).write_bytes(pickle.dumps(blocks))

    def parse(path: Path) -> list[int]:
        ccd = Ccd(pickled)
        structure = Input.from_json(path.read_text()).to_structure(ccd)
        atoms = atom_layout.make_flat_atom_layout(atom_layout.residues_from_structure(structure), ccd)
        described = populate_missing_ccd_data(ccd, structure.chemical_components_data, populate_pdbx_smiles=True)
        for name in set(atoms.res_name):
            get_reference(name, described, ccd, np.random.RandomState(1), date.max, None)
        return list(Counter(atoms.chain_id).values())

    return parse


def boltz(dictionary: Path) -> Parser:
    from boltz.data.parse.yaml import parse_yaml

    known = {name: Chem.RemoveHs(molecule, sanitize=False) for name, molecule in molecules(dictionary).items()}
    return lambda path: parse_yaml(path, known, dictionary.parent, True).structure.chains["atom_num"].tolist()


def chai(dictionary: Path) -> Parser:
    from chai_lab.data.dataset.inference_dataset import load_chains_from_raw, read_inputs
    from chai_lab.data.dataset.structure.all_atom_residue_tokenizer import AllAtomResidueTokenizer
    from chai_lab.data.sources.rdkit import RefConformerGenerator

    generator = object.__new__(RefConformerGenerator)  # its constructor would download the dictionary
    generator.cached_conformers = {}
    for name, molecule in molecules(dictionary).items():
        linked = Chem.RWMol(molecule)  # Chai knows no atom that a residue loses in a chain
        for atom in (atom for atom in molecule.GetAtoms() if atom.GetProp("name") in ("OXT", "OP3")):
            linked.RemoveAtom(atom.GetIdx())
        generator.cached_conformers[name] = generator._load_ref_conformer_from_rdkit(linked)

    def parse(path: Path) -> list[int]:
        chains = load_chains_from_raw(read_inputs(path), tokenizer=AllAtomResidueTokenizer(generator))
        return [chain.structure_context.num_atoms for chain in chains]

    return parse


def protenix(dictionary: Path) -> Parser:
    from protenix.data.core import ccd
    from protenix.data.inference.json_to_feature import SampleDictToFeatures

    ccd.COMPONENTS_FILE, ccd._ccd_rdkit_mols = dictionary, molecules(dictionary)
    for molecule in ccd._ccd_rdkit_mols.values():
        molecule.atom_map = {atom.GetProp("name"): atom.GetIdx() for atom in molecule.GetAtoms()}
        molecule.ref_conf_id, molecule.ref_mask = 0, np.ones(molecule.GetNumAtoms(), bool)

    def parse(path: Path) -> list[int]:
        (job,) = json.loads(path.read_text())
        return list(Counter(SampleDictToFeatures(job).get_feature_dict()[1].chain_id).values())

    return parse


def openfold3(_dictionary: Path) -> Parser:
    """It reads Biotite's dictionary itself."""
    from openfold3.core.data.primitives.structure.query import structure_with_ref_mols_from_query
    from openfold3.projects.of3_all_atom.config.inference_query_format import InferenceQuerySet

    def parse(path: Path) -> list[int]:
        (query,) = InferenceQuerySet.from_json(path).queries.values()
        return list(Counter(structure_with_ref_mols_from_query(query).atom_array.chain_id).values())

    return parse


def within_limit(parse: Parser, path: Path) -> list[int] | str:
    """Parse in a child, since RDKit's search for a conformer cannot be interrupted."""
    ours, theirs = multiprocessing.Pipe()

    def work() -> None:
        try:
            theirs.send(parse(path))
        except Exception as error:
            theirs.send(f"{type(error).__name__}: {str(error)[-90:]}")

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    outcome = ours.recv() if ours.poll(LIMIT_SECONDS) else f"no result in {LIMIT_SECONDS} s"
    child.kill()
    child.join()
    return outcome


def main(name: str, folder: Path) -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    rdBase.DisableLog("rdApp.*")
    inputs = sorted(folder.iterdir())
    write_dictionary(inputs, dictionary := folder / "components.cif")
    parse = {make.__name__: make for make in (alphafold3, boltz, chai, protenix, openfold3)}[name](dictionary)
    (folder / "built").write_text(json.dumps({path.stem: within_limit(parse, path) for path in inputs}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
