"""The chemistry of ligands: a target's compound, its conformers, and what it has in common with a template's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import gemmi
import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem import rdDistGeom, rdFingerprintGenerator, rdFMCS

from cameo_ops.baselines.geometry import chiral_volumes
from cameo_ops.baselines.template_structure import PLACEHOLDERS, TemplateLigand
from cameo_ops.domain.entries import Ligand
from cameo_ops.structure.arrays import Floats, Indices
from cameo_ops.structure.components import component
from cameo_ops.structure.ligands.molecules import CARBON
from cameo_ops.structure.ligands.rdkit_molecules import build_molecule, component_molecule, with_coordinates

MOST_ATOMS = 150  # of a compound that has to be built anew

_CHIRAL_TAGS = {True: Chem.ChiralType.CHI_TETRAHEDRAL_CCW, False: Chem.ChiralType.CHI_TETRAHEDRAL_CW}
_CONFORMERS, _EMBEDDING_ATTEMPTS = 3, 20
_MOST_SEARCH_STEPS = 3000
_MOST_MATCHES = 4  # of the common substructure, in each molecule
_AMIDE_BOND = Chem.MolFromSmarts("[$([CX3]=[O,S,N])]-[NX3]")  # amides and their kin


@dataclass(frozen=True, eq=False)
class Compound:
    """A ligand of the target."""

    name: str
    molecule: Chem.Mol  # without hydrogens

    @property
    def n_atoms(self) -> int:
        return len(self.elements)

    @cached_property
    def elements(self) -> tuple[int, ...]:
        return tuple(atom.GetAtomicNum() for atom in self.molecule.GetAtoms())

    @cached_property
    def bonds(self) -> list[tuple[int, int]]:
        return [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in self.molecule.GetBonds()]

    @cached_property
    def has_metal(self) -> bool:
        return any(gemmi.Element(number).is_metal for number in self.elements)

    @cached_property
    def graph(self) -> Chem.Mol:
        return _graph(self.elements, self.bonds)

    @cached_property
    def fingerprint(self) -> Any:
        generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
        return generator.GetSparseCountFingerprint(self.graph, customAtomInvariants=list(self.elements))

    @cached_property
    def conformers(self) -> Floats:
        """A few by ETKDG, (n_conformers, n_atoms, 3) in Å. None around a metal, where it is slow and wrong."""
        none = np.empty((0, self.n_atoms, 3))
        if self.n_atoms > MOST_ATOMS or self.has_metal or Chem.DetectChemistryProblems(self.molecule):
            return none
        protonated = Chem.AddHs(self.molecule)
        settings: Any = rdDistGeom.ETKDGv3()
        settings.randomSeed, settings.maxIterations, settings.useRandomCoords = 1, _EMBEDDING_ATTEMPTS, True
        try:
            rdDistGeom.EmbedMultipleConfs(protonated, _CONFORMERS, settings)
        except (RuntimeError, ValueError):  # bounds that cannot be met
            return none
        conformers = [conformer.GetPositions()[: self.n_atoms] for conformer in protonated.GetConformers()]
        return np.array(conformers) if conformers else none

    @cached_property
    def rotatable(self) -> dict[tuple[int, int], int]:
        """Each bond that turns, with the number of its torsion's minima."""
        rigid = {frozenset(pair) for pair in self.molecule.GetSubstructMatches(_AMIDE_BOND)}
        minima = {}
        for bond, ends in zip(self.molecule.GetBonds(), self.bonds, strict=True):
            atoms = bond.GetBeginAtom(), bond.GetEndAtom()
            is_single = bond.GetBondType() == Chem.BondType.SINGLE and not bond.IsInRing()
            if is_single and frozenset(ends) not in rigid and all(atom.GetDegree() > 1 for atom in atoms):
                is_staggered = all(atom.GetHybridization() == Chem.HybridizationType.SP3 for atom in atoms)
                minima[ends] = 3 if is_staggered else 2 if bond.GetIsConjugated() else 6
        return minima

    def with_chirality_of(self, xyz: Floats) -> "Compound":
        """Set each chiral centre that is left open as it is in these coordinates, of which some may be NaN."""
        molecule = Chem.Mol(self.molecule)
        for atom in molecule.GetAtoms():
            known = [neighbour.GetIdx() for neighbour in atom.GetNeighbors()][:3]
            is_open = atom.GetChiralTag() == Chem.ChiralType.CHI_UNSPECIFIED and atom.GetAtomicNum() == CARBON
            if is_open and len(known) == 3 and atom.GetHybridization() == Chem.HybridizationType.SP3:
                volume = chiral_volumes(xyz[[atom.GetIdx(), *known]])
                if abs(volume) > 1:
                    atom.SetChiralTag(_CHIRAL_TAGS[bool(volume > 0)])
        return Compound(self.name, molecule)

    def molfile(self, xyz: Floats) -> str:
        posed = with_coordinates(self.molecule, xyz)
        posed.SetProp("_Name", ascii(self.name)[1:-1][:80])
        return Chem.MolToMolBlock(posed, kekulize=not Chem.DetectChemistryProblems(posed))


def read_compound(ligand: Ligand) -> Compound | None:
    """Read the first of the SMILES, the InChI and the dictionary that is in one piece, for InChI cuts metals loose."""
    readers = (
        lambda: ligand.smiles and Chem.MolFromSmiles(ligand.smiles, sanitize=False),
        lambda: ligand.inchi and Chem.MolFromInchi(ligand.inchi, sanitize=False, removeHs=False),
        lambda: _from_dictionary(ligand.component_id.upper()),
    )
    for reader in readers:
        if molecule := reader():
            if not Chem.DetectChemistryProblems(molecule):
                Chem.SanitizeMol(molecule)
                Chem.AssignStereochemistry(molecule, cleanIt=True)
            molecule = Chem.RemoveAllHs(molecule, sanitize=not Chem.DetectChemistryProblems(molecule))
            molecule.UpdatePropertyCache(strict=False)
            if len(Chem.GetMolFrags(molecule)) == 1:
                return Compound(ligand.component_id, molecule)
    return None


def tanimoto(first: Compound, second: Compound) -> float:
    """The similarity of two compounds, from 0 to 1, by Morgan fingerprints of their bond graphs."""
    return DataStructs.TanimotoSimilarity(first.fingerprint, second.fingerprint)


def common_atoms(compound: Compound, ligand: TemplateLigand) -> Indices:
    """Match the largest common connected substructure, with whole rings.

    Returns (n_matches, n_common, 2): each common atom's index in the compound, and in the ligand.
    """
    return _common_atoms(compound, ligand.elements, ligand.bonds)


@lru_cache(maxsize=256)  # the copies of a ligand mostly have one graph
def _common_atoms(compound: Compound, elements: tuple[int, ...], bonds: tuple[tuple[int, int], ...]) -> Indices:
    graph = _graph(elements, bonds)
    if graph.GetNumAtoms() == compound.n_atoms:
        matches = graph.GetSubstructMatches(compound.graph, uniquify=False, maxMatches=_MOST_MATCHES**2)
        if matches and (compound.has_metal or graph.GetNumBonds() == len(compound.bonds)):
            return np.array([list(enumerate(match)) for match in matches])
    settings = rdFMCS.MCSParameters()
    settings.BondCompareParameters.RingMatchesRingOnly = settings.BondCompareParameters.CompleteRingsOnly = True
    settings.ProgressCallback = _StepLimit()
    common = rdFMCS.FindMCS([compound.graph, graph], settings)
    if not common.numBonds:
        return np.empty((0, 0, 2), np.int64)
    in_compound = compound.graph.GetSubstructMatches(common.queryMol, uniquify=False, maxMatches=_MOST_MATCHES)
    in_ligand = graph.GetSubstructMatches(common.queryMol, maxMatches=_MOST_MATCHES)
    return np.array(list(product(in_compound, in_ligand)), np.int64).reshape(-1, 2, common.numAtoms).transpose(0, 2, 1)


class _StepLimit(rdFMCS.MCSProgress):
    """Ends the search after a number of steps. A limit in seconds would make the model depend on the machine."""

    def __call__(self, progress: Any, _: Any) -> bool:
        return progress.seedProcessed < _MOST_SEARCH_STEPS


def _from_dictionary(name: str) -> Chem.Mol | None:
    entry = None if name in PLACEHOLDERS else component(name)
    return component_molecule(entry) if entry else None


def _graph(elements: tuple[int, ...], bonds: Sequence[tuple[int, int]]) -> Chem.Mol:
    """Only elements and single bonds, ready for searches: orders and charges depend on who drew the molecule."""
    graph = build_molecule(elements, bonds)
    graph.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(graph)
    return graph
