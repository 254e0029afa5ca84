"""The scores of one chain or interface equal those of files that hold nothing else."""

import pytest
from pytest import approx

from cameo_ops.scoring import score
from tests.scoring.structures import assemble, bend, docked_dimer, entry, move, ring, shuffled, strands

OF_CHAINS = ["lddt", "tm_score", "gdt_ts", "rmsd"]
OF_INTERFACES = ["dockq_ave", "ilddt"]


def only(structure, names):
    return assemble({name: structure[0][name] for name in names})


@pytest.fixture
def pieces():
    """A protease in three chains with its peptide, and a bent model in which some equivalent atoms change names."""
    protease, peptide = entry("4zhl")[0]
    reference = assemble({"A": protease[:78], "B": protease[80:158], "C": protease[160:], "P": peptide})
    model = bend(reference.clone(), 1.2)
    names = {"OD1": "OD2", "OD2": "OD1", "CG1": "CG2", "CG2": "CG1"}
    for site in model[0].all():
        if site.residue.name in ("ASP", "VAL") and site.residue.seqid.num % 2:
            site.atom.name = names.get(site.atom.name, site.atom.name)
    return [structure.make_pdb_string() for structure in (model, reference)]


def cut(text, chains):
    return "".join(line for line in text.splitlines(keepends=True) if line.startswith("ATOM") and line[21] in chains)


def test_an_interface_has_the_ilddt_of_its_two_chains_alone(write, pieces):
    result = score(*map(write, pieces), scores=OF_INTERFACES)
    assert len({interface.scores["ilddt"] for interface in result.interfaces}) >= 4
    for interface in result.interfaces:
        alone = score(*(write(cut(text, interface.reference_chains)) for text in pieces), scores=OF_INTERFACES)
        assert alone.interfaces[0].scores["ilddt"] == alone.scores["ilddt"]
        assert interface.scores["ilddt"] == approx(alone.scores["ilddt"], abs=1e-5)


def test_a_kind_has_the_ilddt_of_its_chains_alone(write, pieces):
    kinds = score(*map(write, pieces), scores=OF_INTERFACES).interface_kinds
    proteins = score(*(write(cut(text, "ABC")) for text in pieces), scores=OF_INTERFACES)
    assert kinds["protein-protein"]["ilddt"] == approx(proteins.scores["ilddt"], abs=1e-5)
    assert proteins.interface_kinds["protein-protein"]["ilddt"] == proteins.scores["ilddt"]
    (joined,) = score(*map(write, pieces), scores=OF_INTERFACES, partners=[("A", "B", "C")]).interfaces
    assert kinds["protein-peptide"]["ilddt"] == joined.scores["ilddt"] != kinds["protein-protein"]["ilddt"]


def test_a_chain_has_the_scores_of_a_file_of_its_own(write):
    model, reference = docked_dimer()
    move(model[0]["B"], shift=(40, 0, 0))
    del model[0]["A"][:20]
    result = score(write(model), write(reference), scores=OF_CHAINS, alignment="residue-number")
    assert result.scores["rmsd"] > 10
    for chain in result.chains:
        files = write(only(model, [chain.model_chain])), write(only(reference, [chain.reference_chain]))
        alone = score(*files, scores=OF_CHAINS)
        assert alone.chains[0].scores == alone.scores
        assert chain.scores == approx(alone.scores, abs=1e-3)


def test_a_missing_chain_has_a_reason_and_costs_no_other(write, pieces):
    _, reference = pieces
    result = score(write(cut(reference, "ABC")), write(reference), scores=OF_CHAINS + OF_INTERFACES)
    *present, missing = result.chains
    assert [chain.scores for chain in present] == [
        approx({"lddt": 1, "tm_score": 1, "gdt_ts": 1, "rmsd": 0}, abs=1e-5)
    ] * 3
    assert (missing.model_chain, missing.unscored) == (None, dict.fromkeys(OF_CHAINS, "chain_not_mapped"))
    assert {row.scores.get("ilddt") or row.unscored["ilddt"] for row in result.interfaces} == {1, "chain_not_mapped"}
    assert result.interface_kinds["protein-peptide"]["ilddt"] == 0


def test_a_chain_that_no_model_can_be_mapped_to_is_not_the_models_fault(write):
    protease, peptide = entry("4zhl")[0]
    path = write(assemble({"A": protease, "P": peptide[:4]}).make_pdb_string())
    assert score(path, path, scores=["rmsd"], short_chains=False).chains[1].unscored == {"rmsd": "chain_too_short"}


@pytest.mark.parametrize("order", ["XY", "YX"])
def test_of_surplus_copies_the_mapped_one_is_judged(write, order):
    reference = entry("1lfm", chains="A")
    copies = {"X": bend(reference.clone(), 2.0)[0][0], "Y": reference.clone()[0][0]}
    move(copies["Y"], shift=(40, 0, 0))
    model = assemble({name: copies[name] for name in order})
    (chain,) = score(write(model), write(reference), scores=OF_CHAINS).chains
    alone = score(write(only(model, [chain.model_chain])), write(reference), scores=OF_CHAINS)
    assert chain.scores == approx(alone.scores, abs=1e-3)


def test_only_what_is_asked_for_is_there(write, pieces):
    files = list(map(write, pieces))
    assert {name for chain in score(*files, scores=["rmsd", "gdt_ha"]).chains for name in chain.scores} == {"rmsd"}
    result = score(*files, scores=["dockq_ave"])
    assert result.chains == ()
    assert not any("ilddt" in row.scores | row.unscored for row in result.interfaces)


def test_strands_of_dna_are_chains_too(write):
    path = write(strands({"A": (0, 0), "B": (14, 0)}))
    chains = score(path, path, scores=["tm_score", "gdt_ts"]).chains
    assert [chain.scores for chain in chains] == [approx({"tm_score": 1, "gdt_ts": 1})] * 2


@pytest.mark.parametrize("seed", range(3))
def test_the_names_and_order_of_a_models_chains_change_nothing(write, seed):
    reference = ring(4 + seed)
    model = bend(reference.clone(), 1.0, seed)
    values = []
    for structure in (model, shuffled(model, seed)):
        result = score(write(structure), write(reference), scores=OF_CHAINS + OF_INTERFACES)
        of_chains = [value for chain in result.chains for value in chain.scores.values()]
        values.append(sorted(of_chains + [interface.scores["ilddt"] for interface in result.interfaces]))
    assert values[0] == approx(values[1], abs=1e-4)
