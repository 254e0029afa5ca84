"""What force fields and older formats call residues and atoms, and the atoms that they add."""

import numpy as np
from biotite.structure import info

from tests.support.disguises.records import Atom, Chain, Residue, points, require

_BASES = {"A": "ADE", "C": "CYT", "G": "GUA", "U": "URA", "T": "THY"}
_NUCLEOTIDES = {"A", "C", "G", "U", "DA", "DC", "DG", "DT"}
_OLD_PHOSPHATE = {"OP1": "O1P", "OP2": "O2P", "OP3": "O3P"}


def _rename(draft, random, **choices):
    residues = [residue for residue in draft.residues if residue.name in choices]
    require(residues)
    for residue in residues:
        residue.name = random.choice(choices[residue.name].split())


def _protein_chains(draft):
    chains = [chain for chain in draft.chains if not chain.residues[0].is_nucleotide]
    require(chains)
    return chains


def _nucleotides(draft):
    residues = [residue for residue in draft.residues if residue.name in _NUCLEOTIDES]
    require(residues)
    return residues


def _has_room_for_four_letters(draft):
    return draft.format != "gemmi"  # it would read the fourth as part of the chain id


def amber_residues(draft, random):
    _rename(draft, random, HIS="HID HIE HIP", CYS="CYX CYM", ASP="ASP ASH", GLU="GLU GLH", LYS="LYS LYN")


def charmm_residues(draft, random):
    _rename(draft, random, HIS="HSD HSE HSP", LYS="LYS LSN")


def one_name_for_histidine(draft, random):
    """Each is also a component of the dictionary."""
    _rename(draft, random, HIS=random.choice(["HSE", "HIP", "HSD"]))


def four_letter_residues(draft, random):
    require(_has_room_for_four_letters(draft))
    histidines = "HISA HISB HISD HISE HISH"
    _rename(draft, random, HIS=histidines, LYS="LYSH", CYS="CYSH CYS2", ASP="ASPP ASPH", GLU="GLUP GLUH")


def amber_chain_ends(draft, random):
    require(_has_room_for_four_letters(draft))
    for chain in _protein_chains(draft):
        for prefix, residue in (("N", chain.residues[0]), ("C", chain.residues[-1])):
            if not residue.is_hetero and residue.find("CA") is not None:
                residue.name = prefix + residue.name.replace("HIS", "HIE")


def isoleucine_cd(draft, random):
    residues = [residue for residue in draft.residues if residue.name.endswith("ILE")]
    require(residues)
    for residue in residues:
        residue.rename_atoms({"CD1": "CD"})


def terminal_oxygens(draft, random):
    """As GROMACS's force fields, CHARMM and CNS name them."""
    first, second = random.choice([("OC1", "OC2"), ("OT1", "OT2"), ("O1", "O2")])
    for last in (chain.residues[-1] for chain in _protein_chains(draft)):
        ca, c, o = map(last.find, ("CA", "C", "O"))
        if not any(point is None for point in (ca, c, o)):
            if last.find("OXT") is None:
                # The scores of ligands count OXT, so one that is added near a ligand is rightly noticed.
                require(all(np.linalg.norm(points(ligand.residues) - c, axis=1).min() > 8 for ligand in draft.ligands))
                axis = (c - ca) / np.linalg.norm(c - ca)
                last.atoms.append(Atom("OXT", "O", tuple((2 * (c + (o - c) @ axis * axis) - o).round(3).tolist())))
            last.rename_atoms({"O": first, "OXT": second})


def caps(draft, random):
    """An acetyl before each protein chain and a methylamide after it, as for a simulation."""
    for chain in _protein_chains(draft):
        first, last = chain.residues[0], chain.residues[-1]
        require(all(residue.find(name) is not None for residue in (first, last) for name in ("N", "CA", "C")))
        require(not {"OXT", "OC2", "OT2", "O2"} & {atom.name for atom in last.atoms})
        acetyl = _in_line(first.find("CA"), first.find("N"), ("C", "CH3"))
        amide = _in_line(last.find("CA"), last.find("C"), ("N", random.choice(["C", "CH3"])))
        chain.residues = [
            Residue("ACE", first.number - 1, acetyl),
            *chain.residues,
            Residue("NME", last.number + 1, amide),
        ]


def _in_line(before, end, names):
    return [Atom(name, name[0], tuple((end + n * (end - before)).round(3).tolist())) for n, name in enumerate(names, 1)]


def amber_nucleotides(draft, random):
    """The ends have a 5 or a 3, and before ff10 RNA had an R."""
    prefix = random.choice(["", "R"])
    for residue in _nucleotides(draft):
        end = "".join(
            "5" * (residue is chain.residues[0]) + "3" * (residue is chain.residues[-1]) for chain in draft.chains
        )
        residue.name = residue.name.rjust(2, prefix or " ").strip() + end.replace("53", "N")


def charmm_nucleotides(draft, random):
    """DNA and RNA have the same names. Thymine's methyl is C5M in CHARMM, and C5A in CNS."""
    methyl = random.choice(["C5M", "C5A", "C7"])
    for residue in _nucleotides(draft):
        residue.name = _BASES[residue.name[-1]]
        residue.rename_atoms({"C7": methyl})


def format_2_nucleotides(draft, random):
    for residue in _nucleotides(draft):
        residue.name = residue.name[-1]
        residue.rename_atoms(
            {"C7": "C5M"} | {atom.name: atom.name[:-1] + "*" for atom in residue.atoms if "'" in atom.name}
        )


def rosetta_nucleotides(draft, random):
    for residue in _nucleotides(draft):
        residue.name = residue.name[-1] if len(residue.name) == 2 else f"r{residue.name}"


def old_phosphates(draft, random):
    residues = [residue for residue in draft.residues if residue.is_nucleotide]
    require(residues)
    for residue in residues:
        residue.rename_atoms(_OLD_PHOSPHATE)


def unknown_residues_as_hetatm(draft, random):
    """As viewers save the residues that they do not know."""
    residues = [residue for residue in draft.residues if residue.name[:2] in ("HI", "HS", "CY")]
    residues = [residue for residue in residues if residue.name not in ("HIS", "CYS")]
    require(residues)
    for residue in residues:
        residue.is_hetero = True


def only_atom_records(draft, random):
    """As programs for molecular dynamics write everything."""
    residues = [residue for chain in draft.everything for residue in chain.residues if residue.is_hetero]
    require(residues)
    for residue in residues:
        residue.is_hetero = False


def hydrogens(draft, random):
    """One on each N, CA and CG. Without an element column, HG could be taken for mercury."""
    names = {"N": random.choice(["H", "HN"]), "CA": "HA", "CG": random.choice(["HG", "HG2", "HG21"])}
    for residue in draft.residues:
        bearers = [atom for atom in residue.atoms if atom.name in names]
        residue.atoms += [Atom(names[atom.name], "H", (round(atom.xyz[0] + 1, 3), *atom.xyz[1:])) for atom in bearers]


def atoms_at_the_origin(draft, random):
    """The unresolved atoms of lysines, with occupancy 0."""
    lysines = [residue for residue in draft.residues if residue.name == "LYS" and residue.find("NZ") is None]
    require(lysines)
    wanted = [(str(atom.atom_name), str(atom.element)) for atom in info.residue("LYS")[:9]]
    for residue in lysines:
        residue.atoms += [Atom(*atom, (0.0, 0.0, 0.0), 0.0) for atom in wanted if residue.find(atom[0]) is None]


def atoms_in_another_order(draft, random):
    """Force fields list the side chain before C and O, and some writers sort by name."""
    key = random.choice([lambda atom: atom.name, lambda atom: atom.name in ("C", "O", "O3'", "O3*")])
    for residue in draft.residues:
        residue.atoms.sort(key=key)


def solvent(draft, random):
    """Water as GROMACS, Amber or CHARMM name it."""
    name, oxygen = random.choice(
        [("SOL", "OW"), ("WAT", "O"), ("TIP3", "OH2")][: 2 + _has_room_for_four_letters(draft)]
    )
    x, y, z = points(draft.residues).max(axis=0).round().tolist()
    waters = [Residue(name, 2001 + n, [Atom(oxygen, "O", (x + 3 * n, y, z))]) for n in range(5)]
    draft.ligands.append(Chain(draft.chains[-1].id, waters, draft.chains[-1].segment, has_ter=False, is_ligand=True))
