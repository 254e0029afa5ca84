"""All that a program says of one sample, by the chain names that the scorer uses."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.samples import PairConfidence, Sample
from cameo_ops.fileio.compression import unpack
from cameo_ops.participants.programs.outputs import pair_scores
from cameo_ops.participants.programs.outputs.layouts.layout import Origin, Summary
from cameo_ops.participants.programs.outputs.layouts.values import LargeFile, number_in, reading
from cameo_ops.participants.programs.outputs.locations import Location
from cameo_ops.participants.programs.outputs.model_file import POSTPROCESSED
from cameo_ops.participants.programs.outputs.tokens import PolymerChain, polymer_chains, token_of_atoms
from cameo_ops.structure.arrays import Floats, Indices, Singles
from cameo_ops.structure.atoms import Atoms, read_atoms
from cameo_ops.structure.files import parse_structure
from cameo_ops.structure.limits import MAX_CHAINS, MAX_FILE_BYTES

_MOST_CHAINS_IN_FULL = 40  # beyond, pairs with no contact and no confident PAE are left out

_Pair = tuple[str, str]


def with_confidence(facts: Sample, model: Location, origin: Origin) -> Sample:
    """Add ipTM, pTM and the pairs of chains. A file that cannot be read costs only its own values."""
    faults = [facts.fault] if facts.fault else []
    summary: Summary = {}
    with _noting(faults):
        summary = origin.layout.summary(origin)
    iptm, pairs = number_in(summary.get("iptm")), dict[_Pair, PairConfidence]()
    with _noting(faults):
        atoms = _read_atoms(model)
        if len(atoms.chains) == 1:
            iptm = None  # some programs write 0 where there is no interface
        else:
            pairs = _pairs(atoms, model, origin, summary, faults)
    return replace(
        facts,
        program=facts.program or origin.layout.program,
        iptm=iptm if facts.iptm is None else facts.iptm,
        ptm=number_in(summary.get("ptm")),
        pairs=tuple(pairs.values()),
        fault="; ".join(dict.fromkeys(faults)),
    )


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        faults.append(error.message)


def _read_atoms(model: Location) -> Atoms:
    return read_atoms(parse_structure(unpack(model.read(MAX_FILE_BYTES), model.source), model.source))


def _pairs(
    atoms: Atoms, model: Location, origin: Origin, summary: Summary, faults: list[str]
) -> dict[_Pair, PairConfidence]:
    chains, pairs = polymer_chains(atoms), dict[_Pair, PairConfidence]()
    if len(chains) > MAX_CHAINS:
        raise InputError(f"{model.source} has more than {MAX_CHAINS} chains")
    if len(chains) > 1:
        plddt = pae = None
        stated = np.empty(0)
        if origin.pae:
            with _noting(faults):
                file = LargeFile(origin.pae)
                stated, matrix = file.vector("atom_plddts", float), file.pae(origin.layout.pae_key)
                pae = matrix, token_of_atoms(atoms, file, len(matrix))
        with _noting(faults):
            plddt = _plddt(atoms, model, stated)
        for first, second in combinations(chains, 2) if plddt is not None or pae else ():
            pairs[first.name, second.name] = _pair(first, second, atoms.xyz, plddt, pae)
    with _noting(faults):
        for names, iptm in _pair_iptm(atoms, origin, summary).items():
            pairs[names] = replace(pairs.get(names, PairConfidence(names)), iptm=iptm)
    if len(chains) > _MOST_CHAINS_IN_FULL:
        return {names: pair for names, pair in pairs.items() if not _is_apart(pair)}
    return pairs


def _is_apart(pair: PairConfidence) -> bool:
    return pair.pdockq == 0 and not pair.lis


def _plddt(atoms: Atoms, model: Location, stated: Floats) -> Floats:
    """Each atom's pLDDT from 0 to 100: as stated beside the PAE, which is RF3's only place for it, or the B-factor."""
    values = stated if stated.shape == atoms.b_factor.shape else atoms.b_factor
    if not values.any() and POSTPROCESSED in model.name:  # FoldBench's tools blank the column in their copy
        with suppress(InputError):
            original = _read_atoms(model.parent / model.name.replace(POSTPROCESSED, ""))
            values = original.b_factor if np.array_equal(original.name, atoms.name) else values
    if not (values.any() and 0 <= values.min() <= values.max() <= 100):
        raise InputError(f"{model.source} has no pLDDT")
    return values.astype(float) * (100 if values.max() <= 1 else 1)


def _pair(
    first: PolymerChain, second: PolymerChain, xyz: Floats, plddt: Floats | None, pae: tuple[Singles, Indices] | None
) -> PairConfidence:
    pair = PairConfidence((first.name, second.name))
    if pae:  # the matrix, and each atom's row in it
        matrix, token = pae
        rows, columns = token[first.centre], token[second.centre]
        blocks = matrix[np.ix_(rows, columns)], matrix[np.ix_(columns, rows)]
        ipsae = pair_scores.ipsae(*blocks, first.is_nucleic or second.is_nucleic)
        pair = replace(pair, ipsae=ipsae, lis=pair_scores.lis(*blocks))
    if plddt is None:
        return pair
    evidence = (
        pair_scores.contacts(xyz[first.contact], xyz[second.contact]),
        plddt[first.contact],
        plddt[second.contact],
    )
    pdockq2 = pair_scores.pdockq2(*evidence, *blocks) if pae else None
    return replace(pair, pdockq=pair_scores.pdockq(*evidence), pdockq2=pdockq2)


def _pair_iptm(atoms: Atoms, origin: Origin, summary: Summary) -> dict[_Pair, float]:
    """The program's ipTM for each pair of chains. Where the two directions differ, the higher, as in its total."""
    if not (values := summary.get(origin.layout.pair_iptm_key)):
        return {}
    with reading(origin.summary):
        stated = origin.layout.pair_iptm(values)
    chains = [atoms.chains[chain] for chain in dict.fromkeys(atoms.chain.tolist())]
    keys = {key for pair in stated for key in pair}
    places: dict[int | str, int] = {place: place for place in range(len(chains))}
    if keys != places.keys():
        places = {chain.name: place for place, chain in enumerate(chains)}
        if not keys <= places.keys():
            raise InputError(f"the chains in {origin.summary.source} are not those of the model")
    found: dict[_Pair, float] = {}
    for pair, value in stated.items():
        first, second = sorted(places[key] for key in pair)
        if first != second and (iptm := number_in(value)) is not None:
            names = chains[first].name, chains[second].name
            found[names] = max(iptm, found.get(names, iptm))
    return found
