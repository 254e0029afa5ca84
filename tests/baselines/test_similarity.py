"""The nearest earlier entry of chains, interfaces and ligands, in libraries made of the bundled structures."""
# ruff: noqa: F811

import gc
import random
import weakref
from dataclasses import replace
from datetime import date, timedelta

import gemmi
import numpy as np
import pytest
from Bio.Align import PairwiseAligner
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from cameo_ops.baselines.similarity import Nearest, nearest_entries
from cameo_ops.baselines.similarity.training_set import MOST_OPENED
from cameo_ops.domain.case_rules import default_cases
from cameo_ops.domain.cases import Case, CaseKind, Part
from cameo_ops.domain.entries import Polymer, PolymerType
from cameo_ops.domain.inventory import ChainType, ReferenceChain, ReferenceLigand
from cameo_ops.domain.ligands import Relevance
from cameo_ops.scoring import prepare_reference
from cameo_ops.scoring.inventory import inventory
from cameo_ops.templates.library import Template, TemplatePolymer, TemplateView
from cameo_ops.wwpdb.entries import read_structure
from tests.support.samples import sample_archive, sample_library  # noqa: F401
from tests.support.wwpdb import demo_file, demo_sequences, entry_file

pytestmark = pytest.mark.slow  # the first one compiles the kernels

NOTHING = Nearest(0, None)
DAY = date(2000, 1, 1)
OXAMATE, PYRUVATE = "NC(=O)C(=O)O", "CC(=O)C(=O)O"
A, B, H, L = ("".join(random.Random(seed).choices("ACDEFGHIKLMNPQRSTVY", k=50)) for seed in range(4))  # without W


def chain(sequence, name="A", kind=ChainType.PROTEIN):
    return ReferenceChain(name, name, name, kind, 0, sequence)


def chain_case(sequence, kind=ChainType.PROTEIN):
    return Case(CaseKind.PROTEIN_MONOMER, Part.CHAIN, "A", {}, ((chain(sequence, kind=kind),),))


def interface_case(*sides):
    chains = (tuple(chain(sequence, f"{i}{j}") for j, sequence in enumerate(side)) for i, side in enumerate(sides))
    return Case(CaseKind.PROTEIN_PROTEIN, Part.INTERFACE, "A / B", {}, tuple(chains))


def ligand_case(smiles, pockets, component="LIG"):
    """`pockets` pairs each chain's sequence with its positions."""
    chains = tuple(chain(sequence, str(i)) for i, (sequence, _) in enumerate(pockets))
    pocket = {str(i): tuple(positions) for i, (_, positions) in enumerate(pockets)}
    ligand = ReferenceLigand("L.1.", "L", "L", component, "organic", smiles, pocket)
    return Case(CaseKind.PROTEIN_LIGAND, Part.LIGAND, component, {}, (chains,), ligand)


def mutated(sequence, positions):
    return "".join("W" if i in positions else letter for i, letter in enumerate(sequence))


def rods(*chains, ions=(), turned=False):
    """Straight chains as `(sequence, y)`, which touch if 4 Å apart, and ions as `(element, next to position, y)`.

    `turned` adds two assemblies: the chains as they stand, and with their copies turned about the x axis.
    """
    structure, model = gemmi.Structure(), gemmi.Model(1)

    def residue(name, number, atom_name, element, position, y):
        made, atom = gemmi.Residue(), gemmi.Atom()
        made.name, made.seqid = name, gemmi.SeqId(number, " ")
        atom.name, atom.element, atom.pos = atom_name, gemmi.Element(element), gemmi.Position(3.8 * position, y, 0)
        made.add_atom(atom)
        return made

    for name, (sequence, y) in zip("ABCDEF", chains, strict=False):
        entity, rod = gemmi.Entity(name), gemmi.Chain(name)
        entity.entity_type, entity.polymer_type = gemmi.EntityType.Polymer, gemmi.PolymerType.PeptideL
        entity.full_sequence = gemmi.expand_one_letter_sequence(sequence, gemmi.ResidueKind.AA)
        entity.subchains = [name]
        for i, residue_name in enumerate(entity.full_sequence):
            made = residue(residue_name, i + 1, "CA", "C", i, y)
            made.subchain, made.label_seq, made.entity_type = name, i + 1, gemmi.EntityType.Polymer
            rod.add_residue(made)
        structure.entities.append(entity)
        model.add_chain(rod)
    for name, (element, position, y) in zip("XYZ", ions, strict=False):
        holder, ion = gemmi.Chain(name), residue(element, 1, element, element, position, y)
        ion.subchain, ion.entity_type = name, gemmi.EntityType.NonPolymer
        holder.add_residue(ion)
        model.add_chain(holder)
    structure.add_model(model)
    for signs in ([1], [1, -1]) if turned else ():
        assembly, part = gemmi.Assembly(str(len(signs))), gemmi.Assembly.Gen()
        part.subchains = [rod.name for rod in model]
        for sign in signs:
            operator = gemmi.Assembly.Operator()
            operator.transform.mat.fromlist([[1, 0, 0], [0, sign, 0], [0, 0, sign]])
            part.operators.append(operator)
        assembly.generators.append(part)
        structure.assemblies.append(assembly)
    return structure


class Library:
    """Structures as entries 0, 1 and so on, released in this order. It records which are opened."""

    def __init__(self, *structures, unreadable=(), **facts):
        self.structures, self.unreadable, self.opened = structures, unreadable, []
        entries = [replace(self._entry(i, structure), **facts) for i, structure in enumerate(structures)]
        self.view = TemplateView(reversed(entries), self._load)

    def nearest(self, case):
        return nearest_entries([case], self.view)[0]

    def _entry(self, i, structure):
        sequences = {gemmi.one_letter_code(entity.full_sequence) for entity in structure.entities} - {""}
        residues = (residue for rod in structure[0] for residue in rod)
        ligands = frozenset(one.name for one in residues if one.entity_type == gemmi.EntityType.NonPolymer)
        polymers = tuple(TemplatePolymer(sequence, False) for sequence in sorted(sequences))
        return Template(str(i), "pdb_00001abc", DAY + timedelta(i), polymers, ligands)

    def _load(self, name):
        self.opened.append(int(name))
        return None if int(name) in self.unreadable else self.structures[int(name)].clone()


def index_of(*polymers):
    """A view without coordinates, with an entry for each polymer."""
    strands = (PolymerType.DNA, PolymerType.RNA, None)
    entries = (
        Template(str(i), None, DAY, (TemplatePolymer(one.sequence, one.type in strands),), entities=(one,))
        for i, one in enumerate(polymers)
    )
    return TemplateView(entries, lambda _: pytest.fail("a chain needs no coordinates"))


# Chains


@pytest.mark.parametrize(("target", "template"), [("1cet", "1ceq"), ("1i0z", "9ldb"), ("3o21", "3hsy")])
def test_a_chain_has_the_identity_of_its_homologue(target, template, templates):
    query, aligner = demo_sequences(target)[0], PairwiseAligner("blastp", mode="local")
    best = (alignment for subject in demo_sequences(template) for alignment in aligner.align(query, subject))
    identical = max(alignment.counts().identities for alignment in best)
    assert nearest_entries([chain_case(query)], templates) == [Nearest(identical / len(query), f"{template}.pdb.gz")]


def test_identity_is_over_the_length_of_the_target():
    library = Library(rods((A, 0)), rods((H + L, 0)))
    assert library.nearest(chain_case(A + B)) == Nearest(0.5, "0")
    assert library.nearest(chain_case(L)) == Nearest(1, "1")
    assert library.nearest(chain_case(L[5:15], ChainType.PEPTIDE)) == Nearest(1, "1")
    assert library.nearest(chain_case(B)) == NOTHING


def test_of_equals_the_earliest_wins_and_then_the_first_by_name():
    days = {"a": DAY + timedelta(1), "c": DAY, "b": DAY, "0": None}
    entries = [Template(name, None, day, (TemplatePolymer(A, False),)) for name, day in days.items()]
    assert nearest_entries([chain_case(A)], TemplateView(entries, None)) == [Nearest(1, "b")]


def test_dna_rna_and_peptides_are_kept_apart():
    letters = "GGCACGCAGGCC"
    view = index_of(*(Polymer(letters, kind) for kind in (PolymerType.PEPTIDE, PolymerType.DNA, PolymerType.RNA)))
    cases = [chain_case(letters, kind) for kind in (ChainType.PEPTIDE, ChainType.DNA, ChainType.RNA)]
    assert nearest_entries(cases, view) == [Nearest(1, "0"), Nearest(1, "1"), Nearest(1, "2")]
    cases = [chain_case("GTCACGCAGGCC", ChainType.DNA), chain_case("GUCACGCAGGCC", ChainType.RNA)]
    assert nearest_entries(cases, view) == [Nearest(11 / 12, "1"), Nearest(11 / 12, "2")]


def test_a_chromophore_is_one_residue_as_in_the_reference():
    view = index_of(Polymer(f"{A}TYG{B}", PolymerType.PROTEIN, f"{A}(CRO){B}"))
    assert nearest_entries([chain_case(f"{A}X{B}")], view) == [Nearest(1, "0")]


def test_an_empty_library_has_nothing_like_any_case():
    cases = [chain_case(A), chain_case("ACGU", ChainType.RNA), interface_case([A], [B]), ligand_case("O", [(A, [1])])]
    assert nearest_entries(cases, index_of()) == [NOTHING] * 4


def test_the_index_goes_with_its_view():
    view = index_of(Polymer(A, PolymerType.PROTEIN))
    nearest_entries([chain_case(A)], view)
    alive = weakref.ref(view)
    del view
    gc.collect()
    assert alive() is None


# Interfaces


def test_both_sides_must_touch_in_one_entry_and_the_less_similar_counts():
    apart = [rods((A, 0)), rods((B, 0)), rods((A, 0), (B, 20))]
    assert Library(*apart).nearest(interface_case([A], [B])) == NOTHING
    together = rods((mutated(B, range(10, 40, 3)), 0), (A, 4))
    assert Library(*apart, together).nearest(interface_case([A], [B])) == Nearest(0.8, "3")


def test_a_homodimer_needs_two_copies_in_any_assembly():
    assert Library(rods((A, 2))).nearest(interface_case([A], [A])) == NOTHING
    assert Library(rods((A, 9), turned=True)).nearest(interface_case([A], [A])) == NOTHING
    assert Library(rods((A, 2), turned=True), assembly_chains=1).nearest(interface_case([A], [A])) == Nearest(1, "0")


def test_one_chain_does_not_stand_for_both_sides():
    assert Library(rods((A + B, 0))).nearest(interface_case([A], [B])) == NOTHING


def test_a_contact_outside_the_aligned_parts_does_not_count():
    assert Library(rods((A + H + L, 0), (L + H + B, 4))).nearest(interface_case([A], [B])) == NOTHING


def test_an_antibody_counts_with_both_of_its_chains():
    case = interface_case([H, L], [A])
    assert Library(rods((A, 0), (H, 4), (mutated(L, range(10, 40, 3)), 8))).nearest(case) == Nearest(0.9, "0")
    assert Library(rods((A, 0), (H, 4), (L, 30))).nearest(case) == Nearest(0.5, "0")
    assert Library(rods((A, 0), (H + "GGGGS" + L, 4))).nearest(case) == Nearest(1, "0")
    assert Library(rods((A, 30), (H, 4), (L, 8))).nearest(case) == NOTHING


def test_no_entry_is_opened_that_cannot_win():
    worse, apart, same = rods((mutated(A, [20]), 0), (B, 4)), rods((A, 0), (B, 20)), rods((A, 0), (B, 4))
    library = Library(worse, apart, same, same)
    assert (library.nearest(interface_case([A], [B])), library.opened) == (Nearest(1, "2"), [1, 2])


def test_many_monomers_do_not_hide_a_dimer():
    library = Library(*[rods((A, 0))] * 100, rods((A, 0), (mutated(A, [20]), 4)))
    entries = [replace(entry, assembly_chains=len(entry.polymers)) for entry in library.view]
    assert nearest_entries([interface_case([A], [A])], TemplateView(entries, library._load)) == [Nearest(0.98, "100")]
    assert len(library.opened) < 20


def test_a_search_that_is_cut_short_says_so():
    case, worse = interface_case([A], [B]), rods((mutated(A, [20]), 0), (B, 4))
    library = Library(*[rods((A, 0), (B, 20))] * (MOST_OPENED + 5))
    assert (library.nearest(case), len(library.opened)) == (Nearest(0, None, is_lower_bound=True), MOST_OPENED)
    assert Library(rods((A, 0), (B, 4)), worse, unreadable=[0]).nearest(case) == Nearest(0.98, "1", is_lower_bound=True)


# Ligands


def test_an_ion_counts_only_in_the_aligned_pocket():
    case = ligand_case("[Zn+2]", [(A, [19, 20, 21])])
    wrong = [rods((A, 0), ions=[("ZN", 40, 2), ("MG", 20, 2)]), rods((B, 0), ions=[("ZN", 20, 2)]), rods((A, 0))]
    assert Library(*wrong).nearest(case) == NOTHING
    shifted = rods(("GSHM" + mutated(A, [5, 21, 30]), 0), ions=[("ZN", 24, 2)])
    assert Library(*wrong, shifted).nearest(case) == Nearest(2 / 3, "3")


def test_a_pocket_between_two_chains_needs_both_there():
    case = ligand_case("[Zn+2]", [(A, [19, 20, 21]), (A, [19, 20, 21])])
    assert Library(rods((A, 2), ions=[("ZN", 20, 0)])).nearest(case) == Nearest(0.5, "0")
    assert Library(rods((A, 2), ions=[("ZN", 20, 0)], turned=True)).nearest(case) == Nearest(1, "0")


@pytest.fixture
def dehydrogenase():
    """1I0Z, and the residues within 4 Å of the oxamate of chain A."""
    structure = read_structure(demo_file("1i0z").read_bytes(), "1i0z")
    polymer = structure[0]["A"].get_polymer()
    oxamate = np.array([atom.pos.tolist() for atom in structure[0]["A"].whole()[-1]])
    assert structure[0]["A"][-1].name == "OXM"
    near = [any(np.linalg.norm(oxamate - atom.pos.tolist(), axis=1).min() < 4 for atom in one) for one in polymer]
    return structure, [(gemmi.one_letter_code([one.name for one in polymer]), np.flatnonzero(near).tolist())]


def test_another_compound_in_the_pocket_counts_by_its_tanimoto(dehydrogenase):
    structure, pockets = dehydrogenase
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    graphs = [Chem.MolFromSmiles(smiles.replace("=", "")) for smiles in (OXAMATE, PYRUVATE)]
    elements = [[atom.GetAtomicNum() for atom in graph.GetAtoms()] for graph in graphs]
    prints = [
        generator.GetSparseCountFingerprint(g, customAtomInvariants=e) for g, e in zip(graphs, elements, strict=True)
    ]
    tanimoto = DataStructs.TanimotoSimilarity(*prints)
    assert 0.3 < tanimoto < 1
    assert Library(structure).nearest(ligand_case(OXAMATE, pockets)) == Nearest(1, "0")
    assert Library(structure).nearest(ligand_case(PYRUVATE, pockets)) == Nearest(tanimoto, "0")


@pytest.mark.parametrize(("name", "pdb_id"), [("LIG", "pdb_00001abc"), ("ZZZZ9", "pdb_00001abc"), ("ATP", None)])
def test_a_ligand_under_any_name_is_known_by_its_atoms(name, pdb_id, dehydrogenase):
    structure, pockets = dehydrogenase
    for residue in (residue for rod in structure[0] for residue in rod if residue.name == "OXM"):
        residue.name = name
    assert Library(structure, pdb_id=pdb_id).nearest(ligand_case(OXAMATE, pockets)) == Nearest(1, "0")


def test_a_name_alone_makes_no_compound_the_same(dehydrogenase):
    structure, pockets = dehydrogenase
    assert Library(structure).nearest(ligand_case("FC(F)(F)Br", pockets, component="OXM")).similarity < 0.2


def test_a_new_component_is_itself_though_partly_resolved(dehydrogenase):
    structure, pockets = dehydrogenase
    for residue in (residue for rod in structure[0] for residue in rod if residue.name == "OXM"):
        residue.name = "ZZZZ9"
    case = ligand_case(f"CC{OXAMATE}", pockets, component="ZZZZ9")
    assert Library(structure).nearest(case) == Nearest(1, "0")
    assert Library(structure, pdb_id=None).nearest(case).similarity < 1  # a series may share one name


# Whole references


def cases_of(path):
    return default_cases(inventory(prepare_reference(path, sequences=[])), Relevance())


@pytest.mark.parametrize("target", ["1cet", "1i0z", "4zhl"])
def test_a_target_in_the_training_set_is_its_own_nearest(target, view_of):
    path = demo_file(target)
    cases, view = cases_of(path), view_of(path, demo_file("1ceq"), demo_file("1bda"))
    assert cases
    assert nearest_entries(cases, view) == [Nearest(1, path.name)] * len(cases)


# An antibody, a capsid, a tRNA complex, a haemoglobin, outdated atom names, and a new ligand with poor geometry.
@pytest.mark.parametrize("pdb_id", ["1n8z", "7cth", "5yyn", "1out", "1gbt", "7i9d"])
def test_a_real_entry_is_its_own_nearest_from_its_release_on(pdb_id, sample_archive, sample_library):
    cases, entry = cases_of(sample_archive / entry_file(pdb_id)), sample_library.whole().named(f"pdb_0000{pdb_id}")
    before, after = (sample_library.before(entry.release_date + timedelta(days)) for days in (0, 1))
    assert cases
    for earlier, later in zip(nearest_entries(cases, before), nearest_entries(cases, after), strict=True):
        assert later.similarity == 1
        assert earlier.entry != entry.label
    assert entry.label in {nearest.entry for nearest in nearest_entries(cases, after)}


def test_trout_haemoglobin_is_nearest_to_the_human_one(sample_archive, sample_library):
    """blastp finds 81 of 143 and 77 of 146 residues identical in 4HHB, which is a day older than its twin 2HHB."""
    cases = cases_of(sample_archive / entry_file("1out"))
    found = nearest_entries(cases, sample_library.before(date(1997, 1, 11)))
    by_lengths = {
        frozenset(len(side[0].sequence) for side in case.sides): nearest
        for case, nearest in zip(cases, found, strict=True)
        if not case.ligand
    }
    assert by_lengths[frozenset([143])] == Nearest(81 / 143, "4HHB")
    assert by_lengths[frozenset([143, 146])] == Nearest(77 / 146, "4HHB")
