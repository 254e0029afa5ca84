"""Thread a protein or a peptide onto a chain of the template."""

import gemmi
import numpy as np

from cameo_ops.baselines.geometry import chiral_volumes, next_atom, torsions
from cameo_ops.baselines.residues import BACKBONE, Atoms, Residue, Slot, ThreadedChain
from cameo_ops.baselines.sequences import align_without_gaps, similarity
from cameo_ops.baselines.template_structure import ChainCopy, TemplateChain
from cameo_ops.structure.arrays import Floats
from cameo_ops.templates.alignment import AlignedPairs, LocalAlignment

_LONGEST_BOND = 2.0  # Å
_EXTENDED_PSI = 140  # degrees


def amino_acid(letter: str, number: int) -> Residue:
    """An amino acid whose atoms are not placed yet."""
    return Residue.unplaced(gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA) or "UNK", number)


def thread_protein(target: str, pairs: AlignedPairs, copy: ChainCopy, side_chains: bool) -> ThreadedChain:
    """Copy the backbone of each aligned residue, and the side chain too where it is the same and complete."""
    chain = []
    for i, j in pairs:
        atoms = copy.atoms(j)
        if not atoms.keys() >= {"N", "CA", "C"}:
            continue
        residue = amino_acid(target[i], i + 1)
        residue.template_atoms, residue.similarity = atoms, similarity(target[i], copy.chain.sequence[j])
        residue.copy_atoms(BACKBONE)
        n, ca, c, _ = residue.backbone
        if np.linalg.norm([ca - n, c - ca], axis=1).max() > _LONGEST_BOND:
            continue
        if "O" not in atoms:
            following = copy.atoms(j + 1)
            psi = torsions(np.array([n, ca, c, following["N"]]))[0] if "N" in following else _EXTENDED_PSI
            residue.xyz[Slot.O] = carbonyl_oxygen(n, ca, c, psi)
        side_chain = residue.type.atoms[Slot.CB :]
        if side_chains and residue.similarity == 1 and atoms.keys() >= set(side_chain) and _is_l_amino_acid(atoms):
            residue.copy_atoms(side_chain)
        chain.append(residue)
    return ThreadedChain(target, chain)


def align_peptide(target: str, template: TemplateChain) -> LocalAlignment:
    """Align without gaps, however unlike the two are: the template shows where a peptide binds."""
    gains = np.array([[similarity(letter, other) for other in template.sequence] for letter in target]) ** 2
    gains *= [position in template.residues for position in range(len(template.sequence))]
    pairs = align_without_gaps(gains)
    return LocalAlignment(pairs, score=sum(gains[pair] for pair in pairs))


def carbonyl_oxygen(n: Floats, ca: Floats, c: Floats, psi: float) -> Floats:
    return next_atom(n, ca, c, length=1.231, angle=120.5, torsion=psi + 180)


def _is_l_amino_acid(atoms: Atoms) -> bool:
    return "CB" not in atoms or bool(chiral_volumes(np.array([atoms[name] for name in ("CA", "N", "C", "CB")])) > 0)
