"""Antibodies are found by sequence, joined by structure, and scored as one partner."""

import random
import re

import pytest

from cameo_ops.scoring import prepare_reference, score
from cameo_ops.scoring.inventory import inventory
from cameo_ops.scoring.variable_domains import antibody_chain, variable_domains
from tests.scoring import antibodies as known
from tests.scoring.antibodies import ANTIGEN, HEAVY, LIGHT, NANOBODY, sheet

VH, VL = HEAVY[:120], LIGHT[:107]
TAGGED = "MHHHHHHGS" + NANOBODY  # in a sheet it faces a light domain too, but less fully than VH does
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
KINDS = {
    "heavy": ["HEAVY", "NANOBODY", "MUTATED_HEAVY"],
    "light": ["LIGHT", "CHICKEN_LIGHT"],
    "both": ["SCFV", "RABBIT_SCFV", "DIABODY"],
    None: ["TCR_ALPHA", "TCR_BETA", "ANTIGEN", "FC"],
}


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for kind, names in KINDS.items() for name in names])
def test_a_chain_is_what_its_entry_says(name, kind):
    assert antibody_chain(getattr(known, name)) == kind


@pytest.mark.parametrize("sequence", ["", "W", "X" * 300, VH[:35], HEAVY[120:], "WGQGTLVTVSS" * 40])
def test_scraps_and_constant_domains_are_no_antibody(sequence):
    assert antibody_chain(sequence) is None


@pytest.mark.parametrize("seed", range(20))
def test_every_domain_of_a_fusion_is_found_where_it_lies(seed):
    draw, sequence, expected = random.Random(seed), "", []
    for _ in range(draw.randint(1, 5)):
        sequence += draw.choice(["", "GGGGS" * 3, ANTIGEN, known.TCR_BETA, "".join(draw.choices(AMINO_ACIDS, k=300))])
        kind, domain = draw.choice([("heavy", VH), ("light", VL), ("heavy", NANOBODY[1:116])])
        expected.append((kind, len(sequence), len(sequence) + len(domain)))
        sequence += "".join(draw.choice(AMINO_ACIDS) if draw.random() < 0.1 else letter for letter in domain)
    found = variable_domains(sequence)
    assert [domain.kind for domain in found] == [kind for kind, _, _ in expected]
    assert all(
        start - 5 <= min(d.face) < max(d.face) < end + 5 for d, (_, start, end) in zip(found, expected, strict=True)
    )


LAYOUTS = {
    "two Fabs, written apart": (
        {"H": [(HEAVY, 0)], "I": [(HEAVY, 10)], "M": [(LIGHT, 11)], "L": [(LIGHT, 1)], "A": [(ANTIGEN, 2)]},
        [("H+L", "A")],
    ),
    "a nanobody on a Fab": ({"N": [(TAGGED, 1.8)], "H": [(HEAVY, 0)], "L": [(LIGHT, 0.8)]}, [("N", "H+L")]),
    "a nanobody on the light half of an scFv": (
        {"S": [(VH + "GGGGS" * 3, 0), (VL, 0.8)], "N": [(TAGGED, 1.8)]},
        [("S", "N")],
    ),
    "a diabody": (
        {"D": [(VH, 0), (VL, 11)], "E": [(VH, 10), (VL, 1)], "A": [(ANTIGEN, 2)]},
        [("D+E", "A")],
    ),
    "two nanobodies": ({"N": [(NANOBODY, 0)], "O": [(NANOBODY, 1)]}, [("N", "O")]),
    "a Fab alone": ({"H": [(HEAVY, 0)], "L": [(LIGHT, 1)]}, []),
    "a T-cell receptor": ({"D": [(known.TCR_ALPHA, 0)], "E": [(known.TCR_BETA, 1)], "A": [(ANTIGEN, 2)]}, []),
}


@pytest.mark.parametrize(("chains", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_chains_whose_domains_pair_are_one_side(write, chains, expected):
    path = write(sheet(**chains))
    reference = prepare_reference(path, sequences=[])
    result = score(path, reference, scores=["dockq_ave"])
    assert [interface.reference_chains for interface in result.antibody_interfaces] == expected
    assert [interface.names for interface in inventory(reference).assemblies[0].antibody_interfaces] == expected


def test_the_values_are_those_of_named_partners_whatever_partners_are_named(write):
    reference = write(sheet(H=[(VH, 0)], L=[(VL, 1)], A=[(ANTIGEN, 2)]))
    model = write(sheet(H=[(VH, 0)], L=[(VL, 1.1)], A=[(ANTIGEN, 2.3)]))
    plain, named, otherwise = (
        score(model, reference, scores=["dockq_ave", "ilddt"], partners=partners)
        for partners in ([], [("H", "L")], [("L", "A")])
    )
    assert plain.antibody_interfaces == named.interfaces == otherwise.antibody_interfaces
    assert 0 < plain.antibody_interfaces[0].scores["ilddt"] < 1
    assert [interface.reference_chains for interface in plain.interfaces] == [("H", "L"), ("L", "A")]


def test_sampled_chains_of_the_pdb_are_what_their_descriptions_say(test_data):
    lines = next(test_data.glob("pdb-sample/holdings/pdb_seqres*")).read_text().splitlines()
    kinds = {title.split("  ")[1]: antibody_chain(text) for title, text in zip(lines[::2], lines[1::2], strict=True)}
    is_named = re.compile(r"antibody|nanobody|\bfab\b|vhh|scfv|\bfv\b", re.IGNORECASE).search
    assert [title for title, kind in kinds.items() if is_named(title) and not kind] == []
    found = {title: kind for title, kind in kinds.items() if kind}
    assert len(found) > 30
    assert [title for title, kind in found.items() if not is_named(title) and kind not in title.lower()] == ["7F"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [("1igt", {("A", "B"), ("C", "D")}), ("3nig", {("E", "F"), ("G", "H")}), ("7eow", {("B",)}), ("3mrp", set())],
)
def test_the_antibodies_of_real_entries(test_data, name, expected):
    path = next(test_data.glob(f"pdb-sample/archive/**/{name}.cif.gz"))
    (assembly,) = inventory(prepare_reference(path, assembly="none")).assemblies
    chains = {chain.name for chain in assembly.chains if chain.antibody}
    assert {side for row in assembly.antibody_interfaces for side in row.sides if side[0] in chains} == expected
