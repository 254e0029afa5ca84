"""Thread DNA and RNA onto the template's strands, so that its base pairs stay complementary where they can."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cameo_ops.baselines.geometry import frame
from cameo_ops.baselines.residues import Atoms, Chain, Residue, ThreadedChain
from cameo_ops.baselines.sequences import align_without_gaps
from cameo_ops.baselines.template_structure import ChainCopy, TemplateChain
from cameo_ops.scoring.neighbours import distance_matrix
from cameo_ops.structure.arrays import Floats
from cameo_ops.templates.alignment import AlignedPairs, align

_COMPLEMENTS = {"A": "T", "T": "A", "U": "A", "C": "G", "G": "C"}
_SUGAR = {"C5'", "C4'", "O4'", "C3'", "O3'", "C2'", "C1'"}
_BASE_FRAMES = (("C1'", "N9", "C4"), ("C1'", "N1", "C2"), ("C1'", "C5", "C4"))  # purine, pyrimidine, pseudouridine
_LONGEST_BOND, _LONGEST_HYDROGEN_BOND = 2.0, 3.3  # Å
_SHORTEST_WITH_GAPS = 40  # nucleotides; a shorter strand is mostly a duplex, which a gap would break
_ALIGNED, _IDENTICAL, _COMPLEMENTARY = 0.25, 1.0, 2.0  # the gain of a position
_UNUSED_BONUS = 1.2  # a factor on the gain of a target that has no strand yet


class _Register(NamedTuple):
    """One target laid on one strand of the template."""

    gain: float
    pairs: AlignedPairs
    target: str
    is_complementary: bool  # to the strands before it


def may_carry(strand: TemplateChain, target: str) -> bool:
    """Whether both are DNA, or both RNA. A target with neither T nor U may be either."""
    return strand.is_nucleic and {"T", "U"} & set(target) != {"T" if strand.is_rna else "U"}


def thread_strands(targets: Sequence[str], copies: Sequence[ChainCopy]) -> list[ThreadedChain]:
    """Give each strand in turn the target that fits best, one that has no strand yet if possible.

    A target is used again only on a further copy of its strand, or where it pairs with those before it.
    """
    built: list[ThreadedChain] = []
    carriers: dict[str, str] = {}  # for each target, the sequence of its first strand
    # The strands most like a target go first, since the others follow their register.
    sequences = {copy.chain.sequence for copy in copies}
    likeness = {strand: max(align(target, strand, nucleic=True).score for target in targets) for strand in sequences}
    for copy in sorted(copies, key=lambda copy: -likeness[copy.chain.sequence]):
        strand, sequence = copy.chain, copy.chain.sequence
        nucleotides = {at: atoms for at in strand.residues if (atoms := copy.atoms(at)).keys() >= _SUGAR}
        nucleotides = {at: atoms for at, atoms in nucleotides.items() if _base_frame(atoms)}
        complements = _complements(nucleotides, [residue for _, chain in built for residue in chain])
        carried = (target for target in targets if may_carry(strand, target))
        fits = (_register(target, sequence, list(nucleotides), complements) for target in carried)
        if allowed := [fit for fit in fits if fit.is_complementary or carriers.get(fit.target) in (None, sequence)]:
            best = max(allowed, key=lambda fit: fit.gain * (1 if fit.target in carriers else _UNUSED_BONUS))
            carriers.setdefault(best.target, sequence)
            built.append(ThreadedChain(best.target, _thread(best, strand, nucleotides)))
    return built


def _complements(nucleotides: dict[int, Atoms], earlier: Chain) -> dict[int, str]:
    """For each position that the template pairs with an earlier residue of the model, the base that would fit."""
    edges, complements = np.array([_pairing_atom(residue.template_atoms) for residue in earlier]), {}
    for position, atoms in nucleotides.items() if earlier else ():
        gaps = np.nan_to_num(distance_matrix(_pairing_atom(atoms)[None], edges)[0], nan=np.inf)
        if gaps.min() < _LONGEST_HYDROGEN_BOND:
            complements[position] = _COMPLEMENTS[earlier[gaps.argmin()].type.name[-1]]
    return complements


def _register(target: str, template: str, resolved: list[int], complements: dict[int, str]) -> _Register:
    """The alignment with most resolved, identical and complementary positions."""
    bases, template_bases = (np.array(list(sequence.replace("U", "T"))) for sequence in (target, template))
    gains = np.zeros((len(bases), len(template_bases)))
    gains[:, resolved] = _ALIGNED + _IDENTICAL * (bases[:, None] == template_bases[resolved])
    for position, complement in complements.items():
        gains[:, position] += _COMPLEMENTARY * (bases == complement)
    options = [align_without_gaps(gains)]
    if min(gains.shape) >= _SHORTEST_WITH_GAPS:
        options.append(align(target, template, nucleic=True).pairs)
    gain, pairs = max((sum(gains[pair] for pair in pairs), pairs) for pairs in options)
    fitting = [bases[i] == complements[j] for i, j in pairs if j in complements]
    return _Register(gain, pairs, target, len(fitting) >= 3 and sum(fitting) > 0.75 * len(fitting))


def _thread(register: _Register, strand: TemplateChain, nucleotides: dict[int, Atoms]) -> Chain:
    target = register.target
    prefix, bases = ("", target.replace("T", "U")) if strand.is_rna else ("D", target.replace("U", "T"))
    chain: Chain = []
    for i, j in register.pairs:
        if j in nucleotides and bases[i] in "ACGTU":
            residue = _nucleotide(prefix + bases[i], i + 1, nucleotides[j], bases[i] == strand.sequence[j])
            if not chain or chain[-1].number != i or _is_linked(chain[-1], residue):
                chain.append(residue)
    return chain


def _nucleotide(name: str, number: int, atoms: Atoms, is_same: bool) -> Residue:
    """Copy the sugar and the phosphate. Copy the base too, or else lay the new one in its plane."""
    residue = Residue.unplaced(name, number)
    residue.template_atoms, residue.similarity = atoms, 1.0 if is_same else 0.5
    base = residue.type.backbone_size
    residue.copy_atoms(residue.type.atoms[:base])
    sugar, glycosidic, ring = _base_frame(atoms)
    if is_same and atoms.keys() >= set(residue.type.atoms[base:]) and glycosidic.startswith("N"):
        residue.copy_atoms(residue.type.atoms[base:])
    else:
        axes = frame(atoms[sugar], atoms[glycosidic], atoms[ring])
        residue.xyz[base:] = atoms[glycosidic] + residue.type.rotamers[0] @ axes
    return residue


def _base_frame(atoms: Atoms) -> tuple[str, ...]:
    """The names of the glycosidic bond's atoms and of the next in the base's ring; none without a base."""
    for sugar, glycosidic, ring in _BASE_FRAMES:
        if {sugar, glycosidic, ring} <= {*atoms} and np.linalg.norm(atoms[sugar] - atoms[glycosidic]) < _LONGEST_BOND:
            return sugar, glycosidic, ring
    return ()


def _pairing_atom(atoms: Atoms) -> Floats:
    """The middle of the Watson-Crick edge."""
    return atoms.get("N1" if "N9" in atoms else "N3", np.full(3, np.nan))


def _is_linked(before: Residue, after: Residue) -> bool:
    return bool(np.linalg.norm(before.atom("O3'") - after.atom("P")) < _LONGEST_BOND)
