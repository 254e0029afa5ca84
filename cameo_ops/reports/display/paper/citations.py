"""The papers that a report's methods may cite."""

from collections.abc import Iterable
from dataclasses import dataclass

from cameo_ops.reports.display.latex import escaped

_OTHERS = "others"  # BibTeX's word


@dataclass(frozen=True)
class Citation:
    authors: str  # as "Family, Initials", with semicolons between them
    year: int
    title: str
    journal: str
    doi: str
    volume: str = ""
    pages: str = ""

    @property
    def short(self) -> str:
        """As in "Basu and Wallner 2016"."""
        names = [author.partition(",")[0] for author in self.authors.split("; ")]
        who = f"{names[0]} et al." if len(names) > 2 or _OTHERS in names else " and ".join(names)
        return f"{who} {self.year}"

    @property
    def full(self) -> str:
        authors = self.authors.replace(",", "").replace(";", ",").replace(f", {_OTHERS}", " et al.")
        where = ", ".join(filter(None, (f"{self.journal} {self.volume}".strip(), self.pages)))
        return f"{authors} ({self.year}). {self.title}{'.' * self.title[-1].isalnum()} {where}. doi:{self.doi}"

    def bibtex(self, key: str) -> str:
        fields = {
            "author": escaped(self.authors.replace(";", " and")),
            "title": f"{{{escaped(self.title)}}}",  # the braces keep its capitals
            "journal": self.journal,
            "year": self.year,
            "volume": self.volume,
            "pages": escaped(self.pages),
            "doi": self.doi,
        }
        return (
            f"@article{{{key},\n"
            + "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items() if text)
            + "}\n"
        )


CITATIONS = {
    "cameo": Citation(
        "Robin, X.; others",
        2021,
        "Continuous Automated Model EvaluatiOn (CAMEO): perspectives on the future of fully automated evaluation of "
        "structure prediction methods",
        "Proteins",
        "10.1002/prot.26213",
        "89",
        "1977–1986",
    ),
    "lddt": Citation(
        "Mariani, V.; Biasini, M.; Barbato, A.; Schwede, T.",
        2013,
        "lDDT: a local superposition-free score for comparing protein structures and models using distance difference "
        "tests",
        "Bioinformatics",
        "10.1093/bioinformatics/btt473",
        "29",
        "2722–2728",
    ),
    "dockq": Citation(
        "Basu, S.; Wallner, B.",
        2016,
        "DockQ: a quality measure for protein-protein docking models",
        "PLoS ONE",
        "10.1371/journal.pone.0161879",
        "11",
        "e0161879",
    ),
    "bisyrmsd": Citation(
        "Robin, X.; Studer, G.; Durairaj, J.; others",
        2023,
        "Assessment of protein-ligand complexes in CASP15",
        "Proteins",
        "10.1002/prot.26601",
        "91",
        "1811–1821",
    ),
    "posebusters": Citation(
        "Buttenschoen, M.; Morris, G. M.; Deane, C. M.",
        2024,
        "PoseBusters: AI-based docking methods fail to generate physically valid poses or generalise to novel "
        "sequences",
        "Chemical Science",
        "10.1039/D3SC04185A",
        "15",
        "3130–3139",
    ),
    "runs_n_poses": Citation(
        "Škrinjar, P.; Eberhardt, J.; others",
        2025,
        "Have protein-ligand co-folding methods moved beyond memorisation?",
        "bioRxiv",
        "10.1101/2025.02.03.636309",
    ),
    "foldbench": Citation(
        "Xu, S.; Feng, Q.; Qiao, L.; Wu, H.; Shen, T.; Cheng, Y.; Zheng, S.; Sun, S.",
        2025,
        "Benchmarking all-atom biomolecular structure prediction with FoldBench",
        "Nature Communications",
        "10.1038/s41467-025-67127-3",
        "17",
        "442",
    ),
    "tm_score": Citation(
        "Zhang, Y.; Skolnick, J.",
        2004,
        "Scoring function for automated assessment of protein structure template quality",
        "Proteins",
        "10.1002/prot.20264",
        "57",
        "702–710",
    ),
    "gdt_ts": Citation(
        "Zemla, A.",
        2003,
        "LGA: a method for finding 3D similarities in protein structures",
        "Nucleic Acids Research",
        "10.1093/nar/gkg571",
        "31",
        "3370–3374",
    ),
    "ipsae": Citation(
        "Dunbrack, R. L.",
        2025,
        "Rēs ipSAE loquunt: what's wrong with AlphaFold's ipTM score and how to fix it",
        "bioRxiv",
        "10.1101/2025.02.10.637595",
    ),
    "pdockq": Citation(
        "Bryant, P.; Pozzati, G.; Elofsson, A.",
        2022,
        "Improved prediction of protein-protein interactions using AlphaFold2",
        "Nature Communications",
        "10.1038/s41467-022-28865-w",
        "13",
        "1265",
    ),
    "pdockq2": Citation(
        "Zhu, W.; Shenoy, A.; Kundrotas, P.; Elofsson, A.",
        2023,
        "Evaluation of AlphaFold-Multimer prediction on multi-chain protein complexes",
        "Bioinformatics",
        "10.1093/bioinformatics/btad424",
        "39",
        "btad424",
    ),
    "lis": Citation(
        "Kim, A.-R.; Hu, Y.; Comjean, A.; Rodiger, J.; Mohr, S. E.; Perrimon, N.",
        2024,
        "Enhanced protein-protein interaction discovery via AlphaFold-Multimer",
        "bioRxiv",
        "10.1101/2024.02.19.580970",
    ),
}


def cited_in(text: str) -> dict[str, Citation]:
    """The papers that a text names, in the order of their authors."""
    cited: Iterable[tuple[str, Citation]] = (item for item in CITATIONS.items() if item[1].short in text)
    return dict(sorted(cited, key=lambda item: item[1].short.replace("Š", "S")))
