"""List what there is to predict in a reference, under the names that the results of any model have."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from rdkit import Chem

from cameo_ops.domain.inventory import (
    AssemblyInventory,
    ChainType,
    Inventory,
    ReferenceChain,
    ReferenceInterface,
    ReferenceLigand,
)
from cameo_ops.domain.prerelease import amino_acid_type
from cameo_ops.scoring.interfaces.antibodies import antibodies
from cameo_ops.scoring.interfaces.partners import partner_numbers, rows_by_value
from cameo_ops.scoring.interfaces.residue_contacts import CONTACT_DISTANCE, residue_contacts
from cameo_ops.scoring.ligands.bonds import component_id
from cameo_ops.scoring.ligands.chemistry import chemistry_of
from cameo_ops.scoring.ligands.copies import small_molecules
from cameo_ops.scoring.ligands.identities import Identity, identify
from cameo_ops.scoring.ligands.surroundings import SITE_RADIUS, surroundings
from cameo_ops.scoring.matching.alignment import Alignment
from cameo_ops.scoring.matching.groups import group_reference
from cameo_ops.scoring.matching.mappable import mappable
from cameo_ops.scoring.memo import memoised
from cameo_ops.scoring.polymers.sequences import chain_sequence, sequence_positions
from cameo_ops.scoring.reference import Assembly, Reference
from cameo_ops.scoring.variable_domains import antibody_chain
from cameo_ops.structure.ligands.contents import FileContents
from cameo_ops.structure.ligands.molecules import Molecule
from cameo_ops.structure.limits import MAX_LIGANDS


def inventory(reference: Reference) -> Inventory:
    """List the chains, interfaces and ligands of each assembly.

    Prepare the reference with `sequences`, be it an empty list. Without them, a model may still cut its chains anew.
    """
    entities: dict[Hashable, int] = {}
    assemblies = []
    for assembly in reference.assemblies:
        groups = antibodies(assembly)
        assemblies.append(
            AssemblyInventory(
                id=assembly.id,
                is_fullest=assembly in reference.fullest,
                chains=tuple(_chains(assembly, entities)),
                interfaces=tuple(_interfaces(assembly, [(chain,) for chain in range(assembly.polymers.n_chains)])),
                antibody_interfaces=tuple(_interfaces(assembly, groups)),
                ligands=tuple(_ligands(assembly)),
            )
        )
    return Inventory(tuple(assemblies))


def _chains(assembly: Assembly, entities: dict[Hashable, int]) -> Iterator[ReferenceChain]:
    """The assembly's chains. `entities` numbers the sequences of all assemblies."""
    polymers, deposited = assembly.polymers, assembly.plan.polymers if assembly.plan else assembly.polymers
    is_dna = np.array(["dna" in entry.type for entry in polymers.components])[polymers.residue_component]
    is_mostly_dna = 2 * polymers.count_by_chain(is_dna) > polymers.count_by_chain(polymers.is_nucleotide)
    # Without declared sequences, copies that resolve different stretches are still one entity.
    groups = None if assembly.entities else group_reference(mappable(deposited, True), None, Alignment.AUTO)
    for chain, source in enumerate(assembly.sources):
        sequence, is_nucleic = chain_sequence(assembly, chain), polymers.chain_is_nucleic[chain]
        nucleic_type = ChainType.DNA if is_mostly_dna[chain] else ChainType.RNA
        kind = nucleic_type if is_nucleic else ChainType(amino_acid_type(sequence))
        entity = int(groups.group_of[source]) if groups and groups.group_of[source] >= 0 else sequence
        yield ReferenceChain(
            polymers.chain_names[chain],
            *_file_ids(assembly.contents)[deposited.chain_names[source]],
            type=kind,
            entity=entities.setdefault((entity, nucleic_type if is_nucleic else None), len(entities)),
            sequence=sequence,
            antibody=None if is_nucleic else antibody_chain(sequence),
        )


@memoised
def _file_ids(contents: FileContents) -> dict[str | None, tuple[str, str]]:
    """The label id and the author's id of each deposited chain, by its name. One in pieces goes by one of them."""
    ids: dict[str | None, tuple[str, str]] = {None: ("", "")}
    for chain in contents.atoms.chains:
        label = chain.name if chain.name in chain.chain_ids else min(chain.chain_ids)
        ids[chain.name] = label, min(chain.author_ids) or label
    return ids


def _interfaces(assembly: Assembly, groups: Sequence[tuple[int, ...]]) -> Iterator[ReferenceInterface]:
    """The interfaces that have one of these groups of chains as a side. A trace has none, as in its results."""
    polymers = assembly.polymers
    if not groups or polymers.is_trace_only:
        return
    partner = partner_numbers(polymers.n_chains, groups)
    chains = polymers.residue_chain[np.array(residue_contacts(polymers, CONTACT_DISTANCE))]
    sides = np.sort(partner[chains[:, np.isin(chains, list(mappable(polymers, True).residues)).all(axis=0)]], axis=0)
    sides = sides[:, (sides[0] != sides[1]) & np.isin(sides, list(map(min, groups))).any(axis=0)]
    names = {side: tuple(polymers.chain_names[at] for at in rows) for side, rows in rows_by_value(partner).items()}
    for key, rows in rows_by_value(sides[0] * polymers.n_chains + sides[1]).items():
        first, second = divmod(key, polymers.n_chains)
        yield ReferenceInterface((names[first], names[second]), len(rows))


def _ligands(assembly: Assembly) -> Iterator[ReferenceLigand]:
    for copy in small_molecules(assembly)[:MAX_LIGANDS]:
        identity = identify(assembly.contents, ()).get(copy.deposited)  # none for one that cannot be read
        yield ReferenceLigand(
            copy.name,
            *_file_ids(assembly.contents)[copy.deposited.chain],
            component=component_id(copy.deposited),
            kind=copy.kind.value,
            smiles=_smiles(copy.deposited, identity) if identity else None,
            pocket=_pocket(assembly, copy.placed) if identity else {},
        )


def _pocket(assembly: Assembly, ligand: Molecule) -> dict[str, tuple[int, ...]]:
    """The binding site that BiSyRMSD superposes, so that a ligand has a pocket if it can have a pose."""
    polymers, positions = assembly.polymers, sequence_positions(assembly)
    site = surroundings(mappable(polymers, True), ligand).within(SITE_RADIUS)
    by_chain = rows_by_value(polymers.residue_chain[site])
    return {polymers.chain_names[chain]: tuple(positions[site[rows]].tolist()) for chain, rows in by_chain.items()}


@memoised
def _smiles(ligand: Molecule, identity: Identity) -> str | None:
    """The whole compound if it is known, else its resolved part. Without stereochemistry, which few files state."""
    found = (chemistry_of(ligand, (), graph) for graph in (*identity.full_graphs, identity.graph))
    chemistry = next(filter(None, found), None)
    return Chem.MolToSmiles(chemistry.compound, isomericSmiles=False) if chemistry else None
