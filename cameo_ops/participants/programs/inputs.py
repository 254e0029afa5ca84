"""A query as the input file of a prediction program."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice, product
from string import ascii_uppercase
from typing import Any

import yaml

from cameo_ops.domain.entries import PolymerType
from cameo_ops.participants.query import Chain, Compound, Query


@dataclass(frozen=True)
class Format:
    """A kind of input file."""

    suffix: str
    write: Callable[[Query], str | None]  # None for a target that the format cannot hold


def fasta(query: Query) -> str:
    """Plain FASTA, with a record for each copy of a polymer, and no ligands."""
    copies = [chain for chain in query.chains for _ in range(chain.copies)]
    return "".join(f">{query.name}_{n} {chain.type}\n{chain.bracketed}\n" for n, chain in enumerate(copies, 1))


def alphafold3(query: Query) -> str:
    """AlphaFold 3's JSON, in its own dialect, with one seed."""
    names, entities = _chain_names(), []
    for chain in query.chains:
        entity: dict[str, Any] = {"id": _take(names, chain.copies), "sequence": chain.sequence}
        what, where = ("ptmType", "ptmPosition") if _kind(chain) == "protein" else ("modificationType", "basePosition")
        if chain.modifications:
            entity["modifications"] = [{what: name, where: position} for position, name in chain.modifications]
        entities.append({_kind(chain): entity})
    for compound in query.compounds:
        smiles = _smiles(compound)
        described = {"smiles": smiles} if smiles else {"ccdCodes": [compound.ligand.component_id]}
        entities.append({"ligand": {"id": _take(names, compound.copies), **described}})
    job = {"name": query.name, "modelSeeds": [1], "sequences": entities, "dialect": "alphafold3", "version": 1}
    return json.dumps(job, indent=2) + "\n"


def boltz(query: Query) -> str:
    """Boltz's YAML, without alignments."""
    names, entities = _chain_names(), []
    for chain in query.chains:
        entity: dict[str, Any] = {"id": _take(names, chain.copies), "sequence": chain.sequence}
        if chain.modifications:
            entity["modifications"] = [{"position": position, "ccd": name} for position, name in chain.modifications]
        entities.append({_kind(chain): entity})
    for compound in query.compounds:
        smiles = _smiles(compound)
        described = {"smiles": smiles} if smiles else {"ccd": compound.ligand.component_id}
        entities.append({"ligand": {"id": _take(names, compound.copies), **described}})
    return yaml.safe_dump({"version": 1, "sequences": entities}, sort_keys=False)


def chai(query: Query) -> str:
    """Chai's FASTA. It takes ligands as SMILES alone, so one that is known only by its id is left out."""
    records = [(_kind(chain), chain.bracketed) for chain in query.chains for _ in range(chain.copies)]
    for compound in query.compounds:
        if smiles := compound.spelled("smiles"):
            records += [("ligand", smiles)] * compound.copies
    return "".join(
        f">{kind}|name={name}\n{text}\n" for (kind, text), name in zip(records, _chain_names(), strict=False)
    )


def colabfold(query: Query) -> str | None:
    """ColabFold's FASTA, with colons between chains. None for nucleic acids, which it would read as proteins."""
    if any(_kind(chain) != "protein" for chain in query.chains):
        return None
    return f">{query.name}\n{':'.join(chain.sequence for chain in query.chains for _ in range(chain.copies))}\n"


# A format's name is its placeholder in a command, and its folder among a period's inputs.
FORMATS = {
    "fasta": Format(".fasta", fasta),
    "alphafold3": Format(".json", alphafold3),
    "boltz": Format(".yaml", boltz),
    "chai": Format(".fasta", chai),
    "colabfold": Format(".fasta", colabfold),
}


def _kind(chain: Chain) -> str:
    return "protein" if chain.type == PolymerType.PEPTIDE else str(chain.type)


def _smiles(compound: Compound) -> str | None:
    """A ligand's SMILES, since the programs' dictionaries lack new ligands. None for an ion, which goes by id."""
    return None if compound.is_ion else compound.spelled("smiles")


def _chain_names() -> Iterator[str]:
    return ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))


def _take(names: Iterator[str], copies: int) -> list[str]:
    return list(islice(names, copies))
