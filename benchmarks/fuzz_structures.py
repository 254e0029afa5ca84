"""What the fuzzer damages of the structure reader: models, references and poses, each taken through to its scores."""

from collections.abc import Callable, Sequence
from random import Random

import gemmi
from pytest import approx

from benchmarks.fuzz_inputs import Subject, named, words
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.reasons import ScoreReason
from cameo_ops.fileio.temporary import temporary_files
from cameo_ops.scoring import prepare_reference, score
from cameo_ops.structure.files import parse_structure
from tests.support.binary_cif import binary_cif
from tests.support.disguises import chains, formats, ligands, names
from tests.support.disguises.records import Chain, Draft
from tests.support.disguises.subjects import cut, dock, ideal, strand
from tests.support.disguises.writers import pdb_text, save
from tests.support.replies import bundled, checked

_SCORES = ("oligo_lddt", "rmsd", "bisyrmsd")
_SHARE = 0.2  # of the cases, since each takes ten times as long as a mail
_TOLERANCE = 0.01  # between a model and its anonymous copy

_Scores = dict[str, float | str]
_Disguise = Callable[[Draft, Random], None]


def _complex() -> Draft:
    """Two short protein chains, a strand of DNA, and a drug."""
    draft = Draft(cut("1lfm", A=slice(8, 22)).chains)
    draft.chains.append(Chain("B", dock(draft, cut("1cet", A=slice(20, 32)).residues, (1, 0, 0))))
    draft.chains.append(Chain("D", dock(draft, strand(["DG", "DA", "DT", "DC"]), (-1, 0, 0))))
    (drug,) = dock(draft, [ideal("TYL", 501)], (0, 1, 0))
    drug.is_hetero = True
    draft.ligands.append(Chain("A", [drug], has_ter=False, is_ligand=True))
    return draft


_COMPLEX = _complex()


def _written(*disguises: _Disguise) -> bytes:
    draft = _COMPLEX.copy()
    for disguise in disguises:
        disguise(draft, Random(0))
    with temporary_files({"model": b""}) as (path,):
        return bytes(save(draft, path.parent, "model")[0].read_bytes())


def _as_deposited() -> gemmi.Structure:
    """With sequences, and an assembly that has a second copy of everything."""
    structure = gemmi.read_pdb_string(pdb_text(_COMPLEX))
    structure.merge_chain_parts()
    structure.setup_entities()
    for chain in structure[0]:
        structure.get_entity_of(chain.get_polymer()).full_sequence = chain.get_polymer().extract_sequence()
    structure.assign_label_seq_id()
    assembly, copies = gemmi.Assembly("1"), gemmi.Assembly.Gen()
    copies.chains = [chain.name for chain in structure[0]]
    copies.subchains = [part.subchain_id() for part in structure[0].subchains()]
    for shift in (0, 60):
        operator = gemmi.Assembly.Operator()
        operator.transform.vec.z = shift
        copies.operators.append(operator)
    assembly.generators.append(copies)
    structure.assemblies.append(assembly)
    return structure


_PLAIN, _RECEPTOR = _written(), pdb_text(Draft(_COMPLEX.chains)).encode()
_REFERENCE = prepare_reference(parse_structure(_PLAIN, "reference"))
_DEPOSITED = _as_deposited().make_mmcif_document().as_string().encode()
_PDB = (
    _as_deposited().make_pdb_string().encode(),
    _written(names.amber_residues, names.amber_nucleotides, names.hydrogens, names.caps, chains.blank_ids_with_ter),
    _written(names.charmm_residues, names.charmm_nucleotides, chains.blank_ids_with_segments, names.solvent),
    _written(chains.joined_with_running_numbers, ligands.ligands_without_elements),
    _written(chains.split_in_two, formats.shifted_columns),
    *map(_written, (chains.chains_as_models, chains.concatenated_files, chains.further_models)),
    *map(_written, (chains.joined_by_an_index_gap, ligands.complex_as_pdbqt)),
)
_MMCIF = (
    _DEPOSITED,
    _written(formats.mmcif, chains.concatenated_files),
    _written(formats.mmcif, chains.further_models, formats.missing_columns),
    _written(formats.mmcif_of_biopython, names.solvent),
    _written(formats.mmcif_of_pymol, chains.one_id_with_segments, formats.missing_columns),
)
_POSE = ligands.molecule_of(_COMPLEX.ligands[0].residues[0], Random(0))
_RANKED = [_POSE, _POSE.moved(0.7)]

_PDB_WORDS = words(
    "\nMODEL 2\n|\nENDMDL\n|\nEND\n|\nTER\n|ATOM  |HETATM|\nCONECT    1    2\n|\nROOT\n|\nTORSDOF 0\n|\nPFRMAT TS\n"
    "| CA | C3'| OXT| H  |HOH|UNK|MSE|ACE|HSE|ADE|  A|A000|****|9999.999|   0.000|1e200|    |A|B"
    "|\nREMARK SMILES CC(=O)N\nREMARK SMILES IDX 1 1 2 2\n|\nBEGIN_RES\n|\nBRANCH 1 2\n"
)
_MMCIF_WORDS = words(
    "\ndata_x\n|\nloop_\n|_atom_site.|\n;|\n#|?|.| ? | . |''|HETATM|CA|HOH|UNK|MSE|A|B|polymer|non-polymer|branched"
    "|water|1e200|2147483647|-2147483648|(1,2)(1-2)|a_long_name"
)
_VALUES = [
    *words("0|1|-1|2|7|9999|2147483647|-2147483648|A000|1A|****|0.000|9999.999|1e30|1e200|-1e308|nan|inf|?|.|''|' '"),
    *words("A|B|a_long_name|'é'|CA|N|C|O|P|C3'|OXT|H|D|X|FE|ZN|Du|ar|HOH|UNK|GLY|MSE|AIB|ACE|HSE|ADE|U|DT|NAG|HETATM"),
    b"'\xff'",
]
_MOLECULE_WORDS = words(
    "\n@<TRIPOS>MOLECULE\n|\n@<TRIPOS>BOND\n|ar|am|nc|Du|LP|H|Fe|N.4|*|R#|\n$$$$\n|\nM  END\n|V3000|  0|  4|  8|1e200"
    "|\nM  CHG  1   1  -1\n"
)


def _scores(model: bytes, reference: bytes | None = None, poses: Sequence[bytes] = ()) -> _Scores:
    """The value, or else the reason, of each score."""
    files = {"model": model, "reference": reference or b""} | {f"pose{n}": pose for n, pose in enumerate(poses)}
    with temporary_files(files) as (model_path, reference_path, *pose_paths):
        against = _REFERENCE if reference is None else reference_path
        result = score(model_path, against, scores=_SCORES, model_ligands=pose_paths)
    if ScoreReason.SCORE_FAILED in result.unscored.values():
        raise RuntimeError(next(warning for warning in result.warnings if " failed: " in warning))
    return result.scores | result.unscored


def _scores_or_reason(model: bytes, reference: bytes | None = None, poses: Sequence[bytes] = ()) -> _Scores | str:
    try:
        return _scores(model, reference, poses)
    except InputError as error:
        return named(error.reason)


def _as_reference(reference: bytes) -> str:
    found = _scores_or_reason(_PLAIN, reference)
    return found if isinstance(found, str) else "read"


def _as_model(model: bytes, *poses: bytes) -> str:
    """Score it, and hand it to intake. The anonymous copy of the first model has to score as that does."""
    expected = _scores_or_reason(model, poses=poses)
    outcome = expected if isinstance(expected, str) else "read"
    try:
        part, *_ = checked(
            bundled({"model_1.pdb": model} | {f"model_1_ligand_{n}.sdf": pose for n, pose in enumerate(poses, 1)})
        )
    except InputError as error:
        return named(error.reason)
    if part.reason:
        return named(part.reason)
    if (part.data, kept := tuple(file.data for file in part.ligand_files)) != (model, poses):
        expected = _scores_or_reason(part.data, poses=kept)
    if not isinstance(expected, str):
        found = _scores(part.anonymous, poses=[part.anonymous_ligands] if part.anonymous_ligands else [])
        if found != approx(expected, abs=_TOLERANCE):
            raise RuntimeError(f"its copy has {list(found.values())} for {list(expected.values())}")
    return outcome


def _as_pose(pose: bytes) -> str:
    return _as_model(_RECEPTOR, pose)


_STRUCTURES = {
    "PDB": (_PDB, _PDB_WORDS),
    "mmCIF": (_MMCIF, _MMCIF_WORDS),
    "BinaryCIF": ((binary_cif(_DEPOSITED), _written(formats.binary_cif, chains.further_models)), ()),
}
_POSES = {
    "SDF": (ligands.sdf, _MOLECULE_WORDS),
    "MOL2": (ligands.mol2, _MOLECULE_WORDS),
    "PDB": (ligands.pdb, _PDB_WORDS),
    "PDBQT": (ligands.pdbqt, _PDB_WORDS),
}


def _subject(samples: Sequence[bytes], read: Callable[[bytes], str], own_words: Sequence[bytes]) -> Subject:
    """BinaryCIF has neither words nor lines."""
    return Subject(samples, read, own_words, _VALUES if own_words else (), _SHARE)


STRUCTURE_SUBJECTS = {
    **{f"{kind} model": _subject(samples, _as_model, own) for kind, (samples, own) in _STRUCTURES.items()},
    **{f"{kind} reference": _subject(samples, _as_reference, own) for kind, (samples, own) in _STRUCTURES.items()},
    **{
        f"{kind} pose": _subject([write([_POSE]).encode(), write(_RANKED).encode()], _as_pose, own)
        for kind, (write, own) in _POSES.items()
    },
}
