"""A model laid over its reference, for looking at."""

from dataclasses import dataclass, replace

from cameo_ops.scoring.comparison import Comparison, MatchingOptions
from cameo_ops.scoring.evaluation import read_model
from cameo_ops.scoring.ligands.copies import small_molecules
from cameo_ops.scoring.polymers.gdt import closest_transform
from cameo_ops.scoring.reference import Assembly, Reference
from cameo_ops.scoring.superposition import transformed
from cameo_ops.structure.files import FilePath
from cameo_ops.structure.molecules import Molecule
from cameo_ops.structure.polymers import Polymers


@dataclass(frozen=True, eq=False)
class Shape:
    polymers: Polymers
    ligands: list[Molecule]


def shape_of(assembly: Assembly) -> Shape:
    return Shape(assembly.polymers, [copy.placed for copy in small_molecules(assembly) if not copy.placed.fault])


def overlay(
    model: FilePath, ligands: list[FilePath], reference: Reference, assembly_id: str | None
) -> tuple[Shape, Shape]:
    """That assembly, and the model moved so that as much of it as possible lies close."""
    assembly = next((one for one in reference.assemblies if one.id == assembly_id), reference.assemblies[0])
    contents, polymers, _ = read_model(model, ligands)
    move = closest_transform(Comparison.of(polymers, assembly, MatchingOptions()))
    placed = [replace(one, xyz=transformed(one.xyz, move)) for one in contents.ligands if not one.fault]
    return shape_of(assembly), Shape(replace(polymers, xyz=transformed(polymers.xyz, move)), placed)
