"""The names that force fields and modelling programs give to residues and atoms.

The disguises are those of the programs' own topology files. What must come out is the PDB's dictionary.
"""

import gemmi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cameo_ops import bundled
from cameo_ops.domain.errors import InputError
from cameo_ops.scoring import score
from cameo_ops.structure.atoms import read_atoms
from cameo_ops.structure.components import component
from cameo_ops.structure.files import open_structure
from cameo_ops.structure.names import force_fields
from cameo_ops.structure.names.renaming import are_standard, is_hydrogen_or_virtual, standard_names
from tests.scoring.structures import bend, entry

BACKBONE = "N CA C O"
HISTIDINE = f"{BACKBONE} CB CG ND1 CD2 CE1 NE2"


def read(*residues, is_declared=False):
    """Residues, each a name, its atoms' names and perhaps their positions, as (name, atoms) after renaming."""
    atoms = [residue[1].split() for residue in residues]
    index = np.repeat(np.arange(len(atoms)), [len(names) for names in atoms])
    xyz = [
        residue[2] if len(residue) > 2 else np.full((len(atoms[at]), 3), 3.0 * at)
        for at, residue in enumerate(residues)
    ]
    residue_name, name = standard_names(
        index,
        np.array([residue[0] for residue in residues], "S8")[index],
        np.array([name for names in atoms for name in names], "S8"),
        np.concatenate(xyz),
        np.full(len(index), is_declared),
    )
    return [
        (residue_name[index == at][0].decode(), b" ".join(name[index == at]).decode()) for at in range(len(residues))
    ]


def ideal(name, without=""):
    """The names and the positions of a component's heavy atoms."""
    atoms = np.array(component(name).atom_names)
    is_kept = ~np.isin(atoms, without.split())
    return " ".join(atoms[is_kept]), component(name).positions[is_kept]


def atoms_of(name, without="OXT OP3"):
    return ideal(name, without)[0]


def strand_names(names, atoms):
    return " ".join(name for name, _ in read(*zip(names.split(), atoms, strict=True)))


@pytest.mark.parametrize(
    ("standard", "names"),
    [
        ("HIS", "HID HIE HIP HSD HSE HSP HISA HISB HISH HIS1 HIS_D NHID CHIP CHISE NHI CHI his HD1"),
        ("CYS", "CYX CYM CYS2 CYSH CYD CYF CYT CCYX CCY"),
        ("ASP", "ASH ASPH ASPP AS4 CASP CAS"),
        ("GLU", "GLH GLUH GLUP NGLU NGL CGL"),
        ("LYS", "LYN LYP LSN LYSH LYSN CLYS CLY"),
        ("ARG", "ARN ARGN AR0 CAR"),
        ("ALA", "NALA CALA NAL CAL"),
        ("GLY", "NGLY CGL"),
        ("SEP", "S1P SER"),
        ("TPO", "T1P TOP"),
        ("PTR", "Y1P TYP"),
        ("MSE", "MET"),
        ("DLE", "DLEU"),
        ("A", "A5 A3 RA RA5 RAN rA a ADE RAD DA"),
        ("U", "U3 RU RU5 URA URI T"),
        ("DG", "DG5 DG3 DGN DGUA DGU"),
        ("DT", "T THY DT5 DTN DTHY DTH"),
        ("HEM", "HEME"),
    ],
)
def test_residue_names(standard, names):
    atoms, xyz = ideal(standard, "OXT OP3")
    nitrogen = ("GLY", "N", xyz[[atoms.split().index("C")]] + 0.8) if "C" in atoms.split() else ("HOH", "O")
    for name in names.split():
        assert read((name, atoms, xyz), nitrogen)[0] == (standard, atoms), name


@pytest.mark.parametrize(
    ("name", "given", "standard", "expected"),
    [
        ("ILE", "N CA CB CG1 CG2 CD HD1 C O", "ILE", "N CA CB CG1 CG2 CD1 HD1 C O"),
        *(
            ("GLY", f"N CA C {end}", "GLY", "N CA C O OXT")
            for end in ("OC1 OC2", "OT1 OT2", "O1 O2", "O' O''", "O OT", "O OT1", "OCT1 OCT2")
        ),
        ("CALA", "n ca cb c oc1 oc1 oc2 oc2", "ALA", "N CA CB C O O OXT OXT"),
        ("G", "P O1P O2P O3P O5* C5` \"C4'\" O1' O2*", "G", "P OP1 OP2 OP3 O5' C5' C4' O4' O2'"),
        ("THY", "P C1' C5 C5A", "DT", "P C1' C5 C7"),
        ("T", "P C1* C5 C5M", "DT", "P C1' C5 C7"),
        ("PSU", "P O1P C1*", "PSU", "P OP1 C1'"),
        ("MSE", "CA CG SD CE", "MSE", "CA CG SE CE"),
        ("SER", "CA CB OG P O1P O2P OT", "SEP", "CA CB OG P O1P O2P O3P"),
        ("TYR", "CA CZ OH P1 O2 O3 O4", "PTR", "CA CZ OH P O1P O2P O3P"),
        ("ILE", "CA CD CD1", "ILE", "CA CD CD1"),
        ("HSE", f"CAY CY OY {HISTIDINE}", "HIS", f"CAY CY OY {HISTIDINE}"),
        ("NMA", "N H CA 1HA", "NME", "N H C 1HA"),
        ("NAC", "N CH3", "NME", "N C"),
        ("NHE", "N H1 H2", "NH2", "N H1 H2"),
        ("ACE", "CA C O", "ACE", "CH3 C O"),
    ],
)
def test_atom_names(name, given, standard, expected):
    assert read((name, given)) == [(standard, expected)]


@pytest.mark.parametrize("is_declared", [False, True])
def test_water_and_ions(is_declared):
    waters = [("SOL", "OW HW1 HW2 MW"), ("TIP3", "OH2 H1 H2"), ("WAT", "O EPW"), ("DOD", "O D1"), ("XYZ", "OW")]
    assert {(name, atoms.split()[0]) for name, atoms in read(*waters, is_declared=is_declared)} == {("HOH", "O")}
    ions = "SOD/SOD CLA/CLA POT/POT CAL/CAL ZN2/ZN MG2/MG+2 Na+/Na+ Cl-/Cl- ZN2+/ZN FE3/FE+3 I/I FE2/FE ION/K RU/RU"
    expected = "NA/NA CL/CL K/K CA/CA ZN/ZN MG/MG NA/NA CL/CL ZN/ZN FE/FE IOD/I FE2/FE K/K RU/RU"
    found = read(*(ion.split("/") for ion in ions.split()), is_declared=is_declared)
    assert ["/".join(ion) for ion in found] == expected.split()


def test_every_real_component_under_a_force_fields_name_stays_what_it_is():
    names = {*force_fields.RESIDUES, *force_fields.WATERS, *force_fields.IONS} - {"T", "ZN2", "DOD"}  # the same things
    real = [entry for entry in map(component, sorted(names)) if entry]
    assert {"HSE", "HIP", "ADE", "GUA", "CYT", "URA", "URI", "CAL", "DAN", "SOL", "CYN"} <= {entry.id for entry in real}
    for one in real:
        atoms = " ".join(one.atom_names)
        assert read((one.id, atoms)) == [(one.id, atoms)]
        outdated = " ".join(atom.replace(" ", "") for atom in one.alternative_names)
        assert read((one.id, outdated))[0][0] == one.id


def test_every_name_in_the_table_is_the_dictionarys():
    assert all(component(name) for names in force_fields.RESIDUES.values() for name in names)
    for name, atoms in force_fields.ATOMS.items():
        assert name.islower() or set(atoms.values()) <= set(component(name).atom_names)


def test_the_atoms_decide_residue_by_residue():
    homoserine = f"{BACKBONE} CB CG OD"
    residues = [("HSE", atoms) for atoms in (HISTIDINE, atoms_of("HSE"), homoserine, BACKBONE, "CA")]
    residues += [("HIP", atoms_of("HIP")), ("HIP", "CA"), ("ADE", atoms_of("ADE")), ("ADE", "P")]
    assert " ".join(name for name, _ in read(*residues)) == "HIS HSE HSE HIS HIS HIP HIS ADE A"


def test_declared_ligands_and_others_keep_their_names():
    ligands = [("HID", HISTIDINE), ("A", atoms_of("DA")), ("lig", "Cl1 C1*")]
    assert read(*ligands, is_declared=True) == ligands
    assert read(("LIG", "Cl1 C1* O1 O2"), ("G5", "N1 C2 N3 C4")) == [("LIG", "Cl1 C1* O1 O2"), ("G5", "N1 C2 N3 C4")]


@pytest.mark.parametrize(
    ("names", "atoms_as", "expected"),
    [
        ("A C G T", "DA DC DG DT", "DA DC DG DT"),
        ("ADE CYT GUA THY", "DA DC DG DT", "DA DC DG DT"),
        ("G5 C G C3", "DG DC DG DC", "DG DC DG DC"),
        ("ADE CYT GUA URA", "A C G U", "A C G U"),
        ("G C G C", "G DC G C", "G C G C"),  # one O2' is missing
        ("G C A U", "DG DC DA DU", "G C A U"),  # all are
        ("RG RC", "DG DC", "G C"),
        ("G C A C G", "G C DA DC DG", "G C DA DC DG"),  # a chimera
        ("T U T", "DT DU DT", "DT DU DT"),
    ],
)
def test_dna_is_told_from_rna_by_its_sugars(names, atoms_as, expected):
    assert strand_names(names, map(atoms_of, atoms_as.split())) == expected


@pytest.mark.parametrize("atom", ["P", "C3'"])
def test_a_trace_goes_by_the_bases_of_its_strand(atom):
    assert strand_names("G C G", [atom] * 3) == "G C G"
    trace = [(name, atom, [[6.0 * at + 20 * (at > 2), 0, 0]]) for at, name in enumerate("GATGAU")]
    assert [name for name, _ in read(*trace)] == ["DG", "DA", "DT", "G", "A", "U"]


def chain_of(name):
    return [
        (residue.name, " ".join(atom.name for atom in residue), np.array([atom.pos.tolist() for atom in residue]))
        for residue in entry(name)[0][0]
    ]


@pytest.mark.parametrize("unknown", ["UNK", "UNL", "LIG", "X1"])
def test_a_side_chain_tells_what_an_unknown_residue_of_a_chain_is(unknown):
    chain = chain_of("1cet")[:40]
    found = read(*((unknown, atoms, xyz) for _, atoms, xyz in chain))
    assert [name for name, _ in found] == [unknown if name in ("GLY", "ALA") else name for name, _, _ in chain]


def test_a_free_amino_acid_keeps_a_ligands_name_and_a_standard_residue_its_own():
    residues = [("LIG", atoms_of("TRP")), ("ALA", atoms_of("SER")), ("DTR", atoms_of("TRP"))]
    assert read(*residues) == residues


@pytest.mark.parametrize("is_numbered", [False, True])
def test_atoms_that_are_named_by_their_elements_are_known_by_their_bonds(is_numbered):
    def anonymous(atoms):
        return " ".join(atom[0] + str(at) * is_numbered for at, atom in enumerate(atoms.split(), 1))

    chain = [residue for residue in chain_of("3d5t") if residue[1] in (atoms_of(residue[0]), atoms_of(residue[0], ""))]
    assert len({name for name, _, _ in chain}) == 20
    for name in ("A", "C", "G", "U", "DA", "DC", "DG", "DT"):
        chain += [(name, *ideal(name, without)) for without in ("OP3", "OP3 P OP1 OP2")]
    as_written = {"HIS": "HID", "DA": "A", "DT": "THY"}
    found = read(*((as_written.get(name, name), anonymous(atoms), xyz) for name, atoms, xyz in chain))
    assert found == [(name, atoms) for name, atoms, _ in chain]


def test_bonds_name_atoms_in_any_order_and_only_if_they_are_the_residues():
    name, atoms, xyz = next(residue for residue in chain_of("1cet") if residue[0] == "SER")
    assert atoms == "N CA C O CB OG"
    assert read((name, "O C O C C N", xyz[::-1])) == [("SER", "OG CB O C CA N")]
    assert read((name, "N C C O C O", 2 * xyz)) == [("SER", "N C C O C O")]
    assert read(("LEU", "N C C O C C C C", ideal("ILE", "OXT")[1])) == [("LEU", "N C C O C C C C")]


@pytest.mark.parametrize("name", ["1cet", "1lfm", "3o21", "4zhl"])
def test_an_entry_of_the_pdb_keeps_its_names(name):
    residues = [residue for chain in gemmi.read_structure(str(bundled.bundled_file(name)))[0] for residue in chain]
    written = list(dict.fromkeys((residue.name, " ".join(atom.name for atom in residue)) for residue in residues))
    assert read(*written) == written


def test_hydrogens_and_virtual_sites_are_told_from_heavy_atoms():
    light = "H HA2 1HB 2hd1 H5'' D DCA LPOA EP1 MN1 MCB2 QB NV CEN VO4'"
    assert is_hydrogen_or_virtual(np.array(light.split(), "S8")).all()
    heavy = {atom for name in force_fields.STANDARD_RESIDUES for atom in atoms_of(name, "").split()}
    assert not is_hydrogen_or_virtual(np.array([*heavy, "SE", "OC1", "CAY", "X"], "S8")).any()


def pdb_line(serial, name, residue_name, number, position, element=""):
    xyz = "".join(f"{value:8.3f}" for value in position)
    return f"ATOM  {serial:5} {name:^4} {residue_name:<4}A{number:4}    {xyz}  1.00  0.00{element:>12}\n"


def as_pdb(structure, residue_names, atom_name):
    return "".join(
        pdb_line(
            serial,
            atom_name(site.residue.name, site.atom.name),
            residue_names.get(site.residue.name, site.residue.name),
            site.residue.seqid.num,
            site.atom.pos.tolist(),
        )
        for serial, site in enumerate(structure[0].all(), 1)
    )


def charmm_name(residue, atom):
    return "CD" if (residue, atom) == ("ILE", "CD1") else atom


@pytest.mark.parametrize("atom_name", [charmm_name, lambda residue, atom: atom[0]], ids=["charmm", "elements"])
def test_a_file_scores_the_same_under_other_names(write, atom_name):
    reference = entry("3d5t", "A", slice(90))
    model, wanted = bend(reference.clone(), 0.7), ["lddt", "rmsd", "coverage"]
    expected = score(write(as_pdb(model, {}, lambda residue, atom: atom)), write(reference), scores=wanted)
    found = score(write(as_pdb(model, {"HIS": "HSE", "GLU": "GLUP"}, atom_name)), write(reference), scores=wanted)
    assert (found.scores, found.warnings) == (expected.scores, expected.warnings)


@pytest.mark.parametrize("has_elements", [False, True])
def test_a_renamed_ion_gets_its_element(write, has_elements):
    ions = enumerate(["SOD", "POT", "CLA", "CAL"], 1)
    text = "".join(pdb_line(at, ion, ion, at, (5 * at, 1, 1), ion[0] * has_elements) for at, ion in ions)
    assert read_atoms(open_structure(write(text))).element.tolist() == [11, 19, 17, 20]


def test_too_many_different_residues_are_refused(write, monkeypatch):
    monkeypatch.setattr("cameo_ops.structure.names.renaming.MAX_RESIDUE_KINDS", 3)
    with pytest.raises(InputError, match="over 3 residues that all differ"):
        read_atoms(open_structure(write(entry("3d5t", "A", slice(20)))))


RESIDUE_NAMES = st.sampled_from([b"", b"A", b"HSE", b"SER", b"GLY", b"ION", b"URI", b"SOL"]) | st.binary(max_size=5)
ATOM_NAMES = st.sampled_from([b"", b"N", b"C", b"O", b"CA", b"P", b"O1", b"C2*", b'"']) | st.binary(max_size=8)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(RESIDUE_NAMES, st.lists(ATOM_NAMES, min_size=1, max_size=6)), max_size=4))
def test_any_bytes_give_a_name_for_each_atom(residues):
    index = np.repeat(np.arange(len(residues)), [len(atoms) for _, atoms in residues])
    residue_name = np.array([name for name, _ in residues], "S8")[index]
    name = np.array([atom for _, atoms in residues for atom in atoms], "S8")
    found = standard_names(index, residue_name, name, np.full((len(name), 3), np.nan), np.zeros(len(name), bool))
    assert [(names.shape, names.dtype) for names in found] == [(name.shape, name.dtype)] * 2


@pytest.mark.parametrize(
    ("residue", "atoms", "is_standard"),
    [
        ("GLY", "N CA C O", True),
        ("ZN", "ZN", True),
        ("gly", "N CA C O", False),
        ("GLY", "N CA C OT1 OT2", False),
        ("SOD", "SOD", False),
        ("A", "P C4' C3' C2'", False),  # its neighbours may show it to be DNA
        ("GLY HSE", "CA CA", False),  # alternate residues
    ],
)
def test_only_residues_that_keep_their_names_are_spared_the_renaming(residue, atoms, is_standard):
    names = np.array(np.broadcast_arrays(residue.split(), atoms.split()), "S8")
    assert are_standard([names.T.tobytes()]) == is_standard
