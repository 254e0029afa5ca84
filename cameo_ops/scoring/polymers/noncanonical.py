"""Keep the atoms of modified amino acids, so that a model gains by having them (Robin et al. 2021)."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.scoring.comparison import Comparison, MatchedModel, Unscored
from cameo_ops.scoring.distance_test import INCLUSION_RADIUS, THRESHOLDS
from cameo_ops.scoring.graphs import Graph, correspondences
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.scoring.polymers.cad import cad_lt
from cameo_ops.scoring.polymers.lddt import lddt
from cameo_ops.structure.arrays import ABSENT, Floats, Indices
from cameo_ops.structure.components import Component
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.residues import Cleanup, is_modified

_MOST_NAMINGS = 500


def lddt_noncanonical(model: MatchedModel) -> float:
    """lDDT with all atoms of modified amino acids."""
    return lddt(_with_modifications(model))


def cad_lt_noncanonical(model: MatchedModel) -> float:
    """CAD-score with all atoms of modified amino acids."""
    return cad_lt(_with_modifications(model))


@memoised
def _with_modifications(model: MatchedModel) -> Comparison:
    """The comparison with the best assembly, made anew with modified amino acids as they are."""
    if not _may_be_modified(model.best.assembly.contents):
        raise Unscored(ScoreReason.NO_MODIFIED_RESIDUE)
    pair = model.best.recleaned(model.contents, Cleanup.NONCANONICAL)
    names = [entry.id for entry in pair.reference.components if is_modified(entry.id)]
    modified = np.flatnonzero(pair.reference.residues_named(*names))
    if not modified.size:
        raise Unscored(ScoreReason.NO_MODIFIED_RESIDUE)
    return Comparison.of(replace(pair.model, xyz=_renamed(pair, modified)), pair.assembly, pair.options)


@memoised
def _may_be_modified(reference: FileContents) -> bool:
    return any(map(is_modified, reference.atoms.residue_types[0]))


def _renamed(pair: Comparison, modified: Indices) -> Floats:
    """The model's coordinates, with equivalent atoms such as a phosphate's oxygens named as suits it best."""
    reference, model, xyz = pair.reference, pair.model, pair.model.xyz.copy()
    anchors = reference.trace[reference.trace >= 0]
    anchors = anchors[pair.atom_partner[anchors] >= 0]
    for residue in modified[pair.residue_partner[modified] >= 0].tolist():
        component, partner = reference.components[reference.residue_component[residue]], pair.residue_partner[residue]
        if model.components[model.residue_component[partner]].id != component.id:
            continue
        atoms, model_atoms = reference.atoms_in(np.array([residue])), model.atoms_in(np.array([partner]))
        atom_at = np.full(len(component.atom_names), ABSENT)
        atom_at[model.atom_slot[model_atoms]] = model_atoms
        namings = _namings(component)
        namings = namings[((atom_at[namings] >= 0) == (atom_at >= 0)).all(axis=1)]

        atoms = atoms[atom_at[reference.atom_slot[atoms]] >= 0]
        expected = distance_matrix(reference.xyz[atoms], reference.xyz[anchors])
        near = (expected < INCLUSION_RADIUS).any(axis=0)
        modelled = distance_matrix(model.xyz[atom_at], model.xyz[pair.atom_partner[anchors[near]]])
        errors = np.abs(modelled[namings[:, reference.atom_slot[atoms]]] - expected[:, near]).clip(max=max(THRESHOLDS))
        best = namings[errors.sum(axis=(1, 2)).argmin()]
        xyz[model_atoms] = model.xyz[atom_at[best[model.atom_slot[model_atoms]]]]
    return xyz


@lru_cache(maxsize=256)
def _namings(entry: Component) -> Indices:
    """The symmetries of the side chain, as permutations of the component's atoms."""
    unchanged = np.arange(len(entry.atom_names))
    is_backbone = np.isin(entry.atom_names, ("N", "CA", "C", "O", "OXT"))
    graph = Graph.of(np.where(is_backbone, -1 - unchanged, entry.atomic_numbers), entry.bonds)
    ways = correspondences(graph, graph) if graph.is_connected else None
    return unchanged[None] if ways is None or len(ways) > _MOST_NAMINGS else ways
