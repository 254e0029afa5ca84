"""Asks RCSB's Data API what entries hold, which spares the download of their coordinates."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from cameo_ops.domain.entries import Entry, Ligand, Polymer, PolymerType
from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id, short_pdb_id
from cameo_ops.domain.prerelease import WATER, amino_acid_type
from cameo_ops.wwpdb.download import DownloadError, download
from cameo_ops.wwpdb.entries import Deposit

BATCH = 300  # as RCSB's own client sends; the limit is 1,000
_PAUSE_SECONDS = 0.05  # that client allows itself 20 requests a second

_QUERY = """query ($ids: [String!]!) {
  entries(entry_ids: $ids) {
    rcsb_id
    rcsb_accession_info { initial_release_date }
    exptl { method }
    polymer_entities { entity_poly { type pdbx_seq_one_letter_code pdbx_seq_one_letter_code_can } }
    nonpolymer_entities { pdbx_entity_nonpoly { comp_id } }
    assemblies { pdbx_struct_assembly { id oligomeric_count } }
  }
}"""
_NUCLEIC_TYPES = {"polydeoxyribonucleotide": PolymerType.DNA, "polyribonucleotide": PolymerType.RNA}


def describe(url: str, pdb_ids: Sequence[str], timeout_seconds: float) -> dict[str, Deposit]:
    """Return what these entries hold, by long id. One that RCSB does not know, or knows only in part, is left out."""
    time.sleep(_PAUSE_SECONDS)
    query = {"query": _QUERY, "variables": {"ids": list(map(short_pdb_id, pdb_ids))}}
    body = download(url, timeout_seconds, post=query)
    try:
        reply = json.loads(body or b"")
        # Errors come with status 200, and a null at an error's path is no absence.
        spoiled = {_index_of_error(error, url) for error in reply.get("errors") or ()}
        described = [entry for i, entry in enumerate(reply["data"]["entries"] or ()) if i not in spoiled]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DownloadError(f"{url}: this is no answer of RCSB's Data API") from error
    deposits = []
    for entry in described:
        with suppress(InputError, ValueError, LookupError, TypeError, AttributeError):
            deposits.append(_deposit(entry))
    return {deposit.entry.name: deposit for deposit in deposits if deposit.entry.polymers}


def _index_of_error(error: dict[str, Any], url: str) -> int:
    """The place of the entry that an error is about, which is then read from its file. Any other error raises."""
    match error.get("path"):
        case ["entries", int(index), *_]:
            return index
    raise DownloadError(f"{url}: {str(error['message'])[:300]}")


def _deposit(described: dict[str, Any]) -> Deposit:
    """Convert RCSB's description of an entry. Where it has none of something, the list is null."""
    pdb_id = long_pdb_id(described["rcsb_id"])
    polymers = dict.fromkeys(_polymer(entity["entity_poly"]) for entity in described["polymer_entities"] or ())
    components = (entity["pdbx_entity_nonpoly"]["comp_id"] for entity in described["nonpolymer_entities"] or ())
    ligands = tuple(Ligand(name) for name in dict.fromkeys(components) if name not in WATER)
    assemblies = (assembly["pdbx_struct_assembly"] or {} for assembly in described["assemblies"] or ())
    return Deposit(
        Entry(pdb_id, pdb_id, tuple(polymers), ligands),
        release_date=date.fromisoformat(described["rcsb_accession_info"]["initial_release_date"][:10]),
        method="; ".join(experiment["method"] for experiment in described["exptl"] or ()) or None,
        resolution_angstrom=None,
        assembly_chains=next(
            (assembly["oligomeric_count"] for assembly in assemblies if assembly.get("id") == "1"), None
        ),
    )


def _polymer(stated: dict[str, str]) -> Polymer:
    sequence, bracketed = ("".join(stated[f"pdbx_seq_one_letter_code{end}"].upper().split()) for end in ("_can", ""))
    kind = amino_acid_type(sequence) if stated["type"].startswith("polypeptide") else _NUCLEIC_TYPES.get(stated["type"])
    return Polymer(sequence, kind, bracketed if "(" in bracketed else None)
