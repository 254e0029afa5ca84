"""Find the variable domains of antibodies in a sequence, by their likeness to the frameworks of known families."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cameo_ops.domain.inventory import AntibodyChain
from cameo_ops.scoring.matching.alignment import Alignment, ChainSequence, pair_residues
from cameo_ops.structure.arrays import Indices

# The four framework regions of a germline of each family. The three loops lie between them.
_HEAVY = (
    "QVQLVQSGAEVKKPGASVKVSCKAS MHWVRQAPGQGLEWMG YAQKFQGRVTMTRDTSTSTVYMELSSLRSEDTAVYYCAR WGQGTLVTVSS",  # human VH1
    "QITLKESGPTLVKPTQTLTLTCTFS VGWIRQPPGKALEWLA YSPSLKSRLTITKDTSKNQVVLTMTNMDPVDTATYYCAH WGQGTLVTVSS",  # human VH2
    "EVQLLESGGGLVQPGGSLRLSCAAS MSWVRQAPGKGLEWVS YADSVKGRFTISRDNSKNTLYLQMNSLRAEDTAVYYCAK WGQGTLVTVSS",  # human VH3
    "QVQLQESGPGLVKPSETLSLTCTVS WSWIRQPPGKGLEWIG YNPSLKSRVTISVDTSKNQFSLKLSSVTAADTAVYYCAR WGQGTTVTVSS",  # human VH4
    "EVQLVQSGAEVKKPGESLKISCKGS IGWVRQMPGKGLEWMG YSPSFQGQVTISADKSISTAYLQWSSLKASDTAMYYCAR WGQGTMVTVSS",  # human VH5
    "QVQLQQPGAELVKPGASVKLSCKAS MHWVKQRPGQGLEWIG YNEKFKSKATLTVDKSSSTAYMQLSSLTSEDSAVYYCAR WGQGTTLTVSS",  # mouse VH1
    "QVQLKESGPGLVAPSQSLSITCTVS VHWVRQPPGKGLEWLG YNSALMSRLSISKDNSKSQVFLKMNSLQTDDTAMYYCAR WGQGTSVTVSS",  # mouse VH2
    "DVQLQESGPGLVKPSQSLSLTCTVT WNWIRQFPGNKLEWMG YNPSLKSRISITRDTSKNQFFLQLNSVTTEDTATYYCAR WGQGTLVTVSA",  # mouse VH3
    "QIQLVQSGPELKKPGETVKISCKAS MNWVKQAPGKGLKWMG YADDFKGRFAFSLETSASTAYLQINNLKNEDTATYFCAR WGAGTTVTVSS",  # mouse VH9
    "QSVEESGGRLVTPGTPLTLTCTVS MSWVRQAPGKGLEWIG YASWAKGRFTISKTSTTVDLKITSPTTEDTATYFCAR WGPGTLVTVSS",  # rabbit
    "QVQLVESGGGLVQAGGSLRLSCAAS MGWFRQAPGKEREFVA YADSVKGRFTISRDNAKNTVYLQMNSLKPEDTAVYYCAA WGQGTQVTVSS",  # VHH
    "ARVDQTPRSVTKETGESLTINCVLR STCWYRKK ESISKGGRYVETVNSGSKSFSLRINDLTVEDGGTYRC GDGTAVTVN",  # shark VNAR
)
_LIGHT = (
    "DIQMTQSPSSLSASVGDRVTITCRAS LNWYQQKPGKAPKLLIY SLQSGVPSRFSGSGSGTDFTLTISSLQPEDFATYYC FGQGTKVEIK",  # human VK1
    "DIVMTQSPLSLPVTPGEPASISCRSS LDWYLQKPGQSPQLLIY NRASGVPDRFSGSGSGTDFTLKISRVEAEDVGVYYC FGQGTKLEIK",  # human VK2
    "EIVLTQSPGTLSLSPGERATLSCRAS LAWYQQKPGQAPRLLIY SRATGIPDRFSGSGSGTDFTLTISRLEPEDFAVYYC FGGGTKVEIK",  # human VK3
    "QIVLTQSPAIMSASPGEKVTMTCSAS MHWYQQKSGTSPKRWIY KLASGVPARFSGSGSGTSYSLTISSMEAEDAATYYC FGAGTKLELK",  # mouse VK4
    "DILLTQSPAILSVSPGERVSFSCRAS IHWYQQRTNGSPRLLIK ESISGIPSRFSGSGSGTDFTLSINSVESEDIADYYC FGSGTKLEIK",  # mouse VK5
    "DVVMTQTPASVSEPVGGTVTIKCQAS LAWYQQKPGQPPKLLIY TLASGVPSRFKGSGSGTEFTLTISDLECADAATYYC FGGGTEVVVK",  # rabbit VK
    "QSVLTQPPSASGTPGQRVTISCSGS VNWYQQLPGTAPKLLIY QRPSGVPDRFSGSKSGTSASLAISGLQSEDEADYYC FGGGTKLTVL",  # human VL1
    "QSALTQPASVSGSPGQSITISCTGT VSWYQQHPGKAPKLMIY NRPSGVSNRFSGSKSGNTASLTISGLQAEDEADYYC FGTGTKVTVL",  # human VL2
    "SYELTQPPSVSVSPGQTASITCSGD ACWYQQKPGQSPVLVIY KRPSGIPERFSGSNSGNTATLTISGTQAMDEADYYC FGGGTKLTVL",  # human VL3
    "QLVLTQSPSASASLGASVKLTCTLS IAWHQQQPEKGPRYLMK SKGDGIPDRFSGSSSGAERYLTISSLQSEDEADYYC FGGGTKLTVL",  # human VL4
    "QAVVTQESALTTSPGETVTLTCRSS ANWVQEKPDHLFTGLIG NRAPGVPARFSGSLIGDKAALTITGAQTEDEAIYFC FGGGTKLTVL",  # mouse VL1
)
_LOOPS = {AntibodyChain.HEAVY: (8, 9, 10), AntibodyChain.LIGHT: (7, 3, 9)}  # their usual lengths

LEAST_IDENTITY = 0.5  # T-cell receptors reach about 0.43, and the most mutated antibodies fall to about 0.57
_WORD, _FEWEST_WORDS, _SPAN = 4, 8, 110  # a domain shares so many words with the frameworks, within so many residues
_MARGIN = 70  # residues on either side of such a stretch that may still belong to the domain
_FAMILIES_TRIED = 4  # those that share the most words


@dataclass(frozen=True)
class VariableDomain:
    """One variable domain of a chain. Positions count from 0."""

    kind: AntibodyChain  # HEAVY or LIGHT
    start: int
    end: int
    face: tuple[int, ...]  # the second and fourth framework region, by which a heavy and a light domain pair
    identity: float  # with the closest framework


class _Family(NamedTuple):
    kind: AntibodyChain
    sequence: ChainSequence  # with X for each residue of a loop
    region: Indices  # of each position: 1 to 4, or 0 in a loop
    words: frozenset[str]


def antibody_chain(sequence: str) -> AntibodyChain | None:
    """Which variable domains a protein has, or None if it is no antibody."""
    kinds = {domain.kind for domain in variable_domains(sequence)}
    return AntibodyChain.BOTH if len(kinds) > 1 else next(iter(kinds), None)


@lru_cache(maxsize=4096)
def variable_domains(sequence: str) -> tuple[VariableDomain, ...]:
    """The variable domains of a protein, in their order. One that shares few words with them is not even aligned."""
    known = _all_words()
    hits = np.array([at for at in range(len(sequence)) if sequence[at : at + _WORD] in known], np.int64)
    domains: list[VariableDomain] = []
    while len(hits) >= _FEWEST_WORDS:
        counts = np.searchsorted(hits, hits + _SPAN) - np.arange(len(hits))
        if counts.max() < _FEWEST_WORDS:
            break
        densest = hits[counts.argmax() :][: counts.max()]
        first, last = int(densest[0]), int(densest[-1])
        start = max([first - _MARGIN, 0, *(domain.end for domain in domains if domain.end <= first)])
        end = min([last + _MARGIN, *(domain.start for domain in domains if domain.start > first)])
        if domain := _best_domain(sequence[start:end], start):
            domains.append(domain)
            first, last = domain.start, domain.end - 1
        is_left = (hits < first) | (hits > last)
        hits = hits[is_left] if not is_left.all() else np.setdiff1d(hits, densest)
    return tuple(sorted(domains, key=lambda domain: domain.start))


def _best_domain(letters: str, offset: int) -> VariableDomain | None:
    """The domain that is most like a framework, in a stretch that starts at `offset` of its chain."""
    stretch, words = ChainSequence.numbered_from_one(letters, nucleic=False), _words(letters)
    families = sorted(_families(), key=lambda family: -len(family.words & words))[:_FAMILIES_TRIED]
    best = max((_aligned(family, stretch, offset) for family in families), key=lambda domain: domain.identity)
    return best if best.identity >= LEAST_IDENTITY else None


def _aligned(family: _Family, stretch: ChainSequence, offset: int) -> VariableDomain:
    pairing = pair_residues(family.sequence, stretch, Alignment.SEQUENCE)
    region, positions = family.region[pairing.first], pairing.second + offset
    is_same = (family.sequence.codes[pairing.first] == stretch.codes[pairing.second]) & (region > 0)
    face = tuple(positions[(region == 2) | (region == 4)].tolist())
    identity = float(is_same.sum() / np.count_nonzero(family.region))
    return VariableDomain(family.kind, int(positions[0]), int(positions[-1]) + 1, face, identity)


def _words(letters: str) -> frozenset[str]:
    return frozenset(letters[at : at + _WORD] for at in range(len(letters) - _WORD + 1))


@cache
def _families() -> list[_Family]:
    families = []
    for kind, frameworks in ((AntibodyChain.HEAVY, _HEAVY), (AntibodyChain.LIGHT, _LIGHT)):
        for regions in map(str.split, frameworks):
            parts = list(zip(regions, (*_LOOPS[kind], 0), strict=True))
            sequence = ChainSequence.numbered_from_one("".join(text + "X" * loop for text, loop in parts), False)
            region = np.concatenate([[n] * len(text) + [0] * loop for n, (text, loop) in enumerate(parts, 1)])
            families.append(_Family(kind, sequence, region, frozenset().union(*map(_words, regions))))
    return families


@cache
def _all_words() -> frozenset[str]:
    return frozenset().union(*(_words(region) for text in (*_HEAVY, *_LIGHT) for region in text.split()))
