"""What force fields, modelling programs and PDB format 2 call residues and atoms, by the dictionary's names for them.

Many of these names are also those of other components, so `readings` believes one only where the atoms bear it out.
"""

import re

_TWENTY = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL"
AMINO_ACIDS = tuple(_TWENTY.split())
DEOXY = {"A": "DA", "C": "DC", "G": "DG", "I": "DI", "U": "DU"}
STANDARD_RESIDUES = frozenset({*AMINO_ACIDS, *DEOXY, *DEOXY.values(), "DT"})

# States of protonation and bonding, in Amber, CHARMM, GROMACS, HADDOCK, Maestro, PDB2PQR and Rosetta.
_STATES = {
    "ARG": "ARN ARGN AR0",
    "ASN": "ASN1",
    "ASP": "ASH ASPH ASPP ASP1 AS0 AS4",
    "CYS": "CYX CYM CYN CYSH CYS1 CYS2 CYD CYZ CYV CYF CYC CFE CYT CY-",
    "GLN": "QLN",
    "GLU": "GLH GLUH GLUP GL0 GL4",
    "HIS": "HID HIE HIP HSD HSE HSP HSH HIH HISA HISB HISD HISE HISH HISP HIS1 HIS2 HIS+ HIS_D HI+",
    "LYS": "LYN LYP LSN LYSH LYSN LY0",
    "TYR": "TYM TYO TY-",
}
# Amber puts N or C before the first and the last residue of a chain.
_AMINO_ACIDS = {
    standard: " ".join(end + name for name in (standard, *_STATES.get(standard, "").split()) for end in ("", "N", "C"))
    for standard in AMINO_ACIDS
}
# Amber puts 5 or 3 after the first and the last nucleotide, and N after a lone one. A name of DNA stands for RNA if
# the residue has O2'. Whether a name of RNA stands for DNA depends on the strand, and is left to `names`.
_NUCLEOTIDES = {
    standard: " ".join([names, *(stem + end for stem in stems.split() for end in ("", "5", "3", "N"))])
    for standard, stems, names in (
        ("A", "A RA", "ADE RAD RADE DA"),
        ("C", "C RC", "CYT RCY RCYT DC"),
        ("G", "G RG", "GUA RGU RGUA DG"),
        ("U", "U RU", "URA URI DU DT"),
        ("DA", "DA", "DAD DADE"),
        ("DC", "DC", "DCY DCYT"),
        ("DG", "DG", "DGU DGUA"),
        ("DT", "DT T", "THY DTH DTHY"),
    )
}
# CHARMM and GROMOS put D before the name of a mirror image.
_MIRRORED = "DAL DAR DSG DAS DCY DGN DGL GLY DHI DIL DLE DLY MED DPN DPR DSN DTH DTR DTY DVA"
_D_AMINO_ACIDS = {mirrored: f"D{name}" for mirrored, name in zip(_MIRRORED.split(), AMINO_ACIDS, strict=True)}
_OTHERS = {
    "ALA": "NAL CAL",  # cut to three letters; a longer side chain tells by itself what it is
    "GLY": "NGL CGL",
    "SEP": "S1P S2P SP1 SP2 SER",  # CHARMM patches a phosphate on, and keeps the name
    "TPO": "T1P T2P THP THP1 THP2 TOP THR",
    "PTR": "Y1P Y2P TP1 TP2 TYP TYR",
    "HIP": "H1D H2D",
    "NEP": "H1E H2E",
    "MSE": "MET",
    "DHI": "DHSD DHSE DHSP",
    "HYP": "NHYP CHYP",
    "PCA": "PGLU PGL",
    "ABA": "ABU",
    "MLE": "MELEU MELE",
    "MVA": "MEVAL MEVA",
    "NME": "NMA NAC CT3 N-M",
    "NH2": "NHE CT2 CTN",
    "HEM": "HEME",
}

_WATERS = (
    "HOH DOD D2O H2O H2OE OH2 OHH WAT SOL SPC SPCE OPC OPC3 SWM4 HO4 HO5 TIP TIP2 TIP3 TIP4 TIP5 TIP3P TIP4P TIP5P"
    " TP3 TP3M TP4 TP5 T3H T3P T4P T4E T5P"
)
WATERS = frozenset(_WATERS.split())
WATER_OXYGENS = frozenset({"O", "OW", "OW1", "OH2", "O1", "OH"})
# Any other ion is called by its element, perhaps with its charge: NA+, MG2, ZN2+.
IONS = {"SOD": "NA", "POT": "K", "CLA": "CL", "CAL": "CA", "LIT": "LI", "RUB": "RB", "CES": "CS", "BAR": "BA"}
IONS |= {"ZN2": "ZN", "I": "IOD", "CU+": "CU1", "CU1+": "CU1", "FE2+": "FE2"}

# Atoms by the kind of chain, and then by residue. The dictionary's own alternatives, such as C5M, come on top of them.
_ATOMS = {
    "protein": {"O": "OC1 OT1 OCT1 O1 O'", "OXT": "OC2 OT2 OCT2 O2 O'' O\" OT"},
    "nucleic": {"OP1": "O1P", "OP2": "O2P", "OP3": "O3P O5T", "O4'": "O1'"},
    "ASN": {"OD1": "OD", "ND2": "ND"},
    "CYS": {"CB": "1CB 2CB", "SG": "SG1 1SG 2SG"},
    "GLN": {"OE1": "OE", "NE2": "NE"},
    "ILE": {"CD1": "CD"},
    "DIL": {"CD1": "CD"},
    "SER": {"OG": "OG1"},
    "THR": {"OG1": "OG", "CG2": "CG"},
    "MSE": {"SE": "SD SED"},
    "HYP": {"CD": "CD2", "OD1": "OE"},
    "SEP": {"O1P": "OP1", "O2P": "OP2", "O3P": "OP3 OT"},
    "TPO": {"O1P": "OP1", "O2P": "OP2", "O3P": "OP3 OT"},
    "PTR": {"P": "P1", "O1P": "OP1 O2", "O2P": "OP2 O3", "O3P": "OP3 O4 OT"},
    "DT": {"C7": "C5A"},
    "ACE": {"C": "CY", "O": "OY", "CH3": "CA CAY"},
    "NME": {"N": "NT", "C": "CH3 CA CT CAT"},
    "NH2": {"N": "NT"},
}
CAPS = frozenset({"ACE", "NME", "NH2"})

# Hydrogen; deuterium and Drude particles; lone pairs; the virtual sites of GROMACS and of water models; the
# pseudo-atoms of NMR programs; and Rosetta's virtual atoms and centroids.
NOT_HEAVY = re.compile(r"\d*[HD].*|[LE]P.*|M([CNW].*)?|OM|Q.*|V.*|NV|CAV|OV[LU]\d|CEN")


def _meanings(*tables: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """Turn tables round, so that each name leads to all that it may stand for."""
    meanings: dict[str, tuple[str, ...]] = {}
    for table in tables:
        for standard, names in table.items():
            for name in set(names.split()) - {standard}:
                meanings[name] = (*meanings.get(name, ()), standard)
    return meanings


RESIDUES = _meanings(_AMINO_ACIDS, _NUCLEOTIDES, _D_AMINO_ACIDS, _OTHERS)
ATOMS = {
    owner: {name: standard for standard, names in table.items() for name in names.split()}
    for owner, table in _ATOMS.items()
}
