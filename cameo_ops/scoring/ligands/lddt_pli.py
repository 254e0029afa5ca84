"""lDDT-PLI (Robin et al. 2023): lDDT over the contacts of a ligand with polymers, with or without the added ones."""

import numpy as np

from cameo_ops.scoring.comparison import Comparison
from cameo_ops.scoring.distance_test import THRESHOLDS
from cameo_ops.scoring.graphs import AtomMaps
from cameo_ops.scoring.kernels import kernel
from cameo_ops.scoring.ligands.assignment import PoseScorer
from cameo_ops.scoring.ligands.budget import SETUP_STEPS, Budget
from cameo_ops.scoring.ligands.receptors import Receptor, by_group, counterpart, receptor, site_mappings
from cameo_ops.scoring.ligands.surroundings import CONTACT_RADIUS, SHELL_RADIUS, Contacts, Surroundings, surroundings
from cameo_ops.scoring.ligands.symmetry import ROUNDING, Pairings, highest_total, total
from cameo_ops.scoring.matching.atoms import exchanged_names
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import squared_distance
from cameo_ops.structure.arrays import ABSENT, Floats, Indices, Mask
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.polymers import Polymers

# The columns of a tally: thresholds passed, and contacts that the model adds. Then, for each residue of the shell that
# has equivalent atoms, the passes gained by exchanging their names.
_PASSES, _ADDED, _FIRST_GAIN = 0, 1, 2
_OUTSIDE_SHELL = -1
_CONTACT_STEPS = 30


def lddt_pli_scorer(pair: Comparison, ligand: Molecule, budget: Budget, *, counts_added: bool = True) -> PoseScorer:
    """Prepare to score poses of a reference ligand, by their highest lDDT-PLI over chain mappings and atom maps.

    A contact is a ligand atom and a polymer atom within 6 Å: in the reference, or in the model if both have the atoms.
    Without `counts_added` only the reference's are, as in FoldBench.
    """
    pair.require_all_atoms()
    around = surroundings(pair.reference_groups.chains, ligand)
    shell_chains, (tally_column, width) = around.chains_within(SHELL_RADIUS), _tally_columns(around)
    receptors = receptor(pair.reference_groups), receptor(pair.model_groups)

    # A model chain that touches the ligand and has no place in the shell stands for the nearest chain outside it.
    others = _chains_outside(around) if counts_added else ()
    inside, outside = by_group(pair.reference_groups, shell_chains), by_group(pair.reference_groups, others)

    def score_pose(pose: Molecule, pairings: Pairings) -> tuple[float, Indices] | None:
        near, atom_maps = surroundings(pair.model_groups.chains, pose), pairings.variants()
        reference_chains, model_chains = shell_chains, near.nearest_chains(SHELL_RADIUS)
        for group, members in by_group(pair.model_groups, model_chains).items():
            reference_chains += tuple(outside.get(group, ())[: max(len(members) - len(inside.get(group, ())), 0)])
        chain_pairs, mappings = site_mappings(pair, reference_chains, model_chains)
        in_model = near.contacts if counts_added else Contacts.none_of(pose.xyz)
        n_tests = len(around.contacts.atom) * len(model_chains) + len(in_model.atom) * len(reference_chains)
        testing = SETUP_STEPS + _CONTACT_STEPS * n_tests * _mean_partners(atom_maps)
        budget.spend(testing + len(chain_pairs) * atom_maps.size * width / 4 + mappings.size * len(atom_maps))
        tests, n_contacts = (*receptors, around.contacts, in_model, tally_column, width), len(around.contacts.atom)
        if pairings.has_twins and len(chain_pairs):
            tallies = [_tally_maps(*tests, chains, atom_maps) for chains in chain_pairs]
            value, best = _highest_over_twins(np.array(tallies), n_contacts, mappings, pairings, budget)
        else:
            value, best = _highest_lddt(_count_tests(*tests, chain_pairs, atom_maps), n_contacts, mappings)
        return None if best == ABSENT else (value, chain_pairs[mappings[best]])

    return score_pose


def _tally_columns(around: Surroundings) -> tuple[Indices, int]:
    """For each of the reference's residues the column of its gain in a tally, and the number of columns."""
    shell = around.within(SHELL_RADIUS)
    exchangeable = shell[_has_equivalent_atoms(around.polymers)[shell]]
    width = _FIRST_GAIN + len(exchangeable)
    columns = np.full(around.polymers.n_residues, _OUTSIDE_SHELL)
    columns[shell] = _PASSES
    columns[exchangeable] = np.arange(_FIRST_GAIN, width)
    return columns, width


@memoised
def _chains_outside(around: Surroundings) -> tuple[int, ...]:
    """The chains that have no residue in a ligand's shell, the nearest first."""
    polymers, inside = around.polymers, around.chains_within(SHELL_RADIUS)
    site = np.vstack([polymers.xyz[polymers.atoms_in(around.within(SHELL_RADIUS))], around.xyz])
    offsets = _chain_centres(polymers) - (site.min(axis=0) + site.max(axis=0)) / 2
    return tuple(chain for chain in np.argsort(np.square(offsets).sum(axis=1)).tolist() if chain not in inside)


def _highest_over_twins(
    tallies: np.ndarray, n_contacts: int, mappings: Indices, pairings: Pairings, budget: Budget
) -> tuple[float, int]:
    """As `_highest_lddt`, over all orders of twins, from the tallies of the variants: (n_pairs, n_variants, width).

    Passes over contacts is no sum, but it beats a ratio if the passes less that ratio of the contacts are positive. So
    the ratio is raised until no choice beats it (Dinkelbach 1967). Mappings and maps are tried by their upper bounds.
    """
    gains = _FIRST_GAIN + np.flatnonzero(tallies[..., _FIRST_GAIN:].any(axis=(0, 1)))
    terms = np.array([pairings.by_group(of_pair[:, [_ADDED, _PASSES, *gains]]) for of_pair in tallies])
    most_passes, fewest_added = total(terms[..., 1:]).max(axis=3).sum(axis=2), terms[..., 0].min(axis=3).sum(axis=2)
    bounds = most_passes[mappings].sum(axis=1) / (n_contacts + fewest_added[mappings].sum(axis=1)).clip(min=1)
    highest, best = -1.0, ABSENT
    for mapping, row in zip(*np.unravel_index(np.argsort(-bounds, axis=None), bounds.shape), strict=True):
        if bounds[mapping, row] <= highest + ROUNDING:
            break
        mapped = terms[mappings[mapping], row].sum(axis=0)
        added, passes = mapped[..., 0], mapped[..., 1:]
        while True:
            net = np.dstack([passes[..., 0] - highest * added, passes[..., 1:]])
            _, choice = highest_total(net, highest * n_contacts, budget)
            if choice is None:
                break
            chosen = mapped[np.arange(len(mapped)), choice].sum(axis=0).round()
            highest, best = float(total(chosen[1:]) / (n_contacts + chosen[0])), int(mapping)
    return highest / len(THRESHOLDS), best


def _mean_partners(atom_maps: AtomMaps) -> float:
    """How many of the pose's atoms one of the reference's is paired with, on average."""
    n_maps, n_atoms = atom_maps.shape
    pairs = (atom_maps * n_atoms + np.arange(n_atoms)).ravel()
    return 1 if n_maps == 1 else int(np.count_nonzero(np.bincount(pairs))) / n_atoms


@memoised
def _has_equivalent_atoms(polymers: Polymers) -> Mask:
    return np.logical_or.reduceat(exchanged_names(polymers) != polymers.atom_name, polymers.residue_start[:-1])


@memoised
def _chain_centres(polymers: Polymers) -> Floats:
    """The centres of the chains' bounding boxes, as in OpenStructure."""
    first = polymers.residue_start[polymers.chain_start[:-1]]
    return (np.minimum.reduceat(polymers.xyz, first) + np.maximum.reduceat(polymers.xyz, first)) / 2


@kernel
def _count_tests(
    reference: Receptor,
    model: Receptor,
    in_reference: Contacts,
    in_model: Contacts,
    tally_column: Indices,
    width: int,
    pairs: Indices,
    atom_maps: AtomMaps,
) -> np.ndarray:
    """Count passes and added contacts, (n_pairs, n_maps, 2), for each pair of chains under each atom map.

    tally_column : (n_residues,), for each of the reference's, where its gain goes in a tally of `width` columns.
    """
    counts = np.zeros((len(pairs), len(atom_maps), _FIRST_GAIN), np.int32)
    for pair in range(len(pairs)):
        totals = _tally_maps(reference, model, in_reference, in_model, tally_column, width, pairs[pair], atom_maps)
        for row in range(len(atom_maps)):
            counts[pair, row, _PASSES], counts[pair, row, _ADDED] = totals[row, _PASSES], totals[row, _ADDED]
            for k in range(_FIRST_GAIN, width):
                counts[pair, row, _PASSES] += max(totals[row, k], 0)
    return counts


@kernel
def _tally_maps(
    reference: Receptor,
    model: Receptor,
    in_reference: Contacts,
    in_model: Contacts,
    tally_column: Indices,
    width: int,
    chains: Indices,
    atom_maps: AtomMaps,
) -> np.ndarray:
    """Tally one pair of chains under each atom map: (n_maps, width). Each pair of ligand atoms is tested once."""
    totals = np.zeros((len(atom_maps), width), np.int32)
    for i in range(len(in_reference.xyz)):
        tallies = np.zeros((len(in_model.xyz), width), np.int32)
        is_done = np.zeros(len(in_model.xyz), np.int32)
        for row in range(len(atom_maps)):
            j = atom_maps[row, i]
            if not is_done[j]:
                is_done[j] = 1
                _tally_contacts(reference, model, in_reference, in_model, tally_column, chains, i, j, tallies[j])
            for k in range(width):
                totals[row, k] += tallies[j, k]
    return totals


@kernel
def _highest_lddt(counts: np.ndarray, n_contacts: int, mappings: Indices) -> tuple[float, int]:
    """The highest lDDT from these counts and the reference's number of contacts, and its mapping, or ABSENT."""
    highest, best = -1.0, ABSENT
    for mapping in range(len(mappings)):
        for row in range(counts.shape[1]):
            passes, contacts = 0, n_contacts
            for pair in mappings[mapping]:
                passes += counts[pair, row, _PASSES]
                contacts += counts[pair, row, _ADDED]
            if contacts > 0 and passes / contacts > highest:
                highest, best = passes / contacts, mapping
    return highest / len(THRESHOLDS), best


@kernel
def _tally_contacts(
    reference: Receptor,
    model: Receptor,
    in_reference: Contacts,
    in_model: Contacts,
    tally_column: Indices,
    chains: Indices,
    i: int,
    j: int,
    tally: np.ndarray,
) -> None:
    """Tally the contacts of the reference's ligand atom `i`, and of the model's `j`, with one pair of chains."""
    chain, model_chain, pose = chains[0], chains[1], in_model.xyz
    for k in range(in_reference.start[i], in_reference.start[i + 1]):
        atom, distance = in_reference.atom[k], in_reference.distance[k]
        if reference.chain[atom] == chain:
            _test_contact(reference, atom, distance, model, model_chain, pose, j, tally_column, tally)
    for k in range(in_model.start[j], in_model.start[j + 1]):
        if model.chain[in_model.atom[k]] != model_chain:
            continue
        atom = counterpart(model, in_model.atom[k], model.name[in_model.atom[k]], reference, chain)
        distance = np.sqrt(squared_distance(reference.xyz, atom, in_reference.xyz, i))
        if atom != ABSENT and distance > CONTACT_RADIUS:
            tally[_ADDED] += 1
            if tally_column[reference.residue[atom]] != _OUTSIDE_SHELL:
                _test_contact(reference, atom, distance, model, model_chain, pose, j, tally_column, tally)


@kernel
def _test_contact(
    reference: Receptor,
    atom: int,
    distance: float,
    model: Receptor,
    chain: int,
    pose: Floats,
    j: int,
    tally_column: Indices,
    tally: np.ndarray,
) -> None:
    """Test the reference's `distance`, in Å, from a polymer atom to the ligand atom that is `j` in the pose."""
    named = counterpart(reference, atom, reference.name[atom], model, chain)
    if named == ABSENT:
        return
    passes = _thresholds_passed(np.sqrt(squared_distance(model.xyz, named, pose, j)) - distance)
    tally[_PASSES] += passes
    if reference.exchanged_name[atom] != reference.name[atom]:
        exchanged = counterpart(reference, atom, reference.exchanged_name[atom], model, chain)
        if exchanged != ABSENT:
            gain = _thresholds_passed(np.sqrt(squared_distance(model.xyz, exchanged, pose, j)) - distance) - passes
            tally[tally_column[reference.residue[atom]]] += gain


@kernel
def _thresholds_passed(error: float) -> int:
    passes = 0
    for threshold in THRESHOLDS:
        passes += abs(error) <= threshold
    return passes
