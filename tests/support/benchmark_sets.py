"""Bundled entries, laid out as the published benchmark sets have their references."""

import gemmi

from cameo_ops.wwpdb.entries import read_structure
from tests.support.inhouse import bare, ligand_sdf
from tests.support.wwpdb import demo_file


def dimer_entry():
    """The bundled 1cet, with an assembly of two copies that touch."""
    structure = read_structure(demo_file("1cet").read_bytes(), "1cet")
    structure.assign_label_seq_id(force=True)
    edge = max((site.atom.pos for site in structure[0].all()), key=lambda position: position.x)
    identity, half_turn = gemmi.Assembly.Operator(), gemmi.Assembly.Operator()
    identity.name, half_turn.name = "1", "2"
    half_turn.transform.mat.fromlist([[-1, 0, 0], [0, -1, 0], [0, 0, 1]])
    half_turn.transform.vec.fromlist([2 * edge.x + 3, 2 * edge.y, 0])
    generator = gemmi.Assembly.Gen()
    generator.subchains = [part.subchain_id() for part in structure[0].subchains()]
    generator.operators.extend([identity, half_turn])
    assembly = gemmi.Assembly("1")
    assembly.generators.append(generator)
    structure.assemblies.append(assembly)
    return structure


def assembly_file(deposited):
    """A structure's first assembly as wwPDB writes it: no id, no date, no operators, and copies named `A-2`."""
    model = gemmi.Model(1)
    for generator in deposited.assemblies[0].generators:
        for operator in generator.operators:
            moved = deposited[0].clone()
            moved.transform_pos_and_adp(operator.transform)
            for chain in moved:
                if copy := _copy_of(chain, generator, "" if operator.name == "1" else f"-{operator.name}"):
                    model.add_chain(copy)
    built = gemmi.Structure()
    built.name = "XXXX"
    built.add_model(model)
    labels = dict.fromkeys(residue.subchain for chain in model for residue in chain)
    for entity in deposited.entities:
        entity.subchains = [label for label in labels if label.partition("-")[0] in entity.subchains]
        built.entities.append(entity)
    return built.make_mmcif_document().as_string()


def _copy_of(chain, generator, suffix):
    copy = gemmi.Chain(chain.name + suffix)
    for residue in chain:
        if chain.name in generator.chains or residue.subchain in generator.subchains:
            residue.subchain += suffix
            copy.add_residue(residue)
    return copy


def plinder_system(root, name="1cet__1__1.A__1.B", component="A1ZZZ"):
    """The bundled 1cet, whose chloroquine has a name that the dictionary lacks, so that its SDF gives the bonds."""
    folder = root / name
    (folder / "ligand_files").mkdir(parents=True)
    (folder / "ligand_files/1.B.sdf").write_text(ligand_sdf(bare(demo_file("1cet"))))
    (folder / "sequences.fasta").write_text(">1.A\n")
    structure = gemmi.read_pdb_string(bare(demo_file("1cet")))
    structure.setup_entities()
    for residue in structure[0][0]:
        residue.name, residue.subchain = (component, "1.B") if residue.name == "CLQ" else (residue.name, "1.A")
    structure.make_mmcif_document().write_file(str(folder / "system.cif"))
    structure.remove_ligands_and_waters()
    structure.make_mmcif_document().write_file(str(folder / "receptor.cif"))
    structure.write_pdb(str(folder / "receptor.pdb"))
    return folder


def docking_complex(folder, name):
    """The bundled 1cet with the files of both PoseBusters and PDBbind."""
    folder.mkdir(parents=True, exist_ok=True)
    protein = bare(demo_file("1cet"), without=["CLQ"])
    (folder / f"{name}_protein.pdb").write_text(protein)
    (folder / f"{name}_pocket.pdb").write_text("".join(protein.splitlines(True)[:300]))
    for ending in ("ligand", "ligands", "ligand_start_conf"):
        (folder / f"{name}_{ending}.sdf").write_text(ligand_sdf(bare(demo_file("1cet"))))
    return folder
