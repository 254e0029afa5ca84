"""Random combinations of disguises, and what a disguised file is to score.

A disguise is a function of a `Draft` and a random generator. It changes the draft as some real tool would, or raises
`UnfitError`. The atoms stay the same, so the scores must too.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random

from tests.support.disguises import chains, formats, ligands, names, numbering
from tests.support.disguises.records import UnfitError
from tests.support.disguises.subjects import Subject

# A combination has at most one disguise of each step, and takes the steps in this order.
STEPS = (
    (formats.mmcif, formats.binary_cif, formats.mmcif_of_biopython, formats.mmcif_of_gemmi, formats.mmcif_of_pymol),
    (names.atoms_at_the_origin,),
    (names.hydrogens,),
    (
        names.amber_residues,
        names.charmm_residues,
        names.one_name_for_histidine,
        names.four_letter_residues,
        names.amber_chain_ends,
    ),
    (names.isoleucine_cd,),
    (names.terminal_oxygens,),
    (names.amber_nucleotides, names.charmm_nucleotides, names.format_2_nucleotides, names.rosetta_nucleotides),
    (names.old_phosphates,),
    (names.atoms_in_another_order,),
    (
        numbering.numbers_from_one,
        numbering.numbers_with_an_offset,
        numbering.antibody_numbers,
        numbering.imgt_numbers,
        numbering.shifted_insertion_codes,
    ),
    (numbering.stripped_insertion_codes,),
    (names.caps,),
    (
        chains.joined_by_an_index_gap,
        chains.joined_with_running_numbers,
        chains.joined_by_a_linker,
        chains.blank_ids_with_ter,
        chains.blank_ids_with_running_numbers,
        chains.blank_ids_with_numbers_that_restart,
        chains.one_id_with_ter,
        chains.one_id_with_segments,
        chains.blank_ids_with_segments,
        chains.one_segment_for_all_chains,
        chains.split_in_two,
        chains.ter_at_every_gap,
    ),
    (
        ligands.poses_as_sdf,
        ligands.poses_as_mol2,
        ligands.poses_as_pdb,
        ligands.poses_as_pdbqt,
        ligands.poses_as_fragments,
        ligands.poses_with_a_counter_ion,
        ligands.poses_with_an_unbonded_metal,
        ligands.ranked_poses,
        ligands.complex_as_pdbqt,
        ligands.nameless_ligands,
        ligands.ligands_numbered_from_one,
        ligands.ligands_as_unk,
        ligands.ligands_without_elements,
    ),
    (names.unknown_residues_as_hetatm, names.only_atom_records),
    (names.solvent,),
    (
        chains.ligands_first,
        chains.hetatm_records_last,
        chains.hydrogens_last,
        chains.chains_as_models,
        chains.concatenated_files,
        chains.symmetry_copies_as_models,
        chains.further_models,
        chains.further_models_elsewhere,
        chains.further_models_concatenated,
    ),
    (
        formats.missing_columns,
        formats.no_element_column,
        formats.lines_that_end_with_the_coordinates,
        formats.names_from_column_13,
    ),
    (formats.trailing_score_lines,),
    (formats.starred_serials, formats.shifted_columns),
    (formats.windows_line_ends,),
)
DISGUISES = tuple(disguise for step in STEPS for disguise in step)
# These have something to change only after one of the others.
NEEDS = {
    chains.hydrogens_last: (names.hydrogens,),
    formats.missing_columns: (formats.mmcif, formats.binary_cif, formats.mmcif_of_pymol),
    names.unknown_residues_as_hetatm: (names.amber_residues, names.charmm_residues),
}
# These break their format, so a refusal that names the cause is right too.
MAY_BE_REFUSED = {
    numbering.stripped_insertion_codes,
    ligands.complex_as_pdbqt,
    ligands.ligands_without_elements,
    formats.starred_serials,
    formats.shifted_columns,
}


@dataclass(frozen=True)
class Combination:
    seed: int
    subject: Subject
    side: str  # "model" or "reference"
    disguises: frozenset = frozenset()

    def __str__(self):
        listed = " + ".join(disguise.__name__ for disguise in self.in_order)
        return f"seed {self.seed}, the {self.side} of '{self.subject.name}' with {listed}"

    @property
    def in_order(self):
        return sorted(self.disguises, key=DISGUISES.index)

    @property
    def may_be_refused(self):
        return not MAY_BE_REFUSED.isdisjoint(self.disguises)

    def draft(self):
        """Each disguise has a generator of its own, so that leaving one out hardly changes what the others do."""
        draft = getattr(self.subject, self.side).copy()
        for disguise in self.in_order:
            disguise(draft, Random(f"{self.seed} {disguise.__name__}"))
        return draft

    def fits(self):
        with suppress(UnfitError):
            return bool(self.draft())
        return False

    def adding(self, disguise):
        return replace(self, disguises=self.disguises | {disguise})

    def without(self, disguise):
        return replace(self, disguises=self.disguises - {disguise})


def draw(seed, subjects):
    """A combination at random. Seeds take turns to demand a disguise, so that a run of them leaves none out.

    Returns None if that disguise fits none of the subjects.
    """
    random, demanded = Random(seed), DISGUISES[seed % len(DISGUISES)]
    starts = [Combination(seed, subject, side) for subject in subjects for side in ("model", "reference")]
    random.shuffle(starts)
    needs = [random.choice(NEEDS[demanded])] if demanded in NEEDS else []
    starts = (replace(start, disguises=frozenset([demanded, *needs])) for start in starts)
    combination = next(filter(Combination.fits, starts), None)
    for step in random.sample(STEPS, len(STEPS)) if combination else ():
        if combination.disguises.isdisjoint(step) and random.random() < (0.5 if len(step) > 3 else 0.25):
            larger = map(combination.adding, random.sample(step, len(step)))
            combination = next(filter(Combination.fits, larger), combination)
    return combination
