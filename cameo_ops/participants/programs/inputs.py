"""A query as the input file of a prediction program."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice, product
from string import ascii_uppercase
from typing import Any

import yaml

from cameo_ops.domain.entries import PolymerType
from cameo_ops.participants.programs.acceptance import Accepts, FittedQuery, fit
from cameo_ops.participants.query import Chain, Query

_PROTENIX_KINDS = {"protein": "proteinChain", "dna": "dnaSequence", "rna": "rnaSequence"}
_ALL_OLD = Accepts.OLD_RESIDUES | Accepts.SMILES | Accepts.OLD_LIGANDS | Accepts.OLD_COMPLEXES


@dataclass(frozen=True)
class InputFile:
    """A program's input for one target."""

    text: str
    changes: tuple[str, ...] = ()  # in words, where it differs from the target so that the program takes it


@dataclass(frozen=True)
class Format:
    """A kind of input file."""

    suffix: str
    layout: Callable[[FittedQuery], str | None]  # None for a target that the format cannot hold
    accepts: Accepts

    def input_for(self, query: Query) -> InputFile | None:
        """The query in this format. None if the format cannot hold it."""
        fitted = fit(query, self.accepts)
        return None if (text := self.layout(fitted)) is None else InputFile(text, fitted.changes)


def _fasta(query: FittedQuery) -> str:
    """Plain FASTA, with a record for each copy of a polymer, and no ligands."""
    copies = [chain for chain in query.chains for _ in range(chain.copies)]
    return "".join(f">{query.name}_{n} {chain.type}\n{chain.bracketed}\n" for n, chain in enumerate(copies, 1))


def _alphafold3(query: FittedQuery) -> str:
    """AlphaFold 3's JSON, in its own dialect, with one seed."""
    names, entities = _chain_names(), []
    for chain in query.chains:
        entity = {"id": _take(names, chain.copies), "sequence": chain.sequence, **_server_modifications(chain)}
        entities.append({_kind(chain): entity})
    for ligand in query.ligands:
        described = {"ccdCodes": [ligand.text]} if ligand.is_id else {"smiles": ligand.text}
        entities.append({"ligand": {"id": _take(names, ligand.copies), **described}})
    return _json({"name": query.name, "modelSeeds": [1], "sequences": entities, "dialect": "alphafold3", "version": 1})


def _boltz(query: FittedQuery) -> str:
    """Boltz's YAML, without alignments."""
    names, entities = _chain_names(), []
    for chain in query.chains:
        entity: dict[str, Any] = {"id": _take(names, chain.copies), "sequence": chain.sequence}
        if chain.modifications:
            entity["modifications"] = [{"position": position, "ccd": name} for position, name in chain.modifications]
        entities.append({_kind(chain): entity})
    for ligand in query.ligands:
        described = {"ccd" if ligand.is_id else "smiles": ligand.text}
        entities.append({"ligand": {"id": _take(names, ligand.copies), **described}})
    return yaml.safe_dump({"version": 1, "sequences": entities}, sort_keys=False)


def _chai(query: FittedQuery) -> str:
    """Chai's FASTA, with a record for each copy."""
    records = [(_kind(chain), chain.bracketed) for chain in query.chains for _ in range(chain.copies)]
    records += [("ligand", ligand.text) for ligand in query.ligands for _ in range(ligand.copies)]
    return "".join(
        f">{kind}|name={name}\n{text}\n" for (kind, text), name in zip(records, _chain_names(), strict=False)
    )


def _colabfold(query: FittedQuery) -> str | None:
    """ColabFold's FASTA, with colons between chains. None for nucleic acids, which it would read as proteins."""
    if any(_kind(chain) != "protein" for chain in query.chains):
        return None
    return f">{query.name}\n{':'.join(chain.sequence for chain in query.chains for _ in range(chain.copies))}\n"


def _protenix(query: FittedQuery) -> str:
    """Protenix's JSON: a list of one job. It reads an ion like any other component."""
    entities = []
    for chain in query.chains:
        entity = {"sequence": chain.sequence, "count": chain.copies, **_server_modifications(chain, "CCD_")}
        entities.append({_PROTENIX_KINDS[_kind(chain)]: entity})
    for ligand in query.ligands:
        text = f"CCD_{ligand.text}" if ligand.is_id else ligand.text
        entities.append({"ligand": {"ligand": text, "count": ligand.copies}})
    return _json([{"name": query.name, "sequences": entities}])


def _openfold3(query: FittedQuery) -> str:
    """OpenFold3's JSON, with one query."""
    names, entities = _chain_names(), []
    for chain in query.chains:
        entity: dict[str, Any] = {"molecule_type": _kind(chain), "chain_ids": _take(names, chain.copies)}
        entity["sequence"] = chain.sequence
        if chain.modifications:
            entity["non_canonical_residues"] = dict(chain.modifications)
        entities.append(entity)
    for ligand in query.ligands:
        described = {"ccd_codes": [ligand.text]} if ligand.is_id else {"smiles": ligand.text}
        entities.append({"molecule_type": "ligand", "chain_ids": _take(names, ligand.copies), **described})
    return _json({"queries": {query.name: {"chains": entities}}})


# A format's name is its placeholder in a command, and its folder among a period's inputs.
FORMATS = {
    "fasta": Format(".fasta", _fasta, Accepts.ANY_RESIDUE),
    "alphafold3": Format(".json", _alphafold3, _ALL_OLD),
    "boltz": Format(".yaml", _boltz, _ALL_OLD),
    "chai": Format(".fasta", _chai, Accepts.OLD_RESIDUES | Accepts.SMILES),
    "colabfold": Format(".fasta", _colabfold, Accepts(0)),
    "protenix": Format(".json", _protenix, _ALL_OLD),
    "openfold3": Format(".json", _openfold3, _ALL_OLD ^ Accepts.OLD_COMPLEXES),
}


def _kind(chain: Chain) -> str:
    return "protein" if chain.type == PolymerType.PEPTIDE else str(chain.type)


def _server_modifications(chain: Chain, prefix: str = "") -> dict[str, Any]:
    """A chain's modified residues as AlphaFold Server lists them, which AlphaFold 3 and Protenix follow."""
    what, where = ("ptmType", "ptmPosition") if _kind(chain) == "protein" else ("modificationType", "basePosition")
    listed = [{what: prefix + name, where: position} for position, name in chain.modifications]
    return {"modifications": listed} if listed else {}


def _json(content: object) -> str:
    return json.dumps(content, indent=2) + "\n"


def _chain_names() -> Iterator[str]:
    return ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))


def _take(names: Iterator[str], copies: int) -> list[str]:
    return list(islice(names, copies))
