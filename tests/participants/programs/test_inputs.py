"""The expected files follow the makers' own pages: AlphaFold 3's docs/input.md, Boltz's docs/prediction.md,
Protenix's docs/infer_json_format.md, and the examples and readers of Chai, ColabFold and OpenFold3.
"""

import json

import yaml

from cameo_ops.domain.entries import Ligand, Polymer, PolymerType
from cameo_ops.participants.profile import OptIn
from cameo_ops.participants.programs.inputs import FORMATS
from cameo_ops.participants.query import make_query

POLYMERS = [
    Polymer("PVLSC", PolymerType.PEPTIDE, "(HY3)VLSC"),
    Polymer("GACC", PolymerType.DNA, "(6OG)(DA)(DC)(DC)"),
    Polymer("AGCU", PolymerType.RNA),
]
LIGANDS = [Ligand("A1ABC", smiles=r"C/C=C\C#N"), Ligand("MG", "InChI=1S/Mg/q+2"), Ligand("ATP")]
QUERY = make_query("week_1", POLYMERS, LIGANDS, tuple(OptIn)).with_copies([2, 1, 1], [1, 2, 1])


def written(name, query):
    file = FORMATS[name].input_for(query)
    return file and file.text


def test_alphafold3():
    assert json.loads(written("alphafold3", QUERY)) == {
        "name": "week_1",
        "modelSeeds": [1],
        "sequences": [
            {
                "protein": {
                    "id": ["A", "B"],
                    "sequence": "PVLSC",
                    "modifications": [{"ptmType": "HY3", "ptmPosition": 1}],
                }
            },
            {
                "dna": {
                    "id": ["C"],
                    "sequence": "GACC",
                    "modifications": [{"modificationType": "6OG", "basePosition": 1}],
                }
            },
            {"rna": {"id": ["D"], "sequence": "AGCU"}},
            {"ligand": {"id": ["E"], "smiles": r"C/C=C\C#N"}},
            {"ligand": {"id": ["F", "G"], "ccdCodes": ["MG"]}},
            {"ligand": {"id": ["H"], "ccdCodes": ["ATP"]}},
        ],
        "dialect": "alphafold3",
        "version": 1,
    }


def test_boltz():
    assert yaml.safe_load(written("boltz", QUERY)) == yaml.safe_load(r"""
        version: 1
        sequences:
          - protein: {id: [A, B], sequence: PVLSC, modifications: [{position: 1, ccd: HY3}]}
          - dna: {id: [C], sequence: GACC, modifications: [{position: 1, ccd: 6OG}]}
          - rna: {id: [D], sequence: AGCU}
          - ligand: {id: [E], smiles: 'C/C=C\C#N'}
          - ligand: {id: [F, G], ccd: MG}
          - ligand: {id: [H], ccd: ATP}
    """)


def test_names_that_yaml_reads_as_numbers_or_booleans_stay_text():
    query = make_query("big", POLYMERS[:1], [Ligand("NO"), Ligand("017")], tuple(OptIn)).with_copies([800], [1, 1])
    chain, first, second = yaml.safe_load(written("boltz", query))["sequences"]
    assert (first["ligand"]["ccd"], second["ligand"]["ccd"]) == ("NO", "017")
    assert len({name for name in chain["protein"]["id"] if name.isupper()}) == 800


def test_chai():
    assert written("chai", QUERY).split() == [
        *(">protein|name=A", "(HY3)VLSC", ">protein|name=B", "(HY3)VLSC", ">dna|name=C", "(6OG)ACC"),
        *(
            ">rna|name=D",
            "AGCU",
            ">ligand|name=E",
            r"C/C=C\C#N",
            ">ligand|name=F",
            "[Mg+2]",
            ">ligand|name=G",
            "[Mg+2]",
        ),
    ]


def test_colabfold_holds_only_proteins():
    assert written("colabfold", QUERY) is None
    assert written("colabfold", QUERY.with_copies([2, 0, 0], [1, 1, 1])) == ">week_1\nPVLSC:PVLSC\n"


def test_fasta_has_brackets_only_for_whoever_takes_them():
    assert (
        written("fasta", make_query("T", POLYMERS[:2], LIGANDS, ["protein"])) == ">T_1 peptide\nPVLSC\n>T_2 dna\nGACC\n"
    )
    assert written("fasta", make_query("T", POLYMERS[:1], [], ["noncanonical"])) == ">T_1 peptide\n(HY3)VLSC\n"


def test_protenix():
    assert json.loads(written("protenix", QUERY)) == [
        {
            "name": "week_1",
            "sequences": [
                {
                    "proteinChain": {
                        "sequence": "PVLSC",
                        "count": 2,
                        "modifications": [{"ptmType": "CCD_HY3", "ptmPosition": 1}],
                    }
                },
                {
                    "dnaSequence": {
                        "sequence": "GACC",
                        "count": 1,
                        "modifications": [{"modificationType": "CCD_6OG", "basePosition": 1}],
                    }
                },
                {"rnaSequence": {"sequence": "AGCU", "count": 1}},
                {"ligand": {"ligand": r"C/C=C\C#N", "count": 1}},
                {"ligand": {"ligand": "CCD_MG", "count": 2}},
                {"ligand": {"ligand": "CCD_ATP", "count": 1}},
            ],
        }
    ]


def test_openfold3():
    chains = [
        {
            "molecule_type": "protein",
            "chain_ids": ["A", "B"],
            "sequence": "PVLSC",
            "non_canonical_residues": {"1": "HY3"},
        },
        {"molecule_type": "dna", "chain_ids": ["C"], "sequence": "GACC", "non_canonical_residues": {"1": "6OG"}},
        {"molecule_type": "rna", "chain_ids": ["D"], "sequence": "AGCU"},
        {"molecule_type": "ligand", "chain_ids": ["E"], "smiles": r"C/C=C\C#N"},
        {"molecule_type": "ligand", "chain_ids": ["F", "G"], "ccd_codes": ["MG"]},
        {"molecule_type": "ligand", "chain_ids": ["H"], "ccd_codes": ["ATP"]},
    ]
    assert json.loads(written("openfold3", QUERY)) == {"queries": {"week_1": {"chains": chains}}}


def test_a_change_is_said():
    query = make_query("T", [Polymer("MSV", PolymerType.PEPTIDE, "M(A1ZZZ)V")], [], tuple(OptIn))
    assert written("fasta", query) == ">T_1 peptide\nM(A1ZZZ)V\n"
    assert FORMATS["fasta"].input_for(query).changes == ()
    assert written("chai", query) == ">protein|name=A\nMSV\n"
    assert "the residue A1ZZZ is sent as its parent S" in FORMATS["chai"].input_for(query).changes[0]


def test_openfold3_gets_no_metal_complex_by_id():
    """It builds every component with RDKit, and raises if that fails."""
    ligands = [Ligand("NCO", "InChI=1S/Co.6H3N/h;6*1H3/q+3;;;;;;"), Ligand("OEX"), Ligand("ZN")]
    query = make_query("T", POLYMERS[:1], ligands, tuple(OptIn))
    file = FORMATS["openfold3"].input_for(query)
    chains = json.loads(file.text)["queries"]["T"]["chains"][1:]
    assert [chain.get("smiles") or chain["ccd_codes"] for chain in chains] == ["N.N.N.N.N.N.[Co+3]", ["ZN"]]
    assert "OEX is left out" in file.changes[0]
    assert not FORMATS["boltz"].input_for(query).changes
