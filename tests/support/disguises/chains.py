"""Chains written as one, one written as two, and chains or further models spread over the frames of a file."""

from itertools import pairwise
from string import ascii_uppercase

import numpy as np

from tests.support.disguises.numbering import renumber, start_at
from tests.support.disguises.records import Atom, Residue, are_bonded, bend, copies, points, require, residues_of, shift

_ATOM_SPACING = 1.2  # Å along an extended backbone


def _under_one_id(draft, chain_id, has_ter):
    require(len(draft.chains) > 1)
    for chain in draft.everything:
        chain.id = chain_id
    for chain in draft.chains[:-1]:
        chain.has_ter = has_ter
    renumber(residues_of(draft.ligands), 5001)


def _run_on(draft, gap):
    for before, after in pairwise(draft.chains):
        start_at(after.residues, before.residues[-1].number + 1 + gap)


def _has_two_chain_ids(draft):
    return draft.format not in ("biopython", "gemmi")


def joined_by_an_index_gap(draft, random):
    """As AlphaFold's monomer network is made to fold a complex."""
    _under_one_id(draft, "A", has_ter=False)
    _run_on(draft, 200)


def joined_with_running_numbers(draft, random):
    """As HADDOCK asks for a partner of several chains."""
    _under_one_id(draft, "A", has_ter=False)
    _run_on(draft, 0)


def joined_by_a_linker(draft, random):
    """As ESMFold folds a complex."""
    require(not draft.is_reference and not any(residue.is_nucleotide for residue in draft.residues))
    require(
        not any(residue.name == "NME" or residue.atoms[-1].name in ("OC2", "OT2", "O2") for residue in draft.residues)
    )
    _under_one_id(draft, "A", has_ter=False)
    pattern, centre = random.choice([["GLY"], ["GLY"] * 4 + ["SER"]]), points(draft.residues).mean(axis=0)
    for before, after in pairwise(draft.chains):
        start, end = before.residues[-1].find("C"), after.residues[0].find("N")
        require(start is not None and end is not None)
        before.residues += linker(start, end, centre, pattern, before.residues[-1].number + 1)
        start_at(after.residues, before.residues[-1].number + 1)


def linker(start, end, centre, pattern, first_number):
    """An extended backbone from one point to another, in an arc that leads away from the centre."""
    out, back = (point + 30 * (point - centre) / np.linalg.norm(point - centre) for point in (start, end))
    t = np.linspace(0, 1, 200)[:, None]
    arc = (1 - t) ** 3 * start + 3 * t * (1 - t) ** 2 * out + 3 * t**2 * (1 - t) * back + t**3 * end
    way = np.r_[0, np.linalg.norm(np.diff(arc, axis=0), axis=1).cumsum()]
    length = round(way[-1] / (3 * _ATOM_SPACING))
    stops = np.linspace(0, way[-1], 3 * length + 2)[1:-1]
    aside = np.cross(out - start, end - start)
    aside = aside / np.linalg.norm(aside) * (-1) ** np.arange(3 * length)[:, None]
    backbone = np.column_stack([np.interp(stops, way, axis) for axis in arc.T]) + 0.4 * aside
    positions = np.hstack([backbone.reshape(-1, 3, 3), (backbone + 1.23 * aside)[2::3, None]]).round(3).tolist()
    atoms = [
        [Atom(name, name[0], tuple(xyz)) for name, xyz in zip(("N", "CA", "C", "O"), row, strict=True)]
        for row in positions
    ]
    return [Residue(pattern[n % len(pattern)], first_number + n, atoms[n]) for n in range(length)]


def blank_ids_with_ter(draft, random):
    require(draft.format == "pdb")
    _under_one_id(draft, "", has_ter=True)
    if random.random() < 0.5:
        _run_on(draft, 0)


def blank_ids_with_running_numbers(draft, random):
    """A frame of a trajectory."""
    require(draft.format == "pdb")
    _under_one_id(draft, "", has_ter=False)
    _run_on(draft, 0)


def blank_ids_with_numbers_that_restart(draft, random):
    require(draft.format == "pdb")
    _under_one_id(draft, "", has_ter=False)
    for chain in draft.chains:
        start_at(chain.residues, 1)


def one_id_with_ter(draft, random):
    """Receptor and ligand of a docking run."""
    require(draft.format == "pdb")
    _under_one_id(draft, "A", has_ter=True)


def one_id_with_segments(draft, random):
    """As from CHARMM-GUI. In mmCIF, the chains differ only in label_asym_id."""
    require(_has_two_chain_ids(draft))
    _under_one_id(draft, "P", has_ter=False)
    for letter, chain in zip(ascii_uppercase, draft.chains, strict=False):
        chain.segment = f"PRO{letter}"
    for ligand in draft.ligands:
        ligand.segment = "HETA"


def blank_ids_with_segments(draft, random):
    """As CHARMM and CNS write chains."""
    require(draft.format == "pdb")
    one_id_with_segments(draft, random)
    for chain in draft.everything:
        chain.id = ""


def one_segment_for_all_chains(draft, random):
    """In mmCIF, the chains differ only in auth_asym_id."""
    require(len(draft.chains) > 1 and _has_two_chain_ids(draft))
    for chain in draft.everything:
        chain.segment = "SYST"


def split_in_two(draft, random):
    """The second part of a chain has an id of its own."""
    index = random.randrange(len(draft.chains))
    chain = draft.chains[index]
    cuts = [at for at in range(4, len(chain.residues) - 3) if are_bonded(*chain.residues[at - 1 : at + 1])]
    require(cuts)
    at, unused = random.choice(cuts), min(set(ascii_uppercase) - {other.id for other in draft.everything})
    parts = [chain.copy(residues=chain.residues[:at]), chain.copy(id=unused, residues=chain.residues[at:])]
    draft.chains[index : index + 1] = parts


def ter_at_every_gap(draft, random):
    """As pdb4amber and PyMOL mark unresolved loops."""
    require(draft.format == "pdb")
    parts = []
    for chain in draft.chains:
        cuts = [at for at, pair in enumerate(pairwise(chain.residues), 1) if not are_bonded(*pair)]
        parts += [chain.copy(residues=chain.residues[a:b]) for a, b in pairwise([0, *cuts, None])]
    require(len(parts) > len(draft.chains))
    draft.chains = parts


def ligands_first(draft, random):
    require(draft.ligands and not draft.edits)
    draft.frames = [draft.ligands + draft.chains]


def _moved_to_the_end(draft, part_of):
    """Write a part of each residue after all chains, under the chain's id and the residue's number."""
    require(draft.format in ("pdb", "pymol") and not draft.edits)
    keys = [(chain.id, residue.number, residue.insertion) for chain in draft.chains for residue in chain.residues]
    require(len(set(keys)) == len(keys) and len({chain.id for chain in draft.chains}) == len(draft.chains))
    early, late = copies(draft.chains), copies(draft.chains)
    for stays, moves in zip(residues_of(early), residues_of(late), strict=True):
        moves.atoms = part_of(moves)
        stays.atoms = [atom for atom in stays.atoms if atom not in moves.atoms]
    require(any(residue.atoms for residue in residues_of(late)))
    draft.frames = [early + draft.ligands + [chain.copy(has_ter=False) for chain in late]]


def hetatm_records_last(draft, random):
    """As PyMOL and Open Babel sort modified residues."""
    _moved_to_the_end(draft, lambda residue: residue.atoms * residue.is_hetero)


def hydrogens_last(draft, random):
    """As Open Babel and RDKit add them."""
    _moved_to_the_end(draft, lambda residue: [atom for atom in residue.atoms if atom.element == "H"])


def _one_chain_to_a_frame(draft):
    require(len({chain.id for chain in draft.chains}) == len(draft.chains) > 1)
    draft.frames = [[chain] for chain in draft.chains]
    draft.frames[-1] += draft.ligands


def chains_as_models(draft, random):
    _one_chain_to_a_frame(draft)


def concatenated_files(draft, random):
    """Each chain ends with END, or has a data block of its own."""
    require(draft.format not in ("gemmi", "bcif"))
    _one_chain_to_a_frame(draft)
    draft.separator = "END"


def symmetry_copies_as_models(draft, random):
    """An assembly as in the archive's .pdb1 files."""
    require(draft.is_reference and draft.format == "pdb" and len(draft.chains) > 1 and not draft.ligands)
    first, *others = (points(chain.residues) for chain in draft.chains)
    radii = np.linalg.norm(first - first[0], axis=1)
    require(
        all(
            len(xyz) == len(first) and np.allclose(np.linalg.norm(xyz - xyz[0], axis=1), radii, atol=0.01)
            for xyz in others
        )
    )
    require(len({chain.residues[0].number for chain in draft.chains}) == 1)
    draft.frames = [[chain.copy(id="A", segment="", has_ter=True)] for chain in draft.chains]


def further_models(draft, random):
    """An NMR ensemble, or ranked models that are superposed."""
    require(not draft.edits)  # a pose that is appended as PDBQT would belong to the last model
    draft.frames = [draft.everything, copies(draft.everything), copies(draft.everything)]
    for frame in draft.frames[1:]:
        bend(residues_of(frame), 1.5, random.randrange(1000))


def further_models_elsewhere(draft, random):
    """Ranked models that each lie where the program left them."""
    require(not draft.is_reference)
    further_models(draft, random)
    for rank, frame in enumerate(draft.frames[1:], 1):
        shift(residues_of(frame), (random.choice([25, 90]) * rank, 0, 0))


def further_models_concatenated(draft, random):
    require(draft.format not in ("gemmi", "bcif"))
    further_models(draft, random)
    draft.separator = "END"
