"""What the child process does with a file that is to be a target's reference, or to replace it."""

import re
from collections.abc import Sequence
from contextlib import suppress

import gemmi
import numpy as np

from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.inventory import Inventory
from cameo_ops.domain.ligands import ADDITIVES
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.fileio.compression import unpack
from cameo_ops.inhouse.chains import LEAST_FIT
from cameo_ops.scoring import Reference
from cameo_ops.scoring.inventory import inventory
from cameo_ops.scoring.matching import alignment
from cameo_ops.steps.workers.job_types import Announced, Candidate, Files, ReferenceFiles
from cameo_ops.steps.workers.scoring_jobs import prepared_reference
from cameo_ops.structure.arrays import Floats
from cameo_ops.wwpdb.entries import REVISION_DATES, Deposit, deposit_of, open_entry, read_structure
from cameo_ops.wwpdb.single_chain import copies_of

_CONTACT, _UNMOVED = 6.0, 1.0  # Å
_SAMPLED_ATOMS = 200


def inspect_reference(reference: ReferenceFiles, name: str) -> tuple[Deposit, int]:
    """Return what a reference states, and the fewest chains of any assembly. Raises if it cannot be scored against."""
    assemblies = prepared_reference(reference).assemblies
    deposit = deposit_of(open_entry(reference.files[0], name), assemblies[0].contents.atoms)
    return deposit, min(assembly.polymers.n_chains for assembly in assemblies)


def inventory_of(reference: ReferenceFiles) -> Inventory:
    """Return a reference's chains, interfaces and ligands."""
    return inventory(prepared_reference(reference))


def fit_reference(given: Files, name: str, announced: Announced, former: Files | None) -> Candidate:
    """Prepare a file as the target's first reference was.

    Raises InputError, with the reason `no_matching_chain` if it is a structure of something else.
    """
    data = _cut(given[0], name, announced)
    before = _prepared_former(former, announced)
    reference = ReferenceFiles((data, *given[1:]), announced.sequences)
    try:
        deposit, fewest_chains = inspect_reference(reference, name)
    except InputError as error:  # it names the file's temporary copy
        raise InputError(re.sub(r"^reference\b", lambda _: name, error.without_reason), error.reason) from None
    prepared, ligands = prepared_reference(reference), given[1:]
    _require_same_polymers(name, prepared, deposit, announced.polymers, before)
    if ligands:
        _require_bound(name, prepared)
    elif former and former[1:] and not _has_own_ligands(deposit, announced):
        if not (before and _is_unmoved(before, prepared)):
            raise InputError(f"{name} is in another frame than the target's SDF ligands; give new ones with --ligand")
        ligands = former[1:]
    return Candidate((data, *ligands), deposit, fewest_chains)


def is_newer_structure(revised: bytes, stored: bytes, name: str, announced: Announced) -> bool:
    """Tell whether a PDB entry has changed in what is scored. Most revisions only add a citation."""
    if _count_revisions(revised, name) < _count_revisions(stored, name):  # an old mirror
        return False
    return _scored_part(_cut(revised, name, announced), name) != _scored_part(stored, name)


def _cut(given: bytes, name: str, announced: Announced) -> bytes:
    """Unpack a file and, for a target that is one chain, drop the other polymers."""
    data = unpack(given, name)
    return copies_of(announced.sequences[0], data, name, announced.entry_sequences) if announced.is_one_chain else data


def _prepared_former(former: Files | None, announced: Announced) -> Reference | None:
    """The reference that is to be replaced; None if it is refused since an upgrade, which is a reason to do so."""
    with suppress(InputError):
        return prepared_reference(ReferenceFiles(former, announced.sequences)) if former else None
    return None


def _count_revisions(data: bytes, name: str) -> int:
    block = open_entry(data, name).block
    return len(block.find_values(REVISION_DATES)) if block else 0


def _scored_part(data: bytes, name: str) -> tuple[str, float]:
    """All of a file that bears on a score."""
    structure = read_structure(data, name)
    groups = gemmi.MmcifOutputGroups(False, atoms=True, entity_poly_seq=True, assembly=True, conn=True, exptl=True)
    return structure.make_mmcif_block(groups).as_string(), structure.resolution


def _chains(reference: Reference) -> dict[str, alignment.ChainSequence]:
    return {
        assembly.polymers.chain_names[chain]: alignment.ChainSequence.of(
            assembly.polymers, chain, assembly.polymers.residues_of(chain)
        )
        for assembly in reversed(reference.assemblies)
        for chain in map(assembly.sources.index, dict.fromkeys(assembly.sources))
    }


def _fits(chain: alignment.ChainSequence, sequence: alignment.ChainSequence) -> bool:
    known = len(chain) - chain.letters.count("N" if chain.nucleic else "X")
    identical = alignment.pair_residues(chain, sequence, alignment.Alignment.SEQUENCE).identical
    return chain.nucleic == sequence.nucleic and identical >= LEAST_FIT * max(known, 1)


def _require_same_polymers(
    name: str, prepared: Reference, deposit: Deposit, polymers: Sequence[Polymer], before: Reference | None
) -> None:
    """Refuse a foreign chain or a lacking polymer, but for what the former reference got away with."""
    chains, former = _chains(prepared), list(_chains(before).values()) if before else []
    sequences = [
        alignment.ChainSequence.numbered_from_one(polymer.sequence, polymer.type in (PolymerType.DNA, PolymerType.RNA))
        for polymer in polymers
    ]
    for label, chain in chains.items():
        if not any(_fits(chain, sequence) for sequence in (*sequences, *former)):
            cause = f"chain {label} has none of the target's sequences"
            raise InputError(f"{name} is not a structure of this target: {cause}", ScoreReason.NO_MATCHING_CHAIN)
    declared = {polymer.sequence for polymer in deposit.entry.polymers}
    for number, sequence in enumerate(sequences, 1):
        is_expected = any(_fits(chain, sequence) for chain in former) if before else sequence.letters not in declared
        if is_expected and not any(_fits(chain, sequence) for chain in chains.values()):
            cause = f"it has no chain of the target's sequence {number}"
            raise InputError(f"{name} is not a structure of this target: {cause}", ScoreReason.NO_MATCHING_CHAIN)


def _has_own_ligands(deposit: Deposit, announced: Announced) -> bool:
    return {*announced.components} - {*ADDITIVES} <= {ligand.component_id for ligand in deposit.entry.ligands}


def _polymer_xyz(reference: Reference) -> Floats:
    return reference.assemblies[0].contents.atoms.xyz


def _nearest_distances(atoms: Floats, others: Floats) -> Floats:
    """For each atom, the distance to the nearest of the others."""
    return np.array([np.linalg.norm(others - atom, axis=1).min() for atom in atoms])


def _is_unmoved(before: Reference, after: Reference) -> bool:
    """Whether two references are in the same frame."""
    atoms = _polymer_xyz(before)
    sample = atoms[:: max(1, len(atoms) // _SAMPLED_ATOMS)]
    return bool(np.median(_nearest_distances(sample, _polymer_xyz(after))) < _UNMOVED)


def _require_bound(name: str, prepared: Reference) -> None:
    for ligand in prepared.assemblies[0].contents.ligands:
        if _nearest_distances(ligand.xyz, _polymer_xyz(prepared)).min() > _CONTACT:
            raise InputError(f"--ligand: {ligand.name} does not touch {name}, so it is in another frame")
