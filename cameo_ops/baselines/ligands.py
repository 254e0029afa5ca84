"""Decide which of the template's ligands each compound of the target replaces, and place it there."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import gemmi
import numpy as np

from cameo_ops.baselines.compounds import Compound, common_atoms
from cameo_ops.baselines.poses import as_residue, fit_pose
from cameo_ops.baselines.residues import Chain, Residue, Spheres, spheres_of, within
from cameo_ops.baselines.template_structure import PLACEHOLDERS, TemplateLigand
from cameo_ops.domain.ligands import ADDITIVES
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats
from cameo_ops.structure.ligands.molecules import CARBON

SMALLEST_CORE = 6  # atoms
MOST_FITTED = 24  # copies of a compound that has to be fitted anew
_TOUCHING, _SAME_PLACE = 5.0, 2.0  # Å
_SPACING, _MOST_POINTS = 1.2, 128  # of the grid on which pockets are sought, in Å and along an edge
_CLEARANCE, _SURROUNDINGS, _POCKET = 3.0, 10.0, 4.5  # radii, in Å


@dataclass(frozen=True)
class Placement:
    compound: Compound
    poses: list[Residue]
    note: str  # by which rule


def place_ligands(
    compounds: Sequence[Compound], ligands: Sequence[TemplateLigand], chains: Sequence[Chain]
) -> list[Placement]:
    """Place each compound: on the atoms that it shares with a ligand, else in a vacant site, else in a pocket.

    A compound of the template serves one of the target at most.
    """
    obstacles = spheres_of(residue for chain in chains for residue in chain)
    sites = _sites(ligands, obstacles)
    shares = {(compound, name): _common_share(compound, sites[name][0]) for compound in compounds for name in sites}
    placed: dict[Compound, Placement] = {}

    def keep(compound: Compound, poses: list[Residue], note: str) -> None:
        nonlocal obstacles
        if poses:
            placed[compound], obstacles = Placement(compound, poses, note), np.vstack([obstacles, spheres_of(poses)])

    for compound, name in sorted(filter(shares.get, shares), key=lambda pair: -shares[pair]):
        if compound not in placed and name in sites and (poses := _on_common_atoms(compound, sites[name], obstacles)):
            n_common = common_atoms(compound, sites.pop(name)[0]).shape[1]
            keep(compound, poses, f"on {n_common} of its {compound.n_atoms} atoms in {name}")
    for compound in sorted(compounds, key=lambda compound: -compound.n_atoms):
        if compound in placed or _is_additive(compound.name) or not (kind := _kind(compound.elements)):
            continue
        alike = (name for name in sites if not _is_additive(name) and _kind(sites[name][0].elements) == kind)
        if vacant := max(alike, key=lambda name: len(sites[name][0].elements), default=None):
            centres = [copy.xyz.mean(axis=0) for copy in sites.pop(vacant)]
            keep(compound, _around(compound, centres, obstacles), f"in the site of {vacant}")
        elif kind == "organic":
            longest = max(chains, key=len)
            pocket = deepest_pocket(spheres_of(longest)[:, :3], obstacles[:, :3])
            keep(compound, _around(compound, [pocket], obstacles), "in the deepest pocket")
    return [placed.get(compound, Placement(compound, [], "left out")) for compound in compounds]


def _sites(ligands: Sequence[TemplateLigand], model: Spheres) -> dict[str, list[TemplateLigand]]:
    """By component, the copies that touch the model, the most complete first. One on a symmetry axis counts once."""
    sites: dict[str, list[TemplateLigand]] = defaultdict(list)
    for ligand in sorted(ligands, key=lambda ligand: -len(ligand.elements)):
        centre = ligand.xyz.mean(axis=0)
        near = within(model, centre, np.linalg.norm(ligand.xyz - centre, axis=1).max() + _TOUCHING)
        if len(near) and distance_matrix(ligand.xyz, near[:, :3]).min() < _TOUCHING:
            copies = sites[ligand.component]
            if all(np.linalg.norm(centre - other.xyz.mean(axis=0)) > _SAME_PLACE for other in copies):
                copies.append(ligand)
    return dict(sites)


def _is_additive(name: str) -> bool:
    return name.upper() in ADDITIVES


def _kind(elements: tuple[int, ...]) -> str | None:
    if len(elements) == 1:
        return "metal" if gemmi.Element(elements[0]).is_metal else None
    return "organic" if CARBON in elements else None


def _common_share(compound: Compound, ligand: TemplateLigand) -> float:
    """The common atoms as a share of all, or 0 if they are too few to go by.

    Additives and very small compounds go only where the template has the same.
    """
    is_minor = _is_additive(compound.name) or min(compound.n_atoms, len(ligand.elements)) < SMALLEST_CORE
    if is_minor and sorted(compound.elements) != sorted(ligand.elements):
        return 0
    n_common = common_atoms(compound, ligand).shape[1]
    share = n_common / (compound.n_atoms + len(ligand.elements) - n_common)
    is_enough = n_common >= SMALLEST_CORE and (share >= 0.5 or not _is_additive(ligand.component))
    return share if share == 1 or is_enough else 0


def _on_common_atoms(compound: Compound, copies: list[TemplateLigand], obstacles: Spheres) -> list[Residue]:
    """A pose on each copy: its very coordinates if it is the same compound, and else a fit to the common atoms."""
    poses, n_fitted, chiral = [], 0, None
    for copy in copies:
        if not _common_share(compound, copy):
            continue
        matches = common_atoms(compound, copy)
        n_matches, n_common, _ = matches.shape
        goals = np.full((n_matches, compound.n_atoms, 3), np.nan)
        goals[np.arange(n_matches)[:, None], matches[..., 0]] = copy.xyz[matches[..., 1]]
        chiral = chiral or compound.with_chirality_of(goals[0])
        # Under another name the same graph may be a stereoisomer, or have other double bonds.
        is_same = compound.name.upper() == copy.component and copy.component not in PLACEHOLDERS
        if n_common == compound.n_atoms and (is_same or n_common < 3 or not len(chiral.conformers)):
            poses.append(as_residue(compound, goals[0], goals[0]))
        elif n_fitted < MOST_FITTED and (pose := fit_pose(chiral, goals, copy.xyz.mean(axis=0), obstacles)):
            poses.append(pose)
            n_fitted += 1
    return poses


def _around(compound: Compound, centres: list[Floats], obstacles: Spheres) -> list[Residue]:
    if compound.n_atoms == 1:
        return [as_residue(compound, centre[None], centre[None]) for centre in centres]
    no_goals = np.empty((0, compound.n_atoms, 3))
    return list(filter(None, (fit_pose(compound, no_goals, centre, obstacles) for centre in centres[:MOST_FITTED])))


def deepest_pocket(chain: Floats, all_atoms: Floats) -> Floats:
    """Find the free point near a chain around which the free space is most enclosed. Both are (n_atoms, 3), in Å."""
    low, high = chain.min(axis=0) - _SURROUNDINGS, chain.max(axis=0) + _SURROUNDINGS
    spacing = max(_SPACING, (high - low).max() / _MOST_POINTS)
    shape = tuple(8 * np.ceil((high - low) / spacing / 8).astype(int))
    cells = np.floor((all_atoms - low) / spacing).astype(int)
    density = np.zeros(shape)
    np.add.at(density, tuple(cells[((cells >= 0) & (cells < shape)).all(axis=1)].T), 1)
    offsets = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) * spacing for n in shape), indexing="ij", sparse=True)
    distance = np.sqrt(offsets[0] ** 2 + offsets[1] ** 2 + offsets[2] ** 2)

    def sum_within(values: Floats, radius: float) -> Floats:
        spectrum = np.fft.rfftn(values) * np.fft.rfftn(distance <= radius)
        return np.fft.irfftn(spectrum, shape, axes=(0, 1, 2)).round()

    is_free = sum_within(density, _CLEARANCE) == 0
    depth = sum_within(is_free * sum_within(density, _SURROUNDINGS) ** 4 // 1000, _POCKET) * is_free
    margin = int(_SURROUNDINGS / spacing) - 2  # the sums wrap around the grid's edges
    inner = depth[margin:-margin, margin:-margin, margin:-margin] if margin > 0 else depth
    return low + (np.array(np.unravel_index(inner.argmax(), inner.shape)) + max(margin, 0) + 0.5) * spacing
